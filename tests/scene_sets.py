"""Small scene data, and a classifier whose answers are known: it names a picture's strongest colour."""

import numpy as np
import onnx
from PIL import Image

from overflight.models.card import Card, ClassFacts, Classifying
from overflight.models.model_file import write_model

COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200), "yellow": (200, 200, 40)}


def painted(name, width=40, height=40, seed=0):
    noise = np.random.default_rng(seed).integers(-40, 40, (height, width, 3))
    return (np.array(COLOURS[name]) + noise).astype(np.uint8)


def class_folders(root, names=("red", "green", "blue"), counts=(("train", 6), ("val", 3), ("test", 3))):
    seeds = iter(range(10_000))
    for split, count in counts:
        for name in names:
            (root / split / name).mkdir(parents=True)
            for number in range(count):
                Image.fromarray(painted(name, seed=next(seeds))).save(root / split / name / f"{number}.png")
    return root


def colour_namer(path):
    """Scores are the softmax of each channel's mean over 16."""
    graph = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["" : 18]>
        namer (uint8[N,32,32,3] pictures) => (float[N,3] scores) <int64[2] axes = {1, 2}, float step = {16}> {
            floats = Cast<to=1>(pictures)
            means = ReduceMean<keepdims=0>(floats, axes)
            logits = Div(means, step)
            scores = Softmax(logits)
        }"""
    )
    classes = tuple(map(ClassFacts, ("red", "green", "blue")))
    card = Card(architecture="colour-namer", classes=classes, min_score=0.6, classifying=Classifying(32))
    write_model(path, card, {"classifier": graph})
    return path
