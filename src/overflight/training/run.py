"""A training run, from folders of labelled pictures to a model, its weights and a report."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import msgspec
import torch

from overflight.cores import granted_cores
from overflight.datasets.fingerprints import fingerprint
from overflight.datasets.runs import training_set
from overflight.errors import UsageError
from overflight.training.architectures import learner_type
from overflight.training.finishing import Outcome, finish
from overflight.training.learner import Learner, Setup
from overflight.training.loop import Progress, fit
from overflight.training.precision import training_device
from overflight.training.recipe import Budget, Recipe, with_settings
from overflight.training.weights import WEIGHTS_FILE, Weights, load_weights, open_weights

logger = logging.getLogger("overflight.training")


@dataclass(frozen=True)
class Order:
    """What `overflight train` is asked for."""

    data: Sequence[Path]
    out: Path
    architecture: str | None = None
    recipe: str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    """Changes to the recipe."""
    start: str | None = None
    """The model whose weights to start from."""
    budget: Budget | None = None
    seed: int = 0
    background: Sequence[Path] = ()
    terms: str = ""
    threads: int | None = None
    device: str = "cpu"


def train(order: Order, progress: Progress | None = None) -> Outcome:
    """Run an order, or go on with it where it stopped."""
    learner, start = prepared(order, progress)
    checkpoint = checkpoint_path(order.out, learner, start)
    if checkpoint.exists():
        logger.warning(f"{checkpoint}: going on from this checkpoint")
    histories = fit(learner, checkpoint, progress)
    outcome = finish(learner, histories, order.out, start=start, terms=order.terms)
    checkpoint.unlink()
    return outcome


def prepared(order: Order, progress: Progress | None = None) -> tuple[Learner, Weights | None]:
    """The order's learner, ready for `fit`, and the weights that it starts from."""
    device = training_device(order.device)
    torch.set_num_threads(min(order.threads or granted_cores(), granted_cores()))
    cv2.setNumThreads(1)  # Its pool would spin beside PyTorch's.
    start = open_weights(order.start) if order.start else None
    if start and start.path.resolve() == (order.out / WEIGHTS_FILE).resolve():
        raise UsageError(
            f"{start.path} would be overwritten by the run that starts from it: name another --out"
        )
    if start and order.architecture not in (None, start.card.architecture):
        raise UsageError(f"{order.start} is a {start.card.architecture} network, not {order.architecture}")

    seen = start.card.trained_on.fingerprints if start else ()
    dataset = training_set(
        order.data,
        seed=order.seed,
        background=order.background,
        already_trained=seen,
        progress=progress,
    )
    if start and start.card.task != dataset.task:
        raise UsageError(
            f"{order.start} was trained to {start.card.task}, and this data is to {dataset.task}"
        )
    architecture, kind = learner_type(start.card.architecture if start else order.architecture, dataset.task)
    torch.manual_seed(order.seed)
    learner = kind(Setup(architecture, dataset, _recipe(order, kind, start), order.seed, device, bool(start)))
    if start:
        same_classes = start.card.class_names == dataset.classes
        load_weights(learner.network, start, () if same_classes else learner.class_layers)
    return learner, start


def checkpoint_path(out: Path, learner: Learner, start: Weights | None) -> Path:
    """Named for all that decides the run, so that another run neither takes it up nor overwrites it."""
    setup = learner.setup
    facts = (setup.architecture, setup.recipe, setup.seed, setup.dataset.classes, start and start.digest)
    digest = hashlib.sha256(msgspec.json.encode(facts))
    for sample in setup.dataset.samples:
        digest.update(
            f"{fingerprint(sample)} {sample.split} {sample.scene_id} {sample.fully_labelled}".encode()
        )
        digest.update(sample.xyxy.tobytes() + sample.class_ids.tobytes() + sample.ignored.tobytes())
    return out / f"checkpoint-{digest.hexdigest()[:10]}.safetensors"


def _recipe(order: Order, kind: type[Learner], start: Weights | None) -> Recipe:
    name = order.recipe or next(iter(kind.recipes))
    if name not in kind.recipes:
        raise UsageError(f"this network has no recipe {name!r}; choose from {', '.join(kind.recipes)}")
    recipe = kind.recipes[name]
    inherited = {key: start.recipe[key] for key in recipe.shaping if key in start.recipe} if start else {}
    budget = {"budget": msgspec.to_builtins(order.budget)} if order.budget else {}
    return with_settings(recipe, {**inherited, **order.settings, **budget})
