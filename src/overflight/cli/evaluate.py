"""`overflight evaluate`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from overflight.cli import options
from overflight.cli.progress import say, shown_progress
from overflight.errors import UsageError


class Protocol(str, Enum):
    default = "default"
    paper = "paper"


def evaluate(
    data: Annotated[list[Path], typer.Argument(help="Labelled pictures, as `train` takes them.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="A bundled model's name, or a model file.  [default: airplanes or scenes, by the data]",
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="train, val, test or all.  [default: test, else val]"),
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score these COCO results instead of a model.")
    ] = None,
    protocol: Annotated[
        Protocol,
        typer.Option(help="paper: whole pictures shrunk to 512 px, in float, as the AE-YOLO paper tests."),
    ] = Protocol.default,
    out: options.Out = None,
    min_score: options.MinScore = None,
    gsd: options.Gsd = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Score a model on held-out pictures. --out takes .html, .json, .csv and .png."""
    from overflight.datasets.loading import read_datasets
    from overflight.evaluation.evaluating import evaluate_model, evaluate_predictions
    from overflight.reports.evaluation import as_text, check_outputs, write_evaluation

    if predictions and (model or gsd or protocol is Protocol.paper):
        raise UsageError("--predictions are scored as they are: leave out --model, --gsd and --protocol")
    with shown_progress("Reading labels") as update:
        dataset = read_datasets(data, update)
    check_outputs(out or [], dataset, predictions)
    with shown_progress("Scoring") as update:
        if predictions:
            evaluation = evaluate_predictions(
                dataset, predictions, split=split, min_score=min_score, progress=update
            )
        else:
            evaluation = evaluate_model(
                dataset,
                model,
                split=split,
                protocol=protocol.value,
                min_score=min_score,
                gsd_m=gsd,
                threads=threads,
                device=device,
                progress=update,
            )
    for failure in evaluation.failures:
        say(f"error: {failure}")
    print(as_text(evaluation), flush=True)
    for note in evaluation.notes:
        say(f"note: {note}")
    for path in out or []:
        write_evaluation(path, evaluation)
    if evaluation.failures:
        raise typer.Exit(1)
