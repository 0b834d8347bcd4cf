"""Train YOLO26n from scratch on tiles, then have it search whole pictures at their own scale.

train.py FOLDER TILE_PX MINUTES, where FOLDER holds data.yaml and, for each test set, a NAME.txt that lists
its pictures. The COCO results go to NAME.json.
"""

import json
import math
import os
import sys
from pathlib import Path

import cv2
import torch
from ultralytics import YOLO


def use_the_whole_cpu(trainer) -> None:
    """Left alone, Ultralytics keeps a core idle and trains in the slower memory layout."""
    torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    trainer.model.to(memory_format=torch.channels_last)


def trained(folder: Path, tile_px: int, minutes: float) -> YOLO:
    yolo = YOLO("yolo26n.yaml")
    yolo.add_callback("on_train_start", use_the_whole_cpu)
    yolo.train(
        data=folder / "data.yaml",
        project=folder,
        imgsz=tile_px,
        time=minutes / 60,
        device="cpu",
        amp=False,
        optimizer="AdamW",
        lr0=0.002,
        warmup_bias_lr=0.0,
        warmup_epochs=1,
        close_mosaic=2,
        nbs=16,
        flipud=0.5,
        cache="ram",
        pretrained=False,
        plots=False,
    )
    return yolo


def results(yolo: YOLO, picture: str) -> list[dict]:
    bgr = cv2.imread(picture)
    height, width = bgr.shape[:2]
    # Padded to whole strides, so that it is not resized.
    size = [32 * math.ceil(side / 32) for side in (height, width)]
    bgr = cv2.copyMakeBorder(bgr, 0, size[0] - height, 0, size[1] - width, cv2.BORDER_CONSTANT)
    (found,) = yolo.predict(bgr, imgsz=size, conf=0.001, max_det=3000, verbose=False)
    entry = {"image_id": Path(picture).stem, "file_name": picture, "category_id": 1}
    return [
        entry | {"bbox": [left, top, right - left, bottom - top], "score": score}
        for left, top, right, bottom, score, _ in found.boxes.data.tolist()
    ]


def main(folder: Path, tile_px: int, minutes: float) -> None:
    yolo = trained(folder, tile_px, minutes)
    for listing in folder.glob("*.txt"):
        entries = [entry for picture in listing.read_text().splitlines() for entry in results(yolo, picture)]
        listing.with_suffix(".json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
