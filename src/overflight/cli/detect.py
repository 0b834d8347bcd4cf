"""`overflight detect`."""

from overflight.cli import options
from overflight.cli.batch import run_batch


def detect(
    sources: options.Sources,
    out: options.Out = None,
    model: options.Model = "airplanes",
    min_score: options.MinScore = None,
    gsd: options.Gsd = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Find airplanes in pictures, rasters and videos.

    --out takes .csv, .json (COCO results), .geojson, .gpkg, .html (a report), .png, .jpg, .mp4, and for a
    data set .yaml (YOLO) or .coco.json. Without it, a short table goes to the terminal. A run that was
    stopped goes on where it stopped when you repeat the command.
    """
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
    )
    run_batch(request)
