from dataclasses import replace

import numpy as np
import pytest
import torch

from overflight import Detector
from overflight.datasets.loading import load_datasets
from overflight.evaluation.detection import evaluate_detector
from overflight.geometry import ious
from overflight.imagery.airfield import draw_airfield
from overflight.imagery.opening import open_picture
from overflight.inference.search import Search
from overflight.models.engines import ENGINES
from overflight.training.aeyolo.trained import open_network
from overflight.training.precision import as_runner


@pytest.fixture(scope="module")
def apron():
    """The 512 px of the drawn airfield around its first airplane."""
    rgb, xyxy, _ = draw_airfield()
    left, top = np.maximum(xyxy[0, :2].astype(int) - 128, 0)
    return np.ascontiguousarray(rgb[top : top + 512, left : left + 512])


@pytest.mark.parametrize("engine", ENGINES)
def test_the_int8_file_finds_what_its_weights_do_in_pytorch(apron, monkeypatch, engine):
    pytest.importorskip(engine)
    monkeypatch.setenv("OVERFLIGHT_ENGINE", engine)
    detector = Detector("ae-yolo", min_score=0.1, threads=1)
    in_pytorch = Search(detector.card, as_runner(open_network(), torch.device("cpu")), None, min_score=0.6)

    expected, found = in_pytorch.search(open_picture(apron)), detector(apron)

    assert len(expected) >= 3
    assert ious(expected.xyxy, found.xyxy).max(axis=1).min() > 0.7
    assert (found.scores > 0.8).sum() <= len(expected)


def test_it_finds_real_airplanes_about_as_well_as_its_card_says(shared_data):
    val = load_datasets([shared_data / "planes" / "rsod"]).split("val")
    few = replace(val, samples=val.samples[:6])
    detector = Detector("ae-yolo", threads=1)
    assert evaluate_detector(detector, few).ap50 > detector.card.accuracy["ap50"] - 0.05
