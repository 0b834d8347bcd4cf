"""`overflight train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from overflight.cli import options
from overflight.cli.progress import say, shown_progress
from overflight.errors import UsageError, require_extra


def train(
    data: Annotated[list[Path], typer.Argument(help="Labelled pictures, or a folder for each class.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the run's files.")],
    arch: Annotated[
        str | None, typer.Option(metavar="NAME", help="The network.  [default: our own for the task]")
    ] = None,
    recipe: Annotated[str | None, typer.Option(metavar="NAME", help="How to train, such as paper.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the recipe. Repeatable."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Start from a bundled model or an earlier run."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="M", callback=options.positive, help="Train for this long.")
    ] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", min=1, help="Train on this many batches.")] = None,
    epochs: Annotated[
        float | None,
        typer.Option(metavar="E", callback=options.positive, help="Go over the data this often."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", min=0, max=2**32 - 1, help="For splits and batches.")] = 0,
    background: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Pictures that hold none of the objects. Repeatable."),
    ] = None,
    terms: Annotated[
        str, typer.Option(metavar="TEXT", help="The data's credit and terms, for the card.")
    ] = "",
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Train a detector or a scene classifier. The same command goes on with a run that was stopped."""
    budgets: dict[Any, float | None] = {"minutes": minutes, "steps": steps, "epochs": epochs}
    given = [(amount, unit) for unit, amount in budgets.items() if amount is not None]
    if len(given) > 1:
        raise UsageError("give only one of --minutes, --steps and --epochs")
    changes = dict(map(_setting, settings or ()))
    require_extra("train")
    from overflight.training import finishing, run
    from overflight.training.recipe import Budget

    budget = Budget(*given[0]) if given else None
    order = run.Order(
        data, out, arch, recipe, changes, start, budget, seed, background or (), terms, threads, device
    )
    with shown_progress("Training") as update:
        outcome = run.train(order, update)
    for note in outcome.notes:
        say(note)
    exported, in_float = 100 * outcome.int8_score, 100 * outcome.float_score
    print(f"{outcome.measure} on val: {exported:.1f} as exported, {in_float:.1f} in float")
    print(f"Default threshold: {outcome.card.min_score:g}")
    print(f"Model: {out / finishing.MODEL_FILE}\nReport: {out / finishing.REPORT_FILE}")


def _setting(text: str) -> tuple[str, object]:
    import yaml

    key, equals, value = text.partition("=")
    try:
        if equals:
            return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise UsageError(f"--set takes KEY=VALUE, such as batch_size=16 or size_m=[5,90], not {text!r}")
