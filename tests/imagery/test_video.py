from contextlib import closing

import av
import numpy as np
import pytest

from overflight.errors import InputError, UsageError
from overflight.imagery.addresses import address_of
from overflight.imagery.frames import Upright
from overflight.imagery.video import Video
from tests.videos import pan, write_video


def frames_of(path, into=None):
    frames, upright = [] if into is None else into, Upright()
    with closing(Video(address_of(str(path)), 1)) as video:
        for time_s, frame in video.frames():
            frames.append((time_s, upright(frame)))
    return frames


def colours():
    rgb = np.zeros((64, 96, 3), np.uint8)
    rgb[:32, :48], rgb[:32, 48:], rgb[32:, :48] = (220, 30, 30), (30, 200, 60), (40, 60, 210)
    return rgb


def is_like(first, second):
    return first.shape == second.shape and np.abs(first.astype(int) - second).mean() < 5


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_times_are_true_at_a_variable_rate_and_start_at_zero(tmp_path, suffix):
    times_s = [2, 2.04, 2.08, 2.5, 2.52, 4]
    path = write_video(tmp_path / f"a:b ü{suffix}", [colours()] * 6, times_s)
    assert [time_s for time_s, _ in frames_of(path)] == pytest.approx([t - 2 for t in times_s])


def test_a_raw_stream_and_joined_recordings_keep_counting(tmp_path):
    assert len({time_s for time_s, _ in frames_of(write_video(tmp_path / "a.h264", [colours()] * 5))}) == 5
    part = write_video(tmp_path / "part.ts", [colours()] * 5).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    assert [time_s for time_s, _ in frames_of(tmp_path / "joined.ts")] == pytest.approx(np.arange(10) / 10)


def test_sound_that_begins_late_and_unannounced_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.flv", [colours()] * 80)
    sound = b"\x08\0\0\x05" + (7900).to_bytes(3, "big") + bytes(4) + b"\x3f" + bytes(4)
    path.write_bytes(path.read_bytes() + sound + len(sound).to_bytes(4, "big"))
    assert len(frames_of(path)) == 80


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="this PyAV cannot write it")
@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_frames_come_upright(tmp_path, rotation, mirror):
    path = write_video(tmp_path / "turned.mp4", [colours()] * 2, rotation=rotation, mirror=mirror)
    expected = np.rot90(colours(), rotation // 90)
    assert all(is_like(rgb, expected[:, ::-1] if mirror else expected) for _, rgb in frames_of(path))


@pytest.mark.parametrize(
    ("codec", "pix_fmt"), [("libx265", "yuv420p10le"), ("libx264", "yuv422p10le"), ("libx264", "yuvj420p")]
)
def test_deep_and_full_range_video_keeps_its_colours(tmp_path, codec, pix_fmt):
    frames = frames_of(write_video(tmp_path / "deep.mov", [colours()] * 5, codec=codec, pix_fmt=pix_fmt))
    assert [is_like(rgb, colours()) for _, rgb in frames] == [True] * 5


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_truncated_video_gives_what_it_has_and_then_its_cause(tmp_path, name, options):
    path, frames = write_video(tmp_path / name, pan(), **options), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="the video is truncated"):
        frames_of(path, frames)
    assert 10 < len(frames) < 29


def test_files_that_cannot_be_opened(tmp_path):
    path = write_video(tmp_path / "a.mp4", pan(5))
    for content, cause in [
        (path.read_bytes()[:2000], "truncated"),
        (b"text", "not a video"),
        (b"", "is empty"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            frames_of(path)
    with pytest.raises(InputError, match="no such file"):
        frames_of(tmp_path / "absent.mp4")


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "other.ts", pan(3))
    (path := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.ts\n")
    with pytest.raises(InputError, match="not a video"):
        frames_of(path)


@pytest.mark.parametrize(
    ("typed", "shown", "target"),
    [
        ("rtsp://me:secret@cam:554/a", "rtsp://cam:554/a", None),
        ("RTSP://me:se/c#r@t?@cam/a", "rtsp://cam/a", "rtsp://me:se%2Fc%23r%40t%3F@cam/a"),
        ("rtsp://me:se%2Fcret@cam/a", "rtsp://cam/a", None),
        ("rtmp://cam/live?user=me&pass=secret", "rtmp://cam/live", None),
        ("rtmp://cam:1935/live?user=me&pass=sec@ret", "rtmp://...", None),
        ("rtsp://cam/user=me&password=secret&channel=1", "rtsp://cam/user=me&password=...&channel=1", None),
        ("http://cam/a@2x.mjpg", "http://cam/a@2x.mjpg", None),
        ("udp://@:5600", "udp://:5600", None),
    ],
)
def test_an_address_is_shown_without_its_password(typed, shown, target):
    address = address_of(typed)
    assert (address.name.lower(), address.target) == (shown, target or typed)
    assert "cret" not in repr(address)


@pytest.mark.parametrize("typed", ["rtps://me:secret@cam/a", "rtsp:/me:secret@cam/a", "me:secret@cam/a"])
def test_a_mistyped_address_hides_its_password_too(typed):
    with pytest.raises((InputError, UsageError)) as caught:
        address_of(typed)
    assert "secret" not in str(caught.value)
