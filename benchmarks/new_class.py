"""Teach the `airplanes` model oil tanks from 20 pictures in 10 minutes, and score it on 20 others."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import OVERFLIGHT, Row, option_parser, report, run_command
from overflight.datasets.dataset import Sample
from overflight.datasets.loading import no_progress, read_datasets
from overflight.datasets.looks import Look, look_at
from overflight.datasets.splits import with_splits
from overflight.evaluation.evaluating import evaluate_model

TARGET_CLASS = "oiltank"
MINUTES = 10


def halves(objects: Path) -> tuple[list[Sample], list[Sample]]:
    """Each with half of every class, and no ground in both."""
    samples = read_datasets([objects]).samples
    looks = [look for look in look_at(samples, no_progress, closely=True) if isinstance(look, Look)]
    divided, _ = with_splits(samples, looks, (0.5, 0, 0.5), 0, no_progress)
    return [s for s in divided if s.split == "train"], [s for s in divided if s.split == "test"]


def copied(samples: Sequence[Sample], objects: Path, folder: Path) -> Path:
    """A user's folder: pictures and their VOC files, with no splits."""
    folder.mkdir()
    for sample in samples:
        shutil.copy(sample.path, folder)
        shutil.copy(objects / "Annotations" / f"{sample.path.stem}.xml", folder)
    return folder


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--from", dest="start", default="airplanes", help="the model to start from")
    options = parser.parse_args()
    objects = options.data / "objects"
    taught, others = halves(objects)
    budget = ("--steps", 4) if options.quick else ("--minutes", MINUTES)
    if options.quick:
        taught, others = taught[:4], others[:1]
    with tempfile.TemporaryDirectory() as folder:
        data, run = copied(taught, objects, Path(folder, "taught")), Path(folder, "run")
        cost = run_command(OVERFLIGHT, "train", data, "--from", options.start, *budget, "--out", run)
        held_out = read_datasets([copied(others, objects, Path(folder, "others"))])
        scores = evaluate_model(held_out, str(run), split="all").scores
    classes = read_datasets([objects]).classes
    counts = np.bincount(np.concatenate([sample.class_ids for sample in taught]), minlength=len(classes))
    rows = [
        Row(
            f"AP50 of a new class, {name}, from {counts[classes.index(name)]} labels"
            f" in {len(taught)} pictures, on {one.labels} in {len(others)} others",
            100 * one.ap50,
            at_least=85 if name == TARGET_CLASS else None,
        )
        for name, one in scores.by_class.items()
    ]
    measure = f"That run, `--from airplanes --minutes {MINUTES}`, start to exit, export included"
    report("new_class", [*rows, Row(measure, cost.seconds / 60, "min", at_most=12)], save=not options.quick)


if __name__ == "__main__":
    main()
