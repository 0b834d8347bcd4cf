"""Train both looks in one run: the first, then the second on the first's mistakes."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

import onnx
import torch
from msgspec import Meta
from msgspec.structs import replace
from numpy.random import Generator

from overflight.errors import UsageError
from overflight.evaluation.detection import MIN_BOX_PX
from overflight.models import card as cards
from overflight.models.card import Card, Company, Detecting, Provenance, Share, Tiling
from overflight.models.engines import Network
from overflight.models.model_file import Model, Part
from overflight.training.counting import mac_count, parameter_count
from overflight.training.detection.facts import class_facts, gathers
from overflight.training.detection.ground import Ground
from overflight.training.detection.mistakes import Mistakes
from overflight.training.detection.validation import Validation
from overflight.training.graphs import traced
from overflight.training.learner import Learner, Setup, Stage
from overflight.training.precision import as_runner
from overflight.training.quantising import Feed
from overflight.training.recipe import Budget, Count, DetectorRecipe
from overflight.training.twolook.first_lessons import BOX_PX, FirstLessons
from overflight.training.twolook.networks import CONTEXT, CROP_PX, TwoLooks
from overflight.training.twolook.second_lessons import SecondLessons
from overflight.training.twolook.turning import unfolded

_TILING = Tiling(tile_px=2048, fixed=False, stride_px=16, margin_px=64, box_px=BOX_PX)
_NMS_IOU = 0.45
_COMPANY = Company(reach=14, size_ratio=1.7, sure_score=0.9, candidate_score=0.22, odds=5)
_SAYS = (0.7, 0.5, 0.85, 0.3)
_CANDIDATE_SCORES = (0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1)
_WORTHWHILE_AP = 0.004
_CALIBRATION_BATCHES = 8


class TwoLookRecipe(DetectorRecipe, frozen=True, kw_only=True):
    first_share: Annotated[float, Meta(gt=0, lt=1)] = 0.55
    """The first look's share of the budget."""
    second_batch_size: Count = 128
    drawn_airplanes: Share = 0
    """How often a view of a real airplane brings a drawn one with it."""
    candidate_score: Share | None = None
    """What the first look must score for the second to look, in place of the one chosen on `val`."""


class TwoLookLearner(Learner):
    task = "detect"
    recipes: ClassVar = {
        "default": TwoLookRecipe(learning_rate=0.012, rounds=5),
        "long": TwoLookRecipe(
            budget=Budget(130, "minutes"), learning_rate=0.008, weight_decay=0.02, first_share=0.47
        ),
    }
    class_layers = ("first.score", "second.score")
    network: TwoLooks

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        recipe: TwoLookRecipe = setup.recipe
        drawn = recipe.drawn_airplanes
        if drawn and setup.dataset.classes != ("airplane",):
            raise UsageError("drawn_airplanes is for data whose only class is airplane")
        self.network = TwoLooks(len(setup.dataset.classes))
        self._facts = class_facts(setup.dataset, recipe)
        self._candidate_score = 0.25 if recipe.candidate_score is None else recipe.candidate_score
        self._company = _COMPANY if gathers(setup.dataset, _COMPANY) else None
        self._validation = Validation(setup.dataset)
        self._ground, mistakes = Ground(setup.dataset.split("train").samples, setup.seed), Mistakes()
        self._first = FirstLessons(self.network.first, self._ground, mistakes, recipe.batch_size, drawn)
        self._second = SecondLessons(self.network, self._ground, mistakes, recipe.second_batch_size, drawn)
        self.memory = {**mistakes.arrays(), "misses": self._second.misses}

    def stages(self) -> list[Stage]:
        recipe, first, second = self.setup.recipe, self._first, self._second
        # An epoch shows each object about once, in the half of a batch that is drawn at objects.
        views = 2 * self._ground.object_count
        return [
            Stage(
                "first look",
                self.network.first,
                first.batch,
                first.loss,
                lambda: self._ap50(both=False),
                views / recipe.batch_size,
                recipe.first_share,
            ),
            Stage(
                "second look",
                self.network.second,
                second.batch,
                second.loss,
                self._ap50,
                views / recipe.second_batch_size,
                1 - recipe.first_share,
            ),
        ]

    def settle(self) -> None:
        def ap50_with(say: float) -> float:
            self.network.second.say.fill_(say)
            return round(self._ap50(), 2)

        self.network.second.say.fill_(max(_SAYS, key=ap50_with))
        if self.setup.recipe.candidate_score is None:
            self._lower_candidate_score_while_it_pays()

    def _lower_candidate_score_while_it_pays(self) -> None:
        """Each step down costs time. The one that no longer pays on `val` is kept, for other imagery."""
        before = 0.0
        for self._candidate_score in _CANDIDATE_SCORES:
            ap50 = self._ap50()
            if before and ap50 - before < _WORTHWHILE_AP:
                return
            before = ap50

    def card(self) -> Card:
        tile = torch.zeros((1, 512, 512, 3), dtype=torch.uint8)
        return replace(
            self._bare_card(both=True),
            parameters=parameter_count(self.network),
            macs=mac_count(self.network.first, tile),
            trained_on=Provenance(method="Augmented crops, with the first look's own mistakes as negatives:"),
        )

    def graphs(self) -> dict[Part, onnx.ModelProto]:
        tile = {"tile": torch.zeros((1, 64, 96, 3), dtype=torch.uint8)}
        crops = {
            "crops": torch.zeros((2, CROP_PX, CROP_PX, 3), dtype=torch.uint8),
            "first_scores": torch.zeros((2, len(self._facts))),
        }
        return {
            "first": traced(self.network.first, tile, ("scores", "boxes"), {"tile": (1, 2)}),
            "second": traced(
                unfolded(self.network.second),
                crops,
                ("final_scores", "crop_boxes"),
                dict.fromkeys(crops, (0,)),
            ),
        }

    def feeds(self, part: Part, rng: Generator) -> Iterator[Feed]:
        for _ in range(_CALIBRATION_BATCHES):
            if part == "first":
                tiles = self._first.batch(rng, 0)[0]
                yield {"tile": tiles.reshape(1, -1, *tiles.shape[2:])}
            else:
                crops = self._second.batch(rng, 0)[0]
                yield {"crops": crops, "first_scores": rng.random((len(crops), len(self._facts)), "float32")}

    def further_accuracy(self, model: Model) -> dict[str, float]:
        """For exports that can hold only one network. It counts boxes as the card's other scores do."""
        first = Network(model.graph("first"), torch.get_num_threads())
        scores = self._validation.scores(self._bare_card(both=False), first, min_box_px=MIN_BOX_PX)
        return {"first_look_ap50": scores.ap50, "first_look_min_score": scores.best_min_score}

    def _bare_card(self, *, both: bool) -> Card:
        look = cards.SecondLook(CROP_PX, CONTEXT, self._candidate_score, self._company) if both else None
        detecting = Detecting(_TILING, _NMS_IOU, look)
        return Card(
            architecture=self.setup.architecture, classes=self._facts, min_score=0.5, detecting=detecting
        )

    def _ap50(self, *, both: bool = True) -> float:
        first, second = (
            as_runner(one, self.setup.device) for one in (self.network.first, self.network.second)
        )
        return self._validation.scores(self._bare_card(both=both), first, second).ap50
