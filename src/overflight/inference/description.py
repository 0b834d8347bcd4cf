"""What a picture holds, and what a model will do with it."""

import math

import numpy as np

from overflight.errors import InputError
from overflight.ground.maps import MapPlacement
from overflight.imagery.plain import PlainPicture
from overflight.imagery.raster import RasterPicture
from overflight.inference.scales import levels
from overflight.inference.scene_map import cell_px_of, is_mapped
from overflight.models.card import Card
from overflight.picture import Picture

Facts = list[tuple[str, str]]


def describe_picture(picture: Picture, card: Card) -> Facts:
    """Headings and texts. The last says what `detect`, or `classify` for a classifier's card, will do."""
    facts = [("Size", f"{picture.width:,} × {picture.height:,} pixels")]
    if isinstance(picture, RasterPicture):
        facts += _storage(picture)
    elif isinstance(picture, PlainPicture):
        turned = picture.orientation in range(2, 9)
        facts.append(("Format", picture.format + (", turned upright by its EXIF tag" if turned else "")))
    scale = picture.gsd_m and " × ".join(dict.fromkeys(f"{metres:.3g}" for metres in picture.gsd_m))
    facts.append(("Scale", f"{scale} m a pixel" if scale else "unknown; --gsd gives it"))
    facts += _position(picture)
    facts.append(("Date", picture.date or "unknown; --date gives it"))
    try:
        plan = _search(picture, card) if card.detecting else _naming(picture, card)
    except InputError as error:
        plan = f"refuses it: {error.cause}"
    return [*facts, (card.task.capitalize(), plan)]


def _storage(raster: RasterPicture) -> Facts:
    blocks = "in strips" if raster.in_strips else "in tiles of {} × {}".format(*raster.block_px)
    overviews = f"overviews at {', '.join(f'1/{by}' for by in raster.overviews)}" if raster.overviews else ""
    shown = ", ".join(map(str, raster.bands.shown))
    role = "red, green and blue" if len(raster.bands.shown) == 3 else "the picture"
    values = f"{raster.dtype}, shown as they are"
    if stretch := raster.stretch():
        ranges = (
            f"{black:.4g} to {white:.4g}" for black, white in zip(stretch.black, stretch.white, strict=True)
        )
        values = f"{raster.dtype}, stretched from {', '.join(ranges)}"
    empty = {
        "its mask is 0": raster.has_mask,
        f"band {raster.bands.alpha} (alpha) is 0": raster.bands.alpha,
        f"every shown band is {raster.nodata or 0:g}": raster.nodata is not None,
        "a value is NaN": raster.dtype.kind == "f",
    }
    return [
        ("Format", f"{raster.format}, {blocks}, {overviews or 'no overviews'}"),
        ("Bands", ", ".join(f"{number} {name}" for number, name in enumerate(raster.band_names, 1))),
        ("Shown", f"{shown} as {role}, chosen by {raster.bands.reason}"),
        ("Values", values),
        ("No data", " or ".join(f"where {rule}" for rule, applies in empty.items() if applies) or "nowhere"),
    ]


def _position(picture: Picture) -> Facts:
    placement = picture.placement
    if placement is None:
        return [("Position", "unknown: it needs a coordinate system, and a transform or a world file")]
    longitude, latitude = placement.lonlat(np.array([[picture.width, picture.height]]) / 2)[0]
    if math.isnan(longitude):
        return [("Position", "unknown: its tags do not say how the camera was aimed, or it looks at the sky")]
    centre = f"centre at longitude {longitude:.6f}, latitude {latitude:.6f}"
    method = placement.method if isinstance(placement, MapPlacement) else "the camera's tags"
    system = placement.crs.split('"')[1] if '"' in placement.crs else placement.crs
    return [
        ("Position", f"{centre}, by {method}{' (approximate)' if placement.approximate else ''}"),
        ("Map system", system),
    ]


def _search(picture: Picture, card: Card) -> str:
    scales = levels(card, picture)
    factors = ", ".join(f"1/{by:g}" if by > 1 else f"×{1 / by:g}" for by in scales.factors)
    least, greatest = np.array([scales.sizes_px.min(), scales.sizes_px.max()]) * min(scales.shrink)
    sizes = f"{least:.0f} to {greatest:.0f} px"
    if picture.gsd_m:
        sizes += f" ({least * max(picture.gsd_m):.3g} to {greatest * max(picture.gsd_m):.3g} m)"
    return f"looks for {', '.join(card.class_names)} of {sizes}, at the scales {factors}"


def _naming(picture: Picture, card: Card) -> str:
    if not is_mapped(card, picture):
        return "names it as one scene"
    width, height = cell_px_of(card, picture)
    columns, rows = math.ceil(picture.width / width), math.ceil(picture.height / height)
    return f"maps it in {columns:,} × {rows:,} cells of {width} × {height} px"
