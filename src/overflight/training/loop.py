"""The one training loop, for both tasks and every network."""

import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from overflight.allocator import keep_freed_memory
from overflight.errors import OverflightError
from overflight.training.checkpoint import History, Tensors, read_checkpoint, write_checkpoint
from overflight.training.learner import Learner, Stage
from overflight.training.optimising import Optimiser, copied_state
from overflight.training.precision import as_tensor, mixed_precision, without_denormals
from overflight.training.recipe import Budget

Progress = Callable[[float, float, str], None]
"""Gets the work done, the work in all, and a note."""

CHECKPOINT_EVERY_S = 30.0
_LOSS_POINTS = 200
# Scores on a few hundred objects wander by this much, so the later weights win unless they are worse by more.
_VAL_NOISE = 0.02


@without_denormals()
def fit(learner: Learner, checkpoint: Path, progress: Progress | None = None) -> list[History]:
    """Train every stage, from `checkpoint` if it exists. The network keeps the weights chosen on `val`."""
    keep_freed_memory()
    learner.network.to(learner.setup.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    stages = learner.stages()
    histories = [History(stage.name) for stage in stages]
    saved: dict[str, dict[str, torch.Tensor]] = {}
    if checkpoint.exists():
        histories, saved = read_checkpoint(checkpoint)
        learner.network.load_state_dict(saved["network"])
        for name, array in learner.memory.items():
            array[...] = saved["memory"][name].numpy()

    def save(**groups: Tensors) -> None:
        memory = {name: torch.from_numpy(array) for name, array in learner.memory.items()}
        write_checkpoint(
            checkpoint, histories, {"network": learner.network.state_dict(), "memory": memory, **groups}
        )

    for index, (stage, history) in enumerate(zip(stages, histories, strict=True)):
        before = sum(earlier.share for earlier in stages[:index])

        def tell(done: float, note: str, before: float = before, stage: Stage = stage) -> None:
            if progress:
                progress(before + done * stage.share, 1.0, f"{stage.name}, {note}")

        if not history.finished:
            learner.network.eval()
            _fit_stage(learner, index, stage, history, saved if history.steps else {}, save, tell)
    learner.network.eval()
    learner.settle()
    return histories


def _fit_stage(
    learner: Learner,
    index: int,
    stage: Stage,
    history: History,
    saved: dict[str, dict[str, torch.Tensor]],
    save: Callable[..., None],
    tell: Callable[[float, str], None],
) -> None:
    setup, recipe = learner.setup, learner.setup.recipe
    optimiser = Optimiser(stage.network, recipe)
    optimiser.restore(saved.get("moments", {}), saved.get("average", {}))
    chosen = saved.get("chosen", {})
    started, saved_at = time.monotonic() - history.seconds, time.monotonic()
    done, losses = _share_done(recipe.budget, stage, history), []
    stage.network.train()
    while done < 1:
        # Seeded afresh at each step, a run that was stopped goes on exactly as it would have.
        rng = np.random.default_rng([setup.seed, index, history.steps])
        torch.manual_seed(int(rng.integers(1 << 62)))
        learner.done = done
        batch = [as_tensor(array, setup.device) for array in stage.batch(rng, history.steps)]
        with mixed_precision(setup.device):
            loss = stage.loss(*batch)
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise OverflightError(
                f"the loss became {losses[-1]} at step {history.steps + 1} of the {stage.name};"
                f" try a lower rate, such as --set learning_rate={recipe.learning_rate / 10:g}"
            )
        optimiser.step(loss, history.steps, done)
        history.steps, history.seconds = history.steps + 1, time.monotonic() - started
        before, done = done, _share_done(recipe.budget, stage, history)

        if int(done * _LOSS_POINTS) > int(before * _LOSS_POINTS):
            history.losses.append((history.steps, statistics.fmean(losses)))
            losses = []
        if int(done * recipe.rounds) > int(before * recipe.rounds):
            score = _validated(stage, optimiser.average)
            if all(score >= earlier - _VAL_NOISE for _, earlier in history.val_scores):
                chosen = {name: tensor.clone() for name, tensor in optimiser.average.items()}
                history.chosen_step = history.steps
            history.val_scores.append((history.steps, score))
        if done < 1 and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            save(moments=optimiser.moments(), average=optimiser.average, chosen=chosen)
            saved_at = time.monotonic()
        tell(done, _note(history))
    stage.network.load_state_dict(chosen)
    history.finished = True
    save()


def _share_done(budget: Budget, stage: Stage, history: History) -> float:
    if budget.unit == "minutes":
        return min(1.0, history.seconds / (60 * budget.amount * stage.share))
    steps = budget.amount * (stage.share if budget.unit == "steps" else stage.batches_an_epoch)
    return min(1.0, history.steps / max(1, round(steps)))


def _validated(stage: Stage, weights: Tensors) -> float:
    live = copied_state(stage.network)
    stage.network.eval().load_state_dict(weights)
    score = stage.validate()
    stage.network.train().load_state_dict(live)
    return 0.0 if math.isnan(score) else score


def _note(history: History) -> str:
    loss = f", loss {history.losses[-1][1]:.3f}" if history.losses else ""
    score = f", val {100 * history.val_scores[-1][1]:.1f}" if history.val_scores else ""
    return f"step {history.steps:,}{loss}{score}"
