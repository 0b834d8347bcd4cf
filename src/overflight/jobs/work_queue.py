"""A bounded queue of jobs that report their progress and can be cancelled."""

import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Generic, Literal, TypeVar

from overflight.errors import OverflightError

Outcome = TypeVar("Outcome")
Progress = Callable[[int, int], None]
State = Literal["waiting", "running", "done", "failed", "cancelled"]


class BusyError(OverflightError):
    """There is no room for more work now; later there may be."""


class MissingError(OverflightError):
    """What was asked for by its id is not there, or no longer."""


class Job(Generic[Outcome]):
    def __init__(self) -> None:
        self.id = uuid.uuid4().hex
        self.future: Future[Outcome] = Future()
        self.share_done = 0.0
        self.ended_s: float | None = None
        """On the monotonic clock."""
        self._unwanted = False

    @property
    def state(self) -> State:
        if self._unwanted:
            return "cancelled"
        if not self.future.done():
            return "running" if self.future.running() else "waiting"
        return "failed" if self.future.exception() else "done"

    @property
    def error(self) -> str | None:
        """Why it failed, in words fit for a user."""
        if self.state != "failed":
            return None
        error = self.future.exception()
        return str(error) if isinstance(error, OverflightError) else f"an internal fault: {error!r}"

    def cancel(self) -> None:
        """Waiting work never starts, and running work stops at its next report. Finished work stands."""
        if not self.future.done():
            self._unwanted = True
            self.future.cancel()

    def report(self, done: int, total: int) -> None:
        if self._unwanted:
            raise CancelledError
        self.share_done = done / max(total, 1)

    def run(self, work: Callable[[Progress], Outcome]) -> None:
        if not self.future.set_running_or_notify_cancel():
            return
        try:
            outcome = work(self.report)
        except Exception as error:
            # A job is kept long after its end, and the frames may hold a picture's pixels.
            traceback.clear_frames(error.__traceback__)
            self.future.set_exception(error)
        else:
            self.share_done = 1.0
            self.future.set_result(outcome)


class WorkQueue:
    """At most `limit` jobs hold a place, from the first byte of their upload to their end."""

    def __init__(self, workers: int, limit: int) -> None:
        self.limit = limit
        self._pool = ThreadPoolExecutor(workers, "overflight-job")
        self._lock = threading.Lock()
        self._jobs: set[Job] = set()

    def __len__(self) -> int:
        return len(self._jobs)

    @contextmanager
    def place(self) -> Iterator[Job]:
        """A job to prepare and `start` within the block; it is cancelled if the block fails."""
        job: Job = Job()
        with self._lock:
            if len(self._jobs) >= self.limit:
                raise BusyError(f"the server has {self.limit} pieces of work in hand already: try again soon")
            self._jobs.add(job)
        job.future.add_done_callback(lambda _: self._free(job))
        try:
            yield job
        except BaseException:
            job.cancel()
            raise

    def start(self, job: Job[Outcome], work: Callable[[Progress], Outcome]) -> None:
        self._pool.submit(job.run, work)

    def submit(self, work: Callable[[Progress], Outcome]) -> Job[Outcome]:
        with self.place() as job:
            self.start(job, work)
        return job

    def close(self) -> None:
        """Cancel everything, and wait for running work to notice."""
        with self._lock:
            jobs = list(self._jobs)
        for job in jobs:
            job.cancel()
        self._pool.shutdown()

    def _free(self, job: Job) -> None:
        job.ended_s = time.monotonic()
        with self._lock:
            self._jobs.discard(job)
