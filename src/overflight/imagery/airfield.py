"""An imaginary airfield, drawn by code at half a metre a pixel, with the true box of every airplane."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from overflight.files import written_whole
from overflight.geometry import Floats, Rgb, Window
from overflight.imagery.drawn_airplane import SHADOW_XY, Colour, draw_airplane

WIDTH, HEIGHT = 1536, 1024
GSD_M = 0.5
CRS = "EPSG:32631"
TOP_LEFT_XY = (676_000.0, 5_818_000.0)
DATE = "2024-06-21"

_ASPHALT, _TAXIWAY, _CONCRETE = (78, 79, 82), (116, 115, 112), (160, 157, 149)
_WHITE, _YELLOW = (222, 222, 216), (196, 172, 84)
_LIVERIES = [(36, 72, 150), (186, 44, 48), (226, 228, 232), (30, 120, 110), (226, 228, 232), (230, 130, 40)]
_CARS = [(232, 232, 232), (40, 42, 48), (150, 154, 160), (150, 40, 40), (50, 70, 120), (205, 205, 210)]
_APRON = Window(150, 400, 1390, 790)
_TERMINAL = Window(210, 772, 930, 858)
_GATES_X = range(270, 900, 118)


class Airfield(NamedTuple):
    rgb: Rgb
    xyxy: Floats
    """(N, 4) the airplanes' boxes."""
    gsd_m: float = GSD_M


def draw_airfield(seed: int = 0) -> Airfield:
    """The seed picks the textures, and which airplanes stand where."""
    random = np.random.default_rng(seed)
    rgb = _grass(random)
    _pave(rgb, random)
    _mark(rgb)
    rgb = _weathered(rgb, random)
    _build(rgb, random)
    boxes = [
        draw_airplane(rgb, xy, length_px, heading_deg, _any(_LIVERIES, random), 4 if length_px > 125 else 2)
        for xy, length_px, heading_deg in _stands(random)
    ]
    grain = random.integers(0, 6, (HEIGHT, WIDTH, 1), np.uint8).repeat(3, axis=2)
    return Airfield(np.asarray(cv2.subtract(cv2.GaussianBlur(rgb, (0, 0), 0.55), grain)), np.array(boxes))


def write_airfield(path: Path, seed: int = 0, date: str = DATE) -> Airfield:
    """Save it as a dated GeoTIFF, placed on Dutch farmland where no such airfield is."""
    import rasterio

    airfield = draw_airfield(seed)
    place = {"crs": CRS, "transform": rasterio.Affine(GSD_M, 0, TOP_LEFT_XY[0], 0, -GSD_M, TOP_LEFT_XY[1])}
    layout = {"count": 3, "dtype": "uint8", "photometric": "rgb", "tiled": True, "compress": "deflate"}
    with (
        written_whole(path) as draft,
        rasterio.open(draft, "w", "GTiff", WIDTH, HEIGHT, **place, **layout) as file,
    ):
        file.write(airfield.rgb.transpose(2, 0, 1))
        file.update_tags(
            ACQUISITION_DATE=date, TIFFTAG_IMAGEDESCRIPTION="An imaginary airfield, drawn by code"
        )
    return airfield


def _stands(random: np.random.Generator) -> list[tuple[ArrayLike, float, float]]:
    """Each airplane's centre, length in pixels and heading in degrees."""
    stands: list[tuple[ArrayLike, float, float]] = [((random.uniform(350, 1200), 296), 84, 270)]
    for x in _GATES_X:
        length = random.uniform(68, 92)
        stands.append(((x, 748 - length / 2), length, 180 + random.uniform(-2, 2)))
    stands += [((x, 500), random.uniform(56, 80), 325 + random.uniform(-5, 5)) for x in range(260, 950, 112)]
    stands += [((x, 690), random.uniform(112, 136), 20 + random.uniform(-8, 8)) for x in (1090, 1280)]
    stands += [((x, 490), random.uniform(42, 52), 140 + random.uniform(-15, 15)) for x in (1110, 1200, 1290)]
    return [stand for stand in stands if random.random() < 0.85]


