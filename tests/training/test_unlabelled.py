import json

from overflight.datasets.dataset import Dataset, Sample
from overflight.geometry import Window
from overflight.imagery.airfield import write_airfield
from overflight.models.model_file import open_model
from overflight.training.detection.unlabelled import list_unlabelled


def test_objects_with_no_label_are_listed_where_no_ground_was_reviewed(tmp_path):
    path = tmp_path / "airfield.tif"
    airfield = write_airfield(path)
    height, width = airfield.rgb.shape[:2]
    sample = Sample(path, Window(0, 0, width, height), "train", airfield.xyxy[3:], fully_labelled=False)
    dataset = Dataset("detect", ("airplane",), (sample,), (tmp_path,))
    (note,) = list_unlabelled(open_model("airplanes"), 0.9, dataset, tmp_path)
    assert "3 confident detections" in note
    assert len(json.loads((tmp_path / "unlabelled.geojson").read_text())["features"]) == 3
