"""Each task as parts whose answers are plain arrays, for threads to share out and a journal to keep."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar
from weakref import WeakKeyDictionary

import cv2

from overflight.cores import granted_cores
from overflight.detections import Detections
from overflight.geometry import Window
from overflight.imagery.opening import open_picture
from overflight.imagery.sources import files_of, is_url, is_video, remote_stamp, stamp
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.inference.scene_map import classes_of, joined_map, map_part, map_parts, wants_map
from overflight.inference.search import MAX_READERS
from overflight.jobs.journal import Arrays, Journal
from overflight.jobs.request import Request
from overflight.outputs.writers import check_targets
from overflight.picture import Picture
from overflight.result import Result
from overflight.scene import Scene

if TYPE_CHECKING:
    from overflight.jobs.cluster import Cluster

Analyst = TypeVar("Analyst", Detector, Classifier)
Windows = Callable[[Picture], Sequence[Window] | None]
"""Where to search a picture; None for all over."""

# Past this many, the threads only wait for the interpreter.
_MOST_LANES = 16
_FILES_TO_REPAY_A_LANE = 4


class Work(ABC, Generic[Analyst]):
    """What is done with each picture. `analyse` is called from `workers` threads at once."""

    kind: type[Analyst]
    cluster: "Cluster | None" = None

    def __init__(self, request: Request, names: Mapping[str, str], journal: Journal) -> None:
        """`names` gives what each source is called in results."""
        cores = min(request.threads or granted_cores(), granted_cores())
        # One network keeps all the cores busy on a large picture. Many files go faster side by side.
        side_by_side = (
            request.device == "cpu"
            and len(names) >= _FILES_TO_REPAY_A_LANE * cores
            and not any(map(is_video, names))
        )
        self.workers = min(cores, _MOST_LANES if side_by_side else MAX_READERS)
        cv2.setNumThreads(1 if side_by_side else cores)
        self.analyst: Analyst = self.kind(
            request.model,
            min_score=request.min_score,
            threads=cores,
            device=request.device,
            side_by_side=side_by_side,
        )
        self._request, self._names, self._journal = request, names, journal
        self._settings = (self.analyst.model.digest, self.analyst.min_score, request.device, request.bands)
        self._stamps: WeakKeyDictionary[Picture, str | None] = WeakKeyDictionary()

    def open(self, source: str) -> Picture:
        request = self._request
        picture = open_picture(source, gsd_m=request.gsd_m, bands=request.bands, date=request.date)
        picture.name = self._names[source]
        # A mosaic's sources are inputs too, which only opening it reveals.
        if len(files := files_of(picture)) > 1:
            check_targets(request.targets, files)
        self._stamps[picture] = remote_stamp(source) if is_url(source) else stamp(picture)
        return picture

    @abstractmethod
    def parts(self, picture: Picture) -> Sequence[Window]: ...

    def analyse(self, picture: Picture, part: Window) -> Arrays:
        if self.cluster:
            compute = partial(self.cluster.answer, self.answer, picture, part)
        else:
            compute = partial(self.answer, self.analyst, picture, part)
        if (pixels_stamp := self._stamps[picture]) is None:
            return compute()
        return self._journal.answer((self._settings, pixels_stamp, picture.gsd_m, part), compute)

    def frame_result(self, frame: Picture, pixels_stamp: object) -> Result:
        """A video's frame, on this machine. `pixels_stamp` changes when its pixels do, or is None."""
        answers = []
        for part in self.parts(frame):
            compute = partial(self.answer, self.analyst, frame, part)
            question = (self._settings, pixels_stamp, frame.gsd_m, part)
            answers.append(self._journal.answer(question, compute) if pixels_stamp else compute())
        return self.result(frame, answers)

    def abandon(self) -> None:
        """Stop waiting for the parts that are under way, where that is possible."""
        if self.cluster:
            self.cluster.abandon()

    @staticmethod
    @abstractmethod
    def answer(analyst: Analyst, picture: Picture, part: Window) -> Arrays:
        """All of the work that needs the network. It may run on another machine."""

    @abstractmethod
    def result(self, picture: Picture, answers: Sequence[Arrays]) -> Result: ...


class Detecting(Work[Detector]):
    kind = Detector

    def __init__(
        self, request: Request, names: Mapping[str, str], journal: Journal, windows: Windows
    ) -> None:
        super().__init__(request, names, journal)
        self._windows = windows

    def parts(self, picture: Picture) -> Sequence[Window]:
        return self.analyst.parts(picture, self._windows(picture))

    @staticmethod
    def answer(analyst: Detector, picture: Picture, part: Window) -> Arrays:
        return _arrays(analyst.detect_part(picture, part))

    def result(self, picture: Picture, answers: Sequence[Arrays]) -> Result:
        found = _detections(answers, self.analyst.card.class_names)
        return Result(picture, detections=self.analyst.merged(picture, found))


class Classifying(Work[Classifier]):
    kind = Classifier

    def parts(self, picture: Picture) -> Sequence[Window]:
        return map_parts(self.analyst, picture) if wants_map(self.analyst, picture) else [picture.bounds]

    @staticmethod
    def answer(analyst: Classifier, picture: Picture, part: Window) -> Arrays:
        if wants_map(analyst, picture):
            return _arrays(map_part(analyst, picture, part))
        return {"scores": analyst(picture).scores}

    def result(self, picture: Picture, answers: Sequence[Arrays]) -> Result:
        classifier = self.analyst
        if wants_map(classifier, picture):
            cells = _detections(answers, classes_of(classifier))
            return Result(picture, scene_map=joined_map(classifier, picture, cells))
        scene = Scene(answers[0]["scores"], classifier.card.class_names, classifier.min_score)
        return Result(picture, scene=scene)


@contextmanager
def opened_work(
    request: Request, names: Mapping[str, str], journal: Journal, windows: Windows
) -> Iterator[Work]:
    """The request's work, on this machine or on its cluster."""
    work: Work = (
        Detecting(request, names, journal, windows)
        if request.task == "detect"
        else Classifying(request, names, journal)
    )
    if request.cluster is None:
        yield work
        return
    from overflight.jobs.cluster import Cluster

    with Cluster(request.cluster, work.analyst, request.device) as cluster:
        work.cluster, work.workers = cluster, cluster.workers
        yield work


def _arrays(found: Detections) -> Arrays:
    return {"xyxy": found.xyxy, "scores": found.scores, "class_ids": found.class_ids}


def _detections(answers: Sequence[Arrays], classes: tuple[str, ...]) -> list[Detections]:
    return [Detections(answer["xyxy"], answer["scores"], answer["class_ids"], classes) for answer in answers]
