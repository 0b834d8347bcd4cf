"""What a writer is told before its first result."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from overflight.errors import InputError
from overflight.imagery.sources import is_video
from overflight.result import Result

if TYPE_CHECKING:
    from overflight.models.card import Task


@dataclass(frozen=True)
class Run:
    task: "Task"
    model: str
    """The model's name."""
    classes: tuple[str, ...]
    min_score: float
    inputs: Sequence[str]
    """The name of every picture and video to come, as `Result.picture.name` will give it."""
    top: int = 1
    """How many of a scene's likeliest classes to list."""
    live: bool = False
    """True for a recording, which grows in place and is valid at every moment."""
    reviewed: bool = False
    """True where a person has gone through the results."""
    failures: Sequence[InputError] = ()
    """The inputs that have failed so far: the caller adds to it as the run goes."""

    @property
    def has_frames(self) -> bool:
        return self.live or any(map(is_video, self.inputs))


Write = Callable[[Result], None]
"""Takes one result. It raises `InputError` for a result that its format cannot hold."""

Writer = Callable[[Path, Run], AbstractContextManager[Write]]
"""Opens one output, which is finished only if the block ends well."""
