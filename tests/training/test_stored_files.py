"""Files of each released format version, trained on `write_shapes`. They are never made again."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import torch

from overflight import Detector
from overflight.geometry import ious
from overflight.training import loop, run
from overflight.training.recipe import Budget
from tests.drawn_sets import SHAPES, shapes_picture, write_shapes

pytestmark = pytest.mark.parametrize("stored", sorted((Path(__file__).parents[1] / "stored").iterdir()))


def learner_for(tmp_path, **order):
    data = write_shapes(tmp_path / "shapes")
    return run.prepared(run.Order([data], tmp_path / "run", threads=1, **order))[0]


def test_a_model_still_finds_what_it_learned(stored):
    rgb, labels = shapes_picture(np.random.default_rng(1))
    found = Detector(stored / "model.onnx", threads=1)(rgb)
    overlaps = ious(np.array(labels)[:, 1:], found.xyxy)
    assert overlaps.max(axis=1).min() > 0.5
    assert found.labels[overlaps.argmax(axis=1)].tolist() == [SHAPES[label[0]] for label in labels]


def test_weights_still_hold_what_they_learned(stored, tmp_path):
    learner = learner_for(tmp_path, start=str(stored))
    learner.network.eval()
    assert learner.stages()[-1].validate() > 0.85


def test_a_checkpoint_still_goes_on(stored, tmp_path):
    # The untrained second look was zeroed in this file, to keep it small.
    checkpoint = tmp_path / "checkpoint.safetensors"
    checkpoint.write_bytes(gzip.decompress((stored / "checkpoint.safetensors.gz").read_bytes()))
    settings = {
        "batch_size": 8,
        "second_batch_size": 4,
        "rounds": 1,
        "first_share": 0.97,
        "candidate_score": 0.4,
    }
    learner = learner_for(tmp_path, settings=settings, budget=Budget(64, "steps"))
    notes = []
    first, _ = loop.fit(learner, checkpoint, lambda done, total, note: notes.append(note))
    assert notes[0].startswith("first look, step 61,")
    assert first.val_scores[-1][1] > 0.3
    assert all(torch.isfinite(tensor).all() for tensor in learner.network.state_dict().values())
