"""Airplanes of any plan and paint, drawn onto real ground. Labelled sets hold few but white airliners."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from overflight.geometry import Floats, Rgb, Window, centres, ious
from overflight.imagery.drawn_airplane import mask_of, painted
from overflight.training.detection import views as viewing
from overflight.training.detection.ground import Ground
from overflight.training.detection.views import Labels
from overflight.training.photometric import log_uniform, through_another_sensor
from overflight.training.twolook.airframes import any_airframe
from overflight.training.twolook.networks import CONTEXT, CROP_PX

# Any smaller, a dark airplane is a mere blot, and would teach false alarms.
_DRAWN_PX = (18.0, 100.0)
_PLACES_TO_TRY = 6
_FINE_PX = 80  # An airplane is drawn at least this long, then shrunk.
_LABEL_SLACK = 1.1  # People draw a box this much wider than its airplane.
_BLUE_SHADE = np.array([0.92, 1, 1.12])


def add_drawn_airplane(rgb: Rgb, labels: Labels, rng: Generator) -> Labels:
    """Draw one on the plainest of a few free places in a view, if there is any, and add its label."""
    box_px = log_uniform(*_DRAWN_PX, rng)
    corners = rng.uniform(0, len(rgb) - box_px, (_PLACES_TO_TRY, 2))
    places = np.hstack([corners, corners + box_px])
    places = places[ious(places, labels.xyxy).max(axis=1, initial=0) < 0.02]
    grounds = [rgb[Window(*place).slices] for place in places.astype(int).tolist()]
    # Black lies beyond the picture.
    clutter = [ground.std() if ground.all() else np.inf for ground in grounds]
    if min(clutter, default=np.inf) == np.inf:
        return labels
    xyxy = draw_any_airplane(rgb, centres(places)[np.argmin(clutter)], box_px, rng)
    return Labels(
        np.vstack([labels.xyxy, xyxy]), np.append(labels.class_ids, 0), np.append(labels.ignored, False)
    )


def drawn_crops(ground: Ground, tries: int, rng: Generator) -> list[tuple[Rgb, Floats]]:
    """The second look's crops of airplanes on free ground beside real ones, with boxes as fractions."""
    places = viewing.at_objects(ground, tries, 4 * CROP_PX, (12, CROP_PX), rng)
    views = viewing.turned(places, CROP_PX, np.zeros(tries, np.bool_), rng)
    drawn: list[tuple[Rgb, Floats]] = []
    for index in range(tries):
        side_px = min(CROP_PX, round(log_uniform(0.8 * CROP_PX, 3 * CROP_PX, rng)))
        rgb = viewing.pixels_of(ground, views, index, side_px)
        if rgb[side_px // 2, side_px // 2].any() and not len(viewing.labels_of(ground, views, index).xyxy):
            box_px = side_px / CONTEXT * np.exp(rng.normal(0, 0.12))
            xyxy = draw_any_airplane(rgb, rng.normal(0.5, 0.045, 2) * side_px, box_px, rng)
            crop = cv2.resize(through_another_sensor(rgb, rng), (CROP_PX, CROP_PX))
            drawn.append((np.asarray(crop), xyxy / side_px))
    return drawn


def draw_any_airplane(rgb: Rgb, centre_xy: Floats, box_px: float, rng: Generator) -> Floats:
    """Draw one whose label has this centre and longer side, and return that label."""
    heading = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]])
    outlines = [outline @ turn for outline in any_airframe(rng)]
    low, high = np.concatenate(outlines).min(axis=0), np.concatenate(outlines).max(axis=0)
    length_px = box_px / _LABEL_SLACK / (high - low).max()

    window = Window(*centre_xy.astype(int).tolist() * 2).grown(int(0.7 * box_px) + 2)
    window = window.within(Window(0, 0, rgb.shape[1], rgb.shape[0]))
    ground, fine = rgb[window.slices], math.ceil(_FINE_PX / box_px)
    middle = (centre_xy - window[:2] - (low + high) / 2 * length_px) * fine - 0.5
    shapes = [outline * length_px * fine + middle for outline in outlines]
    canvas = _in_sunlight(ground, fine, shapes, length_px * fine, rng)
    ground[:] = cv2.resize(canvas, ground.shape[1::-1], interpolation=cv2.INTER_AREA)
    reach = (high - low) / 2 * length_px * _LABEL_SLACK
    return np.concatenate([centre_xy - reach, centre_xy + reach]).astype(np.float32)


def _in_sunlight(ground: Rgb, fine: int, shapes: list[Floats], length_px: float, rng: Generator) -> Rgb:
    *wings, fuselage = shapes
    from_sun = rng.normal(size=2) * length_px
    cast = from_sun * rng.uniform(0.015, 0.07)
    shadows = [*(shape + cast for shape in shapes), fuselage + 0.5 * cast, fuselage + 1.3 * cast]
    wing_paint, fuselage_paint = _paints(ground, rng)
    shaded_side = fuselage + 0.02 * length_px * from_sun / np.linalg.norm(from_sun)
    parts = [
        *((wing, wing_paint * rng.uniform(0.9, 1.1)) for wing in wings),
        (shaded_side, fuselage_paint * rng.uniform(0.4, 0.9)),
        (fuselage, fuselage_paint),
    ]
    canvas = painted(ground, fine, shadows, rng.uniform(0.15, 0.7) * _BLUE_SHADE, parts)

    # Weathering or, at the strongest, camouflage, in hundredths of the paint.
    blotches = rng.normal(100, rng.choice((4, 8, 25)), (24, 24, 1)).clip(30, 200).astype(np.uint8)
    blotched = cv2.multiply(canvas, cv2.resize(blotches.repeat(3, 2), canvas.shape[1::-1]), scale=0.01)
    cv2.copyTo(blotched, mask_of(shapes, canvas), canvas)
    return np.asarray(cv2.GaussianBlur(canvas, (3, 3), 0))


def _paints(ground: Rgb, rng: Generator) -> tuple[Floats, Floats]:
    """Of the wings and the fuselage: mostly darker than the ground, at times pale with a livery."""
    mean, clutter = ground.mean(), ground.std(axis=(0, 1)).mean()
    # One that is lost in its ground would teach false alarms.
    contrast = max(rng.uniform(0.15, 0.65) * mean, 1.3 * clutter + 12)
    is_pale = mean - contrast < 20 or (rng.random() < 0.25 and mean + contrast < 250)
    tint = np.exp(rng.normal(0, 0.03, 3) + rng.uniform(-0.04, 0.12) * np.arange(-1, 2))
    paint = (mean + (contrast if is_pale else -contrast)) * tint
    has_livery = is_pale and rng.random() < 0.6
    return paint, rng.uniform(30, 230, 3) if has_livery else paint * rng.uniform(0.95, 1.25)
