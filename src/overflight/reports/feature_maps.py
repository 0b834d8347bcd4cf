"""A network's feature maps as a picture: a row for each layer, and a column for each channel."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from overflight.files import written_whole
from overflight.geometry import Floats, Rgb

_CHANNELS = 12
_TILE_PX, _GAP_PX = 96, 3
_WHITE, _INK = (255, 255, 255), (23, 32, 43)


def write_feature_maps(path: Path, example: Rgb, maps_by_layer: Mapping[int, Floats]) -> None:
    """Each map is (C, H, W). Layers of equal width show the same channels, so a repeated one stands out."""
    rows = []
    for number, maps in maps_by_layer.items():
        name = np.full((_TILE_PX, _TILE_PX, 3), _WHITE, np.uint8)
        cv2.putText(name, f"Layer {number}", (6, 54), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _INK, 1, cv2.LINE_AA)
        channels = np.linspace(0, len(maps) - 1, _CHANNELS).round().astype(int)
        shown = cv2.resize(example, (_TILE_PX, _TILE_PX), interpolation=cv2.INTER_AREA)
        tiles = [name, shown, *(_coloured(maps[channel]) for channel in channels)]
        gaps = ((_GAP_PX, _GAP_PX), (_GAP_PX, _GAP_PX), (0, 0))
        rows.append(np.hstack([np.pad(tile, gaps, constant_values=255) for tile in tiles]))
    with written_whole(path) as draft:
        Image.fromarray(np.vstack(rows)).save(draft)


def _coloured(values: Floats) -> Rgb:
    grey = (255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)
    large = cv2.resize(grey, (_TILE_PX, _TILE_PX), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.applyColorMap(large, cv2.COLORMAP_VIRIDIS)[..., ::-1])
