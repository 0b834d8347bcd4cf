"""`watch`, on files, a pipe and a camera's web server on loopback."""

import base64
import itertools
import json
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from overflight.errors import InputError
from overflight.imagery import feed
from overflight.imagery.addresses import address_of
from overflight.jobs.live import Watch
from overflight.jobs.live_analysis import LiveAnalysis
from tests.commands import overflight, rows
from tests.stand_ins import square_finder
from tests.videos import pan, read_video, write_video

PASSWORD = "s3cr/et#"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return square_finder(tmp_path_factory.mktemp("model") / "squares.onnx")


@contextmanager
def web_camera(*pictures):
    """Motion JPEG behind a password. Each connection shows the next picture, until `hang_up` is set."""
    shown, hang_up = itertools.chain(pictures, itertools.repeat(pictures[-1])), threading.Event()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            login = base64.b64encode(f"pilot:{PASSWORD}".encode()).decode()
            status = (
                401
                if self.headers["Authorization"] != f"Basic {login}"
                else 200
                if self.path == "/cam"
                else 404
            )
            self.send_response(status)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
            self.end_headers()
            if status == 200:
                hang_up.clear()
                jpeg = cv2.imencode(".jpg", next(shown))[1].tobytes()
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                with suppress(OSError):
                    while not hang_up.wait(0.03):
                        self.wfile.write(head + jpeg + b"\r\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://pilot:{PASSWORD}@127.0.0.1:{server.server_port}/cam", hang_up
        finally:
            hang_up.set()
            server.shutdown()


def test_a_file_gives_a_line_for_each_analysed_frame_with_both_tasks(tmp_path, model):
    video = write_video(tmp_path / "a.mp4", pan(12))
    (tmp_path / "kept.mp4").write_text("an earlier flight")
    outs = ("--out", tmp_path / "kept.mp4", "--out", tmp_path / "kept.csv")
    result = overflight("watch", video, "--model", model, "--model", "scenes", "--threads", 1, *outs)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert (lines[-1]["frame"], lines[-1]["time"], len(lines[-1]["detections"])) == (11, 1.1, 3)
    assert all(isinstance(line["scene"], str) for line in lines)
    skipped = sum(line["skipped"] for line in lines)
    assert len(lines) + skipped == 12
    assert f"skipped {skipped}" in result.stderr
    assert len(read_video(tmp_path / "kept.mp4")) == len(lines)
    assert len(rows(tmp_path / "kept.csv")) == sum(len(line["detections"]) for line in lines)
    assert (tmp_path / "kept-1.mp4").read_text() == "an earlier flight"


def test_two_detectors_each_keep_their_label(tmp_path, model):
    ships = square_finder(tmp_path / "ships.onnx", name="ship")
    video = write_video(tmp_path / "a.mp4", pan(1))
    line = json.loads(overflight("watch", video, "--model", model, "--model", ships, "--threads", 1).stdout)
    assert sorted(found["label"] for found in line["detections"]) == ["airplane"] * 3 + ["ship"] * 3
    assert line["scene"] is None


def test_a_slow_caller_gets_the_newest_frame_and_no_backlog(tmp_path):
    greys = [np.full((32, 32, 3), 6 * index, np.uint8) for index in range(40)]
    video = write_video(tmp_path / "a.mkv", greys, [index / 50 for index in range(40)])
    frames = feed.Feed(address_of(str(video)), threading.Event(), print, 1).frames()
    first = next(frames)
    for thread in threading.enumerate():
        if thread.name == "feed":
            thread.join(20)
    last = [first, *frames][1:] or [first]
    assert [(frame.number, frame.time_s, round(frame.rgb.mean() / 6)) for frame in last] == [(39, 0.78, 39)]


def test_a_lost_link_is_reported_and_results_go_on_at_the_new_size(tmp_path, model):
    notes, results = [], []
    with web_camera(pan(1)[0], cv2.resize(pan(1)[0], None, fx=2, fy=2)) as (url, hang_up):
        job = Watch(address_of(url), LiveAnalysis([model], threads=1), notes.append, [tmp_path / "a.mp4"])

        def sink(result, skipped):
            results.append(result)
            if len(results) == 6:
                hang_up.set()
            if sum(one.picture.width == 512 for one in results) == 3:
                job.stop.set()

        job.run(sink)
    assert ["link is lost" in notes[0], "reconnected" in notes[-1]] == [True, True]
    assert "s3cr" not in repr([notes, results[0].picture.name])
    assert all(np.diff([(result.frame, result.time_s) for result in results], axis=0).min(axis=0) > 0)
    assert sorted(results[-1].detections.columns["track"]) == [1, 2, 3]
    assert [rgb.shape for _, rgb in read_video(tmp_path / "a.mp4")] == [(160, 256, 3)] * len(results)


def test_each_wrong_address_is_named_with_its_cause_and_without_the_password(tmp_path, model):
    (tmp_path / "a.mp4").write_text("an earlier flight")
    with web_camera(pan(1)[0]) as (url, _), socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for source, cause in [
            (url.replace(PASSWORD, "s3cr3t"), "password is wrong"),
            (f"{url}era", "no stream at this path"),
            (f"rtsp://pilot:{PASSWORD}@127.0.0.1:{closed.getsockname()[1]}/cam", "connection refused"),
            ("/dev/video987", "no such camera"),
        ]:
            result = overflight("watch", source, "--model", model, "--out", tmp_path / "a.mp4", status=1)
            assert cause in result.stderr
            assert "s3cr" not in result.output
    assert (tmp_path / "a.mp4").read_text() == "an earlier flight"


def test_a_server_that_says_nothing_times_out(monkeypatch):
    monkeypatch.setattr(feed, "FIRST_ANSWER_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = address_of(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/cam")
        with (
            closing(feed.Feed(address, threading.Event(), print).frames()) as frames,
            pytest.raises(InputError, match="timed out"),
        ):
            next(frames)


def test_a_truncated_file_is_named(tmp_path, model):
    video = write_video(tmp_path / "a.mkv", pan(12))
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert "the video is truncated" in overflight("watch", video, "--model", model, status=1).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "a power cut"])
def test_what_came_from_standard_input_still_plays_after(tmp_path, model, ending):
    raw = write_video(tmp_path / "a.h264", pan(1) * 10).read_bytes()
    program = "from overflight.cli.app import main; main()"
    words = ["watch", "-", "--model", model, "--threads", "1", "--out", tmp_path / "a.mp4"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program, *words], bufsize=0, **pipes) as watching:
        enough, lines = threading.Event(), []

        def send():
            with suppress(OSError):
                while not enough.wait(0.1):
                    watching.stdin.write(raw)

        (sender := threading.Thread(target=send)).start()
        try:
            while len(lines) < 12 or lines[-1]["time"] < 1.5:
                lines.append(json.loads(watching.stdout.readline()))
        finally:
            watching.send_signal(ending)
            enough.set()
        assert watching.wait(30) == (0 if ending == signal.SIGINT else -ending)
        sender.join()
        assert b"Traceback" not in watching.stderr.read()
    assert [found["track"] for found in lines[-1]["detections"]].count(None) == 0
    safe_s = lines[-1]["time"] if ending == signal.SIGINT else lines[-4]["time"] - 0.3
    # The recording starts at the first frame that was analysed, which on a busy machine is not the first.
    assert read_video(tmp_path / "a.mp4")[-1][0] >= safe_s - lines[0]["time"] - 0.001
