"""`overflight export`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from overflight.cli.progress import shown_progress
from overflight.text import printable


class Target(str, Enum):
    onnx = "onnx"
    deepness = "deepness"


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A bundled model's name, or a model file.")],
    target: Annotated[
        Target,
        typer.Option("--for", help="onnx: float, of one shape, for TensorRT. deepness: the QGIS plug-in."),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The .onnx file to write.")],
    size: Annotated[
        int | None,
        typer.Option(
            "--size", metavar="PIXELS", min=1, help="The input's side.  [default: 512, or the model's own]"
        ),
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(
            "--data",
            metavar="DATA",
            help="Measure a detector's export on the val split of these. Repeatable.",
        ),
    ] = None,
) -> None:
    """Write a model as a plain ONNX file for another program."""
    from overflight.jobs.export import export_model

    with shown_progress("Measuring") as update:
        notes = export_model(model, target.value, out, side_px=size, data=data or (), progress=update)
    for line in (f"Wrote {out}.", *notes):
        print(printable(line))
