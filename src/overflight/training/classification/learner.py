"""Train any classifier on the one loop."""

import logging
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from overflight.errors import UsageError
from overflight.models.card import Card, ClassFacts, Classifying, Provenance
from overflight.models.engines import Network, Runner
from overflight.models.model_file import Model, Part
from overflight.training.classification import teacher
from overflight.training.classification.depthwise import quicken_depthwise
from overflight.training.classification.lessons import Lessons
from overflight.training.classification.networks import (
    SHORT_MOBILENET,
    Deployed,
    SceneNetwork,
    TimmNetwork,
    new_network,
    require_architecture,
)
from overflight.training.classification.pictures import KEPT_BYTES, Squares
from overflight.training.classification.recipes import RECIPES, SceneRecipe
from overflight.training.counting import mac_count, parameter_count
from overflight.training.graphs import traced, unit_pixels
from overflight.training.learner import Learner, Setup, Stage
from overflight.training.precision import as_runner
from overflight.training.quantising import Feed

logger = logging.getLogger("overflight.training")

_IMITATION_WEIGHT = 3.0
_GROWTH_PX = 32
_CALIBRATION_BATCHES = 8
_FEED_SIZE = 4
_MOST_INT8_LOSS = 0.015
_UNKNOWN_SHARE_OF_VAL = 0.025


def classifier_learner(architecture: str | None) -> tuple[str, type[Learner]]:
    architecture = architecture or SHORT_MOBILENET
    require_architecture(architecture)
    return architecture, SceneLearner


