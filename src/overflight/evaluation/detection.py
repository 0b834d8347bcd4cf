"""Score detections against labels. Shares run from 0 to 1, and are NaN where they are undefined."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from overflight.datasets.dataset import Dataset, Sample
from overflight.detections import Detections
from overflight.errors import UsageError
from overflight.evaluation.curves import Curve, average_precision
from overflight.evaluation.matching import Matches, match_class
from overflight.evaluation.running import OnFailure, Progress, run_over
from overflight.geometry import Floats, longer_sides

if TYPE_CHECKING:
    from overflight.inference.detector import Detector

LOWEST_SCORE = 0.02
"""AP is taken over all that a detector reports at this threshold."""
MIN_BOX_PX = 12
_MISTAKES_OF_A_KIND = 12


class Measures(NamedTuple):
    ap50: float
    ap50_95: float
    precision: float
    recall: float
    false_alarms_per_mp: float


@dataclass(frozen=True, eq=False)
class Scores:
    """Of one class, or of several: AP is then their mean, and the counts are pooled."""

    ap50: float
    ap50_95: float
    precision: float
    recall: float
    false_alarms_per_mp: float
    labels: int
    false_alarms: int
    curve: Curve
    intervals: Mapping[str, tuple[float, float]]
    """The 95% bootstrap interval of each measure, by its name here; empty unless asked for."""


@dataclass(frozen=True, eq=False)
class Mistake:
    kind: Literal["false alarm", "missed"]
    sample: Sample
    xyxy: Floats
    label: str
    score: float
    """For a miss, the score of a detection below the threshold, or 0."""


@dataclass(frozen=True, eq=False)
class DetectionScores(Scores):
    min_score: float
    """The threshold at which precision, recall, false alarms and mistakes were taken."""
    best_min_score: float
    """The threshold of best F1."""
    pictures: int
    megapixels: float
    by_class: Mapping[str, Scores] = field(repr=False)
    mistakes: tuple[Mistake, ...] = field(repr=False)
    """The surest false alarms, then the plainest misses."""
    seconds_per_picture: float | None = None


def score_detections(
    samples: Sequence[Sample],
    found: Sequence[Detections],
    classes: Sequence[str],
    min_score: float | None,
    *,
    bootstrap_rounds: int = 0,
    min_box_px: float = MIN_BOX_PX,
    all_points: bool = False,
) -> DetectionScores:
    """Score `found[i]` against `samples[i]`, whose labels index `classes`.

    Classes are matched by name, and those that both sides know are scored. Where they share none, the
    pictures stand for empty ground and every detection is a false alarm. With no `min_score`, the
    threshold of best F1 is used.
    """
    if not samples:
        raise UsageError("there are no pictures to score")
    known = dict.fromkeys(name for one in found for name in one.classes)
    names = [name for name in classes if name in known] or list(known)
    matches = {
        name: match_class(samples, found, classes.index(name) if name in classes else -1, name, min_box_px)
        for name in names
    }
    best_min_score = _curve(list(matches.values())).best_min_score or min_score or 0.5
    megapixels = np.array([sample.region.width * sample.region.height / 1e6 for sample in samples])
    scorer = _Scorer(megapixels, best_min_score if min_score is None else min_score, all_points)
    by_class = {name: scorer.scores([one], bootstrap_rounds) for name, one in matches.items()}
    overall = by_class[names[0]] if len(names) == 1 else scorer.scores([*matches.values()], bootstrap_rounds)
    return DetectionScores(
        **vars(overall),
        min_score=scorer.min_score,
        best_min_score=best_min_score,
        pictures=len(samples),
        megapixels=float(megapixels.sum()),
        by_class=by_class,
        mistakes=_worst_mistakes(samples, matches, scorer.min_score),
    )


def evaluate_detector(
    detector: "Detector",
    dataset: Dataset,
    *,
    min_score: float | Literal["best"] | None = None,
    gsd_m: float | None = None,
    progress: Progress | None = None,
    on_failure: OnFailure | None = None,
    **scoring: Any,
) -> DetectionScores:
    """Score every sample of `dataset` by the path that `detect` runs, at the detector's own threshold."""
    threshold = None if min_score == "best" else detector.min_score if min_score is None else min_score
    eager = copy.copy(detector)
    eager.min_score = LOWEST_SCORE if threshold is None else min(LOWEST_SCORE, threshold)

    def detect(sample: Sample) -> Detections:
        return eager(sample.path, gsd_m=gsd_m, within=[sample.region])

    samples, found, seconds = run_over(dataset.samples, detect, progress, on_failure)
    scores = score_detections(samples, found, dataset.classes, threshold, **scoring)
    return replace(scores, seconds_per_picture=seconds)


