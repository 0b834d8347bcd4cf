"""Build YOLO26n for one class and export it in each form: export.py FOLDER SIDE_PX PICTURES_FOLDER."""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
import yaml
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

CALIBRATION_PICTURES = 8


def untrained_network(pictures: list[Path]) -> DetectionModel:
    """Random weights cost what trained ones do, once batch normalisation has seen real pictures.

    Without that the activations die away to denormal numbers, which would slow the peer unfairly.
    """
    torch.manual_seed(0)
    network = DetectionModel("yolo26n.yaml", nc=1, verbose=False)
    network.names = {0: "airplane"}
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    batch = np.stack([cv2.resize(cv2.imread(str(path)), (320, 320)) for path in pictures])
    with torch.no_grad():
        network.train()(torch.from_numpy(batch).permute(0, 3, 1, 2) / 255)
    return network.eval()


def main(folder: Path, side_px: int, source: Path) -> None:
    pictures = sorted(source.glob("*.jpg"))[:CALIBRATION_PICTURES]
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for path in pictures:
        shutil.copyfile(path, folder / "images" / path.name)
    data = folder / "data.yaml"
    data.write_text(yaml.safe_dump({"train": "images", "val": "images", "names": ["airplane"]}))
    weights = folder / "yolo26n.pt"
    torch.save({"model": untrained_network(pictures), "train_args": {"task": "detect"}}, weights)
    YOLO(weights).export(format="onnx", imgsz=side_px)
    YOLO(weights).export(format="openvino", imgsz=side_px)
    YOLO(weights).export(format="openvino", imgsz=side_px, quantize=8, data=data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
