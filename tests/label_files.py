"""The same labels in every format, on small pictures made by code."""

import json

import cv2
import numpy as np
from PIL import Image

from overflight.datasets.loading import read_datasets

WIDTH, HEIGHT = 200, 100
BOXES = [("airplane", 10, 20, 50, 40), ("ship", 100, 30, 180, 90)]
NAMES = ("airplane", "ship")


def ground(seed, width=WIDTH, height=HEIGHT):
    """Blotches, unlike those of any other seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 5, width // 5, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def picture(path, seed=0, size=(WIDTH, HEIGHT), orientation=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.fromarray(ground(seed, *size)).save(path, exif=exif, compress_level=0)
    return path


def put(root, files):
    """Write text or bytes under each name; None makes a picture."""
    for seed, (name, content) in enumerate(files.items()):
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            picture(path, seed)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def voc(boxes=BOXES, size=(WIDTH, HEIGHT), more=""):
    objects = "".join(
        f"<object><name>{name}</name>\n<bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
        f"<ymax>{y1}</ymax><xmax>{x1}</xmax></bndbox></object>\n"
        for name, x0, y0, x1, y1 in boxes
    )
    stated = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation>\n{more}{stated}\n{objects}</annotation>\n"


def yolo(boxes=BOXES):
    return "".join(
        f"{NAMES.index(name)} {(x0 + x1) / 2 / WIDTH} {(y0 + y1) / 2 / HEIGHT}"
        f" {(x1 - x0) / WIDTH} {(y1 - y0) / HEIGHT}\n"
        for name, x0, y0, x1, y1 in boxes
    )


def dota(boxes=BOXES):
    lines = (f"{x0} {y0} {x1} {y0} {x1} {y1} {x0} {y1} {name} 0\n" for name, x0, y0, x1, y1 in boxes)
    return "imagesource:GoogleEarth\ngsd:0.5\n" + "".join(lines)


def vhr10(boxes=BOXES):
    return "".join(f"( {x0}, {y0}),({x1},{y1}),{NAMES.index(n) + 1} \n\n" for n, x0, y0, x1, y1 in boxes)


def ucas(boxes=BOXES):
    rows = ((x0, y0, x1, y0, x1, y1, x0, y1, 0, x0, y0, x1 - x0, y1 - y0) for _, x0, y0, x1, y1 in boxes)
    return "".join("".join(f"{value:e}\t" for value in row) + "\n" for row in rows)


def coco(boxes=BOXES, name="a.png", **changes):
    """Its category ids have gaps, and an unused parent."""
    ids = {"airplane": 3, "ship": 7}
    content = {
        "images": [{"id": 5, "file_name": name, "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": 0, "name": "things"}, *({"id": id_, "name": n} for n, id_ in ids.items())],
        "annotations": [
            {"image_id": 5, "category_id": ids[n], "bbox": [x0, y0, x1 - x0, y1 - y0], "iscrowd": 0}
            for n, x0, y0, x1, y1 in boxes
        ],
    }
    return json.dumps(content | changes, indent=1)


def read(*paths):
    return read_datasets(paths)


def boxes_of(dataset, name=None):
    """The boxes that count, to a tenth of a pixel, of every picture or of one."""
    return sorted(
        (dataset.classes[class_id], *(round(value, 1) for value in box))
        for sample in dataset.samples
        if name in (None, sample.path.name)
        for class_id, box, ignored in zip(sample.class_ids, sample.xyxy.tolist(), sample.ignored, strict=True)
        if not ignored
    )


def errors(dataset):
    return "\n".join(str(problem) for problem in dataset.problems if problem.fatal)


def warnings(dataset):
    return "\n".join(str(problem) for problem in dataset.problems if not problem.fatal)
