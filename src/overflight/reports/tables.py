"""Scores as rows of text, the same on a page and in a terminal."""

import math
from collections.abc import Callable

from overflight.evaluation.classification import SceneScores
from overflight.evaluation.detection import DetectionScores, Scores
from overflight.text import printable

Table = list[list[str]]
"""The first row is the heading."""


def percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{100 * share:.1f}"


def rate(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:.2f}" if value >= 0.1 or not value else f"{value:.2g}"


def with_interval(value: float, interval: tuple[float, float] | None, show: Callable[[float], str]) -> str:
    return f"{show(value)} ({show(interval[0])}–{show(interval[1])})" if interval else show(value)


def score_table(scores: DetectionScores | SceneScores) -> Table:
    return _scene_table(scores) if isinstance(scores, SceneScores) else _detection_table(scores)


def aligned(table: Table) -> str:
    """Names to the left and numbers to the right."""
    rows = [list(map(printable, row)) for row in table]
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )


def _scene_table(scores: SceneScores) -> Table:
    table = [["Class", "Pictures", "Accuracy", "Unknown"]]
    for name, (pictures, accuracy, unknown_share) in scores.by_class.items():
        table.append(
            [
                name,
                f"{pictures:,}",
                percent(math.nan if accuracy is None else accuracy),
                percent(unknown_share),
            ]
        )
    accuracy_cell = with_interval(scores.accuracy, scores.interval, percent)
    return [*table, ["all", f"{scores.pictures:,}", accuracy_cell, percent(scores.unknown_share)]]


def _detection_table(scores: DetectionScores) -> Table:
    classes: list[tuple[str, Scores]] = list(scores.by_class.items())
    if len(classes) > 1:
        classes.append(("all", scores))
    table = [["Class", "Labels", "AP50", "AP50:95", "Precision", "Recall", "False alarms", "A megapixel"]]
    for name, one in classes:
        shares = [
            with_interval(getattr(one, measure), one.intervals.get(measure), percent)
            for measure in ("ap50", "ap50_95", "precision", "recall")
        ]
        density = with_interval(one.false_alarms_per_mp, one.intervals.get("false_alarms_per_mp"), rate)
        table.append([name, f"{one.labels:,}", *shares, f"{one.false_alarms:,}", density])
    return table
