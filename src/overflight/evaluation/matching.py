"""Decide which detections are right, by COCO's rules, with no cap on their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from overflight.datasets.dataset import Sample
from overflight.detections import Detections
from overflight.geometry import Floats, Ints, Mask, centres, intersections, longer_sides, sizes

IOUS = np.linspace(0.5, 0.95, 10)


@dataclass(frozen=True, eq=False)
class Boxes:
    """One class's boxes over many samples."""

    sample_ids: Ints
    xyxy: Floats


@dataclass(frozen=True, eq=False)
class Matches:
    """One class's detections, best first, beside the labels that count."""

    found: Boxes
    scores: Floats
    hit: Mask
    """(IoUs, detections) True where it found a label that counts."""
    stray: Mask
    """(IoUs, detections) True where it matched no label at all, not even an ignored one."""
    too_small: Mask
    """(detections,) a stray this small is a false alarm, but does not lower AP."""
    labels: Boxes
    label_scores: Floats
    """(labels,) the score of the detection that found each at IoU 0.5; -inf where none did."""


def match_class(
    samples: Sequence[Sample], found: Sequence[Detections], class_id: int, name: str, min_box_px: float
) -> Matches:
    """Match the detections called `name` to the labels of `class_id`, inside each sample's region."""
    kept = [
        one[(one.labels == name) & sample.region.holds(centres(one.xyxy))]
        for sample, one in zip(samples, found, strict=True)
    ]
    of_class = [sample.class_ids == class_id for sample in samples]
    label_xyxy = [sample.xyxy[rows] for sample, rows in zip(samples, of_class, strict=True)]
    labels = _joined(label_xyxy)
    ignored = np.concatenate([sample.ignored[rows] for sample, rows in zip(samples, of_class, strict=True)])
    counts = ~ignored & (longer_sides(labels.xyxy) >= min_box_px)

    scores = np.concatenate([one.scores for one in kept])
    order = np.argsort(-scores, kind="stable")
    unsorted = _joined([one.xyxy for one in kept])
    boxes, scores = Boxes(unsorted.sample_ids[order], unsorted.xyxy[order]), scores[order]
    touches = [intersections(one.xyxy, xyxy).any(axis=1) for one, xyxy in zip(kept, label_xyxy, strict=True)]

    label_of = _coco_matches(labels, ignored, boxes, np.concatenate(touches)[order], min_box_px)
    hit = np.append(counts, False)[label_of]
    label_scores = np.full(len(counts), -np.inf)
    label_scores[label_of[0, hit[0]]] = scores[hit[0]]
    counted = Boxes(labels.sample_ids[counts], labels.xyxy[counts])
    too_small = longer_sides(boxes.xyxy) < min_box_px
    return Matches(boxes, scores, hit, label_of < 0, too_small, counted, label_scores[counts])


def _joined(xyxy_by_sample: Sequence[Floats]) -> Boxes:
    sample_ids = np.repeat(np.arange(len(xyxy_by_sample)), [len(xyxy) for xyxy in xyxy_by_sample])
    return Boxes(sample_ids, np.concatenate(xyxy_by_sample).astype(np.float64))


def _coco_matches(labels: Boxes, ignored: Mask, found: Boxes, touches: Mask, min_box_px: float) -> Ints:
    """(IoUs, detections) the row of the label that each detection takes, or -1. `found` is best first."""
    label_of = np.full((len(IOUS), len(touches)), -1)
    if not touches.any():
        return label_of
    truth = _as_coco(labels, np.arange(len(ignored)), ignored)
    guesses = _as_coco(found, np.flatnonzero(touches), np.zeros_like(touches))
    # The library reports its pairs for all thresholds together, so it is given one at a time.
    for row, iou in zip(label_of, IOUS, strict=True):
        evaluator = COCOeval_faster(truth, guesses, "bbox")
        evaluator.params.iouThrs = np.array([iou])
        evaluator.params.maxDets = [len(touches)]
        evaluator.params.areaRng = [[min_box_px, np.inf]]
        evaluator.evaluate()
        for pair in evaluator.eval["matched"]:
            detection_id, label_id = map(int, pair.split("_"))
            row[detection_id - 1] = label_id - 1
    return label_of


def _as_coco(boxes: Boxes, rows: Ints, crowd: Mask) -> COCO:
    """Ids count from 1, earlier rows score higher, and `area` holds the longer side."""
    xywh = np.hstack([boxes.xyxy[:, :2], sizes(boxes.xyxy)]).tolist()
    sample_ids = boxes.sample_ids.tolist()
    annotations: list[dict[str, Any]] = [
        {
            "id": row + 1,
            "image_id": sample_ids[row],
            "category_id": 1,
            "bbox": xywh[row],
            "area": max(xywh[row][2:]),
            "iscrowd": int(crowd[row]),
            "score": float(len(xywh) - row),
        }
        for row in rows.tolist()
    ]
    images = [{"id": sample_id} for sample_id in set(sample_ids)]
    return COCO({"images": images, "categories": [{"id": 1}], "annotations": annotations})
