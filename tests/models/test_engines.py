import json
import os
import subprocess
import sys

import numpy as np
import pytest

from overflight import Detector
from overflight.geometry import ious
from overflight.imagery.airfield import draw_airfield

FIND = """
import json
from overflight import Detector
from overflight.imagery.airfield import draw_airfield
print(json.dumps(Detector(threads=1)(draw_airfield().rgb).xyxy.tolist()))
"""


@pytest.fixture(scope="module")
def airfield():
    return draw_airfield()


def test_the_engines_agree(airfield, monkeypatch):
    pytest.importorskip("openvino")
    found = []
    for engine in ("openvino", "onnxruntime"):
        monkeypatch.setenv("OVERFLIGHT_ENGINE", engine)
        found.append(Detector(min_score=0.02, threads=1)(airfield.rgb))
    for one, other in (found, found[::-1]):
        sure = one[one.scores > 0.5]
        overlaps = ious(sure.xyxy, other.xyxy)
        assert len(sure) >= 0.9 * len(airfield.xyxy)
        assert overlaps.max(axis=1).min() > 0.8
        assert np.abs(sure.scores - other.scores[overlaps.argmax(axis=1)]).mean() < 0.02


def test_a_shape_that_keeps_coming_gets_the_same_answers(airfield):
    detector = Detector(threads=1)
    first, *_, last = (detector(airfield.rgb[256:768, :768]) for _ in range(8))
    assert len(first)
    assert last.xyxy == pytest.approx(first.xyxy, abs=1)


@pytest.mark.parametrize(("newest", "lacking"), [("AVX2", ""), ("SSE41", "AVX2")])
def test_an_older_cpu_finds_the_same(airfield, newest, lacking):
    pytest.importorskip("openvino")
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": newest, "OPENCV_CPU_DISABLE": lacking}
    older = json.loads(subprocess.check_output([sys.executable, "-c", FIND], env=environment))
    found = Detector(threads=1)(airfield.rgb)
    assert ious(found[found.scores > 0.85].xyxy, np.array(older)).max(axis=1).min() > 0.8
