"""Score named scenes against their class folders. Shares run from 0 to 1."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from overflight.datasets.dataset import Dataset, Sample
from overflight.errors import UsageError
from overflight.evaluation.running import OnFailure, Progress, run_over
from overflight.geometry import Ints
from overflight.scene import UNKNOWN, Scene

if TYPE_CHECKING:
    from overflight.inference.classifier import Classifier

_MISTAKES_KEPT = 24
_Z_95 = 1.96


class ClassScores(NamedTuple):
    pictures: int
    accuracy: float | None
    """None for a class that the model does not know."""
    unknown_share: float


class SceneMistake(NamedTuple):
    sample: Sample
    truth: str
    label: str
    score: float


@dataclass(frozen=True, eq=False)
class SceneScores:
    """A picture is right if its best class is. The threshold decides only `unknown_share`."""

    accuracy: float
    unknown_share: float
    pictures: int
    """Of the classes that the model knows, which alone count in the two shares above."""
    min_score: float
    by_class: Mapping[str, ClassScores] = field(repr=False)
    """Every class that has pictures, by its name in the data set."""
    model_classes: tuple[str, ...] = field(repr=False)
    confusion: Ints = field(repr=False)
    """Pictures, by class of `by_class` (rows) and best class of `model_classes` (columns)."""
    mistakes: tuple[SceneMistake, ...] = field(repr=False)
    """The surest first."""
    seconds_per_picture: float | None = None

    @property
    def interval(self) -> tuple[float, float]:
        """The accuracy's 95% Wilson interval."""
        pull = _Z_95**2 / self.pictures
        centre = (self.accuracy + pull / 2) / (1 + pull)
        reach = (pull * self.accuracy * (1 - self.accuracy) + pull**2 / 4) ** 0.5 / (1 + pull)
        return max(0.0, centre - reach), min(1.0, centre + reach)

    @property
    def notes(self) -> list[str]:
        return [
            f"the model does not know the class {name!r}, so its pictures are left out of the accuracy;"
            f" it calls {scores.unknown_share:.0%} of them {UNKNOWN}"
            for name, scores in self.by_class.items()
            if scores.accuracy is None
        ]


def matching_class(name: str, model_classes: Sequence[str]) -> int | None:
    """Where the model has this class. `Storage_Tanks` is `storagetanks`, unless that is ambiguous."""
    if name in model_classes:
        return model_classes.index(name)
    alike = [index for index, known in enumerate(model_classes) if _plain(known) == _plain(name)]
    return alike[0] if len(alike) == 1 else None


def score_scenes(samples: Sequence[Sample], scenes: Sequence[Scene], classes: Sequence[str]) -> SceneScores:
    """Score `scenes[i]` against `samples[i]`, whose `scene_id` indexes `classes`. Classes match by name."""
    model_classes = scenes[0].classes
    present, rows = np.unique(np.array([sample.scene_id for sample in samples]), return_inverse=True)
    names = [classes[scene_id] for scene_id in present]
    _require_shared_class(names, model_classes)
    columns = [matching_class(name, model_classes) for name in names]
    truth = np.array([-1 if column is None else column for column in columns])[rows]
    best = np.array([scene.scores.argmax() for scene in scenes])
    unnamed = np.array([scene.score < scene.min_score for scene in scenes])
    right, known = best == truth, truth >= 0

    confusion = np.zeros((len(names), len(model_classes)), np.intp)
    np.add.at(confusion, (rows, best), 1)
    by_class = {}
    for row, name in enumerate(names):
        own = rows == row
        accuracy = None if columns[row] is None else float(right[own].mean())
        by_class[name] = ClassScores(int(own.sum()), accuracy, float(unnamed[own].mean()))
    wrong = sorted(np.flatnonzero(known & ~right).tolist(), key=lambda row: -scenes[row].score)[
        :_MISTAKES_KEPT
    ]
    return SceneScores(
        accuracy=float(right[known].mean()),
        unknown_share=float(unnamed[known].mean()),
        pictures=int(known.sum()),
        min_score=scenes[0].min_score,
        by_class=by_class,
        model_classes=model_classes,
        confusion=confusion,
        mistakes=tuple(
            SceneMistake(samples[i], names[rows[i]], model_classes[best[i]], scenes[i].score) for i in wrong
        ),
    )


def evaluate_classifier(
    classifier: "Classifier",
    dataset: Dataset,
    *,
    progress: Progress | None = None,
    on_failure: OnFailure | None = None,
) -> SceneScores:
    """Score every sample of `dataset` by the path that `classify` runs."""
    if dataset.task != "classify":
        raise UsageError(
            f"{classifier.model.name} is a scene classifier, but these pictures are labelled with boxes"
        )
    _require_shared_class(dataset.classes, classifier.card.class_names)
    done, scenes, seconds = run_over(dataset.samples, lambda one: classifier(one.path), progress, on_failure)
    return replace(score_scenes(done, scenes, dataset.classes), seconds_per_picture=seconds)


def _require_shared_class(names: Sequence[str], model_classes: Sequence[str]) -> None:
    if all(matching_class(name, model_classes) is None for name in names):
        raise UsageError(
            f"the model knows none of the classes {', '.join(names)}; its own are {', '.join(model_classes)}"
        )


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
