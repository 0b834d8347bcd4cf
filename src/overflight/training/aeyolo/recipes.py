"""Three ways to train the paper's networks: ours, the paper's, and a brief one for comparing variants."""

from typing import Annotated, Literal

from msgspec import Meta

from overflight.models.card import Length
from overflight.training.recipe import Budget, DetectorRecipe


class YoloRecipe(DetectorRecipe, frozen=True, kw_only=True):
    inputs: Literal["crops", "pictures"] = "crops"
    input_px: Annotated[int, Meta(ge=32, le=2048)] = 96
    """The side of a crop, or of a whole picture."""
    mosaics: Annotated[tuple[Annotated[int, Meta(ge=1, le=16)], ...], Meta(min_length=1)] = (2, 4)
    """How many crops lie along a mosaic's side. Batches take these in turn."""
    box_px: tuple[Length, Length] = (8, 80)
    """The longer sides that one level of the search must find. Crops are zoomed to show these."""
    mistakes: Annotated[float, Meta(ge=0, le=0.5)] = 0.2
    """The share of the crops that show again where the network saw an object and there was none."""
    loss: Literal["dense", "paper"] = "dense"
    """`dense` gives a box every anchor that fits it, and teaches the predictions that the paper ignores."""
    protocol: Literal["default", "paper"] = "default"
    """How `val` is scored during the run."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_rising("box_px")


RECIPES = {
    "default": YoloRecipe(budget=Budget(60, "minutes"), learning_rate=3e-3, rounds=8),
    "paper": YoloRecipe(
        budget=Budget(100, "epochs"),
        batch_size=4,
        optimiser="adam",
        learning_rate=1e-3,
        weight_decay=5e-4,
        schedule="tenths",
        warmup=0,
        averaging=False,
        rounds=100,
        min_score=0.5,
        inputs="pictures",
        input_px=512,
        mistakes=0,
        box_px=(8, 256),
        loss="paper",
        protocol="paper",
    ),
    "brief": YoloRecipe(
        budget=Budget(1875, "steps"),
        batch_size=16,
        optimiser="adam",
        learning_rate=2e-3,
        weight_decay=0,
        warmup=0.05,
        rounds=4,
        min_score=0.5,
        input_px=72,
        mosaics=(4,),
        mistakes=0,
        box_px=(8, 60),
        loss="paper",
        protocol="paper",
    ),
}
