"""Each task as parts whose answers are plain arrays, for threads to share out and a journal to keep."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from overflight.cores import granted_cores
from overflight.detections import Detections
from overflight.geometry import Window
from overflight.imagery.opening import open_picture
from overflight.imagery.sources import is_video
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.jobs.journal import Arrays, Journal
from overflight.jobs.request import Request
from overflight.picture import Picture
from overflight.result import Result
from overflight.scene import Scene

Analyst = TypeVar("Analyst", Detector, Classifier)

_MOST_READERS = 4
# Past this many, the threads only wait for the interpreter.
_MOST_LANES = 8
_FILES_TO_REPAY_A_LANE = 4


class Work(ABC, Generic[Analyst]):
    """What is done with each picture. `analyse` is called from `workers` threads at once."""

    def __init__(self, kind: type[Analyst], request: Request, names: Sequence[str], journal: Journal) -> None:
        cores = min(request.threads or granted_cores(), granted_cores())
        # One network keeps all the cores busy on a large picture. Many files go faster side by side,
        # in lanes that have a network each.
        self._has_lanes = (
            request.device == "cpu"
            and len(names) >= _FILES_TO_REPAY_A_LANE * cores
            and not any(map(is_video, names))
        )
        self.workers = min(cores, _MOST_LANES if self._has_lanes else _MOST_READERS)
        threads = cores // self.workers if self._has_lanes else cores
        self._load: Callable[[], Analyst] = lambda: kind(
            request.model, min_score=request.min_score, threads=threads, device=request.device
        )
        self.analyst: Analyst = self._load()
        self._idle: SimpleQueue[Analyst] = SimpleQueue()
        self._idle.put(self.analyst)
        self._request, self._journal = request, journal
        self._settings = (self.analyst.model.digest, self.analyst.min_score, request.device, request.bands)

    def open(self, source: str) -> Picture:
        request = self._request
        return open_picture(source, gsd_m=request.gsd_m, bands=request.bands, date=request.date)

    @abstractmethod
    def parts(self, picture: Picture) -> Sequence[Window]: ...

    def analyse(self, picture: Picture, part: Window) -> Arrays:
        return self._remembered(picture, part, None)

    @abstractmethod
    def result(self, picture: Picture, answers: Sequence[Arrays]) -> Result: ...

    @abstractmethod
    def _answer(self, picture: Picture, part: Window) -> Arrays: ...

    def _remembered(self, picture: Picture, part: Window, pixels_stamp: object) -> Arrays:
        if pixels_stamp is None:
            return self._answer(picture, part)
        question = (self._settings, picture.name, pixels_stamp, picture.gsd_m, part)
        return self._journal.answer(question, lambda: self._answer(picture, part))

    @contextmanager
    def _lane(self) -> Iterator[Analyst]:
        try:
            analyst = self._idle.get_nowait() if self._has_lanes else self.analyst
        except Empty:
            analyst = self._load()
        yield analyst
        if self._has_lanes:
            self._idle.put(analyst)


class Detecting(Work[Detector]):
    def parts(self, picture: Picture) -> Sequence[Window]:
        return self.analyst.parts(picture)

    def result(self, picture: Picture, answers: Sequence[Arrays]) -> Result:
        found = [Detections(**answer, classes=self.analyst.card.class_names) for answer in answers]
        return Result(picture, detections=self.analyst.merged(picture, found))

    def _answer(self, picture: Picture, part: Window) -> Arrays:
        with self._lane() as detector:
            return _arrays(detector.detect_part(picture, part))


class Classifying(Work[Classifier]):
    def parts(self, picture: Picture) -> Sequence[Window]:
        return [picture.bounds]

    def result(self, picture: Picture, answers: Sequence[Arrays]) -> Result:
        classifier = self.analyst
        return Result(
            picture, scene=Scene(answers[0]["scores"], classifier.card.class_names, classifier.min_score)
        )

    def _answer(self, picture: Picture, part: Window) -> Arrays:
        with self._lane() as classifier:
            return {"scores": classifier(picture).scores}


def _arrays(found: Detections) -> Arrays:
    return {"xyxy": found.xyxy, "scores": found.scores, "class_ids": found.class_ids}
