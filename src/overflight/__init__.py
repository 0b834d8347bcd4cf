"""Airplane detection and scene classification in satellite and drone imagery."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# These libraries report usage unless told otherwise before they are imported.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    OPENVINO_TELEMETRY_OPTOUT="1",
    RAY_USAGE_STATS_ENABLED="0",
    HF_HUB_DISABLE_TELEMETRY="1",
)

if TYPE_CHECKING:
    from overflight.detections import Detections
    from overflight.errors import OverflightError
    from overflight.inference.classifier import Classifier
    from overflight.inference.detector import Detector
    from overflight.scene import Scene

__all__ = ["Classifier", "Detections", "Detector", "OverflightError", "Scene"]

_HOMES = {
    "Classifier": "inference.classifier",
    "Detections": "detections",
    "Detector": "inference.detector",
    "OverflightError": "errors",
    "Scene": "scene",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `overflight --help` loads neither NumPy nor an engine."""
    if name not in _HOMES:
        raise AttributeError(f"module 'overflight' has no attribute {name!r}")
    return getattr(importlib.import_module(f"overflight.{_HOMES[name]}"), name)
