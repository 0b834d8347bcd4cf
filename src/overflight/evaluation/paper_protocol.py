"""The AE-YOLO paper's test: the whole picture at 512 px, in float, all-point AP, counts at score 0.5."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from overflight.datasets.dataset import Dataset, Sample
from overflight.detections import Detections
from overflight.evaluation.detection import DetectionScores, score_detections
from overflight.evaluation.running import OnFailure, Progress, run_over
from overflight.imagery.opening import open_picture
from overflight.inference.scales import tiling_of
from overflight.inference.search import Search
from overflight.models.card import Card, ClassFacts
from overflight.models.engines import Network, Runner
from overflight.models.model_file import Model

INPUT_PX = 512
MIN_SCORE = 0.5
NMS_IOU = 0.5
GREY = 128


def one_level_search(card: Card, first: Runner, second: Runner | None = None) -> Search:
    """A model's networks with no coarser levels, no limits on size and no removal of parts."""
    assert card.detecting is not None
    tiling = tiling_of(card)
    tile_px = tiling.tile_px if tiling.fixed else max(tiling.tile_px, INPUT_PX)
    tiling = structs.replace(tiling, tile_px=tile_px, box_px=(1.0, float(INPUT_PX)))
    detecting = structs.replace(card.detecting, tiling=tiling, nms_iou=NMS_IOU)
    classes = tuple(map(ClassFacts, card.class_names))
    return Search(structs.replace(card, classes=classes, detecting=detecting), first, second, min_score=0)


def float_search(model: Model, threads: int | None = None, device: str = "cpu") -> Search:
    from overflight.models.floating import float_graph

    networks = {part: Network(float_graph(graph), threads, device) for part, graph in model.graphs.items()}
    return one_level_search(model.card, networks["first"], networks.get("second"))


def evaluate_as_paper(
    search: Search,
    dataset: Dataset,
    *,
    min_score: float | None = None,
    progress: Progress | None = None,
    on_failure: OnFailure | None = None,
    **scoring: Any,
) -> DetectionScores:
    """Score a `one_level_search`. Every label counts, however small."""
    samples, found, seconds = run_over(
        dataset.samples, lambda sample: _detect_shrunk(search, sample), progress, on_failure
    )
    min_score = MIN_SCORE if min_score is None else min_score
    scores = score_detections(
        samples, found, dataset.classes, min_score, min_box_px=0, all_points=True, **scoring
    )
    return replace(scores, seconds_per_picture=seconds)


def _detect_shrunk(search: Search, sample: Sample) -> Detections:
    region = sample.region
    zoom = INPUT_PX / max(region.width, region.height)
    width, height = max(1, round(region.width * zoom)), max(1, round(region.height * zoom))
    square = np.full((INPUT_PX, INPUT_PX, 3), GREY, np.uint8)
    with open_picture(sample.path) as picture:
        square[:height, :width] = picture.read(region, (width, height)).rgb
    found = search.search(open_picture(square))
    xyxy = found.xyxy * ((region.width / width, region.height / height) * 2) + region[:2] * 2
    return replace(found, xyxy=xyxy)
