"""Find objects in pictures with a model file."""

import os
from collections.abc import Sequence

from overflight.detections import Detections
from overflight.geometry import Rgb, Window
from overflight.imagery.opening import open_picture
from overflight.inference.search import Progress, Search
from overflight.models.defaults import DEFAULT_DETECTOR
from overflight.models.engines import Network
from overflight.models.model_file import Model, open_model
from overflight.picture import Picture


class Detector(Search):
    """Finds airplanes, or whatever `model` was trained for. Threads may share one.

    `model` is a bundled name or a file. `min_score` defaults to the threshold in the model's card.
    `side_by_side` gives each calling thread one core, in place of all the cores in turn.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = DEFAULT_DETECTOR,
        *,
        min_score: float | None = None,
        threads: int | None = None,
        device: str = "cpu",
        side_by_side: bool = False,
    ) -> None:
        self.model = open_model(model).require("detect")
        card, min_score = self.model.card, self.model.min_score_or_own(min_score)
        networks = {
            part: Network(graph, threads, device, side_by_side=side_by_side)
            for part, graph in self.model.graphs.items()
        }
        super().__init__(
            card, networks["first"], networks.get("second"), min_score, networks["first"].threads
        )

    def __call__(
        self,
        source: str | os.PathLike[str] | Rgb | Picture,
        *,
        gsd_m: float | None = None,
        within: Sequence[Window] | None = None,
        progress: Progress | None = None,
    ) -> Detections:
        """Search a picture or raster file, or an H×W×3 uint8 RGB array. Detections come best first.

        `gsd_m` is the metres that a pixel spans, for a picture that does not know its own scale.
        """
        picture = open_picture(source, gsd_m=gsd_m)
        try:
            return self.search(picture, within, progress)
        finally:
            if not isinstance(source, Picture):
                picture.close()
