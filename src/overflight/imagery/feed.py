"""A live source, of which only the newest frame is ever handed out."""

import os
import stat
import threading
import time
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import av
from av.container import InputContainer

from overflight.errors import InputError
from overflight.geometry import Rgb
from overflight.imagery.addresses import Address
from overflight.imagery.frames import Upright
from overflight.imagery.video import Clock, Damage, frame_step_s, packets_of, video_stream

SILENCE_S = 3.0
"""A stream that sends nothing for this long is taken as lost."""
FIRST_ANSWER_S = 8.0

_RETRY_S = 0.25
_POLL_S = 0.1
_BACKLOG_S = 0.2
_MOST_PACKETS = 1000
# FFmpeg invents these formats' timestamps from an assumed frame rate.
_UNTIMED_FORMATS = ("h264", "hevc", "mjpeg", "mpjpeg")


class LiveFrame(NamedTuple):
    number: int
    """Counted from 0, with the frames that were skipped."""
    time_s: float
    rgb: Rgb


class _Link(NamedTuple):
    """One connection."""

    decoder: av.VideoCodecContext
    upright: Upright
    has_times: bool


class _Arrival(NamedTuple):
    link: _Link
    packet: av.Packet
    at_s: float


class Feed:
    """A thread receives packets, so none wait in a socket. The caller decodes them, and keeps the last frame.

    Where even decoding cannot keep up, it starts again at the newest key frame.
    """

    def __init__(
        self, address: Address, stop: threading.Event, note: Callable[[str], None], threads: int | None = None
    ) -> None:
        self._address, self._stop, self._note, self._threads = address, stop, note, threads
        self._news = threading.Condition()
        self._arrivals: list[_Arrival] = []
        self._dropped = 0
        self._is_over = False
        self._error: Exception | None = None
        self._has_video = False
        self._trouble: str | None = None

    def frames(self) -> Generator[LiveFrame, None, None]:
        """Until the source ends or `stop` is set. A source that never gives a frame raises its cause."""
        receiver = threading.Thread(target=self._receive, name="feed", daemon=True)
        receiver.start()
        try:
            yield from self._newest_frames()
        finally:
            self._stop.set()
            receiver.join(0.5)

    def _newest_frames(self) -> Iterator[LiveFrame]:
        clock, number, last = Clock(), -1, None
        while not self._stop.is_set():
            with self._news:
                self._news.wait_for(lambda: self._arrivals or self._is_over, _POLL_S)
                arrivals, self._arrivals, is_over = self._arrivals, [], self._is_over
                number, self._dropped = number + self._dropped, 0
            newest = None
            for arrival in arrivals:
                for frame in _decoded(arrival):
                    if last and last.link is not arrival.link:
                        clock.restart()
                    waited_s = arrival.at_s - (last or arrival).at_s
                    time_s = clock.tick(frame.time if arrival.link.has_times else None, waited_s)
                    number, last, newest = number + 1, arrival, frame
            if newest is not None and last is not None:
                yield LiveFrame(number, time_s, last.link.upright(newest))
            if is_over:
                if self._error:
                    raise self._error
                if last is None:
                    raise InputError(self._address.name, "it ended before its first frame")
                return

    def _receive(self) -> None:
        try:
            while not self._stop.is_set() and not self._has_ended_after_one_connection():
                self._stop.wait(_RETRY_S)
        except Exception as error:
            self._error = error
        with self._news:
            self._is_over = True
            self._news.notify()

    def _has_ended_after_one_connection(self) -> bool:
        address = self._address
        try:
            with address.open((SILENCE_S if self._has_video else FIRST_ANSWER_S, SILENCE_S)) as container:
                is_recording = address.kind == "file" or (
                    address.target.startswith("http") and container.duration
                )
                damage = self._pass_on(
                    container, is_paced=bool(is_recording) or _needs_pace(address, container)
                )
            if is_recording and damage.cause and not self._stop.is_set():
                raise _RecordingError(address.name, damage.cause)
            if is_recording or address.kind == "pipe" or self._stop.is_set():
                return True
            cause = "the stream ended"
        except _RecordingError:
            raise
        except InputError as error:
            cause = error.cause
        except av.FFmpegError as error:
            cause = address.cause_of(error)
        if not self._has_video or address.kind in ("file", "pipe"):
            raise InputError(address.name, cause)
        if cause != self._trouble:
            lead = "still no link" if self._trouble else "the link is lost"
            self._note(f"{address.name}: {lead} ({cause}); reconnecting")
            self._trouble = cause
        return False

    def _pass_on(self, container: InputContainer, is_paced: bool) -> Damage:
        # Threads that decode several frames at once hold those frames back.
        stream = video_stream(container, "AUTO" if is_paced else "SLICE", self._threads)
        link = _Link(
            stream.codec_context, Upright(), is_paced or container.format.name not in _UNTIMED_FORMATS
        )
        backlog_s = 0 if stream.codec_context.codec.intra_only else _BACKLOG_S
        damage, clock, step_s, started_s = Damage(container), Clock(), frame_step_s(stream), time.monotonic()
        for packet in packets_of(container):
            damage.see(packet)
            if packet.stream.index != stream.index:
                continue
            if is_paced:
                stamp_s = None if packet.dts is None else float(packet.dts * packet.time_base)
                self._stop.wait(started_s + clock.tick(stamp_s, step_s) - time.monotonic())
            if self._stop.is_set():
                break
            if packet.size:
                if self._trouble:
                    self._note(f"{self._address.name}: reconnected")
                self._has_video, self._trouble = True, None
            self._queue(_Arrival(link, packet, time.monotonic()), backlog_s)
        return damage

    def _queue(self, arrival: _Arrival, backlog_s: float) -> None:
        with self._news:
            waiting = self._arrivals
            is_behind = waiting and arrival.at_s - waiting[0].at_s >= backlog_s
            if arrival.packet.size and (
                (is_behind and arrival.packet.is_keyframe) or len(waiting) >= _MOST_PACKETS
            ):
                self._dropped += len(waiting)
                waiting.clear()
            waiting.append(arrival)
            self._news.notify()


class _RecordingError(InputError):
    """Connecting again would not mend it."""


def _needs_pace(address: Address, container: InputContainer) -> bool:
    """HLS arrives a segment at a time, and a file on standard input all at once."""
    return container.format.name == "hls" or (
        address.target == "pipe:0" and stat.S_ISREG(os.fstat(0).st_mode)
    )


def _decoded(arrival: _Arrival) -> list[av.VideoFrame]:
    try:
        return arrival.link.decoder.decode(arrival.packet)
    except av.FFmpegError:
        # A radio link loses data, and the picture mends at the next key frame.
        return []