@dataclass(frozen=True, eq=False)
class _Scorer:
    megapixels: Floats
    min_score: float
    all_points: bool

    def scores(self, classes: Sequence[Matches], bootstrap_rounds: int) -> Scores:
        count = len(self.megapixels)
        intervals = {}
        if bootstrap_rounds and count > 1:
            # Whole pictures are drawn, since the mistakes in one picture are not independent.
            random = np.random.default_rng(0)
            draws = (
                np.bincount(random.integers(count, size=count), minlength=count)
                for _ in range(bootstrap_rounds)
            )
            rounds = np.array([self._measures(classes, draw.astype(float)) for draw in draws])
            for name, values in zip(Measures._fields, rounds.T, strict=True):
                if not np.isnan(values).all():
                    low, high = np.nanpercentile(values, [2.5, 97.5])
                    intervals[name] = (float(low), float(high))
        return Scores(
            *self._measures(classes, np.ones(count)),
            labels=sum(len(one.label_scores) for one in classes),
            false_alarms=sum(int(one.stray[0, one.scores >= self.min_score].sum()) for one in classes),
            curve=_curve(classes),
            intervals=intervals,
        )

    def _measures(self, classes: Sequence[Matches], times_drawn: Floats) -> Measures:
        aps, hits, false_alarms, all_labels = [], 0.0, 0.0, 0.0
        for one in classes:
            weights = times_drawn[one.found.sample_ids]
            labels = times_drawn[one.labels.sample_ids].sum()
            reported = weights * (one.scores >= self.min_score)
            hits += reported[one.hit[0]].sum()
            false_alarms += reported[one.stray[0]].sum()
            all_labels += labels
            if labels:
                pairs = zip(one.hit * weights, (one.stray & ~one.too_small) * weights, strict=True)
                aps.append([average_precision(*pair, labels, all_points=self.all_points) for pair in pairs])
        by_iou = np.mean(aps or [[np.nan]], axis=0)
        return Measures(
            float(by_iou[0]),
            float(by_iou.mean()),
            _share(hits, hits + false_alarms),
            _share(hits, all_labels),
            _share(false_alarms, (self.megapixels * times_drawn).sum()),
        )


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _curve(classes: Sequence[Matches]) -> Curve:
    return Curve.of(
        np.concatenate([one.scores for one in classes]),
        np.concatenate([one.hit[0] for one in classes]),
        np.concatenate([one.stray[0] for one in classes]),
        sum(len(one.label_scores) for one in classes),
    )


def _worst_mistakes(
    samples: Sequence[Sample], matches: Mapping[str, Matches], min_score: float
) -> tuple[Mistake, ...]:
    false_alarms, misses = [], []
    for name, one in matches.items():
        for row in np.flatnonzero(one.stray[0] & (one.scores >= min_score))[:_MISTAKES_OF_A_KIND]:
            sample, score = samples[one.found.sample_ids[row]], float(one.scores[row])
            false_alarms.append(Mistake("false alarm", sample, one.found.xyxy[row], name, score))
        plainest_first = np.lexsort((-longer_sides(one.labels.xyxy), one.label_scores))
        for row in plainest_first[one.label_scores[plainest_first] < min_score][:_MISTAKES_OF_A_KIND]:
            sample, score = samples[one.labels.sample_ids[row]], max(float(one.label_scores[row]), 0.0)
            misses.append(Mistake("missed", sample, one.labels.xyxy[row], name, score))
    false_alarms.sort(key=lambda mistake: -mistake.score)
    misses.sort(key=lambda mistake: mistake.score)
    return (*false_alarms[:_MISTAKES_OF_A_KIND], *misses[:_MISTAKES_OF_A_KIND])
