"""`NAME.coco.json`: detections as a COCO data set, with its pictures in `NAME.images/`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from overflight.datasets.coco import pictures_folder
from overflight.errors import UsageError
from overflight.files import written_whole
from overflight.outputs.label_pictures import PictureSaver, Saved, description, draft_folder
from overflight.outputs.run import Run, Write
from overflight.outputs.writers import check_targets
from overflight.result import Result


@contextmanager
def coco_writer(path: Path, run: Run) -> Iterator[Write]:
    folder = pictures_folder(path)
    if folder.exists() and not (folder.is_dir() and path.exists()):
        raise UsageError(f"{path}: its pictures would go in {folder}, which is here already")
    check_targets([file for file in folder.glob("*") if file.is_file()], run.inputs)
    images: list[dict[str, Any]] = []
    annotations: list[msgspec.Raw] = []
    annotation_ids = itertools.count(1)

    def write(result: Result) -> None:
        for saved in saver.save(result):
            image_id = len(images) + 1
            images.append({"id": image_id, "file_name": saved.path.name, "width": saved.width, "height": saved.height})
            for annotation in _annotations(saved):
                entry = {"id": next(annotation_ids), "image_id": image_id, **annotation}
                annotations.append(msgspec.Raw(msgspec.json.encode(entry)))

    with draft_folder(path) as draft:
        saver = PictureSaver(draft / "images", run)
        yield write
        content = {
            "info": {"description": description(run)},
            "licenses": [],
            "categories": [{"id": index, "name": name} for index, name in enumerate(run.classes, 1)],
            "images": images,
            "annotations": annotations,
        }
        with written_whole(path) as labels:
            labels.write_bytes(msgspec.json.encode(content))
            folder.mkdir(exist_ok=True)
            for picture in list((draft / "images").iterdir()):
                picture.replace(folder / picture.name)


def _annotations(saved: Saved) -> Iterator[dict[str, Any]]:
    found = saved.found
    for (left, top, right, bottom), class_id, score in zip(found.xyxy.tolist(), found.class_ids.tolist(), found.scores.tolist(), strict=True):
        yield {
            "category_id": class_id + 1,
            "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
            "area": round((right - left) * (bottom - top), 2),
            "segmentation": [],
            "iscrowd": 0,
            "score": round(score, 4),
        }
