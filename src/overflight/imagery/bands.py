"""Which of a raster's bands show red, green and blue."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from overflight.errors import InputError

_COLOURS = ("red", "green", "blue")
_GREYS = ("pan", "panchromatic", "gray", "grey")
_NOT_VISIBLE = re.compile(r"edge|infra|\b(nir|ir|swir|coastal|deep)\b")


class Bands(NamedTuple):
    shown: tuple[int, ...]
    """Red, green and blue, or one grey band, counted from 1."""
    alpha: int | None
    reason: str


def choose_bands(
    name: str,
    interpretations: Sequence[str],
    descriptions: Sequence[str | None],
    asked: tuple[int, ...] | None = None,
) -> Bands:
    """Descriptions come before colour interpretations, which GDAL sets to RGBA unasked on any four bytes."""
    described = [_described(description) for description in descriptions]
    numbers = range(1, len(interpretations) + 1)
    alphas = [n for n in numbers if (described[n - 1] or interpretations[n - 1]) == "alpha"]
    others = tuple(n for n in numbers if n not in alphas)

    if asked and len(numbers) > 1:
        if max(asked) > len(numbers):
            raise InputError(name, f"has {len(numbers)} bands, so --bands cannot name band {max(asked)}")
        shown, reason = asked, "--bands"
    elif by_description := _colours_in(described):
        shown, reason = by_description, "their descriptions"
    elif by_interpretation := _colours_in(interpretations):
        shown, reason = by_interpretation, "their colour interpretation"
    elif len(others) in (1, 3):
        shown, reason = others, "their number"
    elif pan := [n for n in numbers if {described[n - 1], interpretations[n - 1]} & set(_GREYS[:2])]:
        shown, reason = (pan[0],), "their descriptions"
    else:
        raise InputError(
            name,
            f"has {len(numbers)} bands and does not say which are red, green and blue: name them with --bands"
            " (3,2,1 for blue, green, red and infrared; 5,3,2 for WorldView's eight)",
        )
    return Bands(shown, next((n for n in alphas if n not in shown), None), reason)


def _colours_in(names: Sequence[str | None]) -> tuple[int, ...]:
    return tuple(names.index(colour) + 1 for colour in _COLOURS) if set(_COLOURS) <= set(names) else ()


def _described(description: str | None) -> str | None:
    """'Red', 'B4 (red)' and 'R' are red; 'Red edge' is not."""
    words = re.findall("[a-z]+", (description or "").lower())
    if _NOT_VISIBLE.search(" ".join(words)) or words == ["n"]:
        return "invisible"
    initials = {colour[0]: colour for colour in _COLOURS}
    named = next((word for word in words if word in (*_COLOURS, *_GREYS, "alpha")), None)
    return named or initials.get((description or "").strip().lower())
