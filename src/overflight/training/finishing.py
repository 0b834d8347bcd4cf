"""From a trained network to the files of a run: quantise, score on `val`, and write."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace

from overflight.datasets.dataset import Dataset
from overflight.datasets.fingerprints import fingerprint
from overflight.datasets.labels import SPLITS_FILE
from overflight.datasets.runs import write_splits
from overflight.evaluation.classification import SceneScores, evaluate_classifier
from overflight.evaluation.detection import DetectionScores, evaluate_detector
from overflight.files import written_whole
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.models.card import Card, Provenance
from overflight.models.model_file import Model, open_model, write_model
from overflight.reports.training import StageCurves, write_training_report
from overflight.text import counted, printable
from overflight.training.checkpoint import History
from overflight.training.detection.unlabelled import list_unlabelled
from overflight.training.learner import Learner
from overflight.training.weights import WEIGHTS_FILE, Weights, write_weights

MODEL_FILE, REPORT_FILE = "model.onnx", "report.html"


class Outcome(NamedTuple):
    card: Card
    measure: str
    float_score: float
    int8_score: float
    histories: Sequence[History]
    notes: Sequence[str]


def finish(
    learner: Learner,
    histories: Sequence[History],
    out: Path,
    *,
    start: Weights | None = None,
    terms: str = "",
) -> Outcome:
    setup, val = learner.setup, learner.setup.dataset.split("val")
    learner.network.cpu().eval()
    card = learner.card()
    card = replace(card, trained_on=_provenance(learner, card.trained_on, histories, start, terms))
    floats, rng = learner.graphs(), np.random.default_rng(setup.seed)
    int8s = {part: learner.quantised(part, graph, rng) for part, graph in floats.items()}
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder, "float.onnx"), card, floats)
        write_model(Path(folder, "int8.onnx"), card, int8s)
        in_float, in_int8 = (open_model(Path(folder, name)) for name in ("float.onnx", "int8.onnx"))

    min_score = setup.recipe.min_score if setup.recipe.min_score is not None else learner.min_score(in_int8)
    float_scores, scores = (_scored(model, val, min_score) for model in (in_float, in_int8))
    measure, accuracy = _accuracy(scores)
    float_score, int8_score = (next(iter(_accuracy(one)[1].values())) for one in (float_scores, scores))
    accuracy |= {f"float_{next(iter(accuracy))}": float_score, **learner.further_accuracy(in_int8)}
    card = replace(
        card,
        min_score=round(scores.min_score, 3),
        accuracy={name: round(value, 4) for name, value in accuracy.items() if np.isfinite(value)},
    )
    notes = list_unlabelled(in_int8, card.min_score, setup.dataset, out)

    # All are drafted before any replaces an earlier run's.
    with ExitStack() as drafts:
        model, weights, splits, report = (
            drafts.enter_context(written_whole(out / name))
            for name in (MODEL_FILE, WEIGHTS_FILE, SPLITS_FILE, REPORT_FILE)
        )
        write_splits(splits, setup.dataset)
        write_model(model, card, int8s)
        write_weights(weights, card, setup.recipe, learner.network)
        write_training_report(
            report,
            title=f"Training {card.architecture}: {out.resolve().name}",
            facts=_facts(card, setup.dataset, histories),
            stages=[StageCurves(one.name.capitalize(), one.losses, one.val_scores) for one in histories],
            scores=scores,
            measure=measure,
            float_score=float_score,
            int8_score=int8_score,
            notes=notes,
        )
    return Outcome(card, measure, float_score, int8_score, histories, notes)


def _scored(model: Model, val: Dataset, min_score: float | None) -> DetectionScores | SceneScores:
    threads = torch.get_num_threads()
    if model.card.task == "classify":
        return evaluate_classifier(Classifier(model, min_score=min_score, threads=threads), val)
    detector = Detector(model, threads=threads)
    return evaluate_detector(detector, val, min_score="best" if min_score is None else min_score)


def _accuracy(scores: DetectionScores | SceneScores) -> tuple[str, dict[str, float]]:
    """The main measure's name, and the card's figures with that one first."""
    if isinstance(scores, SceneScores):
        return "Accuracy", {"accuracy": scores.accuracy, "unknown_share": scores.unknown_share}
    return "AP50", {name: getattr(scores, name) for name in ("ap50", "ap50_95", "precision", "recall")}


def _provenance(
    learner: Learner, own: Provenance, histories: Sequence[History], start: Weights | None, terms: str
) -> Provenance:
    """What this run learned from, and what its starting weights had. Folders are named without their path."""
    dataset, earlier = learner.setup.dataset, start.card.trained_on if start else Provenance()
    steps = " and ".join(f"{one.steps:,} steps of the {one.name}" for one in histories)
    origin = f"Before that: {earlier.method}" if start else ""
    fingerprints = map(fingerprint, dataset.split("train").samples)
    names = (printable(root.resolve().name) for root in dataset.roots)
    return Provenance(
        data=tuple(dict.fromkeys((*names, *own.data, *earlier.data))),
        terms=" ".join(dict.fromkeys(filter(None, (terms, own.terms, earlier.terms)))),
        method=" ".join(filter(None, (own.method, f"{steps}, seed {learner.setup.seed}.", origin))),
        fingerprints=tuple(dict.fromkeys((*fingerprints, *earlier.fingerprints))),
    )


def _facts(card: Card, dataset: Dataset, histories: Sequence[History]) -> dict[str, str]:
    counts = (
        f"{counted(len(dataset.split(name).samples), 'picture')} in {name}" for name in ("train", "val")
    )
    return {
        "Classes": ", ".join(card.class_names),
        "Data": f"{', '.join(card.trained_on.data)}: {', '.join(counts)}",
        "Method": card.trained_on.method,
        "Time": f"{sum(one.seconds for one in histories) / 60:.1f} minutes",
        "Weights kept": ", ".join(f"step {one.chosen_step:,} of the {one.name}" for one in histories),
        "Parameters": f"{card.parameters:,}",
        "Default threshold": f"{card.min_score:g}",
    }
