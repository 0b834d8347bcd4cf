"""Distillation from a large network that sees each training picture only once.

Its feature maps are kept, and turned with each augmented view. The student learns to predict them, which
teaches it far more of a picture than the label does, and costs almost nothing a step.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from overflight.geometry import Floats
from overflight.training.classification.augmentation import unchanged
from overflight.training.classification.networks import TimmNetwork, require_architecture
from overflight.training.classification.pictures import Squares
from overflight.training.graphs import unit_pixels
from overflight.training.precision import as_tensor, mixed_precision

CHANNELS = 128
CELLS = 8
_INPUT_PX = 224
_MOST_PICTURES = 20_000
_BATCH_SIZE = 8
_BATCHES_FOR_AXES = 64


def teacher_maps(name: str, squares: Squares, device: torch.device) -> dict[int, Floats]:
    """By picture, (CHANNELS, CELLS, CELLS) float16: the teacher's features along their principal axes."""
    require_architecture(name)
    teacher = TimmNetwork(name, 0, pretrained=True, input_px=_INPUT_PX).to(device).eval()
    order = np.random.default_rng(0).permutation(len(squares))[:_MOST_PICTURES].tolist()
    batches = [order[start : start + _BATCH_SIZE] for start in range(0, len(order), _BATCH_SIZE)]

    def features(batch: list[int]) -> Tensor:
        pictures = as_tensor(np.stack([unchanged(squares[index], _INPUT_PX).rgb for index in batch]), device)
        with torch.no_grad(), mixed_precision(device):
            maps = teacher.as_maps(teacher.forward_features(unit_pixels(pictures)))
        return functional.adaptive_avg_pool2d(maps.float(), CELLS).permute(0, 2, 3, 1).cpu()

    first = list(map(features, batches[:_BATCHES_FOR_AXES]))
    cells = torch.cat(first).flatten(0, 2)
    mean, axes = cells.mean(0), torch.linalg.eigh(cells.T.cov()).eigenvectors[:, -CHANNELS:]
    axes = functional.pad(axes, (0, CHANNELS - axes.shape[1]))
    maps: dict[int, Floats] = {}
    for number, batch in enumerate(batches):
        found = first[number] if number < len(first) else features(batch)
        maps.update(zip(batch, ((found - mean) @ axes).permute(0, 3, 1, 2).half().numpy(), strict=True))
    return maps


def imitation_loss(guess: Tensor, maps: Tensor, sources: Tensor) -> Tensor:
    """`guess` is of the views, and `maps` of their whole pictures. A map of zeros adds only a constant."""
    with torch.autocast(guess.device.type, enabled=False):
        grid = functional.affine_grid(sources, list(maps.shape), align_corners=False)
        turned = functional.grid_sample(maps.float(), grid, padding_mode="reflection", align_corners=False)
        wanted = functional.adaptive_avg_pool2d(turned, (guess.shape[2], guess.shape[3]))
        return 1 - functional.cosine_similarity(guess.float(), wanted).mean()
