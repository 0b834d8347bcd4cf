"""A trained network in PyTorch, and what its attention sees."""

import os

import cv2
import numpy as np
import torch
from torch.nn.functional import interpolate

from overflight.errors import UsageError
from overflight.geometry import Floats, Rgb
from overflight.training.aeyolo.attention import SpatialGate
from overflight.training.aeyolo.network import STRIDE_PX, Yolo
from overflight.training.aeyolo.variants import VARIANTS
from overflight.training.weights import load_weights, open_weights


def open_network(name_or_path: str | os.PathLike[str] = "ae-yolo") -> Yolo:
    """Of a bundled model or a training run, in evaluation mode."""
    weights = open_weights(name_or_path)
    if weights.card.architecture not in VARIANTS:
        raise UsageError(f"{name_or_path} is a {weights.card.architecture} network, and none of AE-YOLO's")
    network = Yolo(VARIANTS[weights.card.architecture], len(weights.card.classes))
    load_weights(network, weights)
    return network.eval()


def spatial_maps(network: Yolo, rgb: Rgb) -> list[Floats]:
    """Each stage's spatial attention, from 0 to 1, at the picture's size."""
    gates = [module for module in network.modules() if isinstance(module, SpatialGate)]
    if not gates:
        raise UsageError("this network has no spatial attention: only CBAM and LCBAM have it")
    height, width = rgb.shape[:2]
    tile = np.pad(rgb, ((0, -height % STRIDE_PX), (0, -width % STRIDE_PX), (0, 0)))
    logits: list[torch.Tensor] = []
    hooks = [gate.filter.register_forward_hook(lambda _, __, out: logits.append(out)) for gate in gates]
    try:
        with torch.inference_mode():
            network.predict(torch.from_numpy(tile)[None])
    finally:
        for hook in hooks:
            hook.remove()
    maps = (interpolate(one.sigmoid(), tile.shape[:2], mode="bilinear") for one in logits)
    return [one[0, 0, :height, :width].numpy() for one in maps]


def drawn_over(rgb: Rgb, weights: Floats) -> Rgb:
    """The picture in grey under the map, which is black at 0 and pale yellow at 1."""
    levels = cv2.convertScaleAbs(weights, alpha=255)
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    grey = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return np.asarray(cv2.addWeighted(colours, 0.7, grey, 0.3, 0))
