"""`.json`: detections as COCO results, and scenes as a list of the CSV's rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from overflight.outputs.json_list import json_list
from overflight.outputs.naming import distinct_stems
from overflight.outputs.rows import BOX_FIELDS, rows_of
from overflight.outputs.run import Run, Write
from overflight.result import Result


@contextmanager
def json_writer(path: Path, run: Run) -> Iterator[Write]:
    image_ids = _image_ids(run.inputs)

    def write(result: Result) -> None:
        rows = rows_of(result, run.top)
        if result.detections is None:
            extend(rows)
            return
        image_id = image_ids[result.picture.name]
        if result.frame is not None:
            image_id = f"{image_id}/{result.frame}"
        class_ids = result.detections.class_ids.tolist()
        extend([_entry(row, image_id, class_id + 1) for row, class_id in zip(rows, class_ids, strict=True)])

    with json_list(path) as extend:
        yield write


def _image_ids(inputs: Sequence[str]) -> Mapping[str, int | str]:
    """Stems, as numbers where they are, since COCO's own pictures are named by their ids."""
    stems = {name: str(stem) for name, stem in distinct_stems(inputs).items()}
    numbers = {name: int(stem) for name, stem in stems.items() if stem.isdecimal() and len(stem) < 16}
    return numbers if len(set(numbers.values())) == len(stems) else stems


def _entry(row: dict[str, Any], image_id: int | str, category_id: int) -> dict[str, Any]:
    left, top, right, bottom = map(row.pop, BOX_FIELDS)
    return {
        "image_id": image_id,
        "file_name": row.pop("image"),
        "category_id": category_id,
        "category_name": row.pop("label"),
        "bbox": [left, top, round(right - left, 2), round(bottom - top, 2)],
        **{name: value for name, value in row.items() if value is not None},
    }
