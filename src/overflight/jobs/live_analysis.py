"""Several models on each live frame: tracked objects and a steady scene."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from overflight.detections import Detections
from overflight.errors import UsageError
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.models.model_file import DEFAULT_MODELS, open_model
from overflight.outputs.steady_scene import SteadyScene
from overflight.picture import Picture
from overflight.result import Result
from overflight.scene import Scene
from overflight.tracking.motion import CameraMotion, Glimpse
from overflight.tracking.tracker import Tracker

# The steady scene is an average over several times this.
_SCENE_STEP_S = 0.09


class LiveAnalysis:
    """Call it with one camera's frames, in order. `min_score` is for the detectors, if there are any."""

    def __init__(
        self,
        names: Sequence[str],
        min_score: float | None = None,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        opened = map(open_model, names or DEFAULT_MODELS.values())
        models = list({model.digest: model for model in opened}.values())
        self.name = " + ".join(model.name for model in models)
        self.detectors = [
            Detector(model, min_score=min_score, threads=threads, device=device)
            for model in models
            if model.card.task == "detect"
        ]
        scene_models = [model for model in models if model.card.task == "classify"]
        if len(scene_models) > 1:
            raise UsageError("a frame has one scene, so --model may name only one scene classifier")
        self.classifier = None
        if scene_models:
            min_score = None if self.detectors else min_score
            self.classifier = Classifier(scene_models[0], min_score=min_score, threads=threads, device=device)
        self.classes = tuple(dict.fromkeys(name for one in self.detectors for name in one.card.class_names))
        self._camera, self._tracker, self._steady = CameraMotion(), Tracker(itertools.count(1)), SteadyScene()
        self._scene: Scene | None = None
        self._scene_s = -math.inf

    def __call__(self, picture: Picture, frame: int, time_s: float) -> Result:
        found = None
        if self.detectors:
            self._tracker.follow(self._camera.step(Glimpse(picture.read().rgb), time_s))
            found = Detections.joined([self._in_common_classes(detect(picture)) for detect in self.detectors])
            found = self._tracker.update(found, picture.bounds, time_s)
        if self.classifier and time_s - self._scene_s >= _SCENE_STEP_S:
            self._scene, self._scene_s = self._steady(self.classifier(picture), time_s), time_s
        return Result(picture, detections=found, scene=self._scene, frame=frame, time_s=time_s)

    def _in_common_classes(self, found: Detections) -> Detections:
        common_ids = np.array([self.classes.index(name) for name in found.classes])
        return replace(found, class_ids=common_ids[found.class_ids], classes=self.classes)
