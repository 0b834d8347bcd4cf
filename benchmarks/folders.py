"""`detect` and `classify` on a folder of many small files, beside a plain loop in Python."""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import OVERFLIGHT, Row, costs_in_turns, option_parser, report, run_command

_LOOP = """
import pathlib, sys, overflight
analyse = getattr(overflight, sys.argv[1])()
for path in pathlib.Path(sys.argv[2]).iterdir():
    analyse(path)
"""


def filled(folder: Path, data: Path, count: int) -> Path:
    folder.mkdir()
    pictures = itertools.cycle(sorted((data / "scenes" / "ucmerced" / "val").rglob("*.jpg")))
    for number in range(count):
        shutil.copyfile(next(pictures), folder / f"{number}.jpg")
    return folder


def main() -> None:
    options = option_parser(__doc__).parse_args()
    count, rounds = (10, 1) if options.quick else (2000, 3)
    rows = []
    with tempfile.TemporaryDirectory() as root:
        few, many = (filled(Path(root, str(n)), options.data, n) for n in (count, 10 * count))
        for task, kind in (("detect", "Detector"), ("classify", "Classifier")):
            command = (OVERFLIGHT, task, "--out", Path(root, "out.csv"))
            commands = {"ours": (*command, few), "loop": (sys.executable, "-c", _LOOP, kind, few)}
            ours, loop = costs_in_turns(commands, rounds).values()
            larger = run_command(*command, many)
            name = f"`{task}` on {count:,} JPEGs of 256×256, start to exit"
            rows += [
                Row(name, ours.seconds, "s", loop.seconds, f"a loop over `{kind}`", times=1),
                Row("Ten times as many", larger.seconds, "s", at_most=10 * ours.seconds),
                Row("The same, peak memory", larger.peak_mb, "MB", at_most=1.5 * ours.peak_mb),
            ]
    report("folders", rows, save=not options.quick)


if __name__ == "__main__":
    main()
