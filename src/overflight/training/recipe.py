"""How to train, and for how long. A recipe is data."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from overflight.errors import UsageError
from overflight.models.card import Length, Share

Count = Annotated[int, Meta(ge=1, le=1 << 16)]
AnyRecipe = TypeVar("AnyRecipe", bound="Recipe")


class Budget(Struct, frozen=True):
    amount: float
    unit: Literal["minutes", "steps", "epochs"]


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the loop needs. A family of networks adds its own settings in a subclass."""

    shaping: ClassVar[tuple[str, ...]] = ()
    """The settings that shape the network, and so travel with its weights."""

    budget: Budget = Budget(10, "minutes")
    batch_size: Count = 32
    optimiser: Literal["muon", "adam"] = "muon"
    learning_rate: Annotated[float, Meta(gt=0)] = 5e-3
    weight_decay: Annotated[float, Meta(ge=0)] = 0.05
    schedule: Literal["linear", "constant", "tenths"] = "linear"
    """`tenths` divides the rate by 10 after 30%, 60% and 90% of the budget."""
    warmup: Share = 0.02
    averaging: bool = True
    rounds: Count = 10
    """How often each stage is scored on `val`."""
    min_score: Share | None = None
    """The model's default threshold, in place of the one chosen on `val`."""

    def rate_at(self, done: float) -> float:
        """The learning rate when the share `done` of the budget is spent."""
        decay = {"linear": 1 - done, "constant": 1, "tenths": 0.1 ** int(done / 0.3)}[self.schedule]
        return self.learning_rate * decay * min(1, 0.05 + done / self.warmup if self.warmup else 1)


class DetectorRecipe(Recipe, frozen=True, kw_only=True):
    size_px: tuple[Length, Length] | None = None
    """The longer sides to search for, in place of those that the labels suggest."""
    size_m: tuple[Length, Length] | None = None

    def __post_init__(self) -> None:
        self._require_rising("size_px", "size_m")

    def _require_rising(self, *ranges: str) -> None:
        """With a range the wrong way round, the model would find nothing."""
        for name in ranges:
            if (ends := getattr(self, name)) and ends[0] >= ends[1]:
                raise ValueError(f"{name} takes the least size and then a greater one, not {list(ends)}")


def with_settings(recipe: AnyRecipe, settings: Mapping[str, object]) -> AnyRecipe:
    if unknown := [name for name in settings if name not in recipe.__struct_fields__]:
        raise UsageError(
            f"there is no setting {unknown[0]!r}; choose from {', '.join(recipe.__struct_fields__)}"
        )
    try:
        return msgspec.convert({**msgspec.to_builtins(recipe), **settings}, type(recipe), strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"a setting is wrong: {error}") from error
