"""`overflight detect`."""

from overflight.cli import drone_options, options, raster_options
from overflight.cli.batch import run_batch
from overflight.models.defaults import DEFAULT_DETECTOR


def detect(
    sources: options.Sources,
    out: options.Out = None,
    model: options.Model = DEFAULT_DETECTOR,
    min_score: options.MinScore = None,
    gsd: options.Gsd = None,
    bands: raster_options.Bands = None,
    within: raster_options.Within = None,
    counts: raster_options.Counts = None,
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
    """Find airplanes in pictures, rasters and videos.

    --out takes .csv, .json (COCO results), .geojson, .gpkg, .html (a report), .png, .jpg, .mp4, and for a
    data set .yaml (YOLO) or .coco.json. Without it, a short table goes to the terminal. A run that was
    stopped goes on where it stopped when you repeat the command.
    """
    from overflight.ground.camera import CameraOptions
    from overflight.jobs.request import Request

    request = Request(
        task="detect",
        sources=sources,
        out=out or (),
        model=model,
        min_score=min_score,
        threads=threads,
        device=device,
        gsd_m=gsd,
        bands=raster_options.band_numbers(bands),
        date=date,
        within=within,
        counts=counts,
        cluster=cluster,
        every_s=every,
        camera=CameraOptions(pitch, fov, height, heading),
    )
    run_batch(request)
