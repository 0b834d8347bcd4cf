"""`watch`: a live feed through the models, into a sink and the recordings."""

import itertools
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from overflight.ground.camera import CameraOptions
from overflight.imagery.addresses import Address
from overflight.imagery.feed import Feed
from overflight.jobs.footage import MAP_SUFFIXES, Footage
from overflight.jobs.live_analysis import LiveAnalysis
from overflight.outputs.run import Run
from overflight.outputs.tally import Tally
from overflight.outputs.writers import check_targets, open_writers
from overflight.result import Result

Sink = Callable[[Result, int], None]
"""Takes a frame's result, and how many frames were skipped before it."""

_GROWING_SUFFIXES = (".mp4", ".csv")


@dataclass
class Watch:
    """`run` goes on until the source ends or `stop` is set. The counts may be read at any time."""

    address: Address
    analysis: LiveAnalysis
    note: Callable[[str], None]
    out: Sequence[Path] = ()
    camera: CameraOptions = field(default_factory=CameraOptions)
    gsd_m: float | None = None
    threads: int | None = None

    stop: threading.Event = field(default_factory=threading.Event, init=False)
    tally: Tally = field(default_factory=Tally, init=False)
    analysed: int = field(default=0, init=False)
    skipped: int = field(default=0, init=False)

    def run(self, sink: Sink) -> None:
        # OpenCV's share of a frame is small, and its idle threads would spin against the engine's.
        cv2.setNumThreads(1)
        footage = Footage(self.address, self.camera, self.gsd_m, self.note)
        if any(path.suffix.lower() in MAP_SUFFIXES for path in self.out):
            footage.require_place()
        if footage.log_error:
            self.note(f"{footage.log_error}; the results will have no position")
        check_targets(self.out, filter(None, [self.address.name, footage.log_path]))
        feed = Feed(self.address, self.stop, self.note, self.threads)
        with open_writers(self.out, self._as_run()) as writers, closing(feed.frames()) as frames:
            for frame in frames:
                if not self.analysed:
                    self._keep_earlier_recordings()
                result = self.analysis(footage.picture(frame.rgb, frame.time_s), frame.number, frame.time_s)
                skipped = frame.number - self.analysed - self.skipped
                self.analysed, self.skipped = self.analysed + 1, self.skipped + skipped
                self.tally.add(result)
                sink(result, skipped)
                writers.write(result)

    def _as_run(self) -> Run:
        analysis = self.analysis
        first = analysis.detectors[0] if analysis.detectors else analysis.classifier
        assert first is not None
        classes = analysis.classes or first.card.class_names
        return Run(first.card.task, analysis.name, classes, first.min_score, [self.address.name], live=True)

    def _keep_earlier_recordings(self) -> None:
        """A board that starts again after a power cut repeats its command, and a flight cannot be redone."""
        for path in self.out:
            if path.suffix.lower() in _GROWING_SUFFIXES and path.exists():
                names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
                kept = path.rename(next(name for name in names if not name.exists()))
                self.note(f"The earlier {path} is now {kept}")
