"""All that a running server holds: its models, its queues, its jobs and the pictures open in its page."""

import threading
import time
from pathlib import Path

from overflight.imagery.opening import check_options
from overflight.jobs.answers import Answer, Question, answer
from overflight.jobs.library import Library
from overflight.jobs.served_models import ServedModels
from overflight.jobs.viewing import Viewing
from overflight.jobs.work_queue import Job, MissingError, Progress, WorkQueue
from overflight.jobs.workspace import Workspace

MAX_CALLS = 64
MAX_JOBS = 16
JOBS_KEPT = 256
JOBS_KEPT_S = 3600

_VIEWINGS_KEPT = 6


class Service:
    def __init__(
        self,
        models: ServedModels,
        workspace: Workspace,
        folder: Path | None = None,
        gsd_m: float | None = None,
        bands: tuple[int, ...] | None = None,
    ) -> None:
        """`gsd_m` serves every picture that does not know its own scale."""
        check_options(gsd_m, bands)
        self.models, self.workspace, self.gsd_m, self.bands = models, workspace, gsd_m, bands
        self.library = Library(workspace, folder, gsd_m, bands)
        # Apart, so that neither a caller nor the page waits behind a job of many minutes.
        self.calls = WorkQueue(models.lanes, MAX_CALLS)
        self.jobs = WorkQueue(2, MAX_JOBS)
        self.page_work = WorkQueue(3, MAX_JOBS)
        self._kept: dict[str, Job[Answer]] = {}
        self._viewings: dict[str, Viewing] = {}
        self._lock = threading.Lock()

    def start(self, queue: WorkQueue, job: Job[Answer], question: Question) -> None:
        def work(progress: Progress) -> Answer:
            is_crowded = queue is self.calls and len(queue) >= self.models.lanes
            return answer(question, self.models, progress, side_by_side=is_crowded)

        queue.start(job, work)

    def keep(self, job: Job[Answer]) -> None:
        """Let a job be found by its id, until well after it ends."""
        self._kept[job.id] = job
        ended = sorted((kept.ended_s, kept.id) for kept in self._kept.values() if kept.ended_s is not None)
        for rank, (ended_s, job_id) in enumerate(reversed(ended)):
            if rank >= JOBS_KEPT or time.monotonic() - ended_s > JOBS_KEPT_S:
                del self._kept[job_id]

    def job(self, job_id: str) -> Job[Answer]:
        if job_id not in self._kept:
            raise MissingError("there is no such job, or no longer")
        return self._kept[job_id]

    def viewing(self, entry_id: str, *, refresh: bool = False) -> Viewing:
        """The picture, opened on first asking, and with `refresh` again if its files have changed."""
        with self._lock:
            viewing = None if refresh else self._viewings.get(entry_id)
        # Outside the lock, since a sample is drawn on first opening.
        viewing = viewing or Viewing(self.library.entry(entry_id), self.library, self.models, self.page_work)
        with self._lock:
            known = self._viewings.pop(entry_id, viewing)
            if known.version == viewing.version:
                viewing = known
            else:
                known.close()
            self._viewings[entry_id] = viewing
            if len(self._viewings) > _VIEWINGS_KEPT:
                self._close(next(iter(self._viewings)))
            return viewing

    def remove_upload(self, entry_id: str) -> None:
        with self._lock:
            self._close(entry_id)
            self.library.remove(self.library.entry(entry_id))

    def _close(self, entry_id: str) -> None:
        if viewing := self._viewings.pop(entry_id, None):
            viewing.close()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        for queue in (self.calls, self.jobs, self.page_work):
            queue.close()
        for viewing in self._viewings.values():
            viewing.close()
        self.library.close()
