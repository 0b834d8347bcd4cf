"""Which learner trains the network of each name."""

from overflight.errors import UsageError
from overflight.models.card import Task
from overflight.training.aeyolo.variants import VARIANTS
from overflight.training.learner import Learner

TWO_LOOKS = "two-looks"


def learner_type(architecture: str | None, task: Task) -> tuple[str, type[Learner]]:
    """The architecture, which is the task's default if none is named, and its learner."""
    if task == "classify":
        from overflight.training.classification.learner import classifier_learner

        if architecture == TWO_LOOKS or architecture in VARIANTS:
            raise UsageError(f"{architecture} is a detector, and this data has a folder for each class")
        return classifier_learner(architecture)
    if architecture in (None, TWO_LOOKS):
        from overflight.training.twolook.learner import TwoLookLearner

        return TWO_LOOKS, TwoLookLearner
    if architecture in VARIANTS:
        from overflight.training.aeyolo.learner import YoloLearner

        return architecture, YoloLearner
    detectors = ", ".join((TWO_LOOKS, *VARIANTS))
    raise UsageError(f"this data has boxes, and {architecture!r} is no detector; choose from {detectors}")
