"""`detect` and `classify` on a video file: decode, analyse, follow the camera, track."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from overflight.errors import InputError
from overflight.geometry import Floats
from overflight.imagery.addresses import Address
from overflight.imagery.frames import Upright
from overflight.imagery.video import Video
from overflight.inference.classifier import Classifier
from overflight.jobs.flights import AnalyseFrame
from overflight.jobs.footage import MAP_SUFFIXES, Footage
from overflight.jobs.request import Request
from overflight.picture import Picture
from overflight.result import Result
from overflight.tracking.motion import CameraMotion, Glimpse
from overflight.tracking.tracker import LATE_FRAMES, Tracker

Item = TypeVar("Item")

_WORKERS = 2
_MOTION_STEP_S = 0.1
_SCENE_STEP_S = 0.25
# Timestamps are rounded, to a millisecond in some containers.
_TIME_SLACK_S = 0.001


@dataclass
class _Shot:
    """A frame to analyse, and the camera's motions since the one before."""

    index: int
    time_s: float
    picture: Picture
    motions: list[Floats | None]


def video_results(
    address: Address,
    request: Request,
    analyse_frame: AnalyseFrame,
    numbers: Iterator[int],
    progress: Callable[[float, float], None],
    note: Callable[[str], None],
) -> Iterator[Result]:
    """A result for each frame asked for. A damaged video or flight log raises after all that it can give."""
    with closing(Video(address, request.threads)) as video:
        # With a scale, a classifier would map each frame cell by cell.
        gsd_m = request.gsd_m if request.task == "detect" else None
        footage = Footage(address, request.camera, gsd_m, note, request.date)
        are_maps = [path.suffix.lower() in MAP_SUFFIXES for path in request.out]
        if are_maps and all(are_maps):
            footage.require_place()
        damage: list[InputError] = []
        shots = _until_damage(_shots(video, footage, request), damage)
        tracker = Tracker(numbers, max(video.step_s, request.every_s or 0))
        results = _analysed(shots, analyse_frame, _stamp(address), tracker)
        if request.task == "detect":
            if any(are_maps) and footage.is_placed:
                results = _with_scenes(results, Classifier(threads=request.threads, device=request.device))
            # Held back until a new track is confirmed, so that its first sightings have its number too.
            results = _delayed(results, LATE_FRAMES)
        for result in results:
            progress(min(result.time_s or 0, video.duration_s), video.duration_s)
            yield result
    if error := damage[0] if damage else footage.log_error:
        raise error


def _shots(video: Video, footage: Footage, request: Request) -> Iterator[_Shot]:
    """With `--every`, the camera is still followed through the frames between."""
    upright, camera = Upright(), CameraMotion()
    motions: list[Floats | None] = []
    is_tracking, every_s = request.task == "detect", request.every_s
    due_s = followed_s = 0.0
    for index, (time_s, frame) in enumerate(video.frames()):
        is_due = time_s + _TIME_SLACK_S >= due_s
        if not is_due and not (is_tracking and time_s + _TIME_SLACK_S >= followed_s + _MOTION_STEP_S):
            continue
        rgb = upright(frame)
        if is_tracking:
            motions.append(camera.step(Glimpse(rgb), time_s))
            followed_s = time_s
        if is_due:
            yield _Shot(index, time_s, footage.picture(rgb, time_s), motions)
            motions = []
            due_s = (math.floor((time_s + _TIME_SLACK_S) / every_s) + 1) * every_s if every_s else 0


def _analysed(
    shots: Iterator[_Shot], analyse_frame: AnalyseFrame, stamp: object, tracker: Tracker
) -> Iterator[Result]:
    """The networks work on the next frames while this thread decodes, tracks and writes."""
    with ThreadPoolExecutor(_WORKERS) as pool:
        started: Iterator[tuple[_Shot, Future[Result]]] = (
            (shot, pool.submit(analyse_frame, shot.picture, stamp and (stamp, shot.index))) for shot in shots
        )
        for shot, future in _delayed(started, _WORKERS):
            result = replace(future.result(), frame=shot.index, time_s=shot.time_s)
            if result.detections is not None:
                for motion in shot.motions:
                    tracker.follow(motion)
                found = tracker.update(result.detections, shot.picture.bounds, shot.time_s)
                result = replace(result, detections=found)
            yield result
    tracker.finish()


def _with_scenes(results: Iterator[Result], classifier: Classifier) -> Iterator[Result]:
    """For the colours of the flight path."""
    scene, due_s = None, 0.0
    for result in results:
        if (time_s := result.time_s or 0) >= due_s:
            scene, due_s = classifier(result.picture), time_s + _SCENE_STEP_S
        yield replace(result, scene=scene)


def _delayed(items: Iterator[Item], count: int) -> Iterator[Item]:
    held: deque[Item] = deque()
    for item in items:
        held.append(item)
        if len(held) > count:
            yield held.popleft()
    yield from held


def _until_damage(shots: Iterator[_Shot], damage: list[InputError]) -> Iterator[_Shot]:
    try:
        yield from shots
    except InputError as error:
        damage.append(error)


def _stamp(address: Address) -> tuple[Path, int, int] | None:
    if address.kind != "file":
        return None
    path = Path(address.name).absolute()
    status = path.stat()
    return path, status.st_size, status.st_mtime_ns
