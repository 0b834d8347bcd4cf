"""Results in the form that the page's scripts draw them from."""

from collections.abc import Sequence
from typing import Any

from overflight.jobs.answers import ground_shares
from overflight.outputs.drawing import colour_of
from overflight.result import Result

_RUNNERS_UP = 3


def css_colour(label: str, classes: Sequence[str]) -> str:
    return "#" + bytes(colour_of(label, classes)).hex()


def class_colours(classes: Sequence[str]) -> list[tuple[str, str]]:
    return [(label, css_colour(label, classes)) for label in classes]


def shown_scene(result: Result) -> dict[str, Any] | None:
    if scene := result.scene:
        likeliest = dict(list(scene.probabilities.items())[:_RUNNERS_UP])
        return {"label": scene.label, "shares": _shares(likeliest, scene.classes)}
    if scene_map := result.scene_map:
        cells = {
            "class_ids": scene_map.class_ids.tolist(),
            "classes": scene_map.classes,
            "colours": [css_colour(label, scene_map.classes) for label in scene_map.classes],
            "cell_px": [float(side) for side in scene_map.cell_px],
        }
        return {"cells": cells, "shares": _shares(ground_shares(scene_map), scene_map.classes)}
    return None


def _shares(shares: dict[str, float], classes: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"label": label, "share": share, "colour": css_colour(label, classes)}
        for label, share in shares.items()
    ]
