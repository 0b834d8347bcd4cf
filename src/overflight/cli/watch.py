"""`overflight watch`."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from overflight.cli import drone_options, options
from overflight.cli.progress import say
from overflight.cli.serve import DEFAULT_HOST, DEFAULT_PORT, Host, Port
from overflight.errors import UsageError, require_extra
from overflight.text import counted

if TYPE_CHECKING:
    from overflight.jobs.live import Watch
    from overflight.result import Result

_SHOW_EVERY_S = 1.0
_SAY_EVERY_S = 10.0

Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE",
        help="A camera's number or device, a stream's address, - for standard input, or a video file.",
    ),
]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="NAME_OR_FILE", help="Repeatable.  [default: airplanes and scenes]"),
]
Recordings = Annotated[
    list[Path] | None,
    typer.Option("--out", "-o", metavar="FILE", help="Record to an .mp4 or a .csv file. Repeatable."),
]
Show = Annotated[bool, typer.Option("--show", help="Serve the live picture to a browser.")]


def watch(
    source: Source,
    out: Recordings = None,
    show: Show = False,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    model: Models = None,
    min_score: options.MinScore = None,
    gsd: options.Gsd = None,
    pitch: drone_options.Pitch = None,
    fov: drone_options.Fov = None,
    height: drone_options.Height = None,
    heading: drone_options.Heading = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> None:
    """Find airplanes and name the scene on a camera, or on an RTSP, RTMP, UDP or HTTP stream.

    Each analysed frame is one line of JSON on standard output. It always takes the newest frame, and
    reconnects when the link is lost. Ctrl-C ends it.
    """
    require_extra("video")
    if show:
        require_extra("serve")
    elif (host, port) != (DEFAULT_HOST, DEFAULT_PORT):
        raise UsageError("--host and --port say where --show serves the picture, so they need --show")
    from overflight.ground.camera import CameraOptions
    from overflight.imagery.addresses import address_of
    from overflight.jobs.live import Watch
    from overflight.jobs.live_analysis import LiveAnalysis
    from overflight.outputs.frame_lines import frame_line

    address, camera = address_of(source), CameraOptions(pitch, fov, height, heading)
    analysis = LiveAnalysis(model or (), min_score, threads, device)
    view = None

    def note(message: str) -> None:
        say(message)
        if view:
            view.note(message)

    def sink(result: "Result", skipped: int) -> None:
        _print_line(frame_line(result, skipped), job.stop)
        meter.update(view.note if view else None)
        if view:
            view.write(result)

    job = Watch(address, analysis, note, out or (), camera, gsd, threads)
    meter = _Meter(job)
    with ExitStack() as stack:
        if show:
            from overflight.web.live import live_view

            view = stack.enter_context(live_view(host, port, address.name))
            say(f"Watch at {view.url}")
        stack.enter_context(_ended_by_signals(job.stop))
        stack.callback(_sum_up, job)
        job.run(sink)
    for path in job.out if job.analysed else ():
        say(f"Wrote {path}")


class _Meter:
    def __init__(self, job: "Watch") -> None:
        self._job = job
        self._since_s = self._said_s = time.monotonic()
        self._analysed = 0

    def update(self, show: Callable[[str], None] | None) -> None:
        job, now = self._job, time.monotonic()
        if job.analysed == 1:
            self._since_s = self._said_s = now
        if now - self._since_s < _SHOW_EVERY_S:
            return
        rate = (job.analysed - self._analysed) / (now - self._since_s)
        self._since_s, self._analysed = now, job.analysed
        status = f"{rate:.0f} frames a second, {job.skipped:,} skipped{_counts(job)}"
        if show:
            show(status)
        if now - self._said_s >= _SAY_EVERY_S:
            self._said_s = now
            say(status)


def _counts(job: "Watch") -> str:
    from overflight.outputs.tally import counts_in_words

    return f"; counted: {counts_in_words(job.tally.totals) or 'nothing'}" if job.analysis.detectors else ""


def _sum_up(job: "Watch") -> None:
    if job.analysed:
        say(f"Analysed {counted(job.analysed, 'frame')} and skipped {job.skipped:,}{_counts(job)}.")


def _print_line(line: str, stop: threading.Event) -> None:
    try:
        print(line, flush=True)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would try the same write again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        stop.set()


@contextmanager
def _ended_by_signals(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C lets the frame in hand be written whole. A second one interrupts."""

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def end(*_: object) -> None:
        restore()
        stop.set()

    earlier = {number: signal.signal(number, end) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        restore()
