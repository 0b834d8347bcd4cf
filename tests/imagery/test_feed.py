"""Real protocols on loopback. Those that need a server run where mediamtx is on the PATH."""

import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pytest

from overflight.errors import InputError
from overflight.imagery import feed
from overflight.imagery.addresses import address_of
from tests.videos import pan, write_video

SETTINGS = """logLevel: error
rtspAddress: 127.0.0.1:{rtsp}
rtspTransports: [tcp]
rtmpAddress: 127.0.0.1:{rtmp}
hls: no
webrtc: no
srt: no
authInternalUsers:
- {{user: any, permissions: [{{action: publish}}]}}
- {{user: pilot, pass: "s3cr#t@", permissions: [{{action: read}}]}}
paths:
  all_others:
"""
ADDRESSES = {
    "rtsp": "rtsp://pilot:s3cr#t@@127.0.0.1:{rtsp}/cam",
    "rtmp": "rtmp://127.0.0.1:{rtmp}/cam?user=pilot&pass=s3cr%23t%40",
}

needs_server = pytest.mark.skipif(not shutil.which("mediamtx"), reason="mediamtx is not installed")


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def sending(url, format_name, width):
    done, has_sent = threading.Event(), threading.Event()

    def send():
        while not done.wait(0.05):
            with (
                suppress(av.FFmpegError),
                av.open(url, "w", format_name, {"rtsp_transport": "tcp"}) as container,
            ):
                options = {"tune": "zerolatency", "g": "5", "threads": "1"}
                stream = container.add_stream("libx264", 20, width=width, height=48, options=options)
                while not done.wait(0.05):
                    noise = np.random.default_rng(0).integers(0, 255, (48, width, 3), np.uint8)
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(noise)))
                    has_sent.set()

    (sender := threading.Thread(target=send)).start()
    try:
        assert has_sent.wait(30)
        yield
    finally:
        done.set()
        sender.join()


@contextmanager
def served(folder, ports, width):
    (folder / "mediamtx.yml").write_text(SETTINGS.format(**ports))
    with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder) as server:
        try:
            with sending(f"rtsp://127.0.0.1:{ports['rtsp']}/cam", "rtsp", width):
                yield
        finally:
            server.kill()


def frames_at(url, note=print):
    return closing(feed.Feed(address_of(url), threading.Event(), note, 1).frames())


def first_of_width(frames, width):
    return next(frame for frame in frames if frame.rgb.shape[1] == width)


def test_udp_goes_on_when_its_sender_starts_again_at_another_size():
    url = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with frames_at(url) as frames:
        with sending(url, "mpegts", 64):
            before = first_of_width(frames, 64)
        with sending(url, "mpegts", 96):
            assert first_of_width(frames, 96).time_s > before.time_s


@pytest.mark.parametrize("name", ["a.m3u8", "a.mkv"])
def test_a_recording_on_a_web_server_plays_once_to_its_end(tmp_path, name):
    write_video(tmp_path / name, pan(6))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        with frames_at(f"http://127.0.0.1:{server.server_port}/{name}") as frames:
            *_, last = frames
        server.shutdown()
    assert (last.number, last.time_s) == (5, 0.5)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_server_is_asked_nothing_until_its_certificate_is_trusted(tmp_path, monkeypatch):
    making = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem -subj /CN=localhost"
    subprocess.run(["openssl", *making.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem", tmp_path / "key.pem")
    write_video(tmp_path / "a.mkv", pan(2))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        address = address_of(f"https://localhost:{server.server_port}/a.mkv")
        with pytest.raises(InputError, match="certificate"):
            address.open()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        address.open().close()
        server.shutdown()


@needs_server
@pytest.mark.parametrize("protocol", ADDRESSES)
def test_a_stream_outlives_its_server_and_a_wrong_password_is_named(tmp_path, protocol):
    ports, notes = {"rtsp": free_port(), "rtmp": free_port()}, []
    url = ADDRESSES[protocol].format(**ports)
    with frames_at(url, notes.append) as frames:
        with served(tmp_path, ports, 64):
            before = first_of_width(frames, 64)
            with (
                frames_at(url.replace("s3cr", "s3cr1")) as refused,
                pytest.raises(InputError, match="password") as caught,
            ):
                next(refused)
            with frames_at(url.replace("/cam", "/other")) as refused, pytest.raises(InputError, match="path"):
                next(refused)
        with served(tmp_path, ports, 96):
            assert first_of_width(frames, 96).time_s > before.time_s
    assert "the link is lost" in notes[0]
    assert "s3cr" not in f"{notes} {caught.value}"
