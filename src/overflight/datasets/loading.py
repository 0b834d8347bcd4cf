"""Data sets on disk as one `Dataset`."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from overflight.datasets.blocks import in_blocks
from overflight.datasets.checking import checked, unreadable
from overflight.datasets.dataset import Dataset, Problem, Progress
from overflight.datasets.looks import Look, look_at
from overflight.datasets.reading import read_labels
from overflight.datasets.splits import SHARES, with_splits
from overflight.errors import InputError, OverflightError
from overflight.text import counted, printable

_NAMED_FOR_A_CAUSE = 5

logger = logging.getLogger("overflight.datasets")


def no_progress(done: int, total: int, note: str) -> None:
    """For callers who show none."""


def load_datasets(paths: Sequence[Path], *, seed: int = 0, progress: Progress | None = None) -> Dataset:
    """Every sample under `paths`, each in a split. Ambiguous labels raise; lesser problems are logged."""
    progress = progress or no_progress
    dataset = usable(read_datasets(paths, progress))
    if not all(sample.split_given for sample in dataset.samples):
        dataset, _ = surveyed(dataset, seed, progress)
    return announced(dataset)


def read_datasets(paths: Sequence[Path], progress: Progress | None = None) -> Dataset:
    """What label files and pictures' headers say, with every problem, and no split chosen."""
    roots, progress = tuple(map(Path, paths)), progress or no_progress
    return checked(read_labels(roots, progress), roots, progress)


def surveyed(
    dataset: Dataset, seed: int, progress: Progress, *, closely: bool = False
) -> tuple[Dataset, list[Look]]:
    """Read the pixels: leave out damaged pictures, and choose the splits that the data does not give."""
    given = [sample for sample in dataset.samples if sample.split_given]
    free = in_blocks([sample for sample in dataset.samples if not sample.split_given])
    found = look_at(given + free, progress, closely=closely or bool(free))
    samples = [sample for sample, look in zip(given + free, found, strict=True) if isinstance(look, Look)]
    looks = [look for look in found if isinstance(look, Look)]
    problems = list(dict.fromkeys(unreadable(error) for error in found if isinstance(error, InputError)))
    if free:
        train, val, test = SHARES[dataset.task]
        if any(sample.split == "test" and (len(sample.xyxy) or dataset.task != "detect") for sample in given):
            train, test = train + test, 0
        samples, of_splits = with_splits(samples, looks, (train, val, test), seed, progress)
        problems += of_splits
    return replace(dataset, samples=tuple(samples), problems=(*dataset.problems, *problems)), looks


def usable(dataset: Dataset) -> Dataset:
    """Raise unless there are samples, and no label had to be guessed."""
    fatal = [problem for problem in dataset.problems if problem.fatal]
    if fatal:
        more = f"; `overflight inspect` lists {counted(len(fatal) - 1, 'more fault')}" if fatal[1:] else ""
        raise OverflightError(f"{fatal[0]}{more}")
    if not dataset.samples:
        why = f": {dataset.problems[0]}" if dataset.problems else ""
        raise InputError(dataset.roots[0], f"holds no labelled picture that can be used{why}")
    return dataset


def announced(dataset: Dataset) -> Dataset:
    for line in problem_lines(dataset.problems):
        logger.warning("%s", line)
    return usable(dataset)


def by_cause(problems: Iterable[Problem]) -> list[list[Problem]]:
    """Fatal ones first."""
    alike = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: not problem.fatal):
        alike[problem.cause].append(problem)
    return list(alike.values())


def problem_lines(problems: Iterable[Problem]) -> list[str]:
    lines = []
    for alike in by_cause(problems):
        level = "error" if alike[0].fatal else "warning"
        lines += [printable(f"{level}: {problem}") for problem in alike[:_NAMED_FOR_A_CAUSE]]
        if more := len(alike[_NAMED_FOR_A_CAUSE:]):
            lines.append(f"  and {more:,} more of this kind; `overflight inspect --out FILE.html` names them")
    return lines
