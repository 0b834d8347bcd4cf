import numpy as np
import pytest

from benchmarks.scene_accuracy import FOREIGN, RESISC, accuracy, named, unknown
from overflight import Classifier
from overflight.models.engines import ENGINES
from overflight.training.classification.landscapes import LANDSCAPES
from overflight.training.classification.wilderness import wilderness

MODELS = ("scenes", "modified-ghostnet")


@pytest.fixture(scope="module", params=MODELS)
def classify(request):
    return Classifier(request.param, threads=1)


def drawn(paint, count):
    rng = np.random.default_rng(2**40)
    return [paint(128, rng).clip(0, 255).astype(np.uint8) for _ in range(count)]


def test_the_card_says_what_it_learned_from(classify):
    assert len(classify.card.classes) == 21
    assert classify.card.trained_on.data == ("ucmerced",)
    assert "Yang and Newsam" in classify.card.trained_on.terms


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_is_unknown(classify, level):
    assert classify(np.full((480, 640, 3), level, np.uint8)).label == "unknown"


def test_drawn_wilderness_is_unknown(classify):
    assert [classify(rgb).label for rgb in drawn(wilderness, 20)].count("unknown") >= 18


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_names_drawn_landscapes(engine, monkeypatch):
    pytest.importorskip(engine)
    monkeypatch.setenv("OVERFLIGHT_ENGINE", engine)
    classify = Classifier(threads=1)
    for name, paint in LANDSCAPES.items():
        assert [classify(rgb).label for rgb in drawn(paint, 10)].count(name) >= 8


def test_the_cards_accuracy_holds_on_real_pictures(classify, shared_data):
    scenes = named(classify, shared_data / "scenes" / "ucmerced", "val", every=1)
    assert accuracy(scenes) == pytest.approx(100 * classify.card.accuracy["accuracy"], abs=1)
    assert unknown(scenes) <= 5


def test_the_default_holds_up_on_another_sensor(shared_data):
    scenes = named(Classifier(threads=1), shared_data / "scenes" / "resisc15", "val", every=1)
    assert accuracy(scenes, RESISC) >= 70
    assert unknown([(truth, scene) for truth, scene in scenes if truth in FOREIGN]) >= 70
