"""A model, or another tool's predictions, scored on a data set's held-out pictures."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from overflight.datasets.checking import UNREADABLE
from overflight.datasets.dataset import Dataset
from overflight.datasets.loading import usable
from overflight.datasets.runs import scoring_set
from overflight.errors import InputError, UsageError
from overflight.evaluation.classification import SceneScores, evaluate_classifier
from overflight.evaluation.detection import MIN_BOX_PX, DetectionScores, evaluate_detector, score_detections
from overflight.evaluation.paper_protocol import evaluate_as_paper, float_search
from overflight.evaluation.predictions import read_predictions
from overflight.geometry import longer_sides
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.models.card import Card
from overflight.models.model_file import DEFAULT_MODELS, open_model
from overflight.text import counted

BOOTSTRAP_ROUNDS = 500
_FEW_PICTURES = 10

Progress = Callable[..., None]


@dataclass(frozen=True, eq=False)
class Evaluation:
    subject: str
    """The model or the predictions file."""
    data: str
    split: str
    protocol: str
    scores: DetectionScores | SceneScores
    notes: Sequence[str]
    """What a reader must know to trust the scores."""
    failures: Sequence[InputError] = ()
    card: Card | None = None


def evaluate_model(
    whole: Dataset,
    model_name: str | None = None,
    *,
    split: str | None = None,
    protocol: str = "default",
    min_score: float | None = None,
    gsd_m: float | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> Evaluation:
    """`whole` comes from `read_datasets`. With no model named, the bundled one for its task is scored."""
    model = open_model(model_name or DEFAULT_MODELS[usable(whole).task])
    if model.card.task != usable(whole).task:
        kinds = {"detect": ("a detector", "scenes"), "classify": ("a scene classifier", "boxes")}
        raise UsageError(
            "{} is {}, but these pictures are labelled with {}".format(model.name, *kinds[model.card.task])
        )
    if whole.task == "classify" and (protocol == "paper" or gsd_m):
        raise UsageError("--protocol and --gsd are for detectors")
    if protocol == "paper" and gsd_m:
        raise UsageError("--protocol paper shrinks every picture to one size, so it takes no --gsd")
    whole, failures = _without_unreadable(whole)
    scoring = scoring_set(
        whole,
        split=split,
        model_path=model.path,
        trained_on=model.card.trained_on.fingerprints,
        progress=progress,
    )
    dataset = scoring.dataset
    notes = []
    if scoring.trained_count:
        notes.append(
            f"the model was trained on {scoring.trained_count:,} of these"
            f" {counted(len(dataset.samples), 'picture')}, so the scores flatter it"
        )
    scores: DetectionScores | SceneScores
    if dataset.task == "classify":
        classifier = Classifier(model, min_score=min_score, threads=threads, device=device)
        scores = evaluate_classifier(classifier, dataset, progress=progress, on_failure=failures.append)
        notes += scores.notes
    else:
        options: dict[str, Any] = {
            "progress": progress,
            "on_failure": failures.append,
            "bootstrap_rounds": BOOTSTRAP_ROUNDS,
        }
        if protocol == "paper":
            scores = evaluate_as_paper(
                float_search(model, threads, device), dataset, min_score=min_score, **options
            )
        else:
            detector = Detector(model, min_score=min_score, threads=threads, device=device)
            scores = evaluate_detector(detector, dataset, gsd_m=gsd_m, **options)
        min_box_px = 0 if protocol == "paper" else MIN_BOX_PX
        notes += _detection_notes(dataset, model.card.class_names, scores, min_box_px)
    notes += _left_out(failures)
    return Evaluation(model.name, _named(whole), scoring.split, protocol, scores, notes, failures, model.card)


def evaluate_predictions(
    whole: Dataset,
    path: Path,
    *,
    split: str | None = None,
    min_score: float | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    whole, failures = _without_unreadable(usable(whole))
    scoring = scoring_set(whole, split=split, progress=progress)
    dataset = scoring.dataset
    if dataset.task != "detect":
        raise UsageError(f"--predictions holds boxes, but {_named(whole)} is labelled with scenes")
    found, notes = read_predictions(path, whole, dataset.samples)
    if not found[0].classes:
        raise UsageError("there is nothing to score: no labels and no predictions")
    scores = score_detections(
        dataset.samples, found, dataset.classes, min_score, bootstrap_rounds=BOOTSTRAP_ROUNDS
    )
    if min_score is None:
        notes.append("the threshold is the best one for these very pictures; set another with --min-score")
    notes += _detection_notes(dataset, found[0].classes, scores) + _left_out(failures)
    return Evaluation(str(path), _named(whole), scoring.split, "default", scores, notes, failures)


def _without_unreadable(dataset: Dataset) -> tuple[Dataset, list[InputError]]:
    """A picture that does not open may belong to the split that is scored, so it is a failure."""
    failures = [InputError(one.path, one.detail) for one in dataset.problems if one.cause == UNREADABLE]
    others = tuple(one for one in dataset.problems if one.cause != UNREADABLE)
    return replace(dataset, problems=others), failures


def _left_out(failures: Sequence[InputError]) -> list[str]:
    return [f"left out: {counted(len(failures), 'picture')} that could not be used"] if failures else []


def _named(dataset: Dataset) -> str:
    return ", ".join(map(str, dataset.roots))


def _detection_notes(
    dataset: Dataset, known: Collection[str], scores: DetectionScores, min_box_px: int = MIN_BOX_PX
) -> list[str]:
    notes = []
    foreign = [name for name in dataset.classes if name not in known]
    if foreign and len(foreign) == len(dataset.classes):
        notes.append(
            f"the model knows {', '.join(known)} and the labels are of {', '.join(foreign)},"
            " so the pictures count as empty ground"
        )
    elif foreign:
        notes.append(f"not scored, since the model does not know them: {', '.join(foreign)}")
    if unlabelled := [name for name in known if name not in scores.by_class]:
        notes.append(f"not scored, since the labels lack them: {', '.join(unlabelled)}")
    class_ids = [at for at, name in enumerate(dataset.classes) if name in scores.by_class]
    sides_px = [longer_sides(s.xyxy[~s.ignored & np.isin(s.class_ids, class_ids)]) for s in dataset.samples]
    if not scores.labels and not foreign and any(len(sample.xyxy) for sample in dataset.samples):
        notes.append(f"no label counts: all are ignored, or under {MIN_BOX_PX} px")
    elif small := sum(int((sides < min_box_px).sum()) for sides in sides_px):
        notes.append(f"counted neither way: {counted(small, 'label')} under {min_box_px} px")
    if 0 < (labelled := sum(bool((sides >= min_box_px).any()) for sides in sides_px)) < _FEW_PICTURES:
        notes.append(
            f"the scores rest on {counted(labelled, 'labelled picture')},"
            " too few to trust them or their intervals"
        )
    if not all(sample.fully_labelled for sample in dataset.samples):
        notes.append("not all of this ground is fully labelled, so some false alarms may be real objects")
    return notes
