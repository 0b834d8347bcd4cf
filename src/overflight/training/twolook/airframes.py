"""The plans of airplanes of every kind, drawn by lot."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from overflight.geometry import Floats
from overflight.imagery.drawn_airplane import whole_outline

Range = tuple[float, float]


class _Kind(NamedTuple):
    """Ranges are in lengths of the airplane."""

    half_width: Range
    wing_root: Range
    """How far forward of the middle the leading edge starts."""
    root_chord: Range
    half_span: Range
    sweep: Range
    tip_chord: Range


_KINDS = {
    "swept": _Kind((0.03, 0.065), (0.1, 0.28), (0.16, 0.27), (0.42, 0.6), (0.2, 0.38), (0.03, 0.07)),
    "straight": _Kind((0.045, 0.08), (0.1, 0.25), (0.12, 0.2), (0.5, 0.72), (0, 0.07), (0.06, 0.12)),
    "fighter": _Kind((0.05, 0.09), (0.05, 0.2), (0.33, 0.45), (0.29, 0.4), (0.22, 0.34), (0.04, 0.1)),
    "delta": _Kind((0.035, 0.06), (0.15, 0.3), (0.55, 0.65), (0.25, 0.48), (0.47, 0.55), (0.02, 0.08)),
}
_CHANCES = (0.48, 0.25, 0.22, 0.05)
_ENGINES_ALONG_A_WING = ((), (0.35,), (0.35,), (0.33, 0.62), (0.33, 0.62))
_ENGINE = np.array([(0.075, -1), (0.075, 1), (-0.04, 1), (-0.04, -1)])


def any_airframe(rng: Generator) -> list[Floats]:
    """The outlines of its parts, with the fuselage last: forward of its middle, then out from its axis."""
    kind = str(rng.choice(list(_KINDS), p=_CHANCES))
    width, root, chord, span, sweep, tip = rng.uniform(*np.transpose(_KINDS[kind]))
    is_sleek = kind in ("fighter", "delta")
    nose = rng.uniform(0.08, 0.16) * (2.5 if is_sleek else 1)
    mounts = () if is_sleek else _ENGINES_ALONG_A_WING[rng.integers(len(_ENGINES_ALONG_A_WING))]
    right = [_ENGINE * (1, 0.012 + width / 6) + (root - sweep * share, span * share) for share in mounts]
    right.append(_wing(root, chord, span, sweep, tip))
    if kind != "delta":
        tail_span, tail_root = rng.uniform(0.14, 0.25), rng.uniform(-0.37, -0.29)
        tail_sweep = min(0.02 + 0.4 * sweep, tail_root + 0.48)
        right.append(_wing(tail_root, tail_root + 0.47, tail_span, tail_sweep, 0.06))
    stern = width * (0.8 if kind == "fighter" else 0.2)
    fuselage = [(0.5, 0), (0.5 - nose / 3, 0.6 * width), (0.5 - nose, width), (-0.2, width), (-0.5, stern)]
    return [*(part * (1, side) for part in right for side in (1, -1)), whole_outline(fuselage)]


def _wing(root: float, chord: float, span: float, sweep: float, tip_chord: float) -> Floats:
    return np.array([(root, 0), (root - sweep, span), (root - sweep - tip_chord, span), (root - chord, 0)])
