"""A video's frames as pictures, placed by its flight log."""

from collections.abc import Callable
from pathlib import Path

from overflight.errors import InputError
from overflight.geometry import Rgb
from overflight.ground.camera import CameraOptions, CameraPlacement
from overflight.ground.flight_log import FlightLog, flight_log_of, log_beside, read_flight_log
from overflight.imagery.addresses import Address
from overflight.imagery.array import ArrayPicture
from overflight.imagery.subtitles import subtitles_in
from overflight.outputs.flight_map import NO_LOG

MAP_SUFFIXES = (".geojson", ".gpkg")


class Footage:
    """A log's heights never set a frame's scale: the ground may lie far below the take-off point."""

    def __init__(
        self,
        address: Address,
        camera: CameraOptions,
        gsd_m: float | None,
        note: Callable[[str], None],
        date: str | None = None,
    ) -> None:
        self._name, self._camera, self._gsd_m, self._date = address.name, camera, gsd_m, date
        self._log: FlightLog | None = None
        self.log_path = log_beside(Path(address.name)) if address.kind == "file" else None
        self.log_error: InputError | None = None
        """Why the log beside the video could not be read. The video is analysed all the same."""
        if self.log_path:
            try:
                log = read_flight_log(self.log_path)
            except InputError as error:
                self.log_error = error
                return
        else:
            log = flight_log_of(subtitles_in(address) if address.kind == "file" else [])
        if log.cues:
            self._log = log
            if not date and (taken := log.cues[0].pose.taken):
                self._date = taken.date().isoformat()
        if log.cues or self.log_path:
            for remark in _remarks(log, camera):
                note(f"{self.log_path or self._name}: {remark}")
        elif camera != CameraOptions():
            note(f"{self._name}: has no flight log, so the camera's options give no position")

    @property
    def is_placed(self) -> bool:
        return self._log is not None

    def require_place(self) -> None:
        if not self.is_placed:
            raise self.log_error or InputError(self._name, NO_LOG)

    def picture(self, rgb: Rgb, time_s: float) -> ArrayPicture:
        gsd_m = (self._gsd_m, self._gsd_m) if self._gsd_m else None
        picture = ArrayPicture(rgb, self._name, gsd_m=gsd_m, date=self._date)
        if self._log:
            width, height = picture.width, picture.height
            pose = self._camera.applied(self._log.pose_at(time_s, width, height), width)
            picture.placement = CameraPlacement(pose, width, height, or_drone=True)
        return picture


def _remarks(log: FlightLog, camera: CameraOptions) -> list[str]:
    if not log.cues:
        return ["the subtitles hold no GPS position, so the results have none"]
    # Judged at the top of the flight, since a drone on the ground has no height.
    highest = max(log.cues, key=lambda cue: cue.pose.height_m or 0)
    advice = camera.applied(log.pose_at(highest.time_s, 1, 1), 1).advice
    remarks = [advice] if advice else []
    if log.is_cut_short:
        last_s = log.cues[-1].time_s
        remarks.append(f"the subtitle file is truncated: its last whole position is at {last_s:.1f} s")
    if log.has_doubtful_height and not advice and not camera.height_m:
        remarks.append(
            "its altitude is taken as the height above the ground; if it is above the sea, give --height"
        )
    return remarks
