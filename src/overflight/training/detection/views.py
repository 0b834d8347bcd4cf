"""Square views of the ground, at any place, scale and angle, with the labels that they show."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from overflight.geometry import Floats, Ints, Mask, Rgb, areas, centres, longer_sides, sizes
from overflight.training.detection.ground import Ground

_MAX_ZOOM, _MIN_ZOOM = 2.0, 1 / 6
# With less of it in view than the first share, an object is ground. With more than the second, it counts.
_VISIBLE_SHARES = (0.2, 0.6)


class Places(NamedTuple):
    patch_ids: Ints
    centres_xy: Floats
    zooms: Floats
    """A view's pixels for each of the patch's."""

    @classmethod
    def joined(cls, *parts: "Places") -> "Places":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Views(NamedTuple):
    patch_ids: Ints
    to_patch: Floats
    """(N, 2, 3) affine maps from a view's pixels to its patch's."""
    oblique: Mask
    """Turned by other than right angles, so that the sizes of boxes are only estimates."""
    side_px: int


class Labels(NamedTuple):
    """In a view's pixels, and cut to it."""

    xyxy: Floats
    class_ids: Ints
    ignored: Mask


def log_uniforms(low: Floats | float, high: Floats | float, count: int, rng: Generator) -> Floats:
    return np.asarray(low * (high / low) ** rng.random(count))


def at_objects(
    ground: Ground, count: int, side_px: int, box_px: tuple[float, float], rng: Generator
) -> Places:
    """Each shows an object somewhere in it, with a longer side within `box_px` where the zoom allows."""
    rows = rng.choice(len(ground.shift.object_xyxy), count, p=ground.shift.object_chances)
    xyxy = ground.shift.object_xyxy[rows]
    sides = longer_sides(xyxy)
    greatest = np.minimum(box_px[1], sides * _MAX_ZOOM)
    least = np.minimum(np.clip(sides * _MIN_ZOOM, box_px[0], 2 * box_px[0]), greatest)
    shown = log_uniforms(least, greatest, count, rng)
    zooms = shown / sides
    offsets = (
        rng.uniform(-0.42, 0.42, (count, 2)) * (np.maximum(side_px - shown, 0.6 * shown) / zooms)[:, None]
    )
    return Places(ground.shift.object_patch_ids[rows], centres(xyxy) + offsets, zooms)


def anywhere(ground: Ground, count: int, side_px: int, rng: Generator) -> Places:
    patch_ids = rng.choice(ground.shift.patch_ids, count, p=ground.shift.patch_chances)
    patch_sizes = ground.sizes[patch_ids]
    least = np.clip(0.7 * side_px / patch_sizes.min(axis=1), _MIN_ZOOM, 1)
    zooms = log_uniforms(least, _MAX_ZOOM, count, rng)
    reach = np.maximum(patch_sizes - 0.8 * side_px / zooms[:, None], 0)
    return Places(patch_ids, patch_sizes / 2 + rng.uniform(-0.5, 0.5, (count, 2)) * reach, zooms)


def turned(places: Places, side_px: int, oblique: Mask, rng: Generator) -> Views:
    """Views that are flipped, slightly stretched, and turned by right angles or, if `oblique`, by any."""
    count = len(places.zooms)
    angles = np.where(oblique, rng.uniform(0, 4, count), rng.integers(4, size=count)) * np.pi / 2
    cos, sin = np.cos(angles), np.sin(angles)
    stretch = np.exp(rng.normal(0, 0.04, count))
    axes = np.stack([stretch * rng.choice((-1, 1), count), 1 / stretch], axis=1) / places.zooms[:, None]
    linear = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1) * axes[:, None, :]
    origins = places.centres_xy - linear.sum(axis=2) * side_px / 2
    return Views(places.patch_ids, np.concatenate([linear, origins[:, :, None]], axis=2), oblique, side_px)


def pixels_of(ground: Ground, views: Views, index: int, side_px: int | None = None) -> Rgb:
    """One view, at its own size or, for the same ground, at `side_px`."""
    side_px = side_px or views.side_px
    to_patch = views.to_patch[index] * (views.side_px / side_px, views.side_px / side_px, 1)
    rgb = np.empty((1, side_px, side_px, 3), np.uint8)
    ground.pyramid(int(views.patch_ids[index])).cut(to_patch[None], rgb)
    return rgb[0]


def mapped(xyxy: Floats, affine: Floats) -> Floats:
    """Boxes through one (2, 3) map, or one each. A box stands for the ellipse in it, so it does not swell."""
    linear, shift = affine[..., :2], affine[..., 2]
    middles = (linear * centres(xyxy)[:, None]).sum(axis=2) + shift
    halves = np.linalg.norm(linear * sizes(xyxy)[:, None], axis=2) / 2
    return np.concatenate([middles - halves, middles + halves], axis=1)


def inverted(affine: Floats) -> Floats:
    linear = np.linalg.inv(affine[..., :2])
    return np.concatenate([linear, -linear @ affine[..., 2:]], axis=-1)


def labels_of(ground: Ground, views: Views, index: int) -> Labels:
    patch = ground.patches[views.patch_ids[index]]
    whole = mapped(patch.xyxy, inverted(views.to_patch[index]))
    cut = whole.clip(0, views.side_px)
    visible = areas(cut) / np.maximum(areas(whole), 1e-6)
    shown = (visible > _VISIBLE_SHARES[0]) | (patch.ignored & (visible > 0))
    ignored = patch.ignored | (visible < _VISIBLE_SHARES[1])
    return Labels(cut[shown].astype(np.float32), patch.class_ids[shown], ignored[shown])
