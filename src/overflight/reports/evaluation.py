"""An evaluation as text for a terminal, and as a page, JSON, CSV or a picture."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from PIL import Image

from overflight.datasets.dataset import Dataset
from overflight.datasets.labels import SPLITS_FILE
from overflight.errors import UsageError
from overflight.evaluation.classification import SceneScores
from overflight.evaluation.detection import Measures, Scores
from overflight.evaluation.evaluating import Evaluation
from overflight.files import written_whole
from overflight.outputs.spreadsheet import opened_sheet
from overflight.outputs.writers import check_targets
from overflight.reports.confusion import confusion_picture
from overflight.reports.mistakes import mistake_sheet
from overflight.reports.page import write_page
from overflight.reports.scores import shown_scores
from overflight.reports.tables import aligned, score_table
from overflight.text import printable

_OWN_OPENINGS = (b'{\n  "subject":', b"label,labels,", b"label,pictures,")


def check_outputs(paths: Sequence[Path], dataset: Dataset, predictions: Path | None = None) -> None:
    """Refuse, before any scoring, a file that cannot be written or that would replace an input."""
    for path in paths:
        if path.suffix.lower() not in _WRITERS:
            raise UsageError(f"{path}: scores are written as {', '.join(_WRITERS)}")
    inputs = [*dataset.roots, *dataset.label_files, *(sample.path for sample in dataset.samples)]
    inputs += filter(None, [predictions])
    check_targets(paths, [*inputs, *(path for path in paths if _may_hold_labels(path, dataset))])


def _may_hold_labels(path: Path, dataset: Dataset) -> bool:
    """A run's splits or any table among a data set's files may, unless it is an earlier run's scores."""
    among = path.name == SPLITS_FILE or any(
        root.resolve() in path.resolve().parents for root in dataset.roots
    )
    if not (among and path.suffix.lower() in (".json", ".csv") and path.is_file()):
        return False
    with path.open("rb") as file:
        return not file.read(32).startswith(_OWN_OPENINGS)


def write_evaluation(path: Path, evaluation: Evaluation) -> None:
    _WRITERS[path.suffix.lower()](path, evaluation)


def as_text(evaluation: Evaluation) -> str:
    facts = [f"{name}: {printable(value)}" for name, value in _facts(evaluation).items()]
    return "\n".join([*facts, "", aligned(score_table(evaluation.scores))])


def _facts(evaluation: Evaluation) -> dict[str, str]:
    scores, card = evaluation.scores, evaluation.card
    facts = {
        "Model" if card else "Predictions": evaluation.subject,
        "Data": f"{evaluation.data}, {evaluation.split}",
        "Pictures": f"{scores.pictures:,}",
        "Minimum score": f"{scores.min_score:.3g}",
    }
    if not isinstance(scores, SceneScores):
        facts["Pictures"] += f" ({scores.megapixels:,.1f} megapixels)"
    if evaluation.protocol == "paper":
        facts["Protocol"] = "the paper's: whole pictures at 512 px, float, all-point AP"
    if card and card.parameters:
        facts["Network"] = f"{card.parameters:,} parameters, {card.macs:,} MACs"
    if scores.seconds_per_picture is not None:
        facts["Time a picture"] = f"{1000 * scores.seconds_per_picture:,.1f} ms (median, reading included)"
    return facts


def _class_rows(evaluation: Evaluation) -> list[dict[str, Any]]:
    scores = evaluation.scores
    if isinstance(scores, SceneScores):
        return [{"label": printable(name), **one._asdict()} for name, one in scores.by_class.items()]
    return [{"label": printable(name), **_measures(one)} for name, one in scores.by_class.items()]


def _measures(scores: Scores) -> dict[str, Any]:
    row: dict[str, Any] = {"labels": scores.labels, "false_alarms": scores.false_alarms}
    for name in Measures._fields:
        row[name] = getattr(scores, name)
        row[f"{name}_low"], row[f"{name}_high"] = scores.intervals.get(name, (None, None))
    return {name: None if value != value else value for name, value in row.items()}


def _write_json(path: Path, evaluation: Evaluation) -> None:
    scores, card = evaluation.scores, evaluation.card
    values = {name: printable(getattr(evaluation, name)) for name in ("subject", "data", "split", "protocol")}
    overall: dict[str, Any]
    if isinstance(scores, SceneScores):
        low, high = scores.interval
        overall = {"accuracy": scores.accuracy, "accuracy_low": low, "accuracy_high": high}
        overall |= {"unknown_share": scores.unknown_share, "confusion": scores.confusion.tolist()}
        overall |= {"model_classes": scores.model_classes}
    else:
        overall = {
            **_measures(scores),
            "megapixels": scores.megapixels,
            "best_min_score": scores.best_min_score,
        }
    document = {
        **values,
        "pictures": scores.pictures,
        "min_score": scores.min_score,
        **overall,
        "seconds_per_picture": scores.seconds_per_picture,
        "parameters": card and card.parameters,
        "macs": card and card.macs,
        "classes": _class_rows(evaluation),
        "notes": list(map(printable, evaluation.notes)),
    }
    with written_whole(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def _write_csv(path: Path, evaluation: Evaluation) -> None:
    rows = _class_rows(evaluation)
    with written_whole(path) as draft, opened_sheet(draft, list(rows[0])) as sheet:
        sheet.add({name: [row[name] for row in rows] for name in rows[0]})


def _write_html(path: Path, evaluation: Evaluation) -> None:
    shown = shown_scores(evaluation.scores)
    write_page(path, "evaluation.html", evaluation=evaluation, facts=_facts(evaluation), shown=shown)


def _write_png(path: Path, evaluation: Evaluation) -> None:
    scores = evaluation.scores
    rgb = confusion_picture(scores) if isinstance(scores, SceneScores) else mistake_sheet(scores.mistakes)
    with written_whole(path) as draft:
        Image.fromarray(rgb).save(draft)


_WRITERS: dict[str, Callable[[Path, Evaluation], None]] = {
    ".html": _write_html,
    ".json": _write_json,
    ".csv": _write_csv,
    ".png": _write_png,
}
