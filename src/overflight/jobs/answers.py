"""One uploaded picture in, the API's answer out, by the same models and writers as the commands."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from overflight.ground.camera import CameraOptions
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.inference.scene_map import map_scene, wants_map
from overflight.jobs.flights import placed_photo
from overflight.jobs.served_models import ServedModels
from overflight.jobs.work_queue import Progress
from overflight.jobs.workspace import Upload
from overflight.models.card import Task
from overflight.outputs.rows import rows_of
from overflight.outputs.run import Run
from overflight.outputs.writers import open_writers
from overflight.picture import Picture
from overflight.result import Result
from overflight.scene import UNKNOWN, SceneMap
from overflight.tracking.photos import PhotoTracker

Format = Literal["json", "geojson", "csv", "gpkg"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "geojson": "application/geo+json",
    "csv": "text/csv",
    "gpkg": "application/geopackage+sqlite3",
}


@dataclass(frozen=True, kw_only=True)
class Question:
    task: Task
    upload: Upload
    model: str | None = None
    min_score: float | None = None
    gsd_m: float | None = None
    bands: tuple[int, ...] | None = None
    format: Format = "json"


class Answer(NamedTuple):
    content: bytes
    media_type: str


def answer(question: Question, models: ServedModels, progress: Progress, *, side_by_side: bool) -> Answer:
    name = question.model or models.defaults[question.task]
    runner = (
        models.runner(Detector, name, question.min_score, side_by_side=side_by_side)
        if question.task == "detect"
        else models.runner(Classifier, name, question.min_score, side_by_side=side_by_side)
    )
    with question.upload.open(question.gsd_m, question.bands) as picture:
        result = as_reported(result_of(runner, picture, progress))
        if question.format == "json":
            content = msgspec.json.encode(_record(result))
        else:
            file = question.upload.path.with_name(f"answer.{question.format}")
            write_results(file, run_of(runner, [picture.name]), [result])
            content = file.read_bytes()
    return Answer(content, MEDIA_TYPES[question.format])


def result_of(runner: Detector | Classifier, picture: Picture, progress: Progress) -> Result:
    if isinstance(runner, Detector):
        return Result(picture, runner(picture, progress=progress))
    if wants_map(runner, picture):
        return Result(picture, scene_map=map_scene(runner, picture, progress))
    return Result(picture, scene=runner(picture))


def as_reported(result: Result) -> Result:
    """A drone photo is placed, and its objects numbered, as by a command that is given it alone."""
    return placed_photo(result, CameraOptions(), PhotoTracker(itertools.count(1)))


def run_of(runner: Detector | Classifier, inputs: Sequence[str]) -> Run:
    return Run(runner.card.task, runner.model.name, runner.card.class_names, runner.min_score, inputs)


def write_results(file: Path, run: Run, results: Iterable[Result]) -> None:
    with open_writers([file], run) as writers:
        for result in results:
            writers.write(result)


def ground_shares(scene_map: SceneMap) -> dict[str, float]:
    """The share of the cells with data that each class has, largest first."""
    class_ids, counts = np.unique(scene_map.class_ids[scene_map.class_ids >= 0], return_counts=True)
    return {scene_map.classes[class_ids[i]]: float(counts[i] / counts.sum()) for i in np.argsort(-counts)}


def _record(result: Result) -> dict[str, Any]:
    rows = rows_of(result)
    if result.detections is not None:
        return {"detections": rows}
    if result.scene_map is None:
        return rows[0]
    label, share = next(iter(ground_shares(result.scene_map).items()), (UNKNOWN, 0.0))
    return {"image": result.picture.name, "label": label, "score": round(share, 4), "cells": rows}
