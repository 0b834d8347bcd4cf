"""What a data set holds and what is wrong with it, as `train` would see it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from overflight.datasets.checking import UNREADABLE
from overflight.datasets.dataset import SPLITS, Dataset, Problem, Progress, Sample, Split
from overflight.datasets.links import copies, overlaps
from overflight.datasets.loading import read_datasets, surveyed
from overflight.datasets.runs import across_splits, with_room_for_val
from overflight.geometry import Floats, Ints, ious, longer_sides
from overflight.text import counted

_FEW_EXAMPLES = 10
_TWIN_IOU, _BOXES_AT_ONCE = 0.7, 1000
_SIDES_PX = (0, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048)

Place = tuple[Sample, int | None]
"""A sample, and the row of a box in it; None for a scene."""


@dataclass(frozen=True)
class ClassSummary:
    name: str
    counts: Counter[Split]
    """Boxes, or pictures of a scene, in each split."""
    sides_px: Floats
    """Each box's longer side."""
    places: Sequence[Place]

    @property
    def size_range(self) -> str:
        """The least, the median and the largest."""
        if not len(self.sides_px):
            return ""
        return "–".join(f"{side:.0f}" for side in np.percentile(self.sides_px, (0, 50, 100)))


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset
    classes: tuple[ClassSummary, ...]
    samples: Counter[Split]

    @property
    def splits(self) -> list[Split]:
        return [split for split in SPLITS if self.samples[split]]

    @property
    def unit(self) -> str:
        return "picture" if self.pictures == len(self.dataset.samples) else "block"

    @property
    def failed(self) -> bool:
        """Whether `train` would refuse the data, or a picture cannot be read."""
        problems = self.dataset.problems
        return not self.samples or any(one.fatal or one.cause == UNREADABLE for one in problems)

    def histogram(self, one: ClassSummary | None = None) -> dict[str, int]:
        """Boxes by their longer side, of one class or of all, in the same bins for each."""
        if not self._bins:
            return {}
        sides_px = np.concatenate([summary.sides_px for summary in ([one] if one else self.classes)])
        counts = np.bincount(_bins_of(sides_px), minlength=len(_SIDES_PX))
        names = [*(f"{low}–{high - 1}" for low, high in pairwise(_SIDES_PX)), f"from {_SIDES_PX[-1]}"]
        return {names[at]: int(counts[at]) for at in self._bins}

    @cached_property
    def _bins(self) -> range:
        used = _bins_of(np.concatenate([np.zeros(0), *(one.sides_px for one in self.classes)]))
        return range(used.min(), used.max() + 1) if len(used) else range(0)

    @cached_property
    def pictures(self) -> int:
        return len({sample.path for sample in self.dataset.samples})

    @property
    def facts(self) -> list[tuple[str, str]]:
        samples = self.dataset.samples
        facts = [("Format", ", ".join(self.dataset.formats) or "unknown"), ("Pictures", f"{self.pictures:,}")]
        if self.dataset.task == "detect":
            # A block also ignores its neighbours' boxes.
            ignored = sum(int(s.ignored.sum()) for s in samples) if self.unit == "picture" else 0
            facts += [
                ("Boxes", f"{sum(len(one.sides_px) for one in self.classes):,}"),
                ("Ignored boxes", f"{ignored:,}"),
                (f"Empty {self.unit}s", f"{sum(not len(sample.xyxy) for sample in samples):,}"),
            ]
        chosen = {sample.split_given for sample in samples}
        splits = "as given" if False not in chosen else "partly automatic" if True in chosen else "automatic"
        return [
            *(fact for fact in facts if fact[1] != "0" or fact[0] == "Boxes"),
            ("Classes", f"{len(self.classes):,}"),
            ("Splits", splits),
        ]


def inspect_datasets(paths: Sequence[Path], seed: int, progress: Progress) -> Inspection:
    dataset = read_datasets(paths, progress)
    if dataset.split("train").samples:
        dataset = with_room_for_val(dataset)
    dataset, looks = surveyed(dataset, seed, progress, closely=True)
    problems = list(dataset.problems)
    # Our own splits keep the same ground together; given ones may not.
    rows = [row for row, sample in enumerate(dataset.samples) if sample.split_given]
    given, looks = [dataset.samples[row] for row in rows], [looks[row] for row in rows]
    if len({sample.split for sample in given}) > 1:
        same = copies(given, looks, progress)
        problems += across_splits(given, same)
        problems += across_splits(
            given, overlaps(given, looks, progress, same), "shares ground with another split"
        )
    problems += _labelled_twice(dataset.samples)
    classes = _summaries(dataset)
    for one in classes if any(one.counts["train"] for one in classes) else ():
        if one.counts and one.counts["train"] < _FEW_EXAMPLES:
            detail = f"{one.name}: {one.counts['train']}"
            problems.append(
                Problem(dataset.roots[0], f"a class has under {_FEW_EXAMPLES} examples to train on", detail)
            )
    samples = Counter(sample.split for sample in dataset.samples)
    return Inspection(replace(dataset, problems=tuple(problems)), classes, samples)


def _labelled_twice(samples: Sequence[Sample]) -> Iterator[Problem]:
    """Such boxes are all kept, since they may be objects that stand very close."""
    pairs: Counter[Path] = Counter()
    for sample in samples:
        rows = np.flatnonzero(~sample.ignored)
        rows = rows[np.argsort(sample.xyxy[rows, 0])]
        for start in range(0, len(rows), _BOXES_AT_ONCE):
            own, near = (rows[start : start + strips * _BOXES_AT_ONCE] for strips in (1, 2))
            alike = ious(sample.xyxy[own], sample.xyxy[near]) > _TWIN_IOU
            alike &= sample.class_ids[own, None] == sample.class_ids[near]
            pairs[sample.path] += int(np.triu(alike, 1).sum())
    cause = "boxes of one class nearly coincide: an object labelled twice counts once as missed"
    for path, count in (+pairs).items():
        yield Problem(path, cause, counted(count, "pair"), pictures=(path,))


def _bins_of(sides_px: Floats) -> Ints:
    return np.searchsorted(_SIDES_PX, sides_px.round(), "right") - 1


def _summaries(dataset: Dataset) -> tuple[ClassSummary, ...]:
    places: list[list[Place]] = [[] for _ in dataset.classes]
    sides: list[list[float]] = [[] for _ in dataset.classes]
    for sample in dataset.samples:
        if sample.scene_id is not None:
            places[sample.scene_id].append((sample, None))
        class_ids, sides_px = sample.class_ids.tolist(), longer_sides(sample.xyxy).tolist()
        for row in np.flatnonzero(~sample.ignored).tolist():
            places[class_ids[row]].append((sample, row))
            sides[class_ids[row]].append(sides_px[row])
    counts = (Counter(sample.split for sample, _ in found) for found in places)
    return tuple(map(ClassSummary, dataset.classes, counts, map(np.array, sides), places))
