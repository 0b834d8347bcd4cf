"""`detect` on video files of three sizes, and the count of tracks in pans across real airports."""

import csv
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks import ground
from benchmarks.harness import OVERFLIGHT, Row, option_parser, report, run_command
from overflight import Detector
from overflight.geometry import Rgb, Window
from overflight.jobs.analysis import analyse
from overflight.jobs.request import Request

RATE = 30
HD = (1280, 720)
SIZES = {"720p": (HD, 600), "1080p": ((1920, 1080), 300), "4K": ((3840, 2160), 120)}

_PAN_PX = 16


def busiest_strips(data: Path, count: int) -> list[Rgb]:
    """Of the fullest Airbus scenes, the full-width strip as high as a 720p frame with the most airplanes."""
    strips = []
    for sample in ground.airplanes(data, "airbus", "val"):
        windows = [
            Window(0, y, sample.region.width, y + HD[1]) for y in range(0, sample.region.height - HD[1], 80)
        ]
        inside = [int((w.holds(sample.xyxy[:, :2]) & w.holds(sample.xyxy[:, 2:])).sum()) for w in windows]
        strips.append((max(inside), sample, windows[int(np.argmax(inside))]))
    strips.sort(key=lambda strip: -strip[0])
    return [
        np.ascontiguousarray(ground.pixels(sample)[window.slices]) for _, sample, window in strips[:count]
    ]


def panned(strip: Rgb, size: tuple[int, int], frames: int, step_px: int = 4) -> Iterator[Rgb]:
    """To and fro along a strip. A larger frame shows the same ground in more pixels."""
    room_px = strip.shape[1] - HD[0]
    for index in range(frames):
        left = room_px - abs(room_px - index * step_px % (2 * room_px))
        yield cv2.resize(strip[:, left : left + HD[0]], size)


def write_video(path: Path, frames: Iterable[Rgb], size: tuple[int, int]) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", RATE, width=size[0], height=size[1], options={"preset": "veryfast", "crf": "20"}
        )
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb)))
        container.mux(stream.encode(None))
    return path


def speed_rows(strip: Rgb, folder: Path, model: str, quick: bool) -> Iterator[Row]:
    for name, (size, frames) in {"720p": (HD, 20)}.items() if quick else SIZES.items():
        video = write_video(folder / f"{name}.mp4", panned(strip, size, frames), size)
        for suffix in (".csv", ".mp4") if size == HD else (".csv",):
            cost = run_command(
                OVERFLIGHT, "detect", video, "--model", model, "--out", folder / f"out{suffix}"
            )
            measure = f"`detect` on {frames} frames of {name} H.264 to `{suffix}`, start-up included"
            target = RATE if (size, suffix) == (HD, ".csv") else None
            yield Row(measure, frames / cost.seconds, "frames/s", at_least=target)


def count_rows(strips: list[Rgb], folder: Path, model: str) -> list[Row]:
    detector, counts = Detector(model), []
    for strip in strips:
        frames = panned(strip, HD, (strip.shape[1] - HD[0]) // _PAN_PX + 1, _PAN_PX)
        video, out = write_video(folder / "pan.mp4", frames, HD), folder / "pan.csv"
        analyse(Request(task="detect", sources=[str(video)], model=model, out=[out]), lambda *_: None, print)
        tracks = {row["track"] for row in csv.DictReader(out.read_text(encoding="utf-8").splitlines())}
        counts.append((len(tracks - {""}), len(detector(strip))))
    errors = [100 * abs(tracks - still) / still for tracks, still in counts]
    listed = ", ".join(f"{tracks} for {still}" for tracks, still in counts)
    return [
        Row(
            f"Tracks in a pan against the count in the still picture ({listed}): worst error",
            max(errors),
            "%",
            at_most=10,
        )
    ]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--model", default="airplanes")
    options = parser.parse_args()
    strips = busiest_strips(options.data, 1 if options.quick else 4)
    with tempfile.TemporaryDirectory() as folder:
        rows = list(speed_rows(strips[0], Path(folder), options.model, options.quick))
        rows += count_rows(strips, Path(folder), options.model)
    report("video", rows, save=options.model == "airplanes" and not options.quick)


if __name__ == "__main__":
    main()
