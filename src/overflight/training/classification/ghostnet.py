"""GhostNet and Modified GhostNet (Shen et al. 2023), from one table. See docs/modified-ghostnet.md."""

from collections import OrderedDict
from collections.abc import Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn

from overflight.errors import UsageError


class Layer(NamedTuple):
    shortcut_kernel: int
    expanded: int
    channels: int
    excited: bool
    stride: int


# Numbered as in the paper, where the stem is layer 1.
GHOSTNET = {
    2: Layer(3, 16, 16, False, 1),
    3: Layer(3, 48, 24, False, 2),
    4: Layer(3, 72, 24, False, 1),
    5: Layer(5, 72, 40, True, 2),
    6: Layer(5, 120, 40, True, 1),
    7: Layer(3, 240, 80, False, 2),
    8: Layer(3, 200, 80, False, 1),
    9: Layer(3, 184, 80, False, 1),
    10: Layer(3, 184, 80, False, 1),
    11: Layer(3, 480, 112, True, 1),
    12: Layer(5, 672, 112, True, 1),
    13: Layer(5, 672, 160, True, 2),
    14: Layer(5, 960, 160, False, 1),
    15: Layer(5, 960, 160, True, 1),
    16: Layer(5, 960, 160, False, 1),
    17: Layer(5, 960, 160, True, 1),
}
_REDUNDANT = (2, 4, 9, 10, 15, 17)
# The published sizes fit only if GhostNet's layer 11 loses its squeeze-and-excite.
_KEPT = {**GHOSTNET, 11: GHOSTNET[11]._replace(excited=False)}
MODIFIED_GHOSTNET = dict(enumerate((_KEPT[n] for n in _KEPT if n not in _REDUNDANT), start=2))

_STEM_CHANNELS = 16
_FEATURE_CHANNELS = 960
_HIDDEN_CHANNELS = 1280
_DROPOUT = 0.05


def _convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


def _normalised(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    return [_convolution(inputs, outputs, kernel, stride, groups), nn.BatchNorm2d(outputs)]


class Ghost(nn.Module):
    """Half the channels come from a 1×1 convolution, the rest cheaply from those."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.primary = _convolution(inputs, half)
        self.cheap = _convolution(half, half, 3, groups=half)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        primary = self.primary(maps)
        return self.norm(torch.cat([primary, self.cheap(primary)], 1))


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze = _convolution(channels, channels // 4)
        self.excite = _convolution(channels // 4, channels)

    def forward(self, maps: Tensor) -> Tensor:
        gate = self.excite(self.squeeze(maps.mean((2, 3), keepdim=True)).relu())
        return maps * (0.2 * gate + 0.5).clamp(0, 1)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, layer: Layer) -> None:
        super().__init__()
        wide = layer.expanded
        self.main = nn.Sequential(Ghost(inputs, wide), nn.ReLU(inplace=True))
        if layer.stride > 1:
            self.main.extend([*_normalised(wide, wide, 3, layer.stride, groups=wide), nn.ReLU(inplace=True)])
        if layer.excited:
            self.main.append(SqueezeExcite(wide))
        self.main.append(Ghost(wide, layer.channels))
        self.shortcut = nn.Sequential()
        if layer.stride > 1 or inputs != layer.channels:
            self.shortcut.extend(_normalised(inputs, inputs, layer.shortcut_kernel, layer.stride, inputs))
            self.shortcut.extend(_normalised(inputs, layer.channels))

    def forward(self, maps: Tensor) -> Tensor:
        return self.main(maps) + self.shortcut(maps)


class GhostNet(nn.Module):
    """Either network. It offers timm's `forward_features` and `forward_head`, so both kinds train alike."""

    input_px = 256
    class_layers = ("classifier",)

    def __init__(
        self, classes: int, *, modified: bool, without: Collection[int] = (), dropout_after: int | None = None
    ) -> None:
        """`without` and `dropout_after` use the layer numbers of the network that is asked for."""
        super().__init__()
        table = MODIFIED_GHOSTNET if modified else GHOSTNET
        if strays := set(without) - set(table):
            raise UsageError(f"layer {min(strays)} cannot be left out: choose from 2 to {max(table)}")
        if dropout_after is not None and (dropout_after not in table or dropout_after in without):
            raise UsageError(f"dropout cannot follow layer {dropout_after}: the network has no such layer")

        stem = nn.Sequential(*_normalised(3, _STEM_CHANNELS, 3, 2), nn.ReLU(inplace=True))
        self.layers = nn.Sequential(OrderedDict({"1": stem}))
        channels = _STEM_CHANNELS
        for number, layer in table.items():
            if number not in without:
                dropout = nn.Dropout(_DROPOUT if number == dropout_after else 0)
                self.layers.add_module(str(number), nn.Sequential(Bottleneck(channels, layer), dropout))
                channels = layer.channels
        self.widen = nn.Sequential(*_normalised(channels, _FEATURE_CHANNELS), nn.ReLU(inplace=True))
        self.hidden = nn.Sequential()
        if not modified:
            self.hidden.extend(_normalised(_FEATURE_CHANNELS, _HIDDEN_CHANNELS))
            self.hidden.extend([nn.ReLU(inplace=True), nn.Dropout(_DROPOUT)])
        self.classifier = _convolution(_FEATURE_CHANNELS if modified else _HIDDEN_CHANNELS, classes)

    def forward_features(self, pictures: Tensor) -> Tensor:
        return self.widen(self.layers(pictures))

    def forward_head(self, features: Tensor) -> Tensor:
        return self.classifier(self.hidden(features.mean((2, 3), keepdim=True))).flatten(1)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(pictures))
