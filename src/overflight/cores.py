"""How many cores this process may use."""

import functools

import cv2


@functools.cache
def granted_cores() -> int:
    """The cores that affinity and a container's CPU quota leave us; OpenCV reads both."""
    return max(1, cv2.getNumberOfCPUs())
