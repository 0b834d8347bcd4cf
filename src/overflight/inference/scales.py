"""At which scales a picture is searched. That follows from the card and the ground, never from its size."""

import math
from typing import NamedTuple

import numpy as np

from overflight.errors import InputError
from overflight.geometry import Floats
from overflight.models.card import Card, ClassFacts, Tiling
from overflight.picture import Picture

# The smallest objects keep this many times the pixels that the network needs, before a picture is shrunk.
_COMFORT = 3
# The largest objects need this many times those pixels, or most of their kind would be missed in silence.
_LEAST_USEFUL = 2.5
# A box is not its object's length: it is shorter on the diagonal, and longer with a shadow.
_REAL_SIZE_SLACK = (0.7, 1.3)


class Levels(NamedTuple):
    shrink: tuple[float, float]
    """How many of the picture's pixels, along x and y, make one of the finest level."""
    halvings: tuple[int, ...]
    """How often the finest level is halved for each level searched, starting with 0."""
    sizes_px: Floats
    """(classes, 2) the least and the greatest longer side to report, in pixels of the finest level."""

    @property
    def factors(self) -> tuple[float, ...]:
        """How much each level shrinks the picture."""
        return tuple(min(self.shrink) * 2**halvings for halvings in self.halvings)


def tiling_of(card: Card) -> Tiling:
    assert card.detecting is not None
    return card.detecting.tiling


def levels(card: Card, picture: Picture) -> Levels:
    least_px, greatest_px = tiling_of(card).box_px
    gsd_m = picture.gsd_m
    # Pixels are made square on the ground by shrinking their shorter side.
    squaring = (max(gsd_m) / gsd_m[0], max(gsd_m) / gsd_m[1]) if gsd_m else (1.0, 1.0)
    if max(squaring) < 1.1:
        squaring = (1.0, 1.0)
    if gsd_m:
        _require_fine_enough(card, picture, max(gsd_m))
    sizes_px = np.array([_sizes_px(facts, tiling_of(card), gsd_m) for facts in card.classes])

    smallest_px = sizes_px[:, 0].min()
    if smallest_px < 0.75 * least_px:
        shrink = 0.5
    else:
        shrink = 2 ** max(0, math.floor(math.log2(smallest_px / (_COMFORT * least_px))))
    sizes_px /= shrink
    step = 2 if greatest_px / least_px >= 8 else 1
    halvings = [0]
    while greatest_px * 2 ** halvings[-1] < sizes_px[:, 1].max():
        halvings.append(halvings[-1] + step)
    return Levels((shrink * squaring[0], shrink * squaring[1]), tuple(halvings), sizes_px)


def _sizes_px(facts: ClassFacts, tiling: Tiling, gsd_m: tuple[float, float] | None) -> tuple[float, float]:
    unscaled = facts.size_px or tiling.box_px
    if not (gsd_m and facts.size_m):
        return unscaled
    least, greatest = np.multiply(facts.size_m, _REAL_SIZE_SLACK) / max(gsd_m)
    return max(least, min(unscaled[0], tiling.box_px[0])), greatest


def _require_fine_enough(card: Card, picture: Picture, gsd_m: float) -> None:
    longest_m = max(facts.size_m[1] if facts.size_m else math.inf for facts in card.classes)
    coarsest_m = longest_m / (_LEAST_USEFUL * tiling_of(card).box_px[0])
    if gsd_m > coarsest_m:
        raise InputError(
            picture.name,
            f"too coarse to show {', '.join(card.class_names)}: a pixel is {gsd_m:.3g} m on the ground,"
            f" and this model needs {coarsest_m:.2g} m or finer",
        )
