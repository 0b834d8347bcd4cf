"""Run a peer on a picture once, then again for each line of input.

predict.py whole|sliced MODEL SIDE_PX PICTURE
"""

import itertools
import sys
from collections.abc import Callable, Sized


def whole(model: str, side_px: int, picture: str) -> Callable[[], Sized]:
    """Ultralytics' call on an array that is already decoded."""
    import cv2
    from ultralytics import YOLO

    yolo, bgr = YOLO(model, task="detect"), cv2.imread(picture)
    return lambda: yolo.predict(bgr, imgsz=side_px, verbose=False)[0]


def sliced(model: str, side_px: int, picture: str) -> Callable[[], Sized]:
    """SAHI on a file, at its own scale, without the extra pass over the whole picture."""
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    yolo = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path=model, image_size=side_px, device="cpu", task="detect"
    )

    def call() -> Sized:
        found = get_sliced_prediction(picture, yolo, side_px, side_px, perform_standard_pred=False, verbose=0)
        return found.object_prediction_list

    return call


if __name__ == "__main__":
    call = {"whole": whole, "sliced": sliced}[sys.argv[1]](sys.argv[2], int(sys.argv[3]), sys.argv[4])
    for _ in itertools.chain(["once"], sys.stdin):
        print("found", len(call()), flush=True)
