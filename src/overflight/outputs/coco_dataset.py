"""`NAME.coco.json`: detections as a COCO data set, with its pictures in `NAME.images/`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from overflight.datasets.coco import pictures_folder
from overflight.outputs.label_folder import description, drafted
from overflight.outputs.label_pictures import PictureSaver, Saved
from overflight.outputs.run import Run, Write
from overflight.result import Result


@contextmanager
def coco_writer(path: Path, run: Run) -> Iterator[Write]:
    images: list[dict[str, Any]] = []
    annotations: list[msgspec.Raw] = []
    annotation_ids = itertools.count(1)

    def write(result: Result) -> None:
        for saved in saver.save(result):
            image_id = len(images) + 1
            images.append(
                {"id": image_id, "file_name": saved.path.name, "width": saved.width, "height": saved.height}
            )
            for annotation in _annotations(saved):
                entry = {"id": next(annotation_ids), "image_id": image_id, **annotation}
                annotations.append(msgspec.Raw(msgspec.json.encode(entry)))

    with drafted(path, pictures_folder(path), run) as draft:
        saver = PictureSaver(draft.folder, run)
        yield write
        content = {
            "info": {"description": description(run)},
            "licenses": [],
            "categories": [{"id": index, "name": name} for index, name in enumerate(run.classes, 1)],
            "images": images,
            "annotations": annotations,
        }
        draft.finish(msgspec.json.encode(content))


def _annotations(saved: Saved) -> Iterator[dict[str, Any]]:
    found = saved.found
    for (left, top, right, bottom), class_id, score in zip(
        found.xyxy.tolist(), found.class_ids.tolist(), found.scores.tolist(), strict=True
    ):
        yield {
            "category_id": class_id + 1,
            "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
            "area": round((right - left) * (bottom - top), 2),
            "iscrowd": 0,
            "score": round(score, 4),
        }
