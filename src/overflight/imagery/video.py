"""A video file, frame by frame, with true times."""

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

import av
from av.container import InputContainer

from overflight.errors import InputError
from overflight.imagery.addresses import Address
from overflight.imagery.frames import DECODER_OPTIONS

_TIMEOUT_S = (15.0, 30.0)
_SLACK_S = 0.25
_DEFAULT_RATE = 25


class Clock:
    """Frames' timestamps as seconds from the first frame. They never run backwards."""

    def __init__(self) -> None:
        self._time_s: float | None = None
        self._stamp_s: float | None = None

    def tick(self, stamp_s: float | None, likely_step_s: float) -> float:
        """`likely_step_s` serves where a timestamp is missing, or starts afresh as in joined recordings."""
        step_s = 0.0 if stamp_s is None or self._stamp_s is None else stamp_s - self._stamp_s
        self._time_s = (
            0.0 if self._time_s is None else self._time_s + (step_s if step_s > 0 else likely_step_s)
        )
        self._stamp_s = stamp_s
        return round(self._time_s, 6)

    def restart(self) -> None:
        """The next timestamp has nothing to do with the last."""
        self._stamp_s = None


def video_stream(container: InputContainer, thread_type: str, threads: int | None) -> av.VideoStream:
    """The main video, not a cover picture, ready to decode."""
    stream = cast(av.VideoStream, container.streams.best("video"))
    stream.codec_context.options = dict(DECODER_OPTIONS)
    stream.codec_context.thread_type = thread_type
    stream.codec_context.thread_count = threads or 0
    return stream


def packets_of(container: InputContainer) -> Iterator[av.Packet]:
    """Those of every stream, since sound may outlast the picture and counts towards a file's length."""
    # At the end PyAV trips over a stream that began late, as RTMP's sound may. The video is flushed by then.
    with suppress(IndexError):
        yield from container.demux()


def frame_step_s(stream: av.VideoStream) -> float:
    return 1 / float(stream.guessed_rate or stream.average_rate or _DEFAULT_RATE)


class Damage:
    """Takes note of a file's packets, to say at its end what was wrong with it."""

    def __init__(self, container: InputContainer) -> None:
        self._start_s = (container.start_time or 0) / av.time_base
        self.duration_s = (container.duration or 0) / av.time_base
        self._end_s = 0.0
        self._slack_s = _SLACK_S
        self._is_last_cut = False
        self.lost_frames = 0

    def see(self, packet: av.Packet) -> None:
        if packet.size:
            self._is_last_cut = packet.is_corrupt
        if packet.pts is not None and packet.time_base:
            end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base) - self._start_s
            if self._end_s and packet.stream.type == "video":
                self._slack_s = max(self._slack_s, end_s - self._end_s)
            self._end_s = max(self._end_s, end_s)

    @property
    def cause(self) -> str | None:
        if self._end_s and self.duration_s - self._end_s > self._slack_s + max(self._start_s, 0):
            return f"the video is truncated: it ends at {self._end_s:.1f} s of {self.duration_s:.1f} s"
        if self._is_last_cut:
            return "the video is truncated: it ends in the middle of a frame"
        if self.lost_frames:
            return f"the video is damaged: {self.lost_frames:,} of its frames could not be decoded whole"
        return None


class Video:
    def __init__(self, address: Address, threads: int | None = None) -> None:
        self._address = address
        self._container = address.open(_TIMEOUT_S)
        self._stream = video_stream(self._container, "AUTO", threads)
        self._damage = Damage(self._container)
        self.duration_s = self._damage.duration_s
        """0 where the file does not say."""
        self.step_s = frame_step_s(self._stream)

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame with its time. A damaged file gives all that it can before its error."""
        clock, is_empty = Clock(), True
        for frame in self._decoded():
            self._damage.lost_frames += frame.is_corrupt
            is_empty = False
            yield clock.tick(frame.time, self.step_s), frame
        if cause := self._damage.cause or (is_empty and "the video is truncated or empty: it holds no frame"):
            raise InputError(self._address.name, cause)

    def close(self) -> None:
        self._container.close()

    def _decoded(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in packets_of(self._container):
                self._damage.see(packet)
                if packet.stream.index == self._stream.index:
                    try:
                        yield from self._stream.decode(packet)
                    except av.FFmpegError:
                        self._damage.lost_frames += 1
        except av.FFmpegError as error:
            cause = f"the video is truncated or damaged ({error.strerror})"
            raise InputError(self._address.name, cause) from None
