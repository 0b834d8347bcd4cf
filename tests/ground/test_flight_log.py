import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight.errors import InputError
from overflight.ground.flight_log import read_flight_log
from tests.videos import subtitles

MAVIC_3 = (
    '<font size="28">FrameCnt: 1, DiffTime: 33ms\n2024-06-21 10:30:00.120\n[iso: 100] [focal_len: 24.00]'
    " [dzoom_ratio: 1.00] [latitude: 48.5] [longitude: -121.25] [rel_alt: 80.500 abs_alt: 530.100]"
    " [gb_yaw: -45.0 gb_pitch: -60.0 gb_roll: 2.0] </font>"
)
FAMILIES = {
    "Mavic Pro": ("HOME(1.0,2.0) 2017.08.05 14:11:51\nGPS(-121.25,48.5,16) BAROMETER:80.5", 80.5, None),
    "Mini": ("F/2.8, SS 30, GPS (-121.25, 48.5, n/a), D 221.21m, H 80.50m, H.S n/a, V.S 2.0m/s", 80.5, None),
    "Phantom 4 RTK": (
        "GPS (-121.25, 48.5, 15), HOME (1.0, 2.0, -57.98m), H 80.50m, H.S 3.00m/s,"
        " F.PRY (2.7°, -7.0°, 110.1°), G.PRY (-60.0°, 2.0°, -45.0°)",
        80.5,
        (-60, 2, -45),
    ),
    "Matrice 300": ("2022.06.21 16:06:17\nGPS(48.5,-121.25,0.0M) BAROMETER:80.5M", 80.5, None),
    "Mavic 2": ("[iso : 100] [latitude : 48.5] [longtitude : -121.25]", None, None),
    "Air 2": ("[latitude: 48.5] [longitude: -121.25] [altitude: 80.500000]", 80.5, None),
    "Mavic 3": (MAVIC_3, 80.5, (-60, 2, -45)),
}


def log_of(tmp_path, text):
    (path := tmp_path / "flight.SRT").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_flight_log(path)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip])
@pytest.mark.parametrize(("text", "height_m", "aim"), FAMILIES.values(), ids=FAMILIES)
def test_every_family_reads_right_however_it_was_saved(tmp_path, text, height_m, aim, saved):
    log = log_of(tmp_path, saved(subtitles([text] * 2)))
    pose = log.pose_at(0.5, 1920, 1080)
    assert (pose.longitude, pose.latitude, pose.height_m) == (-121.25, 48.5, height_m)
    assert (pose.pitch_deg, pose.roll_deg, pose.heading_deg) == (aim or (None, 0, None))
    assert (len(log.cues), log.is_cut_short) == (2, False)


@pytest.mark.parametrize(
    ("name", "cues", "place", "height_m", "heading_deg"),
    [
        ("air2s.srt", 17, (2.234156, 41.424724), 117, None),
        ("broken_incomplete.SRT", 19, (-58.4563, -34.7383), 20.1, None),
        ("matrice_300.srt", 381, (-6.1120, 36.6146), 0.3, None),
        ("mavic_2_style.SRT", 468, (149.0251, -20.2533), None, None),
        ("mavic_mini.SRT", 117, (-121.7458, 48.0771), 200.7, None),
        ("mavic_pro.SRT", 468, (149.0251, -20.2533), 1.9, None),
        ("p4_rtk.SRT", 55, (-58.851745, -34.237922), 85.8, 110.4),
    ],
)
def test_real_logs(shared_data, name, cues, place, height_m, heading_deg):
    log = read_flight_log(shared_data / "drone" / "srt" / name)
    pose = log.pose_at(0, 1920, 1080)
    assert (len(log.cues), log.is_cut_short) == (cues, name.startswith("broken"))
    assert ((pose.longitude, pose.latitude), pose.height_m, pose.heading_deg) == (
        place,
        height_m,
        heading_deg,
    )


def test_sound_subtitles_without_positions_have_no_cues(tmp_path):
    assert log_of(tmp_path, subtitles(["[iso : 100] [fnum : 280]", "GPS(0.0,0.0,0) BAROMETER:2"])).cues == []


def test_a_log_with_no_subtitle_times_goes_by_its_clock(tmp_path):
    cue = "{0}\n2017.08.05 14:11:5{0},393,525\n[latitude : -20.{0}] [longtitude : 149.0]\n\n"
    assert log_of(tmp_path, cue.format(1) + cue.format(2)).pose_at(0.5, 4, 3).latitude == pytest.approx(
        -20.15
    )


def test_angles_are_interpolated_the_short_way_round(tmp_path):
    cue = "[latitude: 5.0] [longitude: {0}] [rel_alt: {1}] [gb_yaw: {0} gb_pitch: -90.0]"
    pose = log_of(tmp_path, subtitles([cue.format(179.9, 10), cue.format(-179.9, 410)])).pose_at(0.75, 4, 3)
    assert (pose.longitude, pose.heading_deg, pose.height_m) == pytest.approx((-179.95, -179.95, 310))


def test_frames_far_from_any_fix_have_no_position(tmp_path):
    fix, none = "GPS (5.0, 6.0, 12)", "GPS (n/a, n/a, n/a)"
    log = log_of(tmp_path, subtitles([fix, none, none, none, fix]))
    assert [math.isnan(log.pose_at(time_s, 4, 3).latitude) for time_s in (0.5, 2, 4.5, 6)] == [
        False,
        True,
    ] * 2


@pytest.mark.parametrize(
    ("fields", "focal_px"),
    [
        ("[focal_len : 240]", 1331),
        ("[focal_len: 162.00]", 8986),
        ("[focal_len: 24.00] [dzoom_ratio: 2.00]", None),
    ],
)
def test_focal_lengths(tmp_path, fields, focal_px):
    log = log_of(tmp_path, subtitles([f"{fields} [latitude: 5.0] [longitude: 6.0]"]))
    assert log.pose_at(0, 1920, 1080).focal_px == (focal_px and pytest.approx(focal_px, abs=1))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"\0\xff" * 99, "no timed cue"), (subtitles([MAVIC_3]).encode("utf-16"), "UTF-8")],
)
def test_a_broken_file_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"flight\.SRT: the subtitle file is broken: .*{cause}"):
        log_of(tmp_path, content)


@given(st.sampled_from(sorted(FAMILIES)), st.integers(1, 200))
def test_a_file_cut_anywhere_gives_no_wrong_number(tmp_path_factory, family, cut):
    text, height_m, aim = FAMILIES[family]
    for cue in log_of(tmp_path_factory.mktemp("cut"), subtitles([text] * 4).encode()[:-cut]).cues:
        assert (cue.pose.longitude, cue.pose.latitude) == (-121.25, 48.5)
        assert cue.pose.height_m in (height_m, None)
        assert cue.pose.heading_deg in (aim and aim[2], None)
