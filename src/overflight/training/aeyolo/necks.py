"""The four necks of the paper's table 2. Each gives the features of its levels, finest first."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from overflight.training.aeyolo.units import Unit


class Features(NamedTuple):
    c3: Tensor  # 128 channels at stride 8
    c4: Tensor  # 256 at stride 16
    route: Tensor  # 256 at stride 16, from inside the last stage
    c5: Tensor  # 512 at stride 32


class Neck(nn.Module):
    strides: tuple[int, ...]
    channels: tuple[int, ...]


def _up(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


class Fpn(Neck):
    """YOLOv4-tiny's top-down path over two levels, or three."""

    def __init__(self, unit: Unit, levels: int) -> None:
        super().__init__()
        self.strides, self.channels = (8, 16, 32)[-levels:], (320, 384, 256)[-levels:]
        self.lateral5 = unit(512, 256, 1)
        self.up5 = unit(256, 128, 1)
        self.up4 = unit(384, 192, 1) if levels == 3 else None

    def forward(self, features: Features) -> list[Tensor]:
        out5 = self.lateral5(features.c5)
        out4 = torch.cat([_up(self.up5(out5)), features.route], dim=1)
        if self.up4 is None:
            return [out4, out5]
        return [torch.cat([_up(self.up4(out4)), features.c3], dim=1), out4, out5]


class WeightedFusion(nn.Module):
    """Equation 6, as the published counts have it: the weighted inputs are concatenated, not added."""

    def __init__(self, unit: Unit, channels: int, inputs: int) -> None:
        super().__init__()
        self.importance = nn.Parameter(torch.ones(inputs))
        self.mix = unit(inputs * channels, channels, 3)

    def forward(self, *inputs: Tensor) -> Tensor:
        positive = self.importance.relu()
        weights = positive / (positive.sum() + 1e-4)
        return self.mix(functional.silu(torch.cat([x * weights[i] for i, x in enumerate(inputs)], dim=1)))


class FiveConvolutions(nn.Module):
    """PANet's fusion, which has no weights and no skip from the backbone: it takes the last two inputs."""

    def __init__(self, unit: Unit, channels: int, inputs: int) -> None:
        super().__init__()
        narrow, wide = (2 * channels, channels, 1), (channels, 2 * channels, 3)
        self.mix = nn.Sequential(*(unit(*shape) for shape in (narrow, wide, narrow, wide, narrow)))

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.mix(torch.cat(inputs[-2:], dim=1))


class TwoWay(Neck):
    """A top-down path and then a bottom-up one: BiFPN or PANet, by the kind of fusion."""

    strides, channels = (8, 16, 32), (64, 128, 256)

    def __init__(self, unit: Unit, fusion: type[WeightedFusion] | type[FiveConvolutions]) -> None:
        super().__init__()
        self.lateral3, self.lateral4, self.lateral5 = unit(128, 64, 1), unit(256, 128, 1), unit(512, 256, 1)
        self.up5, self.up4 = unit(256, 128, 1), unit(128, 64, 1)
        self.down3, self.down4 = unit(64, 128, 3, 2), unit(128, 256, 3, 2)
        self.top_down4 = fusion(unit, 128, 2)
        self.out3, self.out4, self.out5 = fusion(unit, 64, 2), fusion(unit, 128, 3), fusion(unit, 256, 2)

    def forward(self, features: Features) -> list[Tensor]:
        in3, in4, in5 = self.lateral3(features.c3), self.lateral4(features.c4), self.lateral5(features.c5)
        middle4 = self.top_down4(in4, _up(self.up5(in5)))
        out3 = self.out3(in3, _up(self.up4(middle4)))
        out4 = self.out4(in4, middle4, self.down3(out3))
        return [out3, out4, self.out5(in5, self.down4(out4))]


NECKS: dict[str, Callable[[Unit], Neck]] = {
    "fpn2": lambda unit: Fpn(unit, levels=2),
    "fpn3": lambda unit: Fpn(unit, levels=3),
    "panet": lambda unit: TwoWay(unit, FiveConvolutions),
    "bifpn": lambda unit: TwoWay(unit, WeightedFusion),
}
