"""The bundled classifiers on UC Merced, on other sensors, and on ground that none of their classes fits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, option_parser, report
from overflight import Classifier
from overflight.datasets.loading import load_datasets
from overflight.scene import UNKNOWN, Scene

# Each set's own class, and UC Merced's name for it.
RESISC = {
    "airplane": "airplane",
    "baseball_diamond": "baseballdiamond",
    "beach": "beach",
    "farmland": "agricultural",
    "forest": "forest",
    "river": "river",
}
AID = {
    "BaseballField": "baseballdiamond",
    "Beach": "beach",
    "Farmland": "agricultural",
    "Forest": "forest",
    "Parking": "parkinglot",
    "River": "river",
    "StorageTanks": "storagetanks",
}
FOREIGN = ("desert", "mountain")
TARGETS = {"scenes": 98, "modified-ghostnet": 96.2}
PUBLISHED = {"modified-ghostnet": (96.19, "as published, on another split")}

Named = list[tuple[str, Scene]]


def named(classifier: Classifier, folder: Path, split: str, every: int) -> Named:
    dataset = load_datasets([folder])
    samples = [sample for sample in dataset.samples if sample.split == split][::every]
    return [(dataset.classes[sample.scene_id], classifier(sample.path)) for sample in samples]


def accuracy(scenes: Named, names: Mapping[str, str] | None = None) -> float:
    """In percent, of the best class whatever its score. With `names`, over those classes alone."""
    pairs = [
        (names[truth] if names else truth, scene) for truth, scene in scenes if not names or truth in names
    ]
    return 100 * float(np.mean([next(iter(scene.probabilities)) == truth for truth, scene in pairs]))


def unknown(scenes: Named) -> float:
    return 100 * float(np.mean([scene.label == UNKNOWN for _, scene in scenes]))


def rows_of(model: str, data: Path, split: str, every: int) -> list[Row]:
    classifier = Classifier(model)
    home, resisc, aid = (
        named(classifier, data / "scenes" / name, split, every) for name in ("ucmerced", "resisc15", "aid150")
    )
    wild = [(truth, scene) for truth, scene in resisc if truth in FOREIGN]
    least, most = (70, 5) if model == "scenes" else (None, None)
    return [
        Row(
            f"`{model}`, accuracy on UC Merced {split}",
            accuracy(home),
            "%",
            *PUBLISHED.get(model, ()),
            at_least=TARGETS.get(model),
        ),
        Row(
            f"`{model}`, untouched, on six classes of RESISC45", accuracy(resisc, RESISC), "%", at_least=least
        ),
        Row(f"`{model}`, untouched, on seven classes of AID", accuracy(aid, AID), "%"),
        Row(f"`{model}`, `unknown` on UC Merced {split}", unknown(home), "%", at_most=most),
        Row(f"`{model}`, `unknown` on RESISC45's desert and mountain", unknown(wild), "%", at_least=least),
    ]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--model", action="append", help="in place of the bundled two; repeatable")
    parser.add_argument("--split", default="test", choices=("train", "val", "test"))
    options = parser.parse_args()
    every = 10 if options.quick else 1
    rows = [
        row
        for model in options.model or TARGETS
        for row in rows_of(model, options.data, options.split, every)
    ]
    report("scene_accuracy", rows, save=not options.model and options.split == "test" and not options.quick)


if __name__ == "__main__":
    main()
