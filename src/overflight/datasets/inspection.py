"""What a data set holds and what is wrong with it, as `train` would see it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from overflight.datasets.dataset import SPLITS, Dataset, Problem, Progress, Split
from overflight.datasets.links import copies, overlaps
from overflight.datasets.loading import read_datasets, surveyed
from overflight.datasets.runs import across_splits, with_room_for_val
from overflight.geometry import Floats, longer_sides

_FEW_EXAMPLES = 10


@dataclass(frozen=True)
class ClassSummary:
    name: str
    counts: Counter[Split]
    """Boxes, or pictures of a scene, in each split."""
    sides_px: Floats
    """Each box's longer side."""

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
    def pictures(self) -> int:
        return len({sample.path for sample in self.dataset.samples})

    @property
    def facts(self) -> list[tuple[str, str]]:
        samples = self.dataset.samples
        facts = [("Format", ", ".join(self.dataset.formats) or "unknown"), ("Pictures", f"{self.pictures:,}")]
        if self.dataset.task == "detect":
            facts += [
                ("Boxes", f"{sum(len(one.sides_px) for one in self.classes):,}"),
                (
                    "Ignored boxes",
                    f"{sum(int(s.ignored.sum()) for s in samples if self.unit == 'picture'):,}",
                ),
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
    classes = _summaries(dataset)
    for one in classes:
        if 0 < one.counts["train"] < _FEW_EXAMPLES or (
            not one.counts["train"] and one.counts and any(c.counts["train"] for c in classes)
        ):
            detail = f"{one.name}: {one.counts['train']}"
            problems.append(
                Problem(dataset.roots[0], f"a class has under {_FEW_EXAMPLES} examples to train on", detail)
            )
    samples = Counter(sample.split for sample in dataset.samples)
    return Inspection(replace(dataset, problems=tuple(problems)), classes, samples)


def _summaries(dataset: Dataset) -> tuple[ClassSummary, ...]:
    counts: list[Counter[Split]] = [Counter() for _ in dataset.classes]
    sides: list[list[float]] = [[] for _ in dataset.classes]
    for sample in dataset.samples:
        if sample.scene_id is not None:
            counts[sample.scene_id][sample.split] += 1
        counted = ~sample.ignored
        for class_id, side in zip(
            sample.class_ids[counted].tolist(), longer_sides(sample.xyxy[counted]).tolist(), strict=True
        ):
            counts[class_id][sample.split] += 1
            sides[class_id].append(side)
    return tuple(map(ClassSummary, dataset.classes, counts, map(np.array, sides)))
