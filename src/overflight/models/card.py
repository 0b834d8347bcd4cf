"""The card: all that a model file says about itself. docs/model-file.md is its specification."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FORMAT_VERSION = 1

Task = Literal["detect", "classify"]
Share = Annotated[float, Meta(ge=0, le=1)]
Length = Annotated[float, Meta(gt=0, le=1e6)]
Side = Annotated[int, Meta(ge=1, le=8192)]


class ClassFacts(Struct, frozen=True, omit_defaults=True):
    name: str
    size_px: tuple[Length, Length] | None = None
    """The longer sides to search for where a picture's ground scale is unknown."""
    size_m: tuple[Length, Length] | None = None
    """The longer sides that such objects have in the world."""
    nests: bool = True
    """False where a box inside another of this class is only a part of that object."""


class Tiling(Struct, frozen=True):
    tile_px: Side
    """The side of the largest tile, or of every tile if `fixed`."""
    fixed: bool
    stride_px: Side
    """A tile's sides are multiples of this."""
    margin_px: Side
    """How far a tile must reach past an object's centre."""
    box_px: tuple[Length, Length]
    """The longer sides that one level finds."""


class Company(Struct, frozen=True, kw_only=True):
    """How much an object is favoured beside a sure one of its class and size."""

    reach: Annotated[float, Meta(gt=0, le=100)]
    """How far off it may be, in lengths of the sure one."""
    size_ratio: Annotated[float, Meta(gt=1, le=100)]
    """How many times larger or smaller it may be."""
    sure_score: Share
    """The final score from which an object is sure."""
    candidate_score: Share
    """What the first network must score there for the second to look."""
    odds: Annotated[float, Meta(ge=1, le=1000)]
    """The factor by which the odds of its final score rise."""


class SecondLook(Struct, frozen=True):
    crop_px: Side
    context: Annotated[float, Meta(ge=1, le=8)]
    """A crop's side, as a multiple of its candidate's longer side."""
    candidate_score: Share
    """What the first network must score for the second to look."""
    company: Company | None = None

    @property
    def least_score(self) -> float:
        return min(self.candidate_score, self.company.candidate_score if self.company else 1)


class Detecting(Struct, frozen=True):
    tiling: Tiling
    nms_iou: Share
    second_look: SecondLook | None = None


class Classifying(Struct, frozen=True):
    input_px: Side
    ground_m: Length | None = None
    """The width of the ground that a training picture shows: the cell of a scene map."""


class Provenance(Struct, frozen=True):
    data: tuple[str, ...] = ()
    terms: str = ""
    method: str = ""
    fingerprints: tuple[str, ...] = ()
    """One for each picture trained on, so that `evaluate` can tell when it scores one."""


class Card(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    architecture: str
    classes: Annotated[tuple[ClassFacts, ...], Meta(min_length=1)]
    min_score: Share
    """Below this a detection is not reported, and a scene is `unknown`."""
    detecting: Detecting | None = None
    classifying: Classifying | None = None
    parameters: int = 0
    macs: int = 0
    """Of the dense network on a 512×512 tile, or of a classifier on its input."""
    trained_on: Provenance = Provenance()
    accuracy: dict[str, float] = {}

    def __post_init__(self) -> None:
        if (self.detecting is None) == (self.classifying is None):
            raise ValueError("a card describes either a detector or a classifier")

    @property
    def task(self) -> Task:
        return "detect" if self.detecting else "classify"

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(facts.name for facts in self.classes)
