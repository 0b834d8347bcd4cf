"""Run a model over labelled pictures, and time it."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from overflight.datasets.dataset import Sample
from overflight.errors import InputError, OverflightError, UsageError

Answer = TypeVar("Answer")
Progress = Callable[[int, int], None]
OnFailure = Callable[[InputError], None]


def run_over(
    samples: Sequence[Sample],
    model: Callable[[Sample], Answer],
    progress: Progress | None = None,
    on_failure: OnFailure | None = None,
) -> tuple[list[Sample], list[Answer], float]:
    """The samples that were done, the answer for each, and the median seconds for one, reading included.

    A picture that cannot be read goes to `on_failure` and is left out; without one, it stops the run.
    """
    if not samples:
        raise UsageError("there are no pictures to score")
    done, answers, seconds = [], [], []
    for count, sample in enumerate(samples, 1):
        start = time.perf_counter()
        try:
            answers.append(model(sample))
        except InputError as error:
            if on_failure is None:
                raise
            on_failure(error)
        else:
            done.append(sample)
            seconds.append(time.perf_counter() - start)
        if progress:
            progress(count, len(samples))
    if not done:
        raise OverflightError("none of the pictures could be scored")
    return done, answers, statistics.median(seconds)
