"""Train one variant of the ablation, and score it as the paper does."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.aeyolo.records import Line, Record, Trial
from benchmarks.harness import CHECKOUT
from overflight.cli.progress import shown_progress
from overflight.errors import UsageError
from overflight.reports.charts import Points, precision_recall_points
from overflight.training import run
from overflight.training.aeyolo.learner import YoloLearner
from overflight.training.aeyolo.recipes import RECIPES
from overflight.training.loop import fit
from overflight.training.recipe import Budget

RUNS = CHECKOUT / "runs" / "ae-yolo-ablation"
_CURVE_POINTS = 40


def trial_of(sets: Sequence[Path], recipe: str, budget: Budget | None = None) -> Trial:
    budget = budget or RECIPES[recipe].budget
    return Trial(tuple(path.resolve().name for path in sets), recipe, f"{budget.amount:g} {budget.unit}")


def run_folder(runs: Path, trial: Trial, variant: str, seed: int) -> Path:
    return runs / "-".join([*trial.data, trial.recipe, *trial.steps_or_epochs.split()]) / f"{variant}-{seed}"


def trained_and_scored(order: run.Order, trial: Trial, test_pictures: int | None = None) -> Record:
    """The finished checkpoint stays in the run's folder, so `run.train(order)` only has to export it."""
    with shown_progress(f"{order.architecture}, seed {order.seed}") as progress:
        learner, _ = run.prepared(order)
        assert isinstance(learner, YoloLearner)
        test = learner.setup.dataset.split("test").samples[:test_pictures]
        if not test:
            raise UsageError(f"{order.data[0]} has no test split to report on")
        (history,) = fit(learner, run.checkpoint_path(order.out, learner, None), progress)
    scores, card = learner.paper_scores(test), learner.card()
    recall, precision, ap50 = (
        round(100 * float(np.nan_to_num(share)), 2)
        for share in (scores.recall, scores.precision, scores.ap50)
    )
    return Record(
        trial,
        card.architecture,
        order.seed,
        history.steps * learner.setup.recipe.batch_size,
        recall,
        precision,
        ap50,
        card.parameters,
        card.macs,
        _brief(history.losses),
        _brief([(step, 100 * score) for step, score in history.val_scores]),
        _brief(_at_each_hit(precision_recall_points(scores.curve))),
    )


def _at_each_hit(precision_by_recall: Points) -> Points:
    """Without the long tail of false alarms, which adds no recall."""
    return sorted(dict(reversed(precision_by_recall)).items())


def _brief(line: Points) -> Line:
    parts = np.array_split(np.array(line), min(len(line), _CURVE_POINTS)) if line else []
    return [(round(part[-1, 0].item(), 1), round(part[:, 1].mean().item(), 3)) for part in parts]
