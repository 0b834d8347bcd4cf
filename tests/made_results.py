"""Results made by hand, for the tests of what is written from them."""

from dataclasses import dataclass

import numpy as np

from overflight.detections import Detections
from overflight.imagery.array import ArrayPicture
from overflight.outputs.run import Run
from overflight.outputs.writers import open_writers
from overflight.result import Result
from overflight.scene import Scene

CLASSES = ("airplane", "ship")


@dataclass(frozen=True)
class DegreeGrid:
    """A placement of 0.00001° a pixel. Its own coordinates are the same numbers in `crs`."""

    west: float = 10.0
    north: float = 0.0
    down_deg: float = -1e-5
    crs: str = "EPSG:4326"
    approximate: bool = False

    def map_xy(self, pixels_xy):
        return pixels_xy * (1e-5, self.down_deg) + (self.west, self.north)

    def lonlat(self, pixels_xy):
        longitude, latitude = self.map_xy(pixels_xy).T
        return np.column_stack([(longitude + 180) % 360 - 180, latitude])


def blank(name, placement=None, date=None, size=(200, 100)):
    return ArrayPicture(np.zeros((size[1], size[0], 3), np.uint8), name, placement, date=date)


def detected(
    name, boxes=((10, 20, 50, 40),), *, placement=None, date=None, class_id=0, frame=None, **columns
):
    found = Detections(
        np.array(boxes, np.float32).reshape(-1, 4),
        np.full(len(boxes), 0.9, np.float32),
        np.full(len(boxes), class_id),
        CLASSES,
        placement,
        {name: np.array(values, object) for name, values in columns.items()},
    )
    return Result(
        blank(name, placement, date), found, frame=frame, time_s=None if frame is None else frame / 10
    )


def classified(name, scores=(0.7, 0.3), placement=None):
    return Result(blank(name, placement), scene=Scene(np.array(scores, np.float32), CLASSES, 0.6))


def run_of(*results, **settings):
    task = "classify" if results[0].detections is None else "detect"
    inputs = list(dict.fromkeys(result.picture.name for result in results))
    return Run(
        **{"task": task, "model": "m", "classes": CLASSES, "min_score": 0.5, "inputs": inputs} | settings
    )


def written(path, *results, **settings):
    with open_writers([path], run_of(*results, **settings)) as writers:
        for result in results:
            writers.write(result)
    return path
