"""All that is known about one picture or frame: what every output is written from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from overflight.detections import Detections
from overflight.geometry import Mask
from overflight.picture import Picture
from overflight.scene import Scene, SceneMap


class AreaCount(NamedTuple):
    found: int
    share: float
    """Of the area that had valid pixels."""
    probes_seen: Mask | None = None
    """Which of some fixed points of the area had them."""

    def joined(self, other: "AreaCount") -> "AreaCount":
        """With that of another part of the same acquisition. Ground that both show is seen once."""
        share, seen = max(self.share, other.share), None
        if self.probes_seen is not None and other.probes_seen is not None:
            seen = self.probes_seen | other.probes_seen
            share = max(share, float(seen.mean()))
        return AreaCount(self.found + other.found, share, seen)

    @property
    def is_partial(self) -> bool:
        return self.share < 0.99


@dataclass(frozen=True, eq=False)
class Result:
    picture: Picture
    """Its name, size, position and date, and its pixels for outputs that draw."""
    detections: Detections | None = None
    scene: Scene | None = None
    scene_map: SceneMap | None = None
    frame: int | None = None
    """Counted from 0, for video."""
    time_s: float | None = None
    counts: Mapping[str, AreaCount | None] | None = None
    """Detections in each named area; None for an area that the picture does not cover."""
