"""How well each predicted box covers its own true box."""

import torch
from torch import Tensor


def iou_and_giou(predicted: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """Of (N, 4) boxes, row by row."""
    low, high = torch.minimum(predicted, true), torch.maximum(predicted, true)
    shared, hull = _area(high[:, :2], low[:, 2:]), _area(low[:, :2], high[:, 2:])
    union = _area(predicted[:, :2], predicted[:, 2:]) + _area(true[:, :2], true[:, 2:]) - shared + 1e-6
    return shared / union, shared / union - (hull - union) / (hull + 1e-6)


def _area(top_left: Tensor, bottom_right: Tensor) -> Tensor:
    sides = (bottom_right - top_left).clamp(min=0)
    return sides[:, 0] * sides[:, 1]
