"""Score a network in training, by the path that `detect` runs."""

import numpy as np

from overflight.datasets.dataset import Dataset, Sample
from overflight.detections import Detections
from overflight.evaluation.detection import LOWEST_SCORE, DetectionScores, score_detections
from overflight.geometry import Rgb
from overflight.imagery.opening import open_picture
from overflight.inference.search import Search
from overflight.models.card import Card
from overflight.models.engines import Arrays, Runner

_LEAST_ANSWERS, _VALUES_AN_ANSWER = 200, 3 * 1024


class Validation:
    """A part of `val` that is small enough to score many times in a run."""

    def __init__(self, dataset: Dataset, max_megapixels: float = 80) -> None:
        samples = dataset.split("val").samples
        order = np.random.default_rng(0).permutation(len(samples))
        first_labelled = next(index for index in order if not samples[index].ignored.all())
        shuffled = [samples[first_labelled], *(samples[index] for index in order if index != first_labelled)]
        megapixels = np.cumsum([sample.region.width * sample.region.height / 1e6 for sample in shuffled])
        self.samples = shuffled[: max(1, int((megapixels <= max_megapixels).sum()))]
        self._classes = dataset.classes

    def scores(
        self, card: Card, first: Runner, second: Runner | None = None, *, min_box_px: float = 0
    ) -> DetectionScores:
        def sparing(**inputs: Rgb) -> Arrays:
            scores, boxes = first(**inputs)
            # Early in training most cells answer, and merging them all would take minutes.
            most = min(_LEAST_ANSWERS + inputs["tile"].size // _VALUES_AN_ANSWER, scores.size)
            return scores * (scores >= np.partition(scores, -most, axis=None)[-most]), boxes

        search = Search(card, sparing, second, LOWEST_SCORE)

        def detect(sample: Sample) -> Detections:
            with open_picture(sample.path) as picture:
                return search.search(picture, [sample.region])

        found = [detect(sample) for sample in self.samples]
        return score_detections(self.samples, found, self._classes, None, min_box_px=min_box_px)
