"""The two kinds of convolution unit that every variant is built from."""

import torch
from torch import Tensor, nn


class Plain(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            nn.LeakyReLU(0.1, inplace=True),
        )


class Ghost(nn.Module):
    """Half the channels come from a convolution, the rest from a cheap filter of those (equations 9, 10)."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.primary = Plain(inputs, half, kernel, stride)
        self.cheap = Plain(half, half, 3, groups=half)

    def forward(self, x: Tensor) -> Tensor:
        intrinsic = self.primary(x)
        return torch.cat([intrinsic, self.cheap(intrinsic)], dim=1)


Unit = type[Plain] | type[Ghost]
