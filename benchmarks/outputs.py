"""The time to write a great many detections of one scene in each table and map format."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from rasterio import Affine

from benchmarks.harness import Row, in_turns, option_parser, report
from overflight import Detections
from overflight.ground.maps import AffinePlacement
from overflight.imagery.array import ArrayPicture
from overflight.outputs.run import Run
from overflight.outputs.writers import open_writers
from overflight.result import Result

SUFFIXES = (".csv", ".json", ".geojson", ".gpkg")
CLASSES = ("airplane",)
MOST_SECONDS = 5


def scattered(count: int) -> Result:
    random = np.random.default_rng(0)
    placement = AffinePlacement("EPSG:32631", Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000))
    corners = random.uniform(0, 50_000, (count, 2))
    xyxy = np.hstack([corners, corners + random.uniform(10, 150, (count, 2))]).astype(np.float32)
    found = Detections(xyxy, random.random(count, np.float32), np.zeros(count, np.intp), CLASSES, placement)
    return Result(
        ArrayPicture(np.zeros((1, 1, 3), np.uint8), "scene.tif", placement, date="2024-06-21"), found
    )


def write(path: Path, result: Result) -> None:
    with open_writers([path], Run("detect", "airplanes", CLASSES, 0, [result.picture.name])) as writers:
        writers.write(result)


def main() -> None:
    options = option_parser(__doc__).parse_args()
    count, rounds = (1000, 1) if options.quick else (100_000, 3)
    result = scattered(count)
    with tempfile.TemporaryDirectory() as folder:
        calls = {
            suffix: functools.partial(write, Path(folder, f"found{suffix}"), result) for suffix in SUFFIXES
        }
        seconds = in_turns(calls, rounds)
    rows = [
        Row(f"Writing {count:,} placed detections as `{suffix}`", seconds[suffix], "s", at_most=MOST_SECONDS)
        for suffix in SUFFIXES
    ]
    report("outputs", rows, save=not options.quick)


if __name__ == "__main__":
    main()
