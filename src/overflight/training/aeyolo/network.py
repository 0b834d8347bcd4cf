"""One network for all nine variants: backbone, neck, heads, and the decoding of their boxes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from overflight.training.aeyolo.attention import ATTENTIONS
from overflight.training.aeyolo.necks import NECKS, Features
from overflight.training.aeyolo.units import Ghost, Plain, Unit
from overflight.training.aeyolo.variants import Variant
from overflight.training.graphs import unit_pixels

ANCHORS_A_LEVEL = 3
STRIDE_PX = 32
"""An input's sides are multiples of this."""


class Stage(nn.Module):
    """The paper's ResBlock_LCBAM (figure 4): twice the channels at half the size."""

    def __init__(self, unit: Unit, channels: int, attention: str) -> None:
        super().__init__()
        self.half_channels = half = channels // 2
        self.entry = unit(channels, channels, 3)
        self.first, self.second = unit(half, half, 3), unit(half, half, 3)
        self.exit = unit(channels, channels, 1)
        self.attention = ATTENTIONS[attention](2 * channels)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The stage's output, and its inner route at the input's size."""
        entry = self.entry(x)
        first = self.first(entry[:, self.half_channels :])
        route = self.exit(torch.cat([self.second(first), first], dim=1))
        return functional.max_pool2d(self.attention(torch.cat([entry, route], dim=1)), 2), route


class Backbone(nn.Module):
    def __init__(self, unit: Unit, attention: str) -> None:
        super().__init__()
        self.stem = nn.Sequential(unit(3, 32, 3, 2), unit(32, 64, 3, 2))
        self.stage3, self.stage4, self.stage5 = (Stage(unit, width, attention) for width in (64, 128, 256))
        self.top = unit(512, 512, 3)

    def forward(self, pictures: Tensor) -> Features:
        c3, _ = self.stage3(self.stem(pictures))
        c4, _ = self.stage4(c3)
        c5, route = self.stage5(c4)
        return Features(c3, c4, route, self.top(c5))


class Predictions(NamedTuple):
    """A row for each anchor of each cell: by level (finest first), then row, column and anchor."""

    xyxy: Tensor  # (N, P, 4) pixels
    objectness: Tensor  # (N, P) logits
    classes: Tensor  # (N, P, C) logits


class Yolo(nn.Module):
    anchors: Tensor
    """(levels, 3, 2) widths and heights in pixels, smallest first."""

    def __init__(self, variant: Variant, classes: int) -> None:
        super().__init__()
        unit: Unit = Ghost if variant.ghost else Plain
        self.backbone = Backbone(unit, variant.attention)
        self.neck = NECKS[variant.neck](unit)
        self.strides = self.neck.strides
        self.fields = 5 + classes
        self.heads = nn.ModuleList(
            nn.Sequential(
                unit(channels, 16 * stride, 3), nn.Conv2d(16 * stride, ANCHORS_A_LEVEL * self.fields, 1)
            )
            for channels, stride in zip(self.neck.channels, self.strides, strict=True)
        )
        self.register_buffer("anchors", torch.ones(len(self.strides), ANCHORS_A_LEVEL, 2))

    def expect_few_objects(self) -> None:
        """Start from a low objectness, which a short run would otherwise spend its first steps on."""
        for head in self.heads:
            head.get_parameter("1.bias").data[4 :: self.fields] = -5

    def forward(self, tile: Tensor) -> tuple[Tensor, Tensor]:
        """The model file's contract: (N, P, classes) scores and (N, P, 4) boxes."""
        xyxy, objectness, classes = self.predict(tile)
        return objectness.sigmoid()[..., None] * classes.sigmoid(), xyxy

    def predict(self, pictures: Tensor) -> Predictions:
        """`pictures` is uint8 (N, H, W, 3) RGB."""
        levels = self.neck(self.backbone(unit_pixels(pictures)))
        decoded = [
            self.decoded(head(features).float(), level)
            for level, (head, features) in enumerate(zip(self.heads, levels, strict=True))
        ]
        return Predictions(*(torch.cat(parts, dim=1) for parts in zip(*decoded, strict=True)))

    def decoded(self, raw: Tensor, level: int) -> Predictions:
        """`raw` is (N, anchors × fields, rows, columns). Fields: tx, ty, tw, th, objectness, classes."""
        count, _, rows, columns = raw.shape
        raw = raw.permute(0, 2, 3, 1).reshape(count, rows, columns, ANCHORS_A_LEVEL, self.fields)
        steps = (torch.arange(length, device=raw.device) for length in (columns, rows))
        cells = torch.stack(torch.meshgrid(*steps, indexing="xy"), dim=-1)[:, :, None]
        centres = (raw[..., :2].sigmoid() + cells) * self.strides[level]
        halves = raw[..., 2:4].clamp(max=8).exp() * (self.anchors[level] / 2)
        xyxy = torch.cat([centres - halves, centres + halves], dim=-1)
        return Predictions(xyxy.flatten(1, 3), raw[..., 4].flatten(1, 3), raw[..., 5:].flatten(1, 3))
