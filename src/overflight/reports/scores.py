"""What a page shows of a model's scores, for either task."""

from dataclasses import dataclass, field

from overflight.evaluation.classification import SceneScores
from overflight.evaluation.detection import DetectionScores
from overflight.geometry import Rgb
from overflight.imagery.opening import open_picture
from overflight.outputs.drawing import overview
from overflight.reports.charts import Chart, precision_recall_points
from overflight.reports.confusion import confusion_picture
from overflight.reports.crops import CROP_PX
from overflight.reports.mistakes import mistake_picture
from overflight.reports.tables import Table, percent, rate, score_table

AnyScores = DetectionScores | SceneScores


@dataclass(frozen=True, eq=False)
class Shown:
    figures: dict[str, str]
    table: Table
    table_note: str
    mistakes: list[tuple[Rgb, str, str]]
    """A picture, what went wrong in it, and its file's name."""
    mistakes_note: str
    charts: list[Chart] = field(default_factory=list)
    confusion: Rgb | None = None


def shown_scores(scores: AnyScores) -> Shown:
    return _shown_scenes(scores) if isinstance(scores, SceneScores) else _shown_detections(scores)


def _shown_scenes(scores: SceneScores) -> Shown:
    mistakes = []
    for sample, truth, label, score in scores.mistakes:
        with open_picture(sample.path) as picture:
            mistakes.append((overview(picture, CROP_PX), f"{truth} as {label} {score:.2f}", sample.path.name))
    return Shown(
        figures={"Accuracy": percent(scores.accuracy), "Unknown": percent(scores.unknown_share)},
        table=score_table(scores),
        table_note=f"A picture is right if its best class is, and unknown below {scores.min_score:.2f}.",
        mistakes=mistakes,
        mistakes_note="The surest first.",
        confusion=confusion_picture(scores),
    )


def _shown_detections(scores: DetectionScores) -> Shown:
    curves = {name: precision_recall_points(one.curve) for name, one in scores.by_class.items() if one.labels}
    thresholds = scores.curve.scores.tolist()
    by_threshold = {
        "Precision": list(zip(thresholds, (100 * scores.curve.precision).tolist(), strict=True)),
        "Recall": list(zip(thresholds, (100 * scores.curve.recall).tolist(), strict=True)),
    }
    charts = [
        Chart("Precision at IoU 0.5, %", "Recall, %", curves, y_range=[0, 100]),
        Chart("What each threshold gives, %", "Minimum score", by_threshold, y_range=[0, 100]),
    ]
    return Shown(
        figures={
            "AP50": percent(scores.ap50),
            "AP50:95": percent(scores.ap50_95),
            "Precision": percent(scores.precision),
            "Recall": percent(scores.recall),
            "False alarms a megapixel": rate(scores.false_alarms_per_mp),
        },
        table=score_table(scores),
        table_note=f"Precision, recall and false alarms are at score {scores.min_score:.2f} and IoU 0.5.",
        charts=[chart for chart in charts if chart.lines and scores.labels],
        mistakes=[
            (mistake_picture(one), f"{one.kind}: {one.label} {one.score:.2f}", one.sample.path.name)
            for one in scores.mistakes
        ],
        mistakes_note="Red is a false alarm, yellow a miss, and green a label. A sure false alarm is often"
        " an object that the labels lack.",
    )
