"""What the labels say about the objects: their sizes, and whether they nest and gather."""

from collections.abc import Sequence

import numpy as np

from overflight.datasets.dataset import Dataset, Sample
from overflight.geometry import Floats, areas, intersections, longer_sides, sizes
from overflight.imagery.opening import open_picture
from overflight.inference.company import in_company
from overflight.inference.merging import INSIDE_SHARE
from overflight.models.card import ClassFacts, Company
from overflight.training.recipe import DetectorRecipe

# Other pictures of the same things are searched from half the smallest labelled size to twice the largest.
_SIZE_SLACK = 2
_FINEST_PX = 6
_NESTED_SHARE, _GATHERED_SHARE = 0.01, 0.5
_PICTURES_TO_MEASURE, _BOXES_TO_COMPARE = 300, 2000


def class_facts(dataset: Dataset, recipe: DetectorRecipe) -> tuple[ClassFacts, ...]:
    samples = [sample for sample in dataset.samples if sample.split != "test" and len(sample.xyxy)]
    facts = []
    for class_id, name in enumerate(dataset.classes):
        labelled = [(one, one.xyxy[(one.class_ids == class_id) & ~one.ignored]) for one in samples]
        labelled = [(sample, xyxy) for sample, xyxy in labelled if len(xyxy)]
        if not labelled:
            facts.append(ClassFacts(name))
            continue
        boxes = [xyxy for _, xyxy in labelled]
        size_px = recipe.size_px or _size_px(longer_sides(np.concatenate(boxes)))
        facts.append(ClassFacts(name, size_px, recipe.size_m or _size_m(labelled), _nests(boxes)))
    return tuple(facts)


def gathers(dataset: Dataset, company: Company) -> bool:
    """Whether most objects in `train` have such company."""
    samples = dataset.split("train").samples
    accompanied = [
        in_company(one.xyxy, one.class_ids, np.arange(len(one.xyxy)), company)
        for one in samples[:: 1 + len(samples) // _PICTURES_TO_MEASURE]
    ]
    return bool(sum(map(np.sum, accompanied)) > _GATHERED_SHARE * sum(map(len, accompanied)))


def _size_px(sides: Floats) -> tuple[float, float]:
    smallest = float(np.percentile(sides, 1))
    # Searching below `_FINEST_PX` takes four times as long, so the slack alone does not ask for it.
    least = max(smallest / _SIZE_SLACK, min(0.7 * smallest, _FINEST_PX), 1)
    return round(least, 1), round(float(sides.max()) * _SIZE_SLACK, 1)


def _size_m(labelled: Sequence[tuple[Sample, Floats]]) -> tuple[float, float] | None:
    """Known only where the pictures know their scale."""
    sides = []
    for sample, xyxy in labelled[:: 1 + len(labelled) // _PICTURES_TO_MEASURE]:
        with open_picture(sample.path) as picture:
            if picture.gsd_m is None:
                return None
            sides.append((sizes(xyxy) * picture.gsd_m).max(axis=1))
    smallest, largest = np.percentile(np.concatenate(sides), (1, 100))
    return float(f"{smallest / _SIZE_SLACK:.3g}"), float(f"{largest * _SIZE_SLACK:.3g}")


def _nests(boxes: Sequence[Floats]) -> bool:
    nested = compared = 0
    for xyxy in boxes:
        xyxy = xyxy[:_BOXES_TO_COMPARE]
        inside = intersections(xyxy, xyxy) > INSIDE_SHARE * areas(xyxy)[:, None]
        nested, compared = nested + int((inside.sum(axis=1) > 1).sum()), compared + len(xyxy)
    return nested > _NESTED_SHARE * compared
