"""A whole satellite scene, from its file to its detections, beside SAHI with YOLO26n."""

import itertools
import tempfile
from pathlib import Path

import rasterio
from rasterio.transform import from_origin

from benchmarks import ground, peers
from benchmarks.harness import OVERFLIGHT, Row, costs_in_turns, in_turns, option_parser, report
from overflight import Detector
from overflight.imagery.opening import open_picture
from overflight.inference.scales import levels

GSD_M = 0.5


def write_scene(path: Path, data: Path, pictures_across: int) -> None:
    """The Airbus pictures, which are of about this scale, as one tiled deflate GeoTIFF."""
    pictures = itertools.cycle(ground.airplanes(data, "airbus", "val"))
    rgb, _ = ground.joined(list(itertools.islice(pictures, pictures_across**2)))
    place = {"crs": "EPSG:32631", "transform": from_origin(500_000, 5_000_000, GSD_M, GSD_M)}
    layout = {"tiled": True, "compress": "deflate", "num_threads": "all_cpus", "photometric": "rgb"}
    height, width, bands = rgb.shape
    with rasterio.open(path, "w", "GTiff", width, height, bands, dtype="uint8", **place, **layout) as scene:
        scene.write(rgb.transpose(2, 0, 1))


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--model", default="airplanes")
    options = parser.parse_args()
    rounds = 1 if options.quick else 2
    detector = Detector(options.model)
    form = peers.forms(options.data, ground.busy_airport(options.data, peers.SIDE_PX)[0])[0]
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.tif")
        write_scene(scene, options.data, 1 if options.quick else 4)
        with open_picture(scene) as picture:
            name = f"{picture.width:,}×{picture.height:,} deflate GeoTIFF at {GSD_M} m"
            if levels(detector.card, picture).factors[0] > 1:
                raise SystemExit(
                    "this model would shrink the scene, and SAHI would not: that is no fair race"
                )

        sahi = peers.script("predict.py", "sliced", form.model, peers.SIDE_PX, scene)
        detect = (
            OVERFLIGHT,
            "detect",
            scene,
            "--model",
            options.model,
            "--out",
            scene.with_suffix(".geojson"),
        )
        ours, theirs = costs_in_turns({"ours": detect, "sahi": sahi}, rounds, env=peers.ENVIRONMENT).values()
        detector(scene)
        with peers.waiting(sahi) as sliced:
            seconds = in_turns({"ours": lambda: detector(scene), "sahi": sliced}, rounds)

    peer_name = f"SAHI with YOLO26n, {form.name}"
    rows = [
        Row(f"{name} to a map layer, start to exit", ours.seconds, "s", theirs.seconds, peer_name, times=5),
        Row("The same, peak memory", ours.peak_mb, "MB", theirs.peak_mb, "SAHI"),
        Row(
            "The same as a Python call, reading included",
            seconds["ours"],
            "s",
            seconds["sahi"],
            "SAHI",
            times=5,
        ),
    ]
    report("sahi", rows, save=options.model == "airplanes" and not options.quick)


if __name__ == "__main__":
    main()
