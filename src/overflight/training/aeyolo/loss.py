"""The targets of a batch, and YOLOv4's loss on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torchvision import ops

from overflight.geometry import Floats, areas
from overflight.training.aeyolo.anchors import assign
from overflight.training.aeyolo.inputs import Input
from overflight.training.aeyolo.network import Predictions

_IGNORE_IOU = 0.5
_DENSE_ANCHOR_IOU = 0.5
_STRAY_IOU = 0.2
_ESTIMATED_BOX_WEIGHT = 0.3


class Targets(NamedTuple):
    """The labels of all N inputs in B rows, and the K predictions that must find one."""

    input_ids: Tensor  # (B,)
    xyxy: Tensor  # (B, 4)
    class_ids: Tensor  # (B,)
    ignored: Tensor  # (B,)
    box_weights: Tensor  # (B,)
    positives: Tensor  # (K,) rows of their inputs' `Predictions`
    owners: Tensor  # (K,) rows of the labels
    fully_labelled: Tensor  # (N,)


def target_arrays(
    inputs: Sequence[Input], anchors: Floats, strides: Sequence[int], *, dense: bool
) -> list[NDArray[Any]]:
    """The fields of `Targets`."""
    side_px = len(inputs[0].rgb)
    input_ids = np.repeat(np.arange(len(inputs)), [len(one.xyxy) for one in inputs])
    xyxy, class_ids, ignored, estimated = (
        np.concatenate([getattr(one, name) for one in inputs])
        for name in ("xyxy", "class_ids", "ignored", "estimated")
    )
    positives, owners = [], []
    for input_id in range(len(inputs)):
        rows = np.flatnonzero((input_ids == input_id) & ~ignored)
        places, box_ids = assign(xyxy[rows], anchors, strides, side_px, _DENSE_ANCHOR_IOU if dense else 1)
        positives.append(places)
        owners.append(rows[box_ids])
    weights = (2 - areas(xyxy) / side_px**2) * np.where(estimated, _ESTIMATED_BOX_WEIGHT, 1)
    labels = [input_ids, xyxy, class_ids, ignored, weights.astype(np.float32)]
    fully_labelled = np.array([one.fully_labelled for one in inputs])
    return [*labels, np.concatenate(positives), np.concatenate(owners), fully_labelled]


def yolo_loss(predicted: Predictions, targets: Targets, *, dense: bool) -> Tensor:
    """The box, objectness and class terms, summed and divided by the number of positives."""
    positive = (targets.input_ids[targets.owners], targets.positives)
    overlaps, nearest, on_ignored = _nearest_labels(predicted.xyxy.detach(), targets)
    chances = predicted.objectness.detach().sigmoid()

    is_positive = torch.zeros_like(on_ignored)
    is_positive[positive] = True
    maybe_unlabelled = (chances > 0.5) & ~targets.fully_labelled[:, None]
    counts = is_positive | ~((overlaps > _IGNORE_IOU) | on_ignored | maybe_unlabelled)
    total = functional.binary_cross_entropy_with_logits(
        predicted.objectness, is_positive.float(), counts.float(), reduction="sum"
    )
    total = total + _box_and_class_terms(predicted, targets, positive, targets.owners).sum()
    if dense:
        # An ignored prediction may outscore the positive, so it learns the box as far as it is sure.
        near = torch.nonzero((overlaps > _IGNORE_IOU) & ~is_positive & ~on_ignored, as_tuple=True)
        total = total + _box_and_class_terms(predicted, targets, near, nearest[near]).mul(chances[near]).sum()
    return total / max(len(targets.owners), 1)


@torch.no_grad()
def stray_scores(predicted: Predictions, targets: Targets) -> Tensor:
    """(N, P) the objectness of predictions on ground that is known to be bare, and 0 for the others."""
    overlaps, _, on_ignored = _nearest_labels(predicted.xyxy, targets)
    is_bare = (overlaps < _STRAY_IOU) & ~on_ignored & targets.fully_labelled[:, None]
    return predicted.objectness.sigmoid() * is_bare


def _box_and_class_terms(
    predicted: Predictions, targets: Targets, places: tuple[Tensor, ...], owners: Tensor
) -> Tensor:
    boxes = ops.complete_box_iou_loss(predicted.xyxy[places], targets.xyxy[owners])
    logits = predicted.classes[places]
    wanted = functional.one_hot(targets.class_ids[owners].long(), logits.shape[1]).float()
    classes = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return boxes * targets.box_weights[owners] + classes.sum(dim=1)


def _nearest_labels(xyxy: Tensor, targets: Targets) -> tuple[Tensor, Tensor, Tensor]:
    """(N, P) each: the best IoU with a label, that label's row, and whether it lies on an ignored one."""
    overlaps = torch.zeros_like(xyxy[..., 0])
    nearest, on_ignored = overlaps.long(), overlaps.bool()
    for input_id, boxes in enumerate(xyxy):
        own = targets.input_ids == input_id
        rows = torch.nonzero(own & ~targets.ignored)[:, 0]
        if len(rows):
            overlaps[input_id], best = ops.box_iou(boxes, targets.xyxy[rows]).max(dim=1)
            nearest[input_id] = rows[best]
        left, top, right, bottom = targets.xyxy[own & targets.ignored].T[:, :, None]
        x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
        on_ignored[input_id] = ((x > left) & (x < right) & (y > top) & (y < bottom)).any(dim=0)
    return overlaps, nearest, on_ignored
