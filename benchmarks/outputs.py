"""The time to write a great many detections of one scene in each format."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from rasterio import Affine

from benchmarks import ground
from benchmarks.harness import Row, in_turns, option_parser, report
from overflight import Detections
from overflight.geometry import Rgb
from overflight.ground.maps import AffinePlacement
from overflight.imagery.array import ArrayPicture
from overflight.outputs.run import Run
from overflight.outputs.writers import open_writers
from overflight.result import Result

LISTS, PICTURES = (".csv", ".json", ".geojson", ".gpkg"), (".html", ".jpg", ".png")
CLASSES = ("airplane",)
MOST_SECONDS = 5


def scattered(count: int, rgb: Rgb) -> Result:
    random = np.random.default_rng(0)
    placement = AffinePlacement("EPSG:32631", Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000))
    corners = random.uniform(0, min(rgb.shape[:2]) - 150, (count, 2))
    xyxy = np.hstack([corners, corners + random.uniform(10, 150, (count, 2))]).astype(np.float32)
    found = Detections(xyxy, random.random(count, np.float32), np.zeros(count, np.intp), CLASSES, placement)
    return Result(ArrayPicture(rgb, "scene.tif", placement, date="2024-06-21"), found)


def write(path: Path, result: Result) -> None:
    with open_writers([path], Run("detect", "airplanes", CLASSES, 0, [result.picture.name])) as writers:
        writers.write(result)


def seconds_to_write(result: Result, suffixes: tuple[str, ...], rounds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        calls = {one: functools.partial(write, Path(folder, f"found{one}"), result) for one in suffixes}
        return in_turns(calls, rounds)


def main() -> None:
    options = option_parser(__doc__).parse_args()
    listed, drawn, rounds = (1000, 200, 1) if options.quick else (100_000, 20_000, 3)
    rgb, _ = ground.joined(ground.airplanes(options.data, "rsod", "test")[: 2 if options.quick else None])
    rows = [
        Row(f"Writing {listed:,} placed detections as `{suffix}`", seconds, "s", at_most=MOST_SECONDS)
        for suffix, seconds in seconds_to_write(scattered(listed, rgb), LISTS, rounds).items()
    ]
    rows += [
        Row(f"Drawing {drawn:,} on {rgb.shape[1]:,}×{rgb.shape[0]:,} pixels as `{suffix}`", seconds, "s")
        for suffix, seconds in seconds_to_write(scattered(drawn, rgb), PICTURES, rounds).items()
    ]
    report("outputs", rows, save=not options.quick)


if __name__ == "__main__":
    main()
