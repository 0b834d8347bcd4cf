"""`overflight demo`."""

from pathlib import Path
from typing import Annotated

import typer

from overflight.cli import options
from overflight.cli.batch import run_batch
from overflight.cli.progress import say
from overflight.text import counted

Folder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write to.")]

_RESULTS = ("airplanes.csv", "airplanes.png", "airplanes.geojson", "airplanes.gpkg", "report.html")


def demo(out: Folder = Path("overflight-demo"), threads: options.Threads = None) -> None:
    """Draw an airfield, find its airplanes, and map them."""
    from overflight.imagery.airfield import write_airfield
    from overflight.jobs.request import Request
    from overflight.outputs.writers import check_targets

    scene, results = out / "airfield.tif", [out / name for name in _RESULTS]
    check_targets([scene, *results], [])
    airfield = write_airfield(scene)
    say(f"Drew {scene}, a georeferenced airfield with {counted(len(airfield.xyxy), 'airplane')}.")
    run_batch(Request(task="detect", sources=[str(scene)], out=results, model="airplanes", threads=threads))
    say(f"Open {out / 'report.html'} in a browser, or airfield.tif and airplanes.gpkg in QGIS.")
    say("For your own imagery: overflight detect FILE_OR_FOLDER --out report.html")
