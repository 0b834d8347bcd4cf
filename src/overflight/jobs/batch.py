"""Many inputs through one pool of threads, with their results in order and their memory bounded."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass

from overflight.errors import InputError
from overflight.imagery.sources import is_url, is_video
from overflight.jobs.journal import Arrays
from overflight.jobs.works import Work
from overflight.picture import Picture
from overflight.result import Result

Outcome = Result | InputError
Progress = Callable[[float, float], None]
"""Is told how much is done, and how much there is."""
Video = Callable[[str, Progress], Iterator[Result]]
"""Gives the results of a video's frames."""

_SMALL_AHEAD_A_WORKER = 16
_SMALL_AHEAD_PIXELS = 16_000_000
_LEAST_BYTES = 50_000
_REMOTE_BYTES = 100_000_000


@dataclass
class _Still:
    """A picture under way. Its other parts start when the first is done."""

    picture: Picture
    first: Future[Arrays] | None = None
    rest: Sequence[Future[Arrays]] = ()

    @property
    def pixels(self) -> int:
        return self.picture.width * self.picture.height


def outcomes_of(
    sources: Sequence[str | InputError], work: Work, video: Video, progress: Progress
) -> Generator[Outcome, None, None]:
    """A result for each picture and frame, and an error for each input that fails, in the sources' order.

    A result's picture is open until the next outcome is asked for.
    """
    weights = [_weight(source) for source in sources]
    done, total = 0, sum(weights)

    def tell(parts_done: float, parts: float) -> None:
        progress(done + weight * parts_done / (parts or 1), total)

    with _started_ahead(sources, work) as started:
        for entry, weight in zip(started, weights, strict=True):
            try:
                if isinstance(entry, _Still):
                    yield work.result(entry.picture, _answers(entry, tell))
                elif isinstance(entry, str):
                    yield from video(entry, tell)
                else:
                    yield entry
            except InputError as error:
                yield error
            done += weight
            progress(done, total)


@contextmanager
def _started_ahead(
    sources: Sequence[str | InputError], work: Work
) -> Iterator[Iterator[_Still | str | InputError]]:
    """Each source as a picture under way, a video's name or an error, with the next few already started."""
    pool = ThreadPoolExecutor(work.workers)
    ahead: deque[_Still | str | InputError] = deque()

    def in_order() -> Iterator[_Still | str | InputError]:
        pixels, most_small = 0, _SMALL_AHEAD_A_WORKER * work.workers
        for number, source in enumerate(sources, start=1):
            ahead.append(_started(source, work, pool))
            pixels += getattr(ahead[-1], "pixels", 0)
            most = most_small if number < len(sources) else 0
            if len(ahead) > most_small:
                # Taken one at a time, small pictures would have the threads wake each other for each.
                most //= 2
                wait(filter(None, [getattr(ahead[most_small // 2], "first", None)]))
            while len(ahead) > most or (len(ahead) > work.workers and pixels > _SMALL_AHEAD_PIXELS):
                yield ahead[0]
                pixels -= getattr(ahead[0], "pixels", 0)
                _drop(ahead.popleft())

    try:
        yield in_order()
    finally:
        work.abandon()
        pool.shutdown(cancel_futures=True)
        for entry in ahead:
            if isinstance(entry, _Still):
                entry.picture.close()


def _started(source: str | InputError, work: Work, pool: ThreadPoolExecutor) -> _Still | str | InputError:
    if isinstance(source, InputError) or is_video(source):
        return source
    still = None
    try:
        still = _Still(work.open(source))
        parts = work.parts(still.picture)
    except InputError as error:
        _drop(still)
        return error

    # The first part decodes a JPEG. Were the others queued with it, every worker would wait for that.
    def analyse_first() -> Arrays:
        answer = work.analyse(still.picture, parts[0])
        still.rest = [pool.submit(work.analyse, still.picture, part) for part in parts[1:]]
        return answer

    still.first = pool.submit(analyse_first) if parts else None
    return still


def _answers(still: _Still, tell: Progress) -> list[Arrays]:
    answers = [still.first.result()] if still.first else []
    for future in still.rest:
        tell(len(answers), len(still.rest) + 1)
        answers.append(future.result())
    return answers


def _drop(entry: _Still | str | InputError | None) -> None:
    """Close a picture, once no worker reads it: where a part has failed, others may still be running."""
    if isinstance(entry, _Still):
        if running := [future for future in entry.rest if not future.cancel()]:
            wait(running)
        entry.picture.close()


def _weight(source: str | InputError) -> int:
    """The work that an input is likely to be, judged by its size."""
    if isinstance(source, InputError):
        return 0
    if is_url(source):
        return _REMOTE_BYTES
    return max(_LEAST_BYTES, os.path.getsize(source) if os.path.isfile(source) else 0)  # noqa: PTH113, PTH202
