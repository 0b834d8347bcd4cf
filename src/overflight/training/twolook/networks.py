"""The two networks: dense convolutions and ReLU alone, which run near a CPU's INT8 peak."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from overflight.training.graphs import unit_pixels
from overflight.training.twolook.turning import TurningConv

STRIDE_PX = 8
CROP_PX = 40
CONTEXT = 1.6
_LEAST_SCORE = 1e-4


def _layer(
    inputs: int,
    outputs: int,
    kernel: int | tuple[int, int],
    stride: int | tuple[int, int] = 1,
    padding: int = 1,
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(True),
    )


def _turning_layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = TurningConv(inputs, outputs, kernel, stride, pixels=inputs == 3)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


def _output(inputs: int, outputs: int, bias: float = 0.0) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, 1)
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.constant_(layer.bias, bias)  # type: ignore[arg-type]
    return layer


def _cell_centres(rows: int, columns: int, device: torch.device) -> Tensor:
    """(rows × columns, 2) x and y in pixels."""
    steps = ((torch.arange(count, device=device) + 0.5) * STRIDE_PX for count in (columns, rows))
    return torch.stack(torch.meshgrid(*steps, indexing="xy"), dim=-1).flatten(0, 1)


class FirstLook(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        # The stem is a 4×4 convolution of stride 4. With four pixels side by side as 12 channels, INT8
        # kernels take the picture as it lies in memory.
        self.fine = nn.Sequential(_layer(12, 16, (4, 1), (4, 1), 0), _layer(16, 32, 3, 2), _layer(32, 32, 3))
        self.coarse = nn.Sequential(
            _layer(32, 48, 3, 2), _layer(48, 32, 3), _layer(32, 32, 3), _layer(32, 16, 1, padding=0)
        )
        self.mix = _layer(32, 16, 1, padding=0)[:2]
        self.score = _output(16, classes, bias=-4.6)
        self.box = _output(16, 4, bias=0.8)

    def raw(self, tile: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 (N, H, W, 3): (N, cells, classes) logits, and (N, cells, 4) boxes in pixels."""
        count, height, width, _ = tile.shape
        fine = self.fine(unit_pixels(tile.reshape(count, height, width // 4, 12)))
        features = functional.relu(
            self.mix(fine) + functional.interpolate(self.coarse(fine), scale_factor=2.0)
        )
        logits, reaches = (
            head(features).float().permute(0, 2, 3, 1).flatten(1, 2) for head in (self.score, self.box)
        )
        # A side lies exp(reach) strides from the cell's far edge, so a cell just outside a box can name it.
        outwards = torch.tensor([-1.0, -1.0, 1.0, 1.0], device=tile.device) * STRIDE_PX
        edges = _cell_centres(features.shape[2], features.shape[3], tile.device).repeat(1, 2) - outwards / 2
        return logits, reaches.clamp(max=4).exp() * outwards + edges

    def forward(self, tile: Tensor) -> tuple[Tensor, Tensor]:
        logits, boxes = self.raw(tile)
        return logits.sigmoid(), boxes


class SecondLook(nn.Module):
    say: Tensor
    """The second look's share of the final logit. The rest is the first look's."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _turning_layer(3, 32, 4, 2),  # 19 × 19
            _turning_layer(32, 48, 3, 2),  # 9 × 9
            _turning_layer(48, 64, 3),  # 7 × 7
            _turning_layer(64, 128, 3, 2),  # 3 × 3
            _turning_layer(128, 256, 3),  # 1 × 1
            _turning_layer(256, 128, 1),
        )
        self.score = _output(128, classes, bias=-math.log(2 * classes))
        self.box = _output(128, 4)
        self.register_buffer("say", torch.tensor(0.7))

    def raw(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 (N, S, S, 3): (N, classes) logits, and (N, 4) boxes as fractions of the crop."""
        features = self.body(unit_pixels(crops))
        logits, shifts = (head(features).float().flatten(1) for head in (self.score, self.box))
        candidate = 0.5 + torch.tensor([-0.5, -0.5, 0.5, 0.5], device=crops.device) / CONTEXT
        return logits, candidate + 0.1 * shifts

    def forward(self, crops: Tensor, first_scores: Tensor) -> tuple[Tensor, Tensor]:
        logits, boxes = self.raw(crops)
        first = first_scores.clamp(_LEAST_SCORE, 1 - _LEAST_SCORE)
        return (self.say * logits + (1 - self.say) * torch.log(first / (1 - first))).sigmoid(), boxes


class TwoLooks(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.first, self.second = FirstLook(classes), SecondLook(classes)
