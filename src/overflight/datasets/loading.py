"""Data sets on disk as one `Dataset`."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from overflight.datasets.checking import sample_of
from overflight.datasets.dataset import Dataset
from overflight.datasets.labels import Reading
from overflight.datasets.reading import Progress, read_labels
from overflight.errors import InputError, OverflightError, UsageError
from overflight.imagery.opening import open_picture


def load_datasets(paths: Sequence[Path], *, seed: int = 0, progress: Progress | None = None) -> Dataset:
    progress = progress or (lambda *_: None)
    reading = Reading()
    for path in paths:
        one = read_labels(Path(path), progress)
        if not one.labels and not one.problems:
            raise InputError(path, "holds no labels and no folder for each class")
        reading.labels += one.labels
        reading.problems += one.problems
        reading.category_names |= one.category_names
    scenes = {one.scene for one in reading.labels}
    if None in scenes and len(scenes) > 1:
        raise UsageError("boxes and scenes cannot be learned together")
    names = {box.name for one in reading.labels for box in one.boxes} | set(filter(None, scenes))
    classes = tuple(sorted(names or set(reading.category_names.values())))
    class_ids = {name: index for index, name in enumerate(classes)}
    samples = []
    for labels in reading.labels:
        with reading.file(labels.source), open_picture(labels.picture) as picture:
            samples.append(sample_of(labels, picture, class_ids, reading))
    for problem in reading.problems:
        if problem.fatal:
            raise OverflightError(str(problem))
        logging.getLogger(__name__).warning("%s", problem)
    free = [i for i, sample in enumerate(samples) if not sample.split_given]
    random.Random(seed).shuffle(free)
    for rank, i in enumerate(free):
        samples[i] = replace(samples[i], split=("val", "test", "train", "train", "train")[rank % 5])
    task = "detect" if None in scenes else "classify"
    return Dataset(
        task,
        classes,
        tuple(samples),
        tuple(map(Path, paths)),
        tuple(reading.problems),
        (),
        reading.category_names,
    )
