"""Messages and progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from overflight.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_S = 1.0
_LOG_EVERY_S = 10.0


def say(message: str) -> None:
    """Show one line, above the progress bar if there is one."""
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def shown_progress(description: str) -> Iterator[Callable[..., None]]:
    """Yield `update(done, total, note="")`, which is cheap enough to call for every item.

    Work that ends within a second shows nothing. Then a terminal gets a bar, and a log a line now and then.
    """
    meter = _Meter(description)
    try:
        yield meter.update
    finally:
        meter.close()


class _Meter:
    def __init__(self, description: str) -> None:
        self._description = description
        self._started = time.monotonic()
        self._on_terminal = sys.stderr.isatty()
        self._due = self._started + (_QUIET_S if self._on_terminal else _LOG_EVERY_S)
        self._bar: Progress | None = None
        self._marks: list[tuple[float, float]] = []

    def update(self, done: float, total: float, note: str = "") -> None:
        now = time.monotonic()
        if not self._marks:
            self._marks.append((now, done))
        if now < self._due:
            return
        self._due = now + (0.1 if self._on_terminal else _LOG_EVERY_S)
        status = ", ".join(
            filter(None, [f"{done / (total or 1):.0%}", note, self._time_left(now, done, total)])
        )
        if not self._on_terminal:
            say(f"{self._description}: {status}")
            return
        self._bar = self._bar or self._started_bar()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, status=printable(status))

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _time_left(self, now: float, done: float, total: float) -> str:
        """From the pace of the latest third of the time, since resumed work starts with a leap."""
        if now - self._marks[-1][0] >= 1:
            self._marks.append((now, done))
        then, done_then = self._marks[(len(self._marks) - 1) * 2 // 3]
        if done <= done_then:
            return ""
        return f"{timedelta(seconds=round((total - done) * (now - then) / (done - done_then)))} left"

    def _started_bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        bar.add_task(printable(self._description), status="")
        bar.start()
        return bar
