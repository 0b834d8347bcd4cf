import numpy as np
import pyogrio

from overflight.geometry import ious
from overflight.imagery.airfield import draw_airfield
from tests.commands import boxes, features, overflight


def test_the_bundled_model_finds_the_drawn_airplanes_and_maps_them(tmp_path):
    result = overflight("demo", "--out", tmp_path, "--threads", 1)
    found, drawn = np.array(boxes(tmp_path / "airplanes.csv"), float), draw_airfield().xyxy
    hits = (ious(found, drawn) > 0.5).any(axis=0).sum()
    assert hits >= 0.9 * max(len(drawn), len(found))
    assert len(features(tmp_path / "airplanes.geojson")) == len(found)
    assert pyogrio.read_info(tmp_path / "airplanes.gpkg")["features"] == len(found)
    assert (tmp_path / "report.html").read_text().count("data:image/jpeg") == 1 + len(found)
    assert str(tmp_path / "report.html") in result.stderr


def test_a_folder_that_cannot_be_made_is_a_wrong_call(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written" in overflight("demo", "--out", tmp_path / "file", status=2).stderr
