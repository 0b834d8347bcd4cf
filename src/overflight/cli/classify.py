"""`overflight classify`."""

from typing import Annotated

import typer

from overflight.cli import drone_options, options, raster_options
from overflight.cli.batch import run_batch
from overflight.models.defaults import DEFAULT_CLASSIFIER

Top = Annotated[int, typer.Option("--top", metavar="K", min=1, help="List the K likeliest classes.")]


def classify(
    sources: options.Sources,
    out: options.Out = None,
    model: options.Model = DEFAULT_CLASSIFIER,
    min_score: options.MinScore = None,
    top: Top = 1,
    gsd: options.Gsd = None,
    bands: raster_options.Bands = None,
    date: raster_options.Date = None,
    every: drone_options.Every = None,
    pitch: drone_options.Pitch = None,
    fov: drone_options.Fov = None,
    height: drone_options.Height = None,
    heading: drone_options.Heading = None,
    cluster: raster_options.Cluster = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Name the scene in pictures and videos, or map a raster.

    A scene that scores under --min-score is "unknown". --out takes .csv, .json, .geojson, .gpkg, .html
    (a report), .png, .jpg, .mp4, and .tif for a scene map. Without it, a short table goes to the terminal.
    A run that was stopped goes on where it stopped when you repeat the command.
    """
    from overflight.ground.camera import CameraOptions
    from overflight.jobs.request import Request

    request = Request(
        task="classify",
        sources=sources,
        out=out or (),
        model=model,
        min_score=min_score,
        threads=threads,
        device=device,
        top=top,
        gsd_m=gsd,
        bands=raster_options.band_numbers(bands),
        date=date,
        cluster=cluster,
        every_s=every,
        camera=CameraOptions(pitch, fov, height, heading),
    )
    run_batch(request)
