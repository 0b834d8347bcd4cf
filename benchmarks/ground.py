"""Real pictures and their labels, arranged for the benchmarks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from overflight.datasets.dataset import Sample
from overflight.datasets.loading import load_datasets
from overflight.geometry import Rgb, Window, centres, ious
from overflight.imagery.opening import open_picture

# Each folder, and the split of it that no detector trains on; None where that is all of it.
_PLANE_FREE = {
    "planes/empty": "val",
    "objects": None,
    "scenes/ucmerced": "val",
    "scenes/resisc15": None,
    "scenes/aid150": None,
}
_SCENES_WITH_AIRPLANES = ("airplane", "airport", "runway")


def airplanes(data: Path, name: str, split: str) -> tuple[Sample, ...]:
    """A split of a set under planes/. `airbus` has only one."""
    return load_datasets([data / "planes" / name]).split("val" if name == "airbus" else split).samples


def without_twins(sample: Sample) -> Sample:
    """Two of the Airbus scenes have every airplane labelled twice, and no detector can match both labels."""
    first = ~np.triu(ious(sample.xyxy, sample.xyxy) > 0.5, 1).any(axis=0)
    labels = {name: getattr(sample, name)[first] for name in ("xyxy", "class_ids", "ignored")}
    return replace(sample, **labels)


def plane_free(data: Path) -> dict[str, list[Sample]]:
    """By folder, pictures with no airplane in them, stripped of their other labels."""
    ground = {}
    for folder, split in _PLANE_FREE.items():
        dataset = load_datasets([data / folder])
        ground[folder] = [
            Sample(sample.path, sample.region, sample.split)
            for sample in (dataset.split(split) if split else dataset).samples
            if sample.scene_id is None
            or dataset.classes[sample.scene_id].lower() not in _SCENES_WITH_AIRPLANES
        ]
    return ground


def pixels(sample: Sample) -> Rgb:
    with open_picture(sample.path) as picture:
        return picture.read().rgb


def joined(samples: Sequence[Sample]) -> tuple[Rgb, Sample]:
    """The pictures edge to edge, in rows, as one picture with all their labels."""
    columns = math.ceil(math.sqrt(len(samples)))
    places, top = [], 0
    for start in range(0, len(samples), columns):
        row, left = [sample.region for sample in samples[start : start + columns]], 0
        for region in row:
            places.append(Window(left, top, left + region.width, top + region.height))
            left += region.width
        top += max(region.height for region in row)
    rgb = np.zeros((top, max(place.x_max for place in places), 3), np.uint8)
    for sample, place in zip(samples, places, strict=True):
        rgb[place.slices] = pixels(sample)
    return rgb, replace(
        samples[0],
        region=Window(0, 0, rgb.shape[1], rgb.shape[0]),
        xyxy=np.concatenate([one.xyxy + place[:2] * 2 for one, place in zip(samples, places, strict=True)]),
        class_ids=np.concatenate([sample.class_ids for sample in samples]),
        ignored=np.concatenate([sample.ignored for sample in samples]),
    )


def busy_airport(data: Path, side_px: int) -> tuple[Rgb, int]:
    """The square of the Airbus scenes that holds the most airplanes, and how many that is."""
    squares = [
        (int(square.holds(centres(sample.xyxy)).sum()), sample, square)
        for sample in map(without_twins, airplanes(data, "airbus", "val"))
        for y in range(0, sample.region.height - side_px + 1, 128)
        for x in range(0, sample.region.width - side_px + 1, 128)
        for square in [Window(x, y, x + side_px, y + side_px)]
    ]
    count, sample, square = max(squares, key=lambda one: one[0])
    return np.ascontiguousarray(pixels(sample)[square.slices]), count
