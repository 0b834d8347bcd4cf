"""Name the kind of ground that a picture shows."""

import math
import os

import numpy as np

from overflight.geometry import Window
from overflight.imagery.opening import Source, open_picture
from overflight.models.defaults import DEFAULT_CLASSIFIER
from overflight.models.engines import Network
from overflight.models.model_file import Model, open_model
from overflight.picture import Picture
from overflight.scene import Scene

_MAX_STRETCH = 1.15
_MAX_VIEWS = 32


def square_views(width: int, height: int) -> list[Window]:
    """Squares as wide as the shorter side, spread along the longer. A nearly square picture is one view."""
    side, length = sorted((width, height))
    if length <= side * _MAX_STRETCH:
        return [Window(0, 0, width, height)]
    starts = np.linspace(0, length - side, min(math.ceil(length / side), _MAX_VIEWS)).round().astype(int)
    if width > height:
        return [Window(x, 0, x + side, side) for x in starts.tolist()]
    return [Window(0, y, side, y + side) for y in starts.tolist()]


class Classifier:
    """A scene model, ready to run. Threads may share one."""

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = DEFAULT_CLASSIFIER,
        *,
        min_score: float | None = None,
        threads: int | None = None,
        device: str = "cpu",
        side_by_side: bool = False,
    ) -> None:
        """With `side_by_side`, calls from several threads run at once, on one core each."""
        self.model = open_model(model).require("classify")
        self.card = self.model.card
        assert self.card.classifying is not None
        self.min_score = self.model.min_score_or_own(min_score)
        self.input_px = self.card.classifying.input_px
        self._classes = self.card.class_names
        self._network = Network(
            self.model.graph("classifier"),
            threads,
            device,
            side_by_side=side_by_side,
            only_shapes={"pictures": [1, self.input_px, self.input_px, 3]},
        )

    def __call__(self, source: Source) -> Scene:
        """The scene of a file, an open picture or an H×W×3 uint8 RGB array, of any size and shape."""
        if isinstance(source, Picture):
            return self._scene(source)
        with open_picture(source) as picture:
            return self._scene(picture)

    def _scene(self, picture: Picture) -> Scene:
        """The mean over the picture's views, each weighted by the share of it that holds data."""
        found, weights = [], []
        for view in square_views(picture.width, picture.height):
            rgb, valid = picture.read(view, (self.input_px, self.input_px))
            if weight := 1.0 if valid is None else float(valid.mean()):
                found.append(self._network(pictures=rgb[None])[0][0])
                weights.append(weight)
        if not found:  # With no data at all, no class has any evidence.
            found.append(np.zeros(len(self._classes), np.float32))
        scores = found[0] if len(found) == 1 else np.average(found, 0, np.array(weights, np.float32))
        return Scene(scores, self._classes, self.min_score)
