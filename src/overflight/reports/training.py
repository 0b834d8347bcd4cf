"""The page that a training run leaves beside its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from overflight.reports.charts import Chart, Points
from overflight.reports.page import write_page
from overflight.reports.scores import AnyScores, shown_scores
from overflight.reports.tables import percent


@dataclass(frozen=True)
class StageCurves:
    name: str
    losses: Points
    """Steps and the loss at each."""
    val_scores: Points = ()
    """Steps and the score on `val` at each, from 0 to 1."""


def write_training_report(
    path: Path,
    *,
    title: str,
    facts: Mapping[str, str],
    stages: Sequence[StageCurves],
    scores: AnyScores | None,
    measure: str = "AP50",
    float_score: float | None = None,
    int8_score: float | None = None,
    notes: Sequence[str] = (),
) -> None:
    """`scores` are the finished model's on `val`; `measure` names the other scores, which run from 0 to 1."""
    charts = []
    for stage in stages:
        prefix = f"{stage.name}: " if len(stages) > 1 else ""
        points = [(step, 100 * score) for step, score in stage.val_scores]
        charts.append(Chart(f"{prefix}Loss", "Step", {"Loss": stage.losses}, y_range=[0]))
        charts.append(Chart(f"{prefix}{measure} on val, %", "Step", {measure: points}, y_range=[100]))
    int8_cost = []
    if float_score is not None and int8_score is not None:
        shares = (float_score, int8_score, float_score - int8_score)
        int8_cost = [["On val", "Float", "As exported", "Lost"], [measure, *map(percent, shares)]]
    write_page(
        path,
        "training.html",
        title=title,
        facts=facts,
        notes=notes,
        charts=[chart for chart in charts if chart.lines],
        shown=shown_scores(scores) if scores else None,
        int8_cost=int8_cost,
    )
