"""`inspect` and the start of `train` on 5,000 and on 50,000 labelled pictures that have no splits."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import OVERFLIGHT, Row, option_parser, report, run_command

SIDE_PX = 128
BOXES_A_PICTURE = 5
MOST_GROWTH = 1.5
"""Of the time a picture, from the small set to the large one. Work on every pair would make it 10."""

# All that `train` does before it builds a network.
_START_OF_TRAIN = """
import sys
from pathlib import Path
from overflight.datasets.runs import training_set
training_set([Path(sys.argv[1])])
"""


def write_set(folder: Path, count: int) -> Path:
    """YOLO labels on blotchy pictures, no two alike."""
    random = np.random.default_rng(0)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    (folder / "classes.txt").write_text("ship\ntank\n")
    for number in range(count):
        coarse = random.integers(0, 256, (SIDE_PX // 4, SIDE_PX // 4, 3), np.uint8)
        cv2.imwrite(str(folder / "images" / f"{number}.jpg"), cv2.resize(coarse, (SIDE_PX, SIDE_PX)))
        rows = random.uniform((0, 0.2, 0.2, 0.1, 0.1), (2, 0.8, 0.8, 0.3, 0.3), (BOXES_A_PICTURE, 5))
        np.savetxt(folder / "labels" / f"{number}.txt", rows, "%d %.5f %.5f %.5f %.5f")
    return folder


def main() -> None:
    options = option_parser(__doc__).parse_args()
    few, many = (20, 200) if options.quick else (5_000, 50_000)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        sets = [write_set(Path(folder, str(count)), count) for count in (few, many)]
        commands = {
            "`inspect`": lambda data: (OVERFLIGHT, "inspect", data),
            "The start of `train`": lambda data: (sys.executable, "-c", _START_OF_TRAIN, data),
        }
        for name, command in commands.items():
            small, large = (run_command(*command(data)) for data in sets)
            measure = f"{name} on {many:,} labelled pictures of {SIDE_PX} px"
            growth = large.seconds / many / (small.seconds / few)
            rows += [
                Row(measure, large.seconds, "s"),
                Row(f"{measure}, peak memory", large.peak_mb, "MB"),
                Row(
                    f"{measure}, time a picture as a multiple of that on {few:,}", growth, at_most=MOST_GROWTH
                ),
            ]
    report("labels", rows, save=not options.quick)


if __name__ == "__main__":
    main()
