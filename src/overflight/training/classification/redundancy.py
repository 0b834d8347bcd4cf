"""Which layers of a trained classifier repeat the layer before them."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from overflight.errors import InputError, UsageError
from overflight.geometry import Floats, Rgb
from overflight.imagery.opening import open_picture
from overflight.imagery.sources import is_video
from overflight.inference.classifier import square_views
from overflight.reports.tables import Table
from overflight.training.classification.networks import OWN_NETWORKS, TimmNetwork, new_network
from overflight.training.classification.recipes import SceneRecipe
from overflight.training.counting import parameter_count
from overflight.training.graphs import unit_pixels
from overflight.training.weights import load_weights, open_weights


class LayerRedundancy(NamedTuple):
    number: int
    shape: tuple[int, ...]
    parameters: int
    similarity: float
    """Linear CKA of the layer's input and output: 1 where one is only a rotation of the other."""
    unchanged_without: float | None
    """The share of the pictures that keep their label if it is skipped. None where it changes the shape."""


@dataclass(frozen=True)
class Redundancy:
    layers: Sequence[LayerRedundancy]
    example: Rgb
    example_maps: dict[int, Floats]
    """By layer, (C, H, W)."""

    def table(self) -> Table:
        heading = ["Layer", "Output", "Parameters", "Similarity to input", "Labels kept if skipped"]
        return [heading] + [
            [
                str(layer.number),
                "×".join(map(str, layer.shape)),
                f"{layer.parameters:,}",
                f"{layer.similarity:.2f}",
                "–" if layer.unchanged_without is None else f"{layer.unchanged_without:.0%}",
            ]
            for layer in self.layers
        ]


class Similarity:
    """Linear centred kernel alignment (Kornblith et al. 2019), summed picture by picture over positions."""

    def __init__(self, first_channels: int, second_channels: int) -> None:
        self._split, channels = first_channels, first_channels + second_channels
        self._count = 0
        self._sums = torch.zeros(channels, dtype=torch.float64)
        self._products = torch.zeros((channels, channels), dtype=torch.float64)

    def add(self, first: Tensor, second: Tensor) -> None:
        """Both are (1, C, H, W). The first is averaged down to the second's size."""
        shrunk = functional.adaptive_avg_pool2d(first, (second.shape[2], second.shape[3]))
        cells = torch.cat([shrunk, second], 1)[0].flatten(1).double()
        self._count += cells.shape[1]
        self._sums += cells.sum(1)
        self._products += cells @ cells.T

    def value(self) -> float:
        scatter, split = self._products - self._sums.outer(self._sums) / self._count, self._split
        scale = scatter[:split, :split].norm() * scatter[split:, split:].norm()
        return float(scatter[:split, split:].square().sum() / scale) if scale else 0.0


def measure_redundancy(
    model: str | os.PathLike[str],
    sources: Sequence[str | InputError],
    most_pictures: int = 100,
    span: tuple[int, int] | None = None,
) -> Redundancy:
    """Of the layers in `span`, on pictures spread evenly over `sources`, which come from `find_sources`."""
    weights = open_weights(model)
    card = weights.card
    if card.classifying is None or card.architecture not in OWN_NETWORKS:
        raise UsageError(
            f"{model} is a {card.architecture} network; this needs one of {', '.join(OWN_NETWORKS)}"
        )
    shaping = msgspec.convert({"without": weights.recipe["without"]}, SceneRecipe)
    network = new_network(card.architecture, len(card.classes), shaping).eval()
    assert not isinstance(network, TimmNetwork)
    load_weights(network, weights)
    numbers = [int(name) for name, _ in network.layers.named_children()]
    first, last = span or (1, numbers[-1])
    if not any(first <= number <= last for number in numbers[1:]):
        raise UsageError(f"no layer from {first} to {last} follows another: the last one is {numbers[-1]}")
    pictures = _squares(sources, card.classifying.input_px, most_pictures)
    return _measured(
        network.layers,
        lambda maps: network.forward_head(network.widen(maps)),
        pictures,
        range(first, last + 1),
    )


@torch.inference_mode()
def _measured(
    layers: nn.Sequential, head: Callable[[Tensor], Tensor], pictures: Iterable[Rgb], shown: range
) -> Redundancy:
    """`layers` are named by their numbers, and `head` turns the last one's maps into scores."""
    numbers = [int(name) for name, _ in layers.named_children()]
    later = [i for i in range(1, len(layers)) if numbers[i] in shown]
    similarities: dict[int, Similarity] = {}
    unchanged: dict[int, list[bool]] = {}
    for rgb in pictures:
        maps = list(
            accumulate(layers, lambda last, layer: layer(last), initial=unit_pixels(torch.tensor(rgb[None])))
        )[1:]
        if not similarities:
            example, example_maps = (
                rgb,
                {n: one[0].numpy() for n, one in zip(numbers, maps, strict=True) if n in shown},
            )
            similarities = {i: Similarity(maps[i - 1].shape[1], maps[i].shape[1]) for i in later}
        label = head(maps[-1]).argmax()
        for i in later:
            similarities[i].add(maps[i - 1], maps[i])
            if maps[i - 1].shape == maps[i].shape:
                unchanged.setdefault(i, []).append(bool(head(layers[i + 1 :](maps[i - 1])).argmax() == label))
    rows = [
        LayerRedundancy(
            numbers[i],
            example_maps[numbers[i]].shape,
            parameter_count(layers[i]),
            similarities[i].value(),
            float(np.mean(unchanged[i])) if i in unchanged else None,
        )
        for i in later
    ]
    return Redundancy(rows, example, example_maps)


def _squares(sources: Sequence[str | InputError], side_px: int, most: int) -> Iterable[Rgb]:
    names = []
    for source in sources:
        if isinstance(source, InputError):
            raise source
        if not is_video(source):
            names.append(source)
    if not names:
        raise UsageError("this needs pictures, not videos")
    for index in np.linspace(0, len(names) - 1, min(most, len(names))).round().astype(int):
        with open_picture(names[index]) as picture:
            views = square_views(picture.width, picture.height)
            yield picture.read(views[len(views) // 2], (side_px, side_px)).rgb
