"""One picture that is open in the page: its tiles, its analysis and its review."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from overflight.datasets.reviews import Mark, Review, look_of, read_review, write_review
from overflight.errors import InputError
from overflight.imagery.view_tiles import ViewTiles
from overflight.jobs.answers import result_of
from overflight.jobs.library import Entry, Library
from overflight.jobs.served_models import ServedModels
from overflight.jobs.work_queue import Job, Progress, WorkQueue
from overflight.picture import Picture
from overflight.result import Result

LEAST_SCORE = 0.05
"""The low end of the page's slider."""
_GAVE_UP = ("cancelled", "failed")


class Analysis(NamedTuple):
    result: Result
    """Detections down to `LEAST_SCORE`, and the scene or its map."""
    notes: list[str]
    """Why one of the two is missing."""


class Viewing:
    def __init__(self, entry: Entry, library: Library, models: ServedModels, queue: WorkQueue) -> None:
        self.entry, self.models = entry, models
        self.picture = library.open(entry)
        self.version = library.version(entry, self.picture)
        self.tiles = ViewTiles(self.picture, library.tile_cache(entry, self.version))
        self.least_score = min(LEAST_SCORE, models.detector().min_score)
        self._library, self._queue = library, queue
        self._lock = threading.RLock()
        self._analysis: Job[Analysis] | None = None
        self._overview: Job[None] | None = None

    @property
    def is_reviewed(self) -> bool:
        return self._library.saved_review(self.entry) is not None

    def analysis(self, *, retry: bool = False) -> Job[Analysis]:
        """Started on first asking, and with `retry` again if it was cancelled or failed."""
        with self._lock:
            if self._analysis is None or (retry and self._analysis.state in _GAVE_UP):
                self._analysis = self._queue.submit(self._analyse)
            return self._analysis

    def overview(self, *, retry: bool = False) -> Job[None]:
        """The building of the cached pyramid, started as the analysis is."""
        with self._lock:
            if self._overview is None or (retry and self._overview.state in _GAVE_UP):
                self._overview = self._queue.submit(self.tiles.build)
            return self._overview

    def analysed(self) -> Analysis:
        return self.analysis(retry=True).future.result()

    def review(self) -> Review | None:
        """The detections with the saved verdicts; None if the picture could not be searched.

        The file is read each time, since another tab or server may have written it.
        """
        found = self.analysed().result.detections
        if found is None:
            return None
        path = self._library.saved_review(self.entry)
        return (review_of(self.picture, path) if path else self._blank_review()).with_detections(found)

    def save(self, changes: list[Mark], min_score: float) -> None:
        self.analysed()
        with self._lock:
            review = self.review()
            if review is None:
                raise InputError(self.entry.name, "was not searched, so it has no boxes to review")
            target = self._library.review_target(self.entry)
            is_beside = target.parent == self.entry.path.parent
            picture = self.entry.path.name if is_beside else str(self.entry.path)
            # Made anew, which checks its boxes: `replace` skips that in some versions of msgspec.
            fields = msgspec.structs.asdict(review.changed(changes, min_score))
            fields["picture"] = picture
            write_review(target, Review(**fields))

    def cancel_analysis(self) -> None:
        if self._analysis:
            self._analysis.cancel()

    def cancel_overview(self) -> None:
        if self._overview:
            self._overview.cancel()

    def close(self) -> None:
        self.cancel_analysis()
        self.cancel_overview()
        self.picture.close()

    def _analyse(self, progress: Progress) -> Analysis:
        def stage(start: float, share: float) -> Progress:
            return lambda done, total: progress(round(1000 * (start + share * done / max(total, 1))), 1000)

        # Ground that is too coarse for one model may still suit the other.
        detector = self.models.detector(min_score=self.least_score)
        found, named, failures = None, Result(self.picture), []
        try:
            found = result_of(detector, self.picture, stage(0, 0.7)).detections
        except InputError as error:
            failures.append(error)
        try:
            named = result_of(self.models.classifier(), self.picture, stage(0.7, 0.3))
        except InputError as error:
            if failures:
                raise failures[0] from None
            failures.append(error)
        return Analysis(replace(named, detections=found), list(map(str, failures)))

    def _blank_review(self) -> Review:
        picture = self.picture
        return Review(
            picture="",
            width=picture.width,
            height=picture.height,
            look=look_of(picture),
            classes=(),
            min_score=self.models.detector().min_score,
        )


def review_of(picture: Picture, path: Path) -> Review:
    """A saved review. One that is broken or out of date is reported, and so never written over."""
    review = read_review(path)
    if not review.shows(picture):
        raise InputError(path, "was made for another picture of this name: move or delete it")
    return review
