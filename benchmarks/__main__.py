"""Run the benchmarks, all or those named, and rewrite the table in docs/performance.md."""

import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import msgspec

from benchmarks.harness import CHECKOUT, RESULTS, Row, markdown, option_parser
from overflight.cores import granted_cores
from overflight.models.engines import engine_for

PAGE = CHECKOUT / "docs" / "performance.md"
FIRST = ("speed", "accuracy", "sahi")
ONLY_WHEN_NAMED = ("training_race",)
"""These take an hour or so."""

_TABLE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)", re.DOTALL)


def topics() -> list[str]:
    """The modules of this folder that can be run, in the table's order."""
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    names = [file.stem for file in files if '__name__ == "__main__"' in file.read_text(encoding="utf-8")]
    return [*FIRST, *(name for name in names if name not in FIRST)]


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", info.read_text(), re.MULTILINE)) if info.exists() else {}
    cpu = facts.get("model name") or platform.processor() or platform.machine()
    flags = {*facts.get("flags", "").split(), *facts.get("Features", "").split()}
    units = [flag for flag in ("amx_int8", "avx512_vnni", "avx_vnni", "avx2", "asimddp") if flag in flags][:1]
    family = [f"family {facts['cpu family']}"] if "cpu family" in facts else []
    engine = engine_for("cpu")
    return (
        f"Measured on {granted_cores()} cores of {cpu} ({', '.join([platform.machine(), *family, *units])}),"
        f" with {platform.system()}, Python {platform.python_version()} and {engine} {version(engine)}."
    )


def rewrite_table(page: Path, results: Path) -> None:
    files = [file for topic in topics() if (file := results / f"{topic}.json").exists()]
    rows = [row for file in files for row in msgspec.json.decode(file.read_bytes(), type=list[Row])]
    table = f"{hardware()}\n\n{markdown(rows)}\n"
    page.write_text(_TABLE.sub(lambda _: table, page.read_text(encoding="utf-8")), encoding="utf-8")


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(topics()))
    parser.add_argument("--table-only", action="store_true", help="run nothing: use the saved rows")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(topics()):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    wanted = options.topics or [topic for topic in topics() if topic not in ONLY_WHEN_NAMED]

    failed = []
    for topic in [] if options.table_only else wanted:
        print(f"\n## {topic}", flush=True)
        if not options.quick:  # A benchmark that fails must not leave its last figures standing.
            (RESULTS / f"{topic}.json").unlink(missing_ok=True)
        command = [sys.executable, "-m", f"benchmarks.{topic}", "--data", options.data.resolve()]
        if subprocess.call([*command, *["--quick"] * options.quick], cwd=CHECKOUT):
            failed.append(topic)
    if not options.quick:
        rewrite_table(PAGE, RESULTS)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
