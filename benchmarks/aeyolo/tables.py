"""The ablation's records beside the published figures, as tables and curves."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.aeyolo.page import as_markdown
from benchmarks.aeyolo.records import Record, Trial
from overflight.reports.charts import Chart, write_chart
from overflight.training.aeyolo.recipes import RECIPES

# Recall, precision and AP50, from the paper's tables 1, 2 and 4.
PUBLISHED = {
    "yolov4-tiny": (85.45, 96.96, 90.30),
    "yolov4-tiny-se": (92.74, 94.54, 95.75),
    "yolov4-tiny-eca": (93.00, 94.59, 95.83),
    "yolov4-tiny-cbam": (93.56, 95.12, 96.06),
    "yolov4-tiny-lcbam": (93.86, 95.14, 96.19),
    "yolov4-tiny-lcbam-fpn3": (94.55, 96.64, 97.46),
    "yolov4-tiny-lcbam-panet": (94.21, 97.41, 97.77),
    "yolov4-tiny-lcbam-bifpn": (94.38, 97.59, 98.26),
    "ae-yolo": (94.51, 97.29, 98.06),
}
_CURVES = (
    ("loss", "Loss", "Step", "losses", [0]),
    ("ap", "AP50 on val, %", "Step", "val_ap50s", [100]),
    ("precision", "Precision on test, %", "Recall, %", "precision_by_recall", [100]),
)
_HEADING = (
    "Network",
    "Recall",
    "Precision",
    "AP50",
    "AP50 of each seed",
    "Published: recall / precision / AP50",
)


def tables(records: Sequence[Record]) -> str:
    """A table for each trial. A variant's scores are the means over its seeds."""
    if not records:
        published = [[f"`{name}`", *(f"{one:.2f}" for one in scores)] for name, scores in PUBLISHED.items()]
        table = as_markdown(["Network", "Recall", "Precision", "AP50"], published)
        return f"**The ablation has not been run.** These are the published figures alone:\n\n{table}"
    trials = dict.fromkeys(record.trial for record in records)
    parts = [_table(trial, [one for one in records if one.trial == trial]) for trial in trials]
    pictures = " ".join(f"![{title}](figures/ae-yolo-{name}.svg)" for name, title, *_ in _CURVES)
    return "\n\n".join([*parts, pictures])


def _table(trial: Trial, records: Sequence[Record]) -> str:
    rows = []
    for variant, published in PUBLISHED.items():
        seeds = sorted((one for one in records if one.variant == variant), key=lambda one: one.seed)
        ours = ["not run", "", "", ""]
        if seeds:
            means = (
                statistics.fmean(getattr(one, name) for one in seeds)
                for name in ("recall", "precision", "ap50")
            )
            ours = [*(f"{mean:.1f}" for mean in means), ", ".join(f"{one.ap50:.1f}" for one in seeds)]
        rows.append([f"`{variant}`", *ours, " / ".join(f"{value:.2f}" for value in published)])
    caption = (
        f"Recipe `{trial.recipe}` on {', '.join(f'`{name}`' for name in trial.data)}, {trial.steps_or_epochs}"
        f" ({records[0].inputs:,} {RECIPES[trial.recipe].inputs}):"
    )
    return f"{caption}\n\n{as_markdown(_HEADING, rows)}"


def write_curves(folder: Path, records: Sequence[Record]) -> None:
    """The paper's figures 7 to 10, from each variant's first run."""
    firsts = {one.variant.replace("yolov4-tiny-", "+"): one for one in reversed(records)}
    for name, title, x_label, field, y_range in _CURVES:
        lines = {variant: getattr(record, field) for variant, record in sorted(firsts.items())}
        write_chart(folder / f"ae-yolo-{name}.svg", Chart(title, x_label, lines, y_range))
