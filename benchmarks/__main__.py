"""Run the topics of docs/performance.md one by one: all, or those named. Each rewrites its own rows."""

import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import CHECKOUT, in_table_order, option_parser

ONLY_WHEN_NAMED = ("live", "new_class", "training_race")
"""These take from 10 minutes to an hour each."""


def topics() -> list[str]:
    """The modules of this folder that report rows. The papers' experiments keep tables of their own."""
    files = Path(__file__).parent.glob("[!_]*.py")
    return in_table_order(file.stem for file in files if f'report("{file.stem}"' in file.read_text("utf-8"))


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(topics()))
    options = parser.parse_args()
    if unknown := set(options.topics) - set(topics()):
        parser.error(f"there is no topic {', '.join(unknown)}; choose from {', '.join(topics())}")
    if not options.data.is_dir():
        parser.error(f"there is no folder {options.data}; docs/performance.md says what --data must hold")

    failed = []
    for topic in options.topics or [topic for topic in topics() if topic not in ONLY_WHEN_NAMED]:
        command = [sys.executable, "-m", f"benchmarks.{topic}", "--data", options.data.resolve()]
        start = time.perf_counter()
        if subprocess.call([*command, *["--quick"] * options.quick], cwd=CHECKOUT):
            failed.append(topic)
        print(f"{topic} took {time.perf_counter() - start:.0f} s\n", file=sys.stderr)
    if failed:
        raise SystemExit(f"failed, so the table keeps their earlier rows: {', '.join(failed)}")


if __name__ == "__main__":
    main()
