"""Small videos and flight logs, made by code."""

from fractions import Fraction

import av
import cv2
import numpy as np

SIZE = (256, 160)
SQUARES = [(60, 40), (150, 100), (200, 30), (310, 80), (400, 120)]
"""The top left corners of the 16 px squares on `ground()`."""


def texture(width, height, seed=0, brightest=40):
    noise = np.random.default_rng(seed).integers(0, brightest, (height // 6, width // 6), np.uint8)
    return cv2.cvtColor(cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2RGB)


def ground(seed=0):
    """Dark, with enough texture to follow, and with what `stand_ins.square_finder` finds."""
    rgb = texture(480, 160, seed)
    for x, y in SQUARES:
        rgb[y : y + 16, x : x + 16] = 255
    return rgb


def pan(count=29, step_px=8):
    """Frames that move right along `ground()`."""
    whole = ground()
    return [whole[:, step_px * index :][:, : SIZE[0]] for index in range(count)]


def write_video(
    path, frames, times_s=None, *, codec="libx264", pix_fmt="yuv420p", rotation=None, mirror=False, **options
):
    """Ten frames a second unless `times_s` says otherwise. `options` are the container's."""
    height, width = frames[0].shape[:2]
    with av.open(str(path), "w", container_options=options) as container:
        settings = {"crf": "12", "preset": "veryfast", "g": "10", "x265-params": "log-level=none"}
        stream = container.add_stream(
            codec, 10, width=width, height=height, pix_fmt=pix_fmt, options=settings
        )
        stream.codec_context.time_base, stream.codec_context.thread_count = Fraction(1, 1000), 1
        if rotation is not None:
            stream.set_display_rotation(rotation, hflip=mirror)
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb))
            frame.pts, frame.time_base = (
                round(1000 * (times_s[index] if times_s else index / 10)),
                Fraction(1, 1000),
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read_video(path):
    """Each frame's time and pixels."""
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def subtitles(texts, step_s=1.0):
    def stamp(time_s):
        return f"00:{int(time_s) // 60:02}:{time_s % 60:06.3f}".replace(".", ",")

    cues = (
        f"{index + 1}\n{stamp(index * step_s)} --> {stamp((index + 1) * step_s)}\n{text}\n\n"
        for index, text in enumerate(texts)
    )
    return "".join(cues)


def embed_subtitles(path, texts):
    """Give an MP4 file a subtitle track of a cue a second, as a DJI Mini does."""
    plain = path.rename(path.with_suffix(".plain"))
    with av.open(str(plain)) as source, av.open(str(path), "w") as container:
        video = container.add_stream_from_template(source.streams.video[0])
        track = container.add_mux_stream("mov_text", time_base=Fraction(1, 1000))
        for second, text in enumerate(texts):
            cue = av.Packet(len(text.encode()).to_bytes(2, "big") + text.encode())
            cue.stream, cue.time_base, cue.pts, cue.dts, cue.duration = track, Fraction(1), second, second, 1
            container.mux(cue)
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                container.mux(packet)
    plain.unlink()
