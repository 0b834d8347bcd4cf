"""Convolutions that learn each filter once and apply it at all four quarter turns.

Seen from above, nothing has a right way up. Sharing the filters makes one crop teach as much as its four
turns would, and costs nothing to run: `unfolded` gives plain convolutions.
"""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

_TURNS = 4
AnyModule = TypeVar("AnyModule", bound=nn.Module)


class TurningConv(nn.Conv2d):
    """Its outputs are four groups, one for each turn. So are its inputs, unless they are `pixels`."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, *, pixels: bool) -> None:
        super().__init__(inputs, outputs // _TURNS, kernel, stride, bias=False)
        self._group = 0 if pixels else inputs // _TURNS

    def filters(self) -> Tensor:
        turned = [self.weight.roll(turn * self._group, 1).rot90(turn, (2, 3)) for turn in range(_TURNS)]
        return torch.cat(turned).contiguous(memory_format=torch.channels_last)

    def forward(self, features: Tensor) -> Tensor:
        return functional.conv2d(features, self.filters(), stride=self.stride)

    def plain(self) -> nn.Conv2d:
        filters = self.filters().detach().contiguous()
        plain = nn.Conv2d(self.in_channels, len(filters), self.kernel_size[0], self.stride[0], bias=False)
        plain.weight = nn.Parameter(filters)
        return plain


def unfolded(network: AnyModule) -> AnyModule:
    """A copy that gives the same results from plain convolutions."""
    network = copy.deepcopy(network)
    for name, layer in list(network.named_modules()):
        if isinstance(layer, TurningConv):
            network.set_submodule(name, layer.plain())
    return network
