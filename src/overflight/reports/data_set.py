"""An inspected data set as text for a terminal, and as a page."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from overflight.datasets.dataset import SPLITS, Problem, Sample
from overflight.datasets.inspection import ClassSummary, Inspection
from overflight.datasets.loading import by_cause, problem_lines
from overflight.datasets.looks import MAX_LOOKED_PIXELS
from overflight.errors import InputError
from overflight.geometry import Rgb, Window, longer_sides
from overflight.reports.crops import crop_around, whole_sample
from overflight.reports.facts import facts_text
from overflight.reports.page import write_page
from overflight.reports.tables import Table, aligned

_BAR_CHARACTERS = 40
_CROPS_A_CLASS = 12
_MOST_CROPS = 360
_PICTURES_A_CAUSE = 6
_PROBLEM_PX = 420


class Figure(NamedTuple):
    rgb: Rgb
    caption: str


def data_set_text(inspection: Inspection) -> str:
    parts = [facts_text(inspection.facts)]
    if inspection.classes:
        parts.append(aligned(_class_table(inspection)))
    if histogram := inspection.histogram():
        most = max(histogram.values())
        table = [["Longer side, px", "Boxes"], *([name, f"{count:,}"] for name, count in histogram.items())]
        bars = ["", *("#" * -(-_BAR_CHARACTERS * count // most) for count in histogram.values())]
        rows = zip(aligned(table).splitlines(), bars, strict=True)
        parts.append("\n".join(f"{row}  {bar}".rstrip() for row, bar in rows))
    parts.append("\n".join(problem_lines(inspection.dataset.problems)) or "No problems found.")
    return "\n\n".join(parts)


def write_data_set_page(path: Path, inspection: Inspection) -> None:
    dataset = inspection.dataset
    count = min(_CROPS_A_CLASS, max(1, _MOST_CROPS // max(1, len(dataset.classes))))
    # Generators, so that each picture is drawn as the page is written.
    classes = (
        (one.name, inspection.histogram(one), _crops(one, count if place < _MOST_CROPS else 0))
        for place, one in enumerate(inspection.classes)
    )
    samples = defaultdict(list)
    for sample in dataset.samples:
        samples[sample.path].append(sample)
    write_page(
        path,
        "data_set.html",
        title=", ".join(root.absolute().name for root in dataset.roots),
        facts=dict(inspection.facts),
        table=_class_table(inspection),
        problems=[(alike, _examples(alike, samples)) for alike in by_cause(dataset.problems)],
        classes=classes,
    )


def _class_table(inspection: Inspection) -> Table:
    splits, has_boxes = inspection.splits, inspection.dataset.task == "detect"
    table = [["Class", *splits, "Longer side, px"]]
    table += [[c.name, *(f"{c.counts[s]:,}" for s in splits), c.size_range] for c in inspection.classes]
    table.append([f"({inspection.unit}s)", *(f"{inspection.samples[split]:,}" for split in splits), ""])
    return [row if has_boxes else row[:-1] for row in table]


def _crops(summary: ClassSummary, count: int) -> Iterator[Figure]:
    """From the smallest to the largest: wrong labels gather at the two ends."""
    places = summary.places
    order = np.argsort(summary.sides_px, kind="stable") if len(summary.sides_px) else np.arange(len(places))
    for at in order[np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)].tolist():
        sample, row = places[at]
        with suppress(InputError):  # Damage deep in a raster, too large to have been read through.
            if row is None:
                yield Figure(whole_sample(sample), sample.path.name)
            else:
                side_px = longer_sides(sample.xyxy[row, None])[0]
                yield Figure(crop_around(sample, sample.xyxy[row]), f"{side_px:.0f} px, {sample.path.name}")


def _examples(alike: Sequence[Problem], samples: Mapping[Path, Sequence[Sample]]) -> Iterator[Figure]:
    pictures = dict.fromkeys(path for one in alike for path in one.pictures if path in samples)
    for path in list(pictures)[:_PICTURES_A_CAUSE]:
        blocks = samples[path]
        regions = np.array([block.region for block in blocks])
        region = Window(*regions[:, :2].min(axis=0).tolist(), *regions[:, 2:].max(axis=0).tolist())
        if region.width * region.height > MAX_LOOKED_PIXELS:
            continue
        whole = replace(blocks[0], region=region, xyxy=np.concatenate([block.xyxy for block in blocks]))
        splits = sorted({block.split for block in blocks}, key=SPLITS.index)
        with suppress(InputError):
            yield Figure(whole_sample(whole, _PROBLEM_PX), ", ".join([path.name, *splits]))
