"""`overflight inspect`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from overflight.cli import options, raster_options
from overflight.cli.progress import say, shown_progress
from overflight.errors import InputError, UsageError
from overflight.models.defaults import DEFAULT_DETECTOR


def inspect(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH", help="A data set as `train` takes it, or models, or pictures."),
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE.html", help="A data set's page: crops, and every problem."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="S", min=0, max=2**32 - 1, help="For a data set's automatic splits.")
    ] = 0,
    model: Annotated[
        str, typer.Option(metavar="NAME_OR_FILE", help="Say what this model would do with a picture.")
    ] = DEFAULT_DETECTOR,
    gsd: options.Gsd = None,
    bands: raster_options.Bands = None,
    date: raster_options.Date = None,
) -> None:
    """Show what a data set, a model or a picture holds, and what is wrong with it."""
    from overflight.imagery.opening import open_picture
    from overflight.imagery.sources import shown_name
    from overflight.inference.description import describe_picture
    from overflight.models.model_file import open_model
    from overflight.reports.facts import facts_text, model_text

    kinds = list(map(_kind, paths))
    if "data" in kinds:
        if gsd or bands or date or "model" in kinds:
            raise UsageError("a data set is inspected alone: leave out models, --gsd, --bands and --date")
        _inspect_data(list(map(Path, paths)), out, seed)
        return
    if out:
        raise UsageError("--out writes a data set's page: name the labels as well as their pictures")
    shown, card = 0, open_model(model).card if "picture" in kinds else None
    for path, kind in zip(paths, kinds, strict=True):
        try:
            if card and kind == "picture":
                band_numbers = raster_options.band_numbers(bands)
                with open_picture(path, gsd_m=gsd, bands=band_numbers, date=date) as picture:
                    text = facts_text([("Picture", shown_name(path)), *describe_picture(picture, card)])
            else:
                text = model_text(open_model(path))
        except InputError as error:
            say(f"error: {error}")
            continue
        print(f"\n{text}" if shown else text)
        shown += 1
    if shown < len(paths):
        raise typer.Exit(1)


def _kind(path: str) -> Literal["data", "model", "picture"]:
    """A file or a folder goes before a bundled model of its name."""
    from overflight.imagery.sources import is_picture, is_url, is_video
    from overflight.models.model_file import bundled_names

    if is_url(path):
        return "picture"
    if os.path.isdir(path):  # noqa: PTH112 - False, not an error, for a name that is too long
        return "model" if Path(path, "model.onnx").is_file() else "data"
    if path.lower().endswith(".onnx") or path in bundled_names():
        return "model"
    if is_video(path) or path.lower().endswith(".safetensors"):
        raise UsageError(f"{path}: inspect takes a data set, a picture, a raster or a model's .onnx file")
    return "picture" if is_picture(path) or not Path(path).suffix else "data"


def _inspect_data(paths: Sequence[Path], out: Path | None, seed: int) -> None:
    from overflight.datasets.inspection import inspect_datasets
    from overflight.outputs.writers import check_targets
    from overflight.reports.data_set import data_set_text, write_data_set_page

    if out and out.suffix.lower() != ".html":
        raise UsageError(f"{out}: inspect writes only files that end in .html")
    check_targets([out] if out else [], paths)
    with shown_progress("Inspecting") as update:
        inspection = inspect_datasets(paths, seed, update)
    print(data_set_text(inspection), flush=True)
    if out:
        write_data_set_page(out, inspection)
        say(f"Wrote {out}")
    if inspection.failed:
        raise typer.Exit(1)
