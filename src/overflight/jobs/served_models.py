"""The models that a server offers: those named when it started, and the bundled ones."""

import copy
import functools
from collections.abc import Sequence
from typing import TypeVar

import cv2

from overflight.cores import granted_cores
from overflight.errors import UsageError
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.models.model_file import DEFAULT_MODELS, Model, bundled_names, open_model

Runner = TypeVar("Runner", Detector, Classifier)

_MOST_LANES = 16


class ServedModels:
    """The first model named for each task is its default. A caller picks by name, and never by path."""

    def __init__(
        self,
        named: Sequence[str] = (),
        *,
        min_score: float | None = None,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        """`min_score` replaces the detectors' own thresholds."""
        self._named = {model.name: model for model in map(open_model, named)}
        self.defaults = DEFAULT_MODELS | {
            model.card.task: name for name, model in reversed(self._named.items())
        }
        self._min_score, self._device = min_score, device
        self._cores = min(threads or granted_cores(), granted_cores())
        cv2.setNumThreads(self._cores)
        self.lanes = min(self._cores, _MOST_LANES)
        """How many pictures to work on at once when many wait."""
        self._loaded: dict[tuple[type, str, bool], Detector | Classifier] = {}
        # Now, so that a wrong device stops the server from starting and the first caller does not wait.
        self.detector()
        self.classifier()

    @functools.cached_property
    def models(self) -> dict[str, Model]:
        return self._named | {name: open_model(name) for name in bundled_names() if name not in self._named}

    def min_score(self, model: Model) -> float:
        if self._min_score is None or model.card.task != "detect":
            return model.card.min_score
        return self._min_score

    def detector(self, min_score: float | None = None) -> Detector:
        return self.runner(Detector, self.defaults["detect"], min_score)

    def classifier(self) -> Classifier:
        return self.runner(Classifier, self.defaults["classify"], None)

    def runner(
        self, kind: type[Runner], name: str, min_score: float | None, *, side_by_side: bool = False
    ) -> Runner:
        """A copy with a threshold of its own, which shares the loaded networks.

        One picture is done soonest on all the cores, but many go faster `side_by_side`, on one core each.
        """
        side_by_side = side_by_side and self._device == "cpu" and self.lanes > 1
        key = kind, name, side_by_side
        if key not in self._loaded:
            if name not in (known := dict.fromkeys([*self._named, *bundled_names()])):
                raise UsageError(f"there is no model {name!r}; choose from {', '.join(known)}")
            self._loaded[key] = kind(
                self._named.get(name, name),
                threads=self._cores,
                device=self._device,
                side_by_side=side_by_side,
            )
        runner = copy.copy(self._loaded[key])
        assert isinstance(runner, kind)
        runner.min_score = self.min_score(runner.model) if min_score is None else min_score
        return runner
