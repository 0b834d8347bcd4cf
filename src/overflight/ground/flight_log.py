"""The flight log that a DJI drone writes as subtitles, beside each video or inside it."""

import bisect
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from overflight.errors import InputError
from overflight.ground.camera import NO_FIX, Pose, focal_px_of_equivalent, is_fix

MAX_BYTES = 200_000_000

# Logs have a cue a second at least, and the oldest drones write their first after one second.
_REACH_S = 1.05
_NUMBER = r"([-+]?\d{1,9}(?:\.\d+)?)"
_TRIPLE = rf" ?\( *{_NUMBER}[^,()]{{0,3}}, *{_NUMBER}[^,()]{{0,3}},"
_GPS = re.compile(rf"\b(?:GPS|RTK){_TRIPLE} *([^()]*)\)")
_GIMBAL = re.compile(rf"\bG\.PRY{_TRIPLE} *{_NUMBER}[^,()]{{0,3}}\)")
# The look-ahead refuses a number at which the file was cut off.
_FIELD = re.compile(rf"\b([A-Za-z_]+) ?[: ] ?{_NUMBER}(?=[^\d.])")
_CLOCK = re.compile(r"\b(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d):(\d\d):(\d\d)(?:[,.](\d{3}))?")


class Cue(NamedTuple):
    time_s: float
    pose: Pose
    equivalent_mm: float | None
    """The 35 mm equivalent focal length."""


@dataclass(frozen=True)
class FlightLog:
    cues: list[Cue]
    """Those with a position, in order of time."""
    is_cut_short: bool = False
    has_doubtful_height: bool = False
    """True for a bare `altitude`, which the log does not say is above take-off or above the sea."""

    def pose_at(self, time_s: float, width: int, height: int) -> Pose:
        """The pose for a frame of this size, between the cues around it; `NO_FIX` where there is no cue."""
        index = bisect.bisect_right(self.cues, time_s, key=lambda cue: cue.time_s)
        near = self.cues[max(0, index - 1) : index + 1]
        near = [cue for cue in near if abs(cue.time_s - time_s) <= _REACH_S]
        if not near:
            return NO_FIX
        first, last = near[0], near[-1]
        focal_px = first.equivalent_mm and focal_px_of_equivalent(first.equivalent_mm, width, height)
        share = (time_s - first.time_s) / (last.time_s - first.time_s) if len(near) == 2 else 0
        between = {
            name: _between(getattr(first.pose, name), getattr(last.pose, name), share, name != "height_m")
            for name in ("longitude", "latitude", "height_m", "heading_deg", "pitch_deg", "roll_deg")
        }
        return replace(first.pose, focal_px=focal_px, **between)  # type: ignore[arg-type]


def log_beside(video: Path) -> Path | None:
    candidates = (video.with_suffix(suffix) for suffix in (".SRT", ".srt", ".Srt"))
    return next((path for path in candidates if path.is_file()), None)


def read_flight_log(path: Path) -> FlightLog:
    """Sound subtitles that hold no position give a log without cues."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(path, f"is over the limit of {MAX_BYTES // 10**6} MB for a flight log")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    texts = _timed_texts(text) if "-->" in text else _clocked_texts(text)
    if not texts:
        cause = "it holds no timed cue in UTF-8" if text.strip() else "it is empty"
        raise InputError(path, f"the subtitle file is broken: {cause}")
    is_cut_short = len(texts) > 1 and len(_names(texts[-1][1])) < len(_names(texts[-2][1]))
    # Subtitle readers strip the line's end, which is what tells a whole last number from a cut one.
    return replace(flight_log_of(texts, end=text[-1].strip("0123456789")), is_cut_short=is_cut_short)


def flight_log_of(texts: Sequence[tuple[float, str]], end: str = "\n") -> FlightLog:
    """From each subtitle's start in seconds and its text. `end` follows the last text."""
    cues = [_cue(time_s, text + "\n") for time_s, text in texts[:-1]]
    cues += [_cue(time_s, text + end) for time_s, text in texts[-1:]]
    return FlightLog(
        sorted(filter(None, cues), key=lambda cue: cue.time_s),
        has_doubtful_height=any("[altitude" in text for _, text in texts),
    )


def _timed_texts(text: str) -> list[tuple[float, str]]:
    import pysubs2

    return [(event.start / 1000, event.plaintext) for event in pysubs2.SSAFile.from_string(text, "srt")]


def _clocked_texts(text: str) -> list[tuple[float, str]]:
    """Some logs have no subtitle times, only the drone's clock."""
    clocked = [(clock, block) for block in text.split("\n\n") if (clock := _clock(block))]
    return [((clock - clocked[0][0]).total_seconds(), block) for clock, block in clocked]


def _names(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]{3,}(?= ?[:(])", text))


def _cue(time_s: float, text: str) -> Cue | None:
    fields = {name.lower(): value for name, value in _FIELD.findall(text)}

    def number(*names: str) -> float | None:
        return next((float(fields[name]) for name in names if name in fields), None)

    longitude, latitude = number("longitude", "longtitude"), number("latitude")
    if gps := _GPS.search(text):
        longitude, latitude = float(gps[1]), float(gps[2])
        # The Matrice 300 ends with metres, not a count of satellites, and puts the latitude first.
        if gps[3].endswith("M"):
            longitude, latitude = latitude, longitude
    if longitude is None or latitude is None or not is_fix(longitude, latitude):
        return None
    pitch, roll, yaw = number("gb_pitch"), number("gb_roll"), number("gb_yaw")
    if gimbal := _GIMBAL.search(text):
        pitch, roll, yaw = map(float, gimbal.groups())
    height_m = number("rel_alt", "h", "barometer", "hb", "altitude")
    pose = Pose(longitude, latitude, height_m, yaw, pitch, roll or 0.0, taken=_clock(text))
    return Cue(time_s, pose, _equivalent_mm(fields))


def _equivalent_mm(fields: dict[str, str]) -> float | None:
    """Unknown under digital zoom, because the log does not say whether the length includes it."""
    written = fields.get("focal_len", "0")
    if float(written) <= 0 or float(fields.get("dzoom_ratio", 1)) not in (1, 10_000):
        return None
    return float(written) if "." in written else float(written) / 10


def _clock(text: str) -> datetime | None:
    if not (match := _CLOCK.search(text)):
        return None
    year, month, day, hour, minute, second, milliseconds = map(int, match.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second, 1000 * milliseconds)
    except ValueError:
        return None


def _between(first: float | None, last: float | None, share: float, is_angle: bool) -> float | None:
    if first is None or last is None:
        return first
    if not is_angle:
        return first + share * (last - first)
    return math.remainder(first + share * math.remainder(last - first, 360), 360)
