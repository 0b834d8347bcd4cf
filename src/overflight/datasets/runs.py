"""The data for a training run, and the held-out data on which to score its model later."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from overflight.datasets.blocks import part_of, without
from overflight.datasets.checking import unreadable
from overflight.datasets.dataset import SPLITS, Dataset, Problem, Progress, Sample, Split
from overflight.datasets.fingerprints import content_digest, fingerprint, parsed
from overflight.datasets.labels import SPLITS_FILE
from overflight.datasets.links import identical_files
from overflight.datasets.listing import files_under, split_named
from overflight.datasets.loading import announced, no_progress, read_datasets, surveyed, usable
from overflight.errors import InputError, UsageError
from overflight.geometry import Window
from overflight.imagery.opening import open_picture
from overflight.imagery.sources import is_picture
from overflight.text import printable

Known = dict[str, list[tuple[Window, Split]]]
"""For a file's digest, the ground whose split is settled. An earlier window wins over a later one."""


class _Saved(msgspec.Struct):
    picture: str
    fingerprint: str
    split: Split


class Scoring(NamedTuple):
    dataset: Dataset
    split: str
    """Which pictures these are, in words."""
    trained_count: int
    """How many of them the model was trained on."""


def training_set(
    paths: Sequence[Path],
    *,
    seed: int = 0,
    background: Sequence[Path] = (),
    already_trained: Collection[str] = (),
    progress: Progress | None = None,
) -> Dataset:
    """Samples for `train` and `val` at least.

    `background` holds pictures with no objects. `already_trained` are the fingerprints of what the starting
    model has seen, which is not held out if the choice is ours.
    """
    progress = progress or no_progress
    dataset = usable(read_datasets(paths, progress))
    _require_labels(dataset)
    dataset = with_background(with_room_for_val(dataset), background)
    known = _known((one, "train") for one in already_trained)
    pieces = [p for s in dataset.samples for p in ([s] if s.split_given else _settled(s, known))]
    if sum(_is_labelled(piece) and not piece.split_given for piece in pieces) >= 3:
        dataset = replace(dataset, samples=tuple(pieces))
    dataset, _ = surveyed(dataset, seed, progress)
    problems = list(across_splits(dataset.samples, identical_files(dataset.samples)))
    dataset = announced(replace(dataset, problems=(*dataset.problems, *problems)))
    for split in ("train", "val"):
        if not any(map(_is_labelled, dataset.split(split).samples)):
            cause = "holds too few distinct labelled pictures to train on some and choose on others"
            raise InputError(paths[0], cause)
    return dataset


def write_splits(path: Path, dataset: Dataset) -> None:
    """`scoring_set` honours this file, where it lies beside a model as `SPLITS_FILE`."""
    saved = [_Saved(printable(str(s.path)), fingerprint(s), s.split) for s in dataset.samples]
    path.write_bytes(b"[\n" + b",\n".join(map(msgspec.json.encode, saved)) + b"\n]\n")


def scoring_set(
    dataset: Dataset,
    *,
    split: str | None = None,
    model_path: Path | None = None,
    trained_on: Collection[str] = (),
    progress: Progress | None = None,
) -> Scoring:
    """The split that is named, or `all`; by default `test`, else `val`, and all that stands in no split.

    `dataset` comes from `read_datasets`, and `trained_on` from the model's card.
    """
    progress = progress or no_progress
    if split not in (None, "all") and not split_named(split):
        raise UsageError(f"--split takes train, val, test or all, not {split!r}")
    usable(dataset)
    trained = _known((one, "train") for one in trained_on)
    known = _known([*((one, "train") for one in trained_on), *_saved_beside(model_path)])
    if split != "all":
        dataset = replace(dataset, samples=_as_in_the_run(dataset.samples, known))
    if split in (None, "all"):
        words, samples = ("all", dataset.samples) if split else _held_out(dataset.samples)
    else:
        if not any(sample.split_given for sample in dataset.samples):
            dataset, _ = surveyed(dataset, 0, progress)
            dataset = replace(dataset, samples=tuple(replace(s, split_given=True) for s in dataset.samples))
        words = split_named(split) or split
        samples = tuple(sample for sample in dataset.samples if sample.split_given and sample.split == words)
        if not samples:
            raise UsageError(f"{dataset.roots[0]}: has no {words} split")
    seen = sum(
        any(not window.within(s.region).is_empty for window, _ in trained.get(content_digest(s.path), ()))
        for s in (samples if trained else ())
    )
    return Scoring(announced(replace(dataset, samples=samples)), words, seen)


