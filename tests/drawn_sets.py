"""Small labelled sets that a network learns in seconds."""

import cv2
import numpy as np

SHAPES = ("disc", "ring")


def shapes_picture(rng, side_px=128, sizes_px=(18, 34)):
    """Pale shapes on a noisy ground, one in each of three quarters, with their boxes and classes."""
    rgb = rng.integers(40, 90, (side_px, side_px, 3), np.uint8)
    labels = []
    for quarter in rng.permutation(4)[:3]:
        radius, class_id = int(rng.integers(*sizes_px)) // 2, int(rng.integers(2))
        x, y = (np.divmod(quarter, 2) + rng.uniform(0.35, 0.65, 2)) * side_px // 2
        cv2.circle(rgb, (int(x), int(y)), radius - 1, (230, 230, 230), (-1, 3)[class_id])
        labels.append((class_id, x - radius, y - radius, x + radius, y + radius))
    return rgb, labels


def write_shapes(folder, names=SHAPES, train=12, val=4, seed=0):
    """A YOLO data set. With one name, both shapes are that class."""
    rng, scale = np.random.default_rng(seed), (256, 256, 128, 128)
    for split, count in (("train", train), ("val", val)):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for index in range(count):
            rgb, labels = shapes_picture(rng)
            cv2.imwrite(str(folder / "images" / split / f"{index}.png"), rgb)
            lines = [
                "{} {} {} {} {}".format(
                    class_id % len(names), *np.divide([x + r, y + b, r - x, b - y], scale)
                )
                for class_id, x, y, r, b in labels
            ]
            (folder / "labels" / split / f"{index}.txt").write_text("\n".join(lines))
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: [{', '.join(names)}]\n")
    return folder
