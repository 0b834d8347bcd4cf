"""Decoded video frames as upright RGB pictures."""

from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from overflight.geometry import Rgb

MAX_PIXELS = 8192 * 8192
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}


class Upright:
    """Converts the frames of one stream. PyAV leaves the container's rotation for us to apply."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._turn: tuple[int, int, int, int] | None = None

    def __call__(self, frame: av.VideoFrame) -> Rgb:
        # Read once: side data ties its frame into a cycle, which only the garbage collector frees.
        a, b, c, d = self._turn = self._turn or _display_turn(frame)
        rgb: NDArray[Any] = self._reformatter.reformat(frame, format="rgb24").to_ndarray()
        if abs(b) > abs(a):
            rgb, a, d = cv2.transpose(rgb), c, b
        axes = {(True, False): 1, (False, True): 0, (True, True): -1}.get((a < 0, d < 0))
        return np.asarray(rgb if axes is None else cv2.flip(rgb, axes), np.uint8)


def _display_turn(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    """The a, b, c and d that show a stored pixel (x, y) at (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1, 0, 0, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return a, b, c, d
