"""What a run does for drones: it follows objects through videos and photos, and places them."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from overflight.errors import InputError, UsageError, require_extra
from overflight.ground.camera import CameraOptions, CameraPlacement
from overflight.jobs.request import Request
from overflight.picture import Picture
from overflight.result import Result
from overflight.tracking.photos import PhotoTracker

AnalyseFrame = Callable[[Picture, object], Result]
"""Takes a frame, and a value that changes when its pixels do or None. Two threads may call it at once."""


class Flights:
    """Track numbers run on from one input to the next, so each names one object of the whole run."""

    def __init__(
        self,
        request: Request,
        names: Mapping[str, str],
        analyse_frame: AnalyseFrame,
        note: Callable[[str], None],
    ) -> None:
        """`names` gives what each source is called in results."""
        self._request, self._names, self._analyse_frame, self._note = request, names, analyse_frame, note
        self._numbers = itertools.count(1)
        self._photos = PhotoTracker(self._numbers)
        self._told: set[str] = set()

    def video(self, source: str, progress: Callable[[float, float], None]) -> Iterator[Result]:
        name = self._names[source]
        try:
            require_extra("video")
            from overflight.imagery.addresses import address_of
            from overflight.jobs.video import video_results

            address = replace(address_of(source), name=name)
            yield from video_results(
                address, self._request, self._analyse_frame, self._numbers, progress, self._note
            )
        except UsageError as error:
            raise InputError(name, str(error)) from None

    def with_photos_placed(self, outcomes: Iterable[Result | InputError]) -> Iterator[Result | InputError]:
        """Each drone photo gets the camera's options and its tracks. Other outcomes pass as they are."""
        for outcome in outcomes:
            yield outcome if isinstance(outcome, InputError) else self._placed(outcome)

    def _placed(self, result: Result) -> Result:
        if result.frame is not None:
            return result
        result = placed_photo(result, self._request.camera, self._photos)
        placement = result.picture.placement
        advice = placement.pose.advice if isinstance(placement, CameraPlacement) else None
        if advice and advice not in self._told:
            self._told.add(advice)
            self._note(f"{result.picture.name} and any like it: {advice}")
        return result


def placed_photo(result: Result, camera: CameraOptions, tracker: PhotoTracker) -> Result:
    """A drone photo's result with its positions and tracks. Any other picture's is left as it is."""
    picture, tagged = result.picture, result.picture.placement
    if not isinstance(tagged, CameraPlacement):
        return result
    pose = camera.applied(tagged.pose, picture.width)
    picture.placement = replace(tagged, pose=pose, or_drone=True)
    if result.detections is None:
        return result
    found = replace(result.detections, placement=picture.placement)
    return replace(result, detections=tracker.update(picture, pose, found))
