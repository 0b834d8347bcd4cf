"""The cases that the AE-YOLO paper calls hard, each as a rule on labels or a change to pictures."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from overflight.datasets.dataset import Sample
from overflight.geometry import Floats, Mask, Rgb, Window, intersections, longer_sides
from overflight.training.photometric import blurred

SMALL_PX = 32
LOW_CONTRAST_SHARE = 0.2

CHANGES: dict[str, Callable[[Rgb], Rgb]] = {
    "Overexposed": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.6),
    "Blurred": lambda rgb: blurred(rgb, 2),
}


def subsets(samples: Sequence[Sample], pictures: Sequence[Rgb]) -> dict[str, list[Sample]]:
    """By case, the samples with every other label ignored."""
    contrasts = [_contrasts(rgb, sample.xyxy) for sample, rgb in zip(samples, pictures, strict=True)]
    low = np.quantile(np.concatenate(contrasts), LOW_CONTRAST_SHARE)
    chosen: dict[str, list[Mask]] = {
        "Small": [longer_sides(one.xyxy) < SMALL_PX for one in samples],
        "Densely parked": [(intersections(one.xyxy, one.xyxy) > 0).sum(axis=1) > 1 for one in samples],
        "Low in contrast": [contrast <= low for contrast in contrasts],
    }
    return {
        case: [replace(one, ignored=one.ignored | ~mask) for one, mask in zip(samples, masks, strict=True)]
        for case, masks in chosen.items()
    }


def _contrasts(rgb: Rgb, xyxy: Floats) -> Floats:
    """The standard deviation of the grey values in each box, which holds an airplane and its ground."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return np.array([grey[Window(*box).slices].std() for box in xyxy.clip(0).round().astype(int)])
