"""The settings of a classifier's training, and the recipes that have names."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta
from msgspec.structs import replace

from overflight.models.card import Length, Share
from overflight.training.recipe import Budget, Recipe

InputSide = Annotated[int, Meta(ge=32, le=1024)]
DINOV2 = "vit_small_patch14_dinov2.lvd142m"


class SceneRecipe(Recipe, frozen=True, kw_only=True):
    shaping: ClassVar = ("input_px", "without")

    learning_rate: Annotated[float, Meta(gt=0)] = 2e-3
    input_px: InputSide | None = None
    """The side of the model's input, in place of the network's usual one."""
    early_px: InputSide | None = None
    """A smaller side for the first `early_share` of the budget, after which it grows."""
    early_share: Annotated[float, Meta(ge=0, le=0.95)] = 0.72
    augmentation: Literal["none", "geometric", "photometric", "compound", "paper", "wide"] = "wide"
    smoothing: Share = 0.1
    pretrained: bool = False
    """Download timm's weights, and start from them."""
    teacher: str | None = None
    """A timm network to download, whose feature maps the network learns to predict."""
    without: tuple[int, ...] = ()
    """The layers to leave out."""
    dropout_after: int | None = None
    blanks: Share = 0.01
    """The share of a batch that is blank frames, which belong to no class."""
    wilderness: Share = 0.0
    """The share that is drawn desert, mountains, sea and cloud. Only for data with no such class."""
    landscapes: Share = 0.0
    """The share that is drawn farmland, rivers and coasts, for UC Merced's classes."""
    ground_m: Length | None = None
    """The width of the ground that a picture shows, for the card."""


_UC_MERCED = SceneRecipe(teacher=DINOV2, wilderness=0.06, ground_m=78)  # 256 pixels of one foot.

RECIPES = {
    "default": SceneRecipe(),
    "paper": SceneRecipe(
        budget=Budget(100, "epochs"),
        batch_size=8,
        optimiser="adam",
        learning_rate=1e-3,
        weight_decay=0,
        schedule="constant",
        warmup=0,
        averaging=False,
        augmentation="paper",
        smoothing=0,
        blanks=0,
    ),
    "scenes": replace(
        _UC_MERCED, budget=Budget(3600, "steps"), learning_rate=8e-4, pretrained=True, landscapes=0.06
    ),
    "modified-ghostnet": replace(
        _UC_MERCED,
        budget=Budget(2324, "steps"),
        learning_rate=6e-3,
        rounds=5,
        input_px=128,
        dropout_after=9,
        wilderness=0.04,
    ),
}
