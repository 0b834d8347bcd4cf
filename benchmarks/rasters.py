"""Satellite scenes: the same airplanes however one is stored, and the time and memory of a huge one."""

import itertools
import math
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import rasterio
from rasterio import Affine
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling

from benchmarks import ground
from benchmarks.harness import OVERFLIGHT, Row, costs_in_turns, option_parser, report, run_command
from overflight import Detections, Detector
from overflight.cores import granted_cores
from overflight.geometry import Floats, Rgb, centres, longer_sides

GSD_M = 0.5
CRS = "EPSG:32610"
WEST, NORTH = 553_000, 4_165_000
OTHER_SYSTEMS = {"degrees": "EPSG:4326", "Web Mercator": "EPSG:3857", "state-plane feet": "EPSG:2227"}
COUNTRY_KM2 = 500_000
TIMES_THE_AREA = 10

_READ_THEN_DETECT = """
import sys, numpy, rasterio, overflight
with rasterio.open(sys.argv[1]) as scene:
    rgb = numpy.empty((scene.height, scene.width, 3), numpy.uint8)
    scene.read(out=rgb.transpose(2, 0, 1))
overflight.Detector(sys.argv[2])(rgb, gsd_m=0.5)
"""


def created(path: Path, width: int, height: int, **profile: object) -> rasterio.io.DatasetWriter:
    north_up = {"crs": CRS, "transform": Affine(GSD_M, 0, WEST, 0, -GSD_M, NORTH)}
    layout = {"count": 3, "dtype": "uint8", "photometric": "rgb", "tiled": True}
    return rasterio.open(path, "w", "GTiff", width, height, **north_up | layout | profile)


def stored_forms(rgb: Rgb, folder: Path) -> Iterator[tuple[str, Path]]:
    """The picture as a north-up UTM GeoTIFF, and then the same ground in each other form."""
    height, width = rgb.shape[:2]
    bands, original, other = rgb.transpose(2, 0, 1), folder / "utm.tif", folder / "other.tif"
    with created(original, width, height) as file:
        file.write(bands)
    yield "UTM", original

    south_up = Affine(GSD_M, 0, WEST, 0, GSD_M, NORTH - GSD_M * height)
    with created(other, width, height, transform=south_up) as file:
        file.write(bands[:, ::-1])
    yield "south-up", other
    with created(other, width, height, dtype="uint16") as file:
        file.write((bands * np.float32(7) + 120).astype(np.uint16))
    yield "11-bit", other

    side = math.ceil(math.hypot(width, height))
    middle = Affine(GSD_M, 0, WEST + GSD_M * width / 2, 0, -GSD_M, NORTH - GSD_M * height / 2)
    turned = middle * Affine.rotation(30) * Affine.translation(-side / 2, -side / 2)
    warps: dict[str, dict[str, object]] = {name: {"crs": crs} for name, crs in OTHER_SYSTEMS.items()}
    for name, warp in (warps | {"rotated 30°": {"transform": turned, "width": side, "height": side}}).items():
        with (
            rasterio.open(original) as source,
            WarpedVRT(source, resampling=Resampling.cubic, **warp) as warped,
            created(other, warped.width, warped.height, crs=warped.crs, transform=warped.transform) as file,
        ):
            file.write(warped.read())
        yield name, other


def offsets_px(found: Detections, reference: Detections) -> Floats:
    """(N, 2) for each airplane that both hold, from the reference's centre to the other, in its pixels."""
    if not len(found) or not len(reference):
        return np.zeros((0, 2))
    in_reference = reference.placement.pixels_xy(found.lonlat)
    offsets = in_reference[:, None] - centres(reference.xyxy)
    apart = np.linalg.norm(offsets, axis=2)
    rows, nearest = np.arange(len(found)), apart.argmin(axis=1)
    is_pair = apart.argmin(axis=0)[nearest] == rows
    is_pair &= apart[rows, nearest] < longer_sides(reference.xyxy)[nearest] / 4
    return offsets[rows, nearest][is_pair]


