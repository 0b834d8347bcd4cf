"""On ground that is only partly labelled, list what the model finds and nobody marked."""

from collections import defaultdict
from pathlib import Path

import torch

from overflight.datasets.dataset import Dataset, Sample
from overflight.datasets.labels import UNLABELLED_FILE
from overflight.detections import Detections
from overflight.geometry import ious
from overflight.imagery.opening import open_picture
from overflight.inference.detector import Detector
from overflight.inference.merging import joined_at_seams
from overflight.models.model_file import Model
from overflight.outputs.run import Run
from overflight.outputs.writers import open_writers
from overflight.result import Result
from overflight.text import counted

_SAME_OBJECT_IOU = 0.2


def list_unlabelled(model: Model, min_score: float, dataset: Dataset, out: Path) -> list[str]:
    """Write them as a map layer, and return what to tell the user. Only map layers can be partly labelled."""
    by_picture: dict[str, list[Sample]] = defaultdict(list)
    for sample in dataset.samples:
        if not sample.fully_labelled and sample.split != "test":
            by_picture[str(sample.path)].append(sample)
    if not by_picture:
        return []
    detector = Detector(model, min_score=min_score, threads=torch.get_num_threads())
    run, count = Run("detect", out.name, model.card.class_names, min_score, list(by_picture)), 0
    with open_writers([out / UNLABELLED_FILE], run) as writers:
        for path, samples in by_picture.items():
            with open_picture(path) as picture:
                parts = [_unlabelled(detector(picture, within=[one.region]), one) for one in samples]
                found = joined_at_seams(parts, model.card)
                writers.write(Result(picture, found))
            count += len(found)
    if not count:
        return []
    return [
        f"{out / UNLABELLED_FILE} lists {counted(count, 'confident detection')} with no label. No ground was"
        " marked as reviewed, so such places were not taught as empty. Label the right ones, mark the ground"
        " as reviewed, and train again."
    ]


def _unlabelled(found: Detections, sample: Sample) -> Detections:
    return found[ious(found.xyxy, sample.xyxy).max(axis=1, initial=0) < _SAME_OBJECT_IOU]
