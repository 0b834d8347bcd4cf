"""A video's scene as a person wants to read it: it changes when the ground does, and does not flicker."""

import math

from overflight.scene import Scene

_SMOOTHING_S = 0.3
_HOLD_S = 0.4


class SteadyScene:
    """Scores are averaged over time, and a new name has to keep the lead for a moment."""

    def __init__(self) -> None:
        self._mean: Scene | None = None
        self._shown: Scene | None = None
        self._time_s = self._agreed_s = 0.0

    def __call__(self, scene: Scene, time_s: float) -> Scene:
        if self._mean is not None:
            kept = math.exp((self._time_s - time_s) / _SMOOTHING_S)
            scene = Scene(
                kept * self._mean.scores + (1 - kept) * scene.scores, scene.classes, scene.min_score
            )
        self._mean, self._time_s = scene, time_s
        if self._shown is None or scene.label == self._shown.label or time_s - self._agreed_s >= _HOLD_S:
            self._shown, self._agreed_s = scene, time_s
        return self._shown
