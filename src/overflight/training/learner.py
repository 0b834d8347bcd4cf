"""What a family of networks gives the one training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import onnx
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from overflight.datasets.dataset import Dataset
from overflight.models.card import Card, Task
from overflight.models.model_file import Model, Part
from overflight.training.quantising import Feed, quantised
from overflight.training.recipe import Recipe


@dataclass(frozen=True)
class Setup:
    architecture: str
    dataset: Dataset
    """With `train` and `val` samples."""
    recipe: Any
    """Of the type that the learner's own recipes have."""
    seed: int = 0
    device: torch.device = torch.device("cpu")  # noqa: RUF009 - a device cannot change
    from_weights: bool = False
    """True where earlier weights will replace the new network's, so none need to be fetched."""


@dataclass(frozen=True)
class Stage:
    name: str
    network: nn.Module
    """The part of the learner's network that this stage trains."""
    batch: Callable[[Generator, int], Sequence[NDArray[Any]]]
    """Gets a generator and the step's number, which with the learner's memory must decide the batch."""
    loss: Callable[..., Tensor]
    """Gets the batch as tensors on the device, in mixed precision where that is faster."""
    validate: Callable[[], float]
    """The score on `val`, from 0 to 1. The network holds the averaged weights, in evaluation mode."""
    batches_an_epoch: float
    share: float = 1.0
    """Of a budget in minutes or steps."""


class Learner(ABC):
    task: ClassVar[Task]
    recipes: ClassVar[Mapping[str, Recipe]]
    """By name; the first is the default."""

    network: nn.Module
    """All that the weights file holds."""
    class_layers: tuple[str, ...] = ()
    """The layers and buffers, by name, that start afresh when earlier weights had other classes."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.memory: dict[str, NDArray[Any]] = {}
        """Arrays that batches depend on. A checkpoint saves them, and restores them in place."""
        self.done = 0.0
        """The share of the current stage's budget that is spent."""

    @abstractmethod
    def stages(self) -> Sequence[Stage]: ...

    @abstractmethod
    def card(self) -> Card:
        """The run adds the threshold, the scores and the data."""

    @abstractmethod
    def graphs(self) -> dict[Part, onnx.ModelProto]:
        """The trained networks as float graphs. The network is on the CPU by now."""

    @abstractmethod
    def feeds(self, part: Part, rng: Generator) -> Iterable[Feed]:
        """Typical inputs from `train`, which set the ranges of the INT8 graph."""

    def quantised(self, part: Part, graph: onnx.ModelProto, rng: Generator) -> onnx.ModelProto:
        return quantised(graph, self.feeds(part, rng))

    def settle(self) -> None:  # noqa: B027 - most networks have nothing left to choose
        """After the last stage, choose on `val` whatever else the weights hold."""

    def min_score(self, model: Model) -> float | None:
        """The finished model's default threshold. None takes the best F1 on `val`, or the card's own."""
        return None

    def further_accuracy(self, model: Model) -> dict[str, float]:
        """More scores on `val` for the finished model's card."""
        return {}