def _noise(random: np.random.Generator, *sizes_px: int) -> Floats:
    """(H, W) smooth noise about 0, with features of each size."""
    layers = (
        random.standard_normal((HEIGHT // size + 2, WIDTH // size + 2), np.float32) for size in sizes_px
    )
    return np.mean(
        [cv2.resize(layer, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC) for layer in layers], axis=0
    )


def _grass(random: np.random.Generator) -> Rgb:
    mown = np.sin(np.arange(HEIGHT, dtype=np.float32) / 3.5)[:, None]
    dryness = 0.5 + 0.42 * _noise(random, 260, 70, 18, 4) + 0.035 * mown
    shades = np.linspace((68, 94, 54), (138, 136, 92), 256).astype(np.uint8)
    return np.asarray(cv2.applyColorMap((dryness.clip(0, 1) * 255).astype(np.uint8), shades[:, None]))


def _pave(rgb: Rgb, random: np.random.Generator) -> None:
    for route in _taxi_routes():
        _line(rgb, route, (134, 132, 122), 58)
    for route in _taxi_routes():
        _line(rgb, route, _TAXIWAY, 46)
    _fill(rgb, Window(30, 68, 1506, 182), (112, 112, 108))
    _fill(rgb, Window(30, 80, 1506, 170), _ASPHALT)
    slabs = random.normal(0, 2.6, (_APRON.height // 15, _APRON.width // 15, 1)) + _CONCRETE
    rgb[_APRON.slices] = cv2.resize(slabs, (_APRON.width, _APRON.height), interpolation=cv2.INTER_NEAREST)
    _line(rgb, [(0, 884), (1536, 884)], _ASPHALT, 18)
    _fill(rgb, Window(300, 890, 840, 996), (92, 92, 94))


def _taxi_routes() -> list[list[tuple[int, int]]]:
    return [
        [(90, 125), (90, 266), (99, 287), (120, 296), (1416, 296), (1437, 287), (1446, 266), (1446, 125)],
        [(620, 125), (430, 296)],
        [(916, 125), (1106, 296)],
        [(186, 296), (186, 580), (192, 594), (206, 600), (990, 600), (1004, 594), (1010, 580), (1010, 296)],
    ]


def _mark(rgb: Rgb) -> None:
    runway = rgb[80:170].copy()
    for route in _taxi_routes():
        _line(rgb, route, _YELLOW, 1)
    rgb[80:170] = runway
    for x in _GATES_X:
        _line(rgb, [(x, 600), (x, 752)], _YELLOW, 1)
    stripes = [Window(30, y, 1506, y + 2) for y in (81, 167)]
    stripes += [Window(x, 124, x + 50, 126) for x in range(170, 1340, 88)]
    stripes += [
        Window(x, y, x + 56, y + 4) for x in (44, 1436) for y in (*range(88, 120, 7), *range(130, 162, 7))
    ]
    stripes += [Window(x, y, x + 80, y + 12) for x in (330, 1126) for y in (96, 142)]
    for stripe in stripes:
        _fill(rgb, stripe, _WHITE)


def _weathered(rgb: Rgb, random: np.random.Generator) -> Rgb:
    """With stains everywhere, and rubber where wheels touch down."""
    y, x = np.arange(HEIGHT, dtype=np.float32), np.arange(WIDTH, dtype=np.float32)
    streaks = np.exp(-(((y - 125) / 17) ** 2)) * random.uniform(0.5, 1, HEIGHT).astype(np.float32)
    rubber = np.outer(streaks, np.exp(-(((np.abs(x - WIDTH / 2) - 400) / 190) ** 2)))
    light = 1 + 0.06 * _noise(random, 120, 24, 5) - 0.5 * rubber
    return np.asarray(cv2.multiply(rgb, cv2.merge([light] * 3), dtype=cv2.CV_8U))


def _build(rgb: Rgb, random: np.random.Generator) -> None:
    for x in _GATES_X:
        _block(rgb, Window(x + 24, 738, x + 30, 772), 7, (196, 198, 200))
        _block(rgb, Window(x + 10, 734, x + 31, 741), 7, (184, 186, 190))
    _block(rgb, _TERMINAL, 14, (188, 192, 196))
    for x in range(_TERMINAL.x_min + 22, _TERMINAL.x_max - 40, 59):
        _block(rgb, Window(x, 800, x + 30, 830), 2, (112, 138, 158))
    for x, roof in ((1020, (150, 160, 172)), (1210, (176, 170, 160))):
        _block(rgb, Window(x, 786, x + 150, 862), 18, roof)
        rgb[786:862, x + 75 : x + 150] -= 22
        rgb[786:862, x : x + 150 : 6] -= 10
    for y in (902, 914, 938, 950, 974):
        for x in range(310, 830, 6):
            if random.random() < 0.7:
                _block(rgb, Window(x, y, x + 4, y + 9), 2, _any(_CARS, random))
    for x, y in random.uniform((0, 912), (WIDTH, HEIGHT), (900, 2)).astype(int).tolist():
        if not 280 < x < 860:
            _tree(rgb, x, y, int(random.integers(5, 11)), random.uniform(0.8, 1.25))


def _block(rgb: Rgb, roof: Window, height_px: int, colour: Colour) -> None:
    """A box with its shadow."""
    right, down = (SHADOW_XY * height_px).round().astype(int).tolist()
    shadow = Window(roof.x_min + right // 2, roof.y_min + down, roof.x_max + right, roof.y_max + down // 2)
    rgb[shadow.slices] = rgb[shadow.slices] * (0.4, 0.43, 0.5)
    _fill(rgb, roof, colour)


def _tree(rgb: Rgb, x: int, y: int, radius_px: int, light: float) -> None:
    for shift, share, colour in ((0.5, 1, (28, 40, 32)), (0, 1, (46, 70, 42)), (-0.3, 0.55, (62, 88, 50))):
        centre = (np.array([x, y]) + SHADOW_XY * shift * radius_px).round().astype(int).tolist()
        cv2.circle(
            rgb, centre, round(radius_px * share), [light * value for value in colour], -1, cv2.LINE_AA
        )


def _fill(rgb: Rgb, window: Window, colour: Colour) -> None:
    rgb[window.slices] = colour


def _line(rgb: Rgb, points: ArrayLike, colour: Colour, width_px: int) -> None:
    cv2.polylines(rgb, [np.array(points, np.int32)], False, colour, width_px, cv2.LINE_AA)


def _any(colours: list[Colour], random: np.random.Generator) -> Colour:
    return colours[random.integers(len(colours))]