def agreement(detector: Detector, pictures: Sequence[Rgb], folder: Path) -> Iterator[Row]:
    pairs: dict[str, list[tuple[Detections, Detections]]] = {}
    for rgb in pictures:
        found = {name: detector(path) for name, path in stored_forms(rgb, folder)}
        reference = found.pop("UTM")
        for name, detections in found.items():
            pairs.setdefault(name, []).append((detections, reference))
    shifts_px, medians_px = [], []
    for name, compared in pairs.items():
        offsets = np.concatenate([offsets_px(*pair) for pair in compared])
        f1 = 2 * len(offsets) / sum(map(len, itertools.chain(*compared)))
        shifts_px.append(float(np.linalg.norm(np.median(offsets, axis=0))))
        medians_px.append(float(np.median(np.linalg.norm(offsets, axis=1))))
        yield Row(f"Airbus scenes stored as {name}: F1 against north-up UTM", f1, at_least=0.93)
    yield Row("The same: shift of the whole layer, worst form", max(shifts_px), "px", at_most=1)
    yield Row("The same: median distance between two boxes' centres", max(medians_px), "px", at_most=1)


def write_huge(path: Path, pictures: Sequence[Rgb], side_px: int) -> None:
    """The pictures edge to edge, over and over."""
    step = len(pictures[0])
    corners = itertools.product(range(0, side_px, step), repeat=2)
    with created(path, side_px, side_px, compress="deflate", zlevel=1, num_threads="all_cpus") as file:
        for (y, x), rgb in zip(corners, itertools.cycle(pictures)):
            piece = rgb[: side_px - y, : side_px - x].transpose(2, 0, 1)
            file.write(piece, window=((y, y + piece.shape[1]), (x, x + piece.shape[2])))


def write_repeated(path: Path, scene: Path, side_px: int, times: int) -> None:
    """A mosaic of the scene above itself, which spares the disk and decodes every pixel all the same."""
    size = f'xSize="{side_px}" ySize="{side_px}"'
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{band}">'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">{scene.name}</SourceFilename>'
            f'<SourceBand>{band}</SourceBand><SrcRect xOff="0" yOff="0" {size}/>'
            f'<DstRect xOff="0" yOff="{row * side_px}" {size}/></SimpleSource>'
            for row in range(times)
        )
        + "</VRTRasterBand>"
        for band in (1, 2, 3)
    )
    path.write_text(
        f'<VRTDataset rasterXSize="{side_px}" rasterYSize="{side_px * times}"><SRS>{CRS}</SRS>'
        f"<GeoTransform>{WEST}, {GSD_M}, 0, {NORTH}, 0, {-GSD_M}</GeoTransform>{bands}</VRTDataset>"
    )


def costs(model: str, pictures: Sequence[Rgb], folder: Path, side_px: int, rounds: int) -> Iterator[Row]:
    scene, mosaic = folder / "huge.tif", folder / "mosaic.vrt"
    write_huge(scene, pictures, side_px)
    write_repeated(mosaic, scene, side_px, TIMES_THE_AREA)
    detect = (OVERFLIGHT, "detect", "--model", model, "--out", folder / "found.gpkg")
    commands = {"ours": (*detect, scene), "whole": (sys.executable, "-c", _READ_THEN_DETECT, scene, model)}
    ours, whole = costs_in_turns(commands, rounds).values()
    larger = run_command(*detect, mosaic)

    name, peer = f"{side_px:,}×{side_px:,} deflate GeoTIFF at {GSD_M} m", "read whole, then `Detector`"
    yield Row(f"{name} to a GeoPackage, start to exit", ours.seconds, "s", whole.seconds, peer, times=1)
    yield Row("The same, peak memory", ours.peak_mb, "MB", whole.peak_mb, peer, at_most=700)
    most_s = 1.1 * TIMES_THE_AREA * ours.seconds
    yield Row(f"{TIMES_THE_AREA} times that area, as a VRT", larger.seconds, "s", at_most=most_s)
    yield Row("The same, peak memory", larger.peak_mb, "MB", at_most=700)
    km2_a_second = TIMES_THE_AREA * (side_px * GSD_M / 1000) ** 2 / larger.seconds
    core_hours = COUNTRY_KM2 / km2_a_second * granted_cores() / 3600
    yield Row(f"At that pace, a country of {COUNTRY_KM2:,} km² at {GSD_M} m", core_hours, "core-hours")


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--model", default="airplanes")
    options = parser.parse_args()
    if options.quick:
        pictures = [ground.busy_airport(options.data, 1024)[0]]
    else:
        pictures = [ground.pixels(sample) for sample in ground.airplanes(options.data, "airbus", "val")]
    side_px, rounds = (1500, 1) if options.quick else (20_000, 2)
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            *agreement(Detector(options.model), pictures, Path(folder)),
            *costs(options.model, pictures, Path(folder), side_px, rounds),
        ]
    report("rasters", rows, save=options.model == "airplanes" and not options.quick)


if __name__ == "__main__":
    main()
