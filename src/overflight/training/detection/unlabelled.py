"""On ground that is only partly labelled, list what the model finds and nobody marked."""

from pathlib import Path

from overflight.datasets.dataset import Dataset
from overflight.models.model_file import Model


def list_unlabelled(model: Model, min_score: float, dataset: Dataset, out: Path) -> list[str]:
    return []