class SceneLearner(Learner):
    task = "classify"
    recipes: ClassVar = RECIPES
    network: SceneNetwork

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._recipe: SceneRecipe = setup.recipe
        recipe, dataset = self._recipe, setup.dataset
        if recipe.batch_size < 2:
            raise UsageError("a classifier's batch norm needs a batch_size of at least 2")
        self._pretrained = recipe.pretrained and not setup.from_weights
        self.network = new_network(
            setup.architecture, len(dataset.classes), recipe, pretrained=self._pretrained
        )
        quicken_depthwise(self.network)
        self.class_layers = self.network.class_layers
        self._input_px = recipe.input_px or self.network.input_px
        self._early_px = min(recipe.early_px or self._input_px, self._input_px)
        for side_px in {self._early_px, self._input_px}:
            self._require_fit(side_px)
        # Turning a picture blurs it, unless it is larger than the view.
        kept_px = max(self._input_px, min(2 * self._early_px, 256))
        self._train = Squares(dataset.split("train").samples, kept_px)
        self._val = Squares(dataset.split("val").samples, self._input_px, KEPT_BYTES // 4)
        self._lessons = Lessons(self._train, dataset.classes, recipe, setup.seed)

    def stages(self) -> list[Stage]:
        recipe, device = self._recipe, self.setup.device
        if recipe.teacher:
            # Part of the network only while it learns: checkpoints hold it, and the weights file does not.
            with torch.no_grad():
                features = self.network.eval().forward_features(unit_pixels(self._example().to(device)))
            self.network.imitator = nn.Conv2d(self._as_maps(features).shape[1], teacher.CHANNELS, 1).to(
                device
            )
            self._lessons.maps = teacher.teacher_maps(recipe.teacher, self._train, device)

        def batch(rng: Generator, step: int) -> tuple[np.ndarray, ...]:
            return self._lessons.batch(rng, step, self._side_px())

        def validate() -> float:
            return self._val.accuracy(as_runner(Deployed(self.network), device))

        return [
            Stage("classifier", self.network, batch, self._loss, validate, self._lessons.batches_an_epoch)
        ]

    def settle(self) -> None:
        if self._recipe.teacher:
            del self.network.imitator

    def card(self) -> Card:
        recipe = self._recipe
        drawn = {
            "blank frames": recipe.blanks,
            "wilderness": recipe.wilderness,
            "landscapes": recipe.landscapes,
        }
        method = [
            "ImageNet weights from timm" if self._pretrained else "",
            f"features distilled from {recipe.teacher}" if recipe.teacher else "",
            f"augmentation: {recipe.augmentation}",
            *(f"drawn {name}" for name, share in drawn.items() if share),
        ]
        return Card(
            architecture=self.setup.architecture,
            classes=tuple(map(ClassFacts, self.setup.dataset.classes)),
            min_score=0.0,
            classifying=Classifying(self._input_px, recipe.ground_m),
            parameters=parameter_count(self.network),
            macs=mac_count(Deployed(self.network), self._example()),
            trained_on=Provenance(method="; ".join(filter(None, method)) + ";"),
        )

    def graphs(self) -> dict[Part, onnx.ModelProto]:
        example = {"pictures": self._example(2)}
        return {"classifier": traced(Deployed(self.network), example, ("scores",), {"pictures": (0,)})}

    def feeds(self, part: Part, rng: Generator) -> Iterator[Feed]:
        for step in range(_CALIBRATION_BATCHES):
            pictures = self._lessons.batch(rng, step, self._input_px)[0]
            # The ranges are means over the feeds, so small ones keep rare extremes from widening them.
            for start in range(0, len(pictures), _FEED_SIZE):
                yield {"pictures": pictures[start : start + _FEED_SIZE]}

    def quantised(self, part: Part, graph: onnx.ModelProto, rng: Generator) -> onnx.ModelProto:
        """Some networks, such as MobileNetV3, do not survive INT8. They stay as they are."""
        # Concatenations make INT8 no faster in GhostNet, and can crash OpenVINO's compiler.
        if any(node.op_type == "Concat" for node in graph.graph.node):
            return graph
        int8 = super().quantised(part, graph, rng)
        before, after = (self._val.accuracy(_in_engine(one.SerializeToString())) for one in (graph, int8))
        if before - after <= _MOST_INT8_LOSS:
            return int8
        logger.warning(
            f"INT8 lowers the accuracy on val from {before:.1%} to {after:.1%}, so the model stays float"
        )
        return graph

    def min_score(self, model: Model) -> float:
        """As high as leaves nearly all of `val` named, up to 60% of the way from chance to certainty."""
        best = self._val.scores(_in_engine(model.graph("classifier"))).max(axis=1)
        chance = 1 / len(model.card.classes)
        affordable = float(np.quantile(best, _UNKNOWN_SHARE_OF_VAL, method="lower"))
        return int(1000 * min(affordable, chance + 0.6 * (1 - chance))) / 1000

    def _require_fit(self, side_px: int) -> None:
        try:
            with torch.no_grad():
                self.network.eval()(torch.zeros((1, 3, side_px, side_px)))
        except (RuntimeError, AssertionError) as error:  # timm asserts its sizes.
            raise UsageError(f"{self.setup.architecture} cannot take {side_px} px: {error}") from error

    def _side_px(self) -> int:
        """After the early share of the budget, views grow to the model's input in equal steps."""
        early_share = self._recipe.early_share
        sides = [*range(self._early_px + _GROWTH_PX, self._input_px, _GROWTH_PX), self._input_px]
        if self.done < early_share:
            return self._early_px
        return sides[int(len(sides) * (self.done - early_share) / (1 - early_share))]

    def _loss(self, pictures: Tensor, wanted: Tensor, maps: Tensor, sources: Tensor) -> Tensor:
        features = self.network.forward_features(unit_pixels(pictures))
        loss = functional.cross_entropy(self.network.forward_head(features), wanted)
        if self._recipe.teacher:
            guess = self.network.get_submodule("imitator")(self._as_maps(features))
            loss = loss + _IMITATION_WEIGHT * teacher.imitation_loss(guess, maps, sources)
        return loss

    def _as_maps(self, features: Tensor) -> Tensor:
        return self.network.as_maps(features) if isinstance(self.network, TimmNetwork) else features

    def _example(self, count: int = 1) -> Tensor:
        return torch.zeros((count, self._input_px, self._input_px, 3), dtype=torch.uint8)


def _in_engine(graph: bytes) -> Runner:
    return Network(graph, torch.get_num_threads())
