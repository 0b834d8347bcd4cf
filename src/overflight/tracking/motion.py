"""How the ground moves between pictures, as a 3×3 homography from the pixels of one to those of the next."""

import functools
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from overflight.geometry import Floats, Rgb

_MATCHING_PX = 1024
_FLOW_PX = 512
_LEAST_CORNERS = 8
_LEAST_MATCHES = 10
_MOST_ZOOM = 4
_PATIENCE_S = 1.0


class Features(NamedTuple):
    """Enough of a picture to find it again from far away, in a few tens of kilobytes."""

    xy: Floats
    descriptors: NDArray[np.uint8]
    precision_px: float


class Glimpse:
    """A picture, small and grey. `size` is the width and height of the pixels that results are given in."""

    def __init__(self, rgb: Rgb, size: tuple[int, int] | None = None) -> None:
        self.size = size or (rgb.shape[1], rgb.shape[0])
        self._larger = _halved_to(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), _MATCHING_PX)
        self.small = _halved_to(self._larger, _FLOW_PX)

    @functools.cached_property
    def corners(self) -> Floats:
        """(N, 2) in the pixels of `small`."""
        corners = cv2.goodFeaturesToTrack(self.small, 100, 0.01, 8)
        return (
            np.zeros((0, 2), np.float32)
            if corners is None
            else np.asarray(corners, np.float32).reshape(-1, 2)
        )

    @functools.cached_property
    def features(self) -> Features:
        orb = cv2.ORB.create(1000, edgeThreshold=16, fastThreshold=8)
        points, descriptors = (
            orb.detectAndCompute(self._larger, None) if min(self._larger.shape) > 32 else ((), None)
        )
        xy = self.enlarged(np.array([point.pt for point in points]).reshape(-1, 2), self._larger)
        return Features(xy, np.asarray(descriptors), 4 * self.size[0] / self._larger.shape[1])

    def enlarged(self, xy: Floats, grey: NDArray[np.uint8]) -> Floats:
        return ((xy + 0.5) * np.divide(self.size, grey.shape[::-1])).astype(np.float32)


class CameraMotion:
    """Follows one camera. Across frames that show nothing, it waits for the ground to come back."""

    def __init__(self) -> None:
        self._known: Glimpse | None = None
        self._known_s = 0.0
        self._assumed: Floats = np.eye(3)

    def step(self, glimpse: Glimpse, time_s: float) -> Floats | None:
        """The motion since the last call; None after a cut, when earlier pixels mean nothing any more."""
        known, undone = self._known or glimpse, np.linalg.inv(self._assumed)
        motion = np.eye(3) if known is glimpse else flow(known, glimpse)
        is_blank = motion is None and len(glimpse.corners) < _LEAST_CORNERS
        if motion is None and not is_blank:
            motion = matched(known.features, glimpse.features)
        if motion is None:
            resizing = np.diag([*np.divide(glimpse.size, known.size), 1])
            if len(known.corners) < _LEAST_CORNERS:
                motion = resizing
            elif is_blank or time_s - self._known_s <= _PATIENCE_S:
                self._assumed = resizing
                return resizing @ undone
        self._known, self._known_s, self._assumed = glimpse, time_s, np.eye(3)
        return None if motion is None else motion @ undone


def flow(before: Glimpse, after: Glimpse) -> Floats | None:
    """By optical flow: quick and exact, for frames that are close together."""
    if before.size != after.size or len(before.corners) < _LEAST_CORNERS:
        return None
    ends, status, errors = cv2.calcOpticalFlowPyrLK(
        before.small, after.small, before.corners, None, winSize=(15, 15), maxLevel=3
    )
    kept = (status.ravel() == 1) & (errors.ravel() < 30)
    first, second = (before.enlarged(xy[kept], before.small) for xy in (before.corners, ends))
    least = max(_LEAST_CORNERS, len(before.corners) // 3)
    return _fitted(first, second, before.size[0] / before.small.shape[1], least)


def matched(before: Features, after: Features) -> Floats | None:
    """By features: slower, but it survives a long move, a turn and a new frame size."""
    if min(len(before.xy), len(after.xy)) < _LEAST_MATCHES:
        return None
    candidates = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(before.descriptors, after.descriptors, 2)
    # One pair for each feature of `after`, or a few of them could agree with any number of others.
    pairs = {
        best.trainIdx: best.queryIdx for best, rival in candidates if best.distance < 0.8 * rival.distance
    }
    return _fitted(before.xy[list(pairs.values())], after.xy[list(pairs)], after.precision_px, _LEAST_MATCHES)


def moved(xy: Floats, motion: Floats) -> tuple[Floats, Floats]:
    """Where (N, 2) points go, and how many times larger things look there. NaN past the horizon."""
    projected = xy @ motion[:, :2].T + motion[:, 2]
    depth = np.where(projected[:, 2] > 0.05, projected[:, 2], np.nan)
    return projected[:, :2] / depth[:, None], np.sqrt(abs(np.linalg.det(motion)) / depth**3)


def _fitted(first: Floats, second: Floats, precision_px: float, least: int) -> Floats | None:
    """A shift, a turn and a zoom, unless only perspective explains the points: it drifts more."""
    if len(first) < least:
        return None
    similarity, agree = cv2.estimateAffinePartial2D(first, second, ransacReprojThreshold=precision_px)
    motion, count = (
        (np.eye(3), 0) if similarity is None else (np.vstack([similarity, (0, 0, 1)]), agree.sum())
    )
    if count < 0.9 * len(first):
        perspective, agree = cv2.findHomography(first, second, cv2.RANSAC, precision_px)
        if perspective is not None and agree.sum() >= max(1.15 * count, count + 5):
            motion, count = perspective, agree.sum()
    zoom = moved(first.mean(axis=0, keepdims=True), motion)[1][0]
    return motion if count >= least and 1 / _MOST_ZOOM < zoom < _MOST_ZOOM else None


def _halved_to(grey: NDArray[Any], longest_px: int) -> NDArray[np.uint8]:
    while max(grey.shape) > longest_px and min(grey.shape) > 1:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(grey, np.uint8)
