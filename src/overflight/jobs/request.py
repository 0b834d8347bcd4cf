"""All that a user can ask of `detect` and `classify`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from overflight.ground.camera import CameraOptions
from overflight.models.card import Task


@dataclass(frozen=True, kw_only=True)
class Request:
    task: Task
    sources: Sequence[str]
    model: str
    out: Sequence[Path] = ()
    """With none, a table goes to standard output."""
    min_score: float | None = None
    threads: int | None = None
    device: str = "cpu"
    top: int = 1

    gsd_m: float | None = None
    bands: tuple[int, ...] | None = None
    date: str | None = None
    within: Path | None = None
    counts: Path | None = None
    cluster: str | None = None

    every_s: float | None = None
    camera: CameraOptions = field(default_factory=CameraOptions)

    @property
    def targets(self) -> list[Path]:
        """Every file to write."""
        return [*self.out, *filter(None, [self.counts])]