def with_room_for_val(dataset: Dataset) -> Dataset:
    """Free samples from their given splits where `train` or `val` would otherwise have no labels."""
    labelled = [sample for sample in dataset.samples if _is_labelled(sample)]
    splits = {sample.split for sample in labelled if sample.split_given}
    free = sum(not sample.split_given for sample in labelled)
    if "train" not in splits and not free:
        freed = set(SPLITS) if len(splits) == 1 else {"val"}
    else:
        freed = {"train"} if "val" not in splits else set()
    return replace(
        dataset,
        samples=tuple(replace(s, split_given=False) if s.split in freed else s for s in dataset.samples),
    )


def with_background(dataset: Dataset, folders: Sequence[Path]) -> Dataset:
    """Add pictures with no objects, for training alone."""
    if folders and dataset.task != "detect":
        raise UsageError("--background serves a detector, and this data has a folder for each class")
    samples, problems = list(dataset.samples), list(dataset.problems)
    digests = {content_digest(sample.path) for sample in samples} if folders else set()
    for folder in map(Path, folders):
        paths = list(filter(is_picture, files_under(folder) if folder.is_dir() else [folder]))
        if not paths or not folder.exists():
            raise InputError(folder, "holds no picture" if folder.exists() else "no such file or folder")
        for path in paths:
            try:
                with open_picture(path) as picture:
                    if content_digest(path) not in digests:
                        samples.append(Sample(path, picture.bounds, "train"))
                    else:
                        problems.append(
                            Problem(path, "is among the labelled pictures, so it is no background")
                        )
            except InputError as error:
                problems.append(unreadable(error))
    return replace(dataset, samples=tuple(samples), problems=tuple(problems))


def across_splits(
    samples: Sequence[Sample], pairs: Iterable[tuple[int, int]], cause: str = "stands in two splits"
) -> Iterable[Problem]:
    for one, other in ((samples[first], samples[second]) for first, second in pairs):
        if one.split != other.split:
            yield Problem(
                one.path,
                f"{cause}, which flatters the score",
                f"{one.split}, and {other.path} in {other.split}",
                pictures=(one.path, other.path),
            )


def _is_labelled(sample: Sample) -> bool:
    return sample.scene_id is not None or not sample.ignored.all()


def _require_labels(dataset: Dataset) -> None:
    if not any(map(_is_labelled, dataset.samples)):
        raise InputError(dataset.roots[0], "has no boxes to learn from")
    if dataset.task == "classify" and len(dataset.classes) < 2:
        why = f"; {dataset.problems[0]}" if dataset.problems else ""
        raise InputError(dataset.roots[0], f"has pictures of one class only, and needs two{why}")


def _known(entries: Iterable[tuple[str, Split]]) -> Known:
    known: Known = defaultdict(list)
    for text, split in entries:
        if found := parsed(text):
            known[found[0]].append((found[1], split))
    return known


def _saved_beside(model_path: Path | None) -> list[tuple[str, Split]]:
    path = model_path and model_path.with_name(SPLITS_FILE)
    if not path or not path.is_file():
        return []
    try:
        return [
            (one.fingerprint, one.split) for one in msgspec.json.decode(path.read_bytes(), type=list[_Saved])
        ]
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(path, f"is not the list of splits that `train` saves ({error})") from error


def _settled(sample: Sample, known: Known) -> list[Sample]:
    """A sample's known ground, in its known splits, and then the rest of it."""
    pieces, rest = [], [sample.region]
    for window, split in known.get(content_digest(sample.path), ()) if known else ():
        shared = [part for part in map(window.within, rest) if not part.is_empty]
        pieces += [replace(part_of(sample, part), split=split, split_given=True) for part in shared]
        rest = [left for part in rest for left in without(part, window)]
    return pieces + [part_of(sample, part) for part in rest] if pieces else [sample]


def _as_in_the_run(samples: Sequence[Sample], known: Known) -> tuple[Sample, ...]:
    """The run's splits fill in what the data leaves open, and divide a set that is all in one split."""
    given = {sample.split for sample in samples if sample.split_given}
    was_divided = len(given) == 1 and all(content_digest(s.path) in known for s in samples)
    return tuple(
        piece
        for s in samples
        for piece in (_settled(s, known) if was_divided or not s.split_given or s.split == "train" else [s])
    )


def _held_out(samples: Sequence[Sample]) -> tuple[str, tuple[Sample, ...]]:
    given = {sample.split for sample in samples if sample.split_given}
    labelled = {sample.split for sample in samples if sample.split_given and _is_labelled(sample)}
    best = next((split for found in (labelled, given) for split in ("test", "val") if split in found), None)
    is_open = not all(sample.split_given for sample in samples)
    if best is None and not is_open:
        return "train", tuple(samples)
    words = f"{best} and unsplit" if best and is_open else best or ("not trained on" if given else "all")
    return words, tuple(sample for sample in samples if not sample.split_given or sample.split == best)
