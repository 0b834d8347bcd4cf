"""Another tool's detections, from a COCO results file."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from overflight.datasets.coco import MAX_JSON_MB
from overflight.datasets.dataset import Dataset, Sample
from overflight.datasets.labels import LabelError, class_name, read_text
from overflight.detections import Detections
from overflight.errors import InputError
from overflight.text import counted

_Position = Annotated[float, msgspec.Meta(gt=-1e9, lt=1e9)]
_Length = Annotated[float, msgspec.Meta(ge=0, lt=1e9)]


class _Entry(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: tuple[_Position, _Position, _Length, _Length]
    score: Annotated[float, msgspec.Meta(ge=0, le=1)]
    file_name: str | None = None
    category_name: str | None = None


class Predictions(NamedTuple):
    found: list[Detections]
    """For each scored sample."""
    notes: list[str]


def read_predictions(path: Path, whole: Dataset, scored: Sequence[Sample]) -> Predictions:
    """The file's detections in the `scored` samples of `whole`. Those in its other pictures are left out."""
    try:
        entries = msgspec.json.decode(read_text(path, MAX_JSON_MB), type=list[_Entry], strict=False)
        labels = _labels(entries, whole)
        pictures = _pictures(entries, whole.samples, {sample.path for sample in scored})
    except msgspec.DecodeError as error:
        raise InputError(path, f"is not a list of COCO results: {error}") from None
    except LabelError as error:
        raise InputError(path, error.cause) from None
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from None

    classes = tuple(dict.fromkeys([*whole.classes, *labels]))
    xywh = np.array([entry.bbox for entry in entries]).reshape(-1, 4)
    everything = Detections(
        np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]),
        np.array([entry.score for entry in entries]),
        np.array(list(map(classes.index, labels)), np.intp),
        classes,
    )
    rows = defaultdict(list)
    for row, picture in enumerate(pictures):
        rows[picture].append(row)
    if entries and not any(sample.path in rows for sample in scored):
        cause = "names none of the pictures to score: choose their split with --split"
        raise InputError(
            path,
            cause if any(pictures) else f"names no picture of the data set, such as {scored[0].path.name}",
        )
    notes = []
    if strangers := rows.get(None):
        first = entries[strangers[0]]
        notes.append(
            f"left out: {counted(len(strangers), 'prediction')} in pictures that the data set lacks,"
            f" such as {first.file_name or first.image_id}"
        )
    return Predictions([everything[np.array(rows[sample.path], np.intp)] for sample in scored], notes)


def _labels(entries: Sequence[_Entry], dataset: Dataset) -> list[str]:
    names = _category_names({str(entry.category_id) for entry in entries if not entry.category_name}, dataset)
    return [class_name(entry.category_name or names[str(entry.category_id)]) for entry in entries]


def _category_names(ids: set[str], dataset: Dataset) -> dict[str, str]:
    """What bare ids stand for: the COCO file's own, or YOLO's class numbers counted from 0 or from 1."""
    if not ids or len(ids) == len(dataset.classes) == 1:
        return dict.fromkeys(ids, dataset.classes[0]) if ids else {}
    readings = [{str(number): name for number, name in dataset.category_names.items()}]
    if all(sample.image_id is None for sample in dataset.samples):
        readings.append({str(int(number) + 1): name for number, name in dataset.category_names.items()})
    fitting = [names for names in readings if ids <= names.keys()]
    if len(fitting) != 1:
        raise LabelError(
            f"the labels do not say which classes the category ids {', '.join(sorted(ids)[:8])} are:"
            " give each prediction a category_name"
        )
    return fitting[0]


def _pictures(entries: Sequence[_Entry], samples: Sequence[Sample], scored: set[Path]) -> list[Path | None]:
    """Each entry's picture: by its file_name, else by the COCO file's ids, else by an id that is a stem."""
    by_coco_id, by_tail = defaultdict(set), defaultdict(set)
    for sample in samples:
        if sample.image_id is not None:
            by_coco_id[str(sample.image_id)].add(sample.path)
        *folders, name = sample.path.absolute().parts
        stem = sample.path.stem
        for last in (name, stem, stem.lstrip("0") or "0"):
            for start in range(len(folders) + 1):
                by_tail[(*folders[start:], last)].add(sample.path)

    def by_name(name: str) -> set[Path]:
        parts = PureWindowsPath(name).parts  # It splits at both kinds of slash.
        return next((by_tail[parts[i:]] for i in range(len(parts)) if parts[i:] in by_tail), set())

    ids = {str(entry.image_id) for entry in entries}
    readings: list[Callable[[str], set[Path]]] = [lambda key: by_coco_id.get(key, set()), by_name]
    by_id = max(readings, key=lambda reading: sum(bool(reading(key)) for key in ids))

    found: dict[tuple[str | None, int | str], Path | None] = {}
    for file_name, image_id in dict.fromkeys((entry.file_name, entry.image_id) for entry in entries):
        paths = by_name(file_name) if file_name else by_id(str(image_id))
        paths = paths & scored or paths
        if len(paths & scored) > 1:
            raise LabelError(
                f"{file_name or image_id} may be any of {len(paths)} pictures:"
                " give each prediction a file_name with its folder"
            )
        found[file_name, image_id] = next(iter(paths), None)
    return [found[entry.file_name, entry.image_id] for entry in entries]
