"""`watch` with both tasks on a 720p RTSP stream from mediamtx: lag, memory, and a restart of the server.

The sender draws a counter into each frame. It shares the machine, as does the server, which listens on
loopback. Install mediamtx from conda-forge, or name it with --mediamtx.
"""

import multiprocessing
import resource
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from multiprocessing.connection import Connection
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.harness import Row, option_parser, report
from benchmarks.video import HD, RATE, busiest_strips
from overflight.geometry import Rgb
from overflight.imagery.addresses import address_of
from overflight.jobs.live import Watch
from overflight.jobs.live_analysis import LiveAnalysis
from overflight.outputs.frame_lines import frame_line
from overflight.result import Result

_BITS, _CELL_PX = 20, 16
_WARM_UP_FRAMES = 15
_OUTAGE_S, _RECOVERY_S = 2, 10
_SETTINGS = """logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
paths:
  all_others:
"""


@contextmanager
def running_server(program: str, port: int) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mediamtx.yml").write_text(_SETTINGS.format(port=port))
        with subprocess.Popen([program, "mediamtx.yml"], cwd=folder) as server:
            try:
                yield
            finally:
                server.terminate()


class Sender(threading.Thread):
    """Pans along a strip at a camera's pace, and connects again when the server has gone."""

    def __init__(self, url: str, strip: Rgb) -> None:
        super().__init__(daemon=True)
        self.drawn_s: list[float] = []
        """When each counter was drawn."""
        self.is_sending = threading.Event()
        self._url = url
        self._planes = av.VideoFrame.from_ndarray(strip).reformat(format="yuv444p").to_ndarray()

    def run(self) -> None:
        while True:
            with (
                suppress(av.FFmpegError),
                av.open(self._url, "w", "rtsp", {"rtsp_transport": "tcp"}) as container,
            ):
                options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(RATE), "b": "4M"}
                stream = container.add_stream("libx264", RATE, width=HD[0], height=HD[1], options=options)
                started_s, pts = time.monotonic(), -1
                while True:
                    pts = max(pts + 1, int((time.monotonic() - started_s) * RATE))
                    time.sleep(max(0, started_s + pts / RATE - time.monotonic()))
                    frame = self._next_frame()
                    frame.pts, frame.time_base = pts, Fraction(1, RATE)
                    container.mux(stream.encode(frame))
                    self.is_sending.set()
            time.sleep(0.1)

    def _next_frame(self) -> av.VideoFrame:
        counter, room_px = len(self.drawn_s), self._planes.shape[2] - HD[0]
        left = room_px - abs(room_px - 4 * counter % (2 * room_px))
        view = self._planes[:, :, left : left + HD[0]]
        yuv = np.concatenate([view[0].ravel(), view[1:, ::2, ::2].ravel()]).reshape(-1, HD[0])
        yuv[:_CELL_PX, : _BITS * _CELL_PX] = np.repeat(16 + 219 * (counter >> np.arange(_BITS) & 1), _CELL_PX)
        self.drawn_s.append(time.monotonic())
        return av.VideoFrame.from_ndarray(yuv, "yuv420p")


def counter_in(rgb: Rgb) -> int:
    cells = cv2.cvtColor(rgb[:_CELL_PX, : _BITS * _CELL_PX], cv2.COLOR_RGB2GRAY)
    return int((cells[_CELL_PX // 2, _CELL_PX // 2 :: _CELL_PX] > 128) @ (1 << np.arange(_BITS)))


def watching(url: str, results: Connection) -> None:
    """In a process of its own: send each result's counter, the time, and the memory in use in MB."""

    def sink(result: Result, skipped: int) -> None:
        frame_line(result, skipped)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        results.send(
            (counter_in(result.picture.read().rgb), time.monotonic(), pages * resource.getpagesize() / 1e6)
        )

    Watch(address_of(url), LiveAnalysis([]), print).run(sink)


def received(results: Connection, seconds: float) -> np.ndarray:
    rows, end_s = [], time.monotonic() + seconds
    while (left_s := end_s - time.monotonic()) > 0 and results.poll(left_s):
        rows.append(results.recv())
    return np.array(rows).reshape(-1, 3)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--mediamtx", default=shutil.which("mediamtx"), help="the server's program")
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    if not options.mediamtx:
        raise SystemExit("this needs mediamtx: install it from conda-forge, or name it with --mediamtx")
    seconds = 5 if options.quick else 60 * options.minutes
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"rtsp://127.0.0.1:{port}/drone"
    sender = Sender(url, busiest_strips(options.data, 1)[0])
    results, their_end = multiprocessing.Pipe(duplex=False)
    watcher = multiprocessing.get_context("spawn").Process(
        target=watching, args=(url, their_end), daemon=True
    )

    with running_server(options.mediamtx, port):
        sender.start()
        if not sender.is_sending.wait(30):
            raise SystemExit("the server took no stream")
        watcher.start()
        for _ in range(_WARM_UP_FRAMES):  # the engine compiles for the frame's size
            if not results.poll(120):
                raise SystemExit("no result came")
            results.recv()
        counters, done_s, memory_mb = received(results, seconds).T
    received(results, _OUTAGE_S)
    restarted_s, first_new = time.monotonic(), len(sender.drawn_s)
    with running_server(options.mediamtx, port):
        after = received(results, _RECOVERY_S)
    watcher.terminate()

    lag_ms = 1000 * (done_s - np.array(sender.drawn_s)[counters.astype(int)])
    first, last = done_s < done_s[0] + seconds / 10, done_s > done_s[-1] - seconds / 10
    back_s = after[after[:, 0] >= first_new, 1].min(initial=restarted_s + _RECOVERY_S) - restarted_s
    stream = f"`watch`, both tasks, {seconds / 60:.2g} minutes of 720p RTSP at {RATE} frames/s"
    rows = [
        Row(f"{stream}: lag from drawing a frame to its result, median", float(np.median(lag_ms)), "ms"),
        Row("The same, 99th percentile", float(np.percentile(lag_ms, 99)), "ms", at_most=200),
        Row(
            "The same, in the first tenth of the time",
            float(np.percentile(lag_ms[first], 99)),
            "ms",
            at_most=200,
        ),
        Row("The same, in the last tenth", float(np.percentile(lag_ms[last], 99)), "ms", at_most=200),
        Row("Frames analysed", len(counters) / seconds, "frames/s"),
        Row("Most memory in use", float(memory_mb.max()), "MB", at_most=400),
        Row(
            "Its growth from the first tenth to the last",
            float(memory_mb[last].max() - memory_mb[first].max()),
            "MB",
        ),
        Row("From the server's restart to the next result", float(back_s), "s", at_most=5),
    ]
    report("live", rows, save=not options.quick and options.minutes >= 10)


if __name__ == "__main__":
    main()
