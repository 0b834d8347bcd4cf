"""`.mp4`: H.264 with the results drawn on it and the source's own timing, as browsers play it."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.reformatter import VideoReformatter

from overflight.errors import InputError, OverflightError, UsageError
from overflight.files import written_whole
from overflight.geometry import Rgb
from overflight.outputs.drawing import drawn
from overflight.outputs.run import Run, Write
from overflight.outputs.steady_scene import SteadyScene
from overflight.outputs.writers import targets_of
from overflight.result import Result

_TICKS_A_S = 90_000
_KEYFRAME_S = 2.0
_SYNC_S = 1.0
_WHOLE = {"movflags": "faststart"}
# Fragments that each stand alone, so that the file needs no index at its end.
_GROWING = {"movflags": "empty_moov+default_base_moof", "frag_duration": "300000", "flush_packets": "1"}
_FFMPEG_BT601 = 6


@contextmanager
def video_writer(path: Path, run: Run) -> Iterator[Write]:
    if not run.has_frames:
        raise UsageError(
            f"{path}: only a video gives an .mp4 file; the drawings on a picture go in .png or .jpg"
        )
    targets = targets_of(path, run)
    name, film, steady = None, None, SteadyScene()

    def write(result: Result) -> None:
        nonlocal name, film, steady
        if result.time_s is None:
            raise InputError(result.picture.name, f"is a picture, so it cannot go in {path.name}")
        if film is None or name != result.picture.name:
            stack.close()
            name, steady = result.picture.name, SteadyScene()
            film = stack.enter_context(_opened_film(targets[name], result, run.live))
        if result.scene and not run.live:
            # `detect` names the scene only for a map, and its video is the same with or without one.
            result = replace(
                result, scene=steady(result.scene, result.time_s) if run.task == "classify" else None
            )
        film.add(drawn(result.picture.read().rgb, result, run.top), result.time_s or 0)

    with ExitStack() as stack:
        yield write


class _Film:
    def __init__(self, path: Path, width: int, height: int, live: bool) -> None:
        self._live = live
        self._file = path.open("wb", buffering=0) if live else None
        self._container = av.open(
            self._file or f"file:{path.absolute()}",
            "w",
            "mp4",
            container_options=_GROWING if live else _WHOLE,
        )
        # Without B-frames packets leave in order, so each can last until the next.
        options = (
            {"preset": "ultrafast", "tune": "zerolatency"} if live else {"preset": "superfast", "bf": "0"}
        )
        stream = self._stream = self._container.add_stream("libx264", 30, options=options | {"crf": "23"})
        # 4:2:0, which is all that browsers decode, needs even sides.
        stream.width, stream.height, stream.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.time_base = stream.codec_context.time_base = Fraction(1, _TICKS_A_S)
        stream.codec_context.colorspace = _FFMPEG_BT601
        self._reformatter = VideoReformatter()
        self._ticks = -1
        self._keyframe_s = self._synced_s = 0.0
        self._held: av.Packet | None = None
        self._held_ticks = _TICKS_A_S // 30

    def add(self, rgb: Rgb, time_s: float) -> None:
        picture = av.VideoFrame.from_numpy_buffer(_fitted(rgb, self._stream.width, self._stream.height))
        frame = self._reformatter.reformat(picture, format="yuv420p")
        frame.pts = self._ticks = max(self._ticks + 1, round(time_s * _TICKS_A_S))
        frame.time_base = Fraction(1, _TICKS_A_S)
        if time_s - self._keyframe_s >= _KEYFRAME_S:
            frame.pict_type, self._keyframe_s = av.video.frame.PictureType.I, time_s
        for packet in self._stream.encode(frame):
            self._mux(packet)
        if self._file and time.monotonic() - self._synced_s >= _SYNC_S:
            os.fsync(self._file.fileno())
            self._synced_s = time.monotonic()

    def close(self) -> None:
        with ExitStack() as stack:
            if self._file:
                stack.enter_context(self._file)
            stack.enter_context(self._container)
            for packet in self._stream.encode(None):
                self._mux(packet)
            self._mux(None)

    def _mux(self, packet: av.Packet | None) -> None:
        """Write the packet before this one, now that its length is known."""
        held, self._held = self._held, packet
        if held is not None:
            if packet is not None:
                self._held_ticks = (packet.pts or 0) - (held.pts or 0)
            held.duration = self._held_ticks
            self._container.mux(held)


@contextmanager
def _opened_film(path: Path, first: Result, live: bool) -> Iterator[_Film]:
    try:
        with ExitStack() as stack:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path if live else stack.enter_context(written_whole(path))
            film = _Film(draft, first.picture.width, first.picture.height, live)
            stack.callback(film.close)
            yield film
    except (av.FFmpegError, OSError) as error:
        raise OverflightError(f"{path}: cannot be written: {error.strerror}") from error


def _fitted(rgb: Rgb, width: int, height: int) -> Rgb:
    """`rgb` on black at this size. It is scaled, with its shape kept, only if the source changed size."""
    if not (0 <= width - rgb.shape[1] <= 1 and 0 <= height - rgb.shape[0] <= 1):
        zoom = min(width / rgb.shape[1], height / rgb.shape[0])
        rgb = cv2.resize(rgb, (max(1, int(rgb.shape[1] * zoom)), max(1, int(rgb.shape[0] * zoom))))  # type: ignore[assignment]
    if rgb.shape[:2] == (height, width):
        return rgb
    across, down = width - rgb.shape[1], height - rgb.shape[0]
    margins = (down // 2, down - down // 2, across // 2, across - across // 2)
    return cv2.copyMakeBorder(rgb, *margins, cv2.BORDER_CONSTANT)  # type: ignore[return-value]
