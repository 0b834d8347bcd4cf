"""The options for video and for a drone's camera."""

from typing import Annotated

import typer

from overflight.cli.options import positive

Every = Annotated[
    float | None,
    typer.Option(
        "--every",
        metavar="SECONDS",
        callback=positive,
        help="Analyse a video's frames this far apart.  [default: every frame]",
    ),
]
Pitch = Annotated[
    float | None,
    typer.Option(
        "--pitch", metavar="DEGREES", help="The drone camera's tilt: 0 is level, -90 straight down."
    ),
]
Fov = Annotated[
    float | None,
    typer.Option("--fov", metavar="DEGREES", help="Its field of view, from the left edge to the right."),
]
Height = Annotated[
    float | None, typer.Option("--height", metavar="METRES", help="Its height above the ground.")
]
Heading = Annotated[
    float | None,
    typer.Option("--heading", metavar="DEGREES", help="Where it faces, clockwise from north."),
]
