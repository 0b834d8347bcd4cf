"""Train any of the nine variants, and give it the contract of a dense detector."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import onnx
import torch
from msgspec import structs
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from overflight.datasets.dataset import Sample
from overflight.evaluation.detection import DetectionScores
from overflight.evaluation.paper_protocol import INPUT_PX, NMS_IOU, evaluate_as_paper, one_level_search
from overflight.models.card import Card, Detecting, Provenance, Tiling
from overflight.models.model_file import Part
from overflight.training.aeyolo.anchors import kmeans_anchors
from overflight.training.aeyolo.inputs import Crops, Pictures
from overflight.training.aeyolo.loss import Targets, stray_scores, target_arrays, yolo_loss
from overflight.training.aeyolo.network import STRIDE_PX, Yolo
from overflight.training.aeyolo.recipes import RECIPES, YoloRecipe
from overflight.training.aeyolo.variants import VARIANTS
from overflight.training.counting import mac_count, parameter_count
from overflight.training.detection.facts import class_facts
from overflight.training.detection.ground import Ground
from overflight.training.detection.validation import Validation
from overflight.training.graphs import traced
from overflight.training.learner import Learner, Setup, Stage
from overflight.training.precision import as_runner
from overflight.training.quantising import Feed, quantised

_TILE_PX = 1024
_VAL_MEGAPIXELS = 40
_CALIBRATION_BATCHES = 12


class YoloLearner(Learner):
    task = "detect"
    recipes: ClassVar = RECIPES
    network: Yolo

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        recipe: YoloRecipe = setup.recipe
        classes = len(setup.dataset.classes)
        self.network = Yolo(VARIANTS[setup.architecture], classes)
        self.class_layers = ("anchors", *(f"heads.{level}.1" for level in range(len(self.network.heads))))
        self._dense = recipe.loss == "dense"
        self._facts = class_facts(setup.dataset, recipe)
        self._validation = Validation(setup.dataset, _VAL_MEGAPIXELS)
        self._ground = Ground(setup.dataset.split("train").samples, setup.seed)
        self._inputs: Crops | Pictures
        if recipe.inputs == "crops":
            self._inputs = Crops(self._ground, recipe, classes)
            self.memory = self._inputs.mistakes.arrays()
            self.network.expect_few_objects()
        else:
            self._inputs = Pictures(self._ground, recipe, setup.seed)

        rng, anchors = np.random.default_rng(setup.seed), self.network.anchors
        found = kmeans_anchors(self._inputs.box_sizes(rng), anchors[..., 0].numel(), rng)
        anchors.copy_(torch.from_numpy(found).view_as(anchors))

    def stages(self) -> list[Stage]:
        batches = self._inputs.an_epoch / self.setup.recipe.batch_size
        return [Stage("detector", self.network, self._batch, self._loss, self._ap50, batches)]

    def card(self) -> Card:
        recipe = self.setup.recipe
        method = (
            f"Batches of {recipe.batch_size} {recipe.inputs} of {recipe.input_px} px, the {recipe.loss} loss"
            f"{', its own mistakes as negatives' if recipe.mistakes else ''}"
            f" and {recipe.optimiser.capitalize()}:"
        )
        return structs.replace(
            self._bare_card(),
            parameters=parameter_count(self.network),
            macs=mac_count(self.network, torch.zeros((1, INPUT_PX, INPUT_PX, 3), dtype=torch.uint8)),
            trained_on=Provenance(method=method),
        )

    def graphs(self) -> dict[Part, onnx.ModelProto]:
        tile = {"tile": torch.zeros((1, 4 * STRIDE_PX, 6 * STRIDE_PX, 3), dtype=torch.uint8)}
        with torch.no_grad():
            return {"first": traced(self.network, tile, ("scores", "boxes"), {"tile": (1, 2)}, STRIDE_PX)}

    def feeds(self, part: Part, rng: Generator) -> Iterator[Feed]:
        for step in range(_CALIBRATION_BATCHES):
            yield {"tile": np.concatenate([one.rgb for one in self._inputs.batch(rng, step)])[None]}

    def quantised(self, part: Part, graph: onnx.ModelProto, rng: Generator) -> onnx.ModelProto:
        """Filters over a few channels stay float: INT8 is no faster there, and makes most of the error.

        Nothing is rounded before a LeakyReLU.
        """
        shapes = {tensor.name: tensor.dims for tensor in graph.graph.initializer}
        convolutions = [node for node in graph.graph.node if node.op_type == "Conv"]
        wide = [node.name for node in convolutions if shapes[node.input[1]][1] > 3]
        return quantised(graph, self.feeds(part, rng), wide)

    def paper_scores(self, samples: Sequence[Sample]) -> DetectionScores:
        """The network as it stands, in PyTorch, by the paper's test."""
        runner = as_runner(self.network, self.setup.device)
        dataset = replace(self.setup.dataset, samples=tuple(samples))
        return evaluate_as_paper(one_level_search(self._bare_card(), runner), dataset)

    def _batch(self, rng: Generator, step: int) -> list[NDArray[Any]]:
        self._ground.go_to(step)
        inputs, anchors = self._inputs.batch(rng, step), self.network.anchors.cpu().numpy()
        targets = target_arrays(inputs, anchors, self.network.strides, dense=self._dense)
        return [np.stack([one.rgb for one in inputs]), *targets]

    def _loss(self, pictures: Tensor, *fields: Tensor) -> Tensor:
        predicted, targets = self.network.predict(pictures), Targets(*fields)
        if isinstance(self._inputs, Crops) and self.setup.recipe.mistakes:
            strays = stray_scores(predicted, targets)
            self._inputs.note(strays.cpu().numpy(), predicted.xyxy.detach().cpu().numpy())
        return yolo_loss(predicted, targets, dense=self._dense)

    def _ap50(self) -> float:
        if self.setup.recipe.protocol == "paper":
            return self.paper_scores(self._validation.samples).ap50
        return self._validation.scores(self._bare_card(), as_runner(self.network, self.setup.device)).ap50

    def _bare_card(self) -> Card:
        box_px = self.setup.recipe.box_px
        margin_px = STRIDE_PX * math.ceil(0.6 * box_px[1] / STRIDE_PX)
        tiling = Tiling(max(_TILE_PX, 4 * margin_px), False, STRIDE_PX, margin_px, box_px)
        return Card(
            architecture=self.setup.architecture,
            classes=self._facts,
            min_score=0.5,
            detecting=Detecting(tiling, NMS_IOU),
        )
