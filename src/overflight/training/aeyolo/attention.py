"""The four attention modules of the paper's table 1. Each maps (N, C, H, W) to the same shape."""

import math
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn


class ChannelGate(nn.Module):
    """Scales each channel by what `mix` makes of the channels' means, and of their maxima (equation 3)."""

    def __init__(self, mix: nn.Module, *, with_maxima: bool) -> None:
        super().__init__()
        self.mix, self.with_maxima = mix, with_maxima

    def forward(self, x: Tensor) -> Tensor:
        means, maxima = _means_and_maxima(x, over="pixels")
        if not self.with_maxima:
            logits = self.mix(means)
        elif isinstance(self.mix, ChannelFilter):
            logits = self.mix(means + maxima)  # The filter is linear, so one pass serves both.
        else:
            logits = self.mix(means) + self.mix(maxima)
        return x * logits.sigmoid()[:, :, None, None]


class SpatialGate(nn.Module):
    """Scales each pixel by a 7×7 filter over the mean and the maximum of its channels (equation 5)."""

    def __init__(self, *, bias: bool) -> None:
        super().__init__()
        self.filter = nn.Conv2d(2, 1, 7, padding=3, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.filter(torch.stack(_means_and_maxima(x, over="channels"), dim=1)).sigmoid()


class ChannelFilter(nn.Module):
    """A 1-D filter along the channels of (N, C), as long as equation 4 says."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        length = int((math.log2(channels) + 1) / 2) | 1
        self.filter = nn.Conv1d(1, 1, length, padding=length // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.filter(x[:, None])[:, 0]


def _means_and_maxima(x: Tensor, over: Literal["pixels", "channels"]) -> tuple[Tensor, Tensor]:
    """(N, C) over the pixels, or (N, H, W) over the channels."""
    if not x.requires_grad:
        axes = (2, 3) if over == "pixels" else (1,)
        return x.mean(axes), x.amax(axes)
    # The same values. On a CPU the gradients of the line above cost as much as all the convolutions'.
    last = x.permute(0, 2, 3, 1)
    rows, axis = (last.flatten(1, 2), 1) if over == "pixels" else (last, 3)
    return rows.sum(axis) / rows.shape[axis], rows.max(axis).values


def _perceptron(channels: int, hidden: int, *, bias: bool) -> nn.Module:
    return nn.Sequential(nn.Linear(channels, hidden, bias), nn.ReLU(), nn.Linear(hidden, channels, bias))


def se(channels: int) -> nn.Module:
    return ChannelGate(_perceptron(channels, channels // 16, bias=False), with_maxima=False)


def eca(channels: int) -> nn.Module:
    return ChannelGate(ChannelFilter(channels), with_maxima=False)


def cbam(channels: int) -> nn.Module:
    mix = _perceptron(channels, channels, bias=True)
    return nn.Sequential(ChannelGate(mix, with_maxima=True), SpatialGate(bias=True))


def lcbam(channels: int) -> nn.Module:
    """The paper's own: CBAM with ECA's 1-D filter in place of the perceptron."""
    return nn.Sequential(ChannelGate(ChannelFilter(channels), with_maxima=True), SpatialGate(bias=False))


ATTENTIONS: dict[str, Callable[[int], nn.Module]] = {
    "none": nn.Identity,
    "se": se,
    "eca": eca,
    "cbam": cbam,
    "lcbam": lcbam,
}
