from collections import Counter

import numpy as np
import pytest
from PIL import Image

from overflight.datasets.fingerprints import fingerprint
from overflight.datasets.loading import load_datasets
from overflight.datasets.runs import scoring_set, training_set, write_splits
from overflight.errors import InputError
from tests.label_files import BOXES, ground, put, read, voc


def labelled(root, pictures):
    root.mkdir(parents=True, exist_ok=True)
    for name, rgb in pictures.items():
        Image.fromarray(rgb).save(root / name)
        (root / name).with_suffix(".xml").write_text(voc(BOXES[:1], rgb.shape[1::-1]))
    return root


def distinct(count, first=0):
    return {f"p{seed}.jpg": ground(seed) for seed in range(first, first + count)}


def splits_of(dataset):
    return {sample.path.stem: sample.split for sample in dataset.samples}


def test_splits_have_their_shares_and_follow_the_seed_and_not_the_names(tmp_path):
    pictures = distinct(20)
    first = splits_of(load_datasets([labelled(tmp_path / "1", pictures)]))
    assert Counter(first.values()) == {"train": 14, "val": 3, "test": 3}
    renamed = labelled(tmp_path / "2", {f"q{99 - n}.jpg": rgb for n, rgb in enumerate(pictures.values())})
    assert {f"p{99 - int(k[1:])}": split for k, split in splits_of(load_datasets([renamed])).items()} == first
    assert splits_of(load_datasets([tmp_path / "1"], seed=1)) != first


def test_copies_and_crops_of_one_scene_stay_together(tmp_path):
    pictures, families = {}, "abcdefgh"
    for seed, family in enumerate(families):
        scene = ground(seed, 360, 240)
        pictures |= {
            f"{family}-left.jpg": scene[:, :240],
            f"{family}-right.jpg": scene[:, 120:],
            f"{family}-turned.png": np.rot90(scene[:, :240]) // 2 + 60,
        }
    splits = splits_of(load_datasets([labelled(tmp_path, pictures)]))
    assert len({(name[0], split) for name, split in splits.items()}) == len(families)
    assert len(set(splits.values())) == 3


def test_tiles_named_for_one_scene_stay_together(tmp_path):
    names = [f"{scene}_{x}_0.jpg" for scene in "abcdef" for x in (0, 200, 400)]
    splits = splits_of(
        load_datasets([labelled(tmp_path, dict(zip(names, distinct(18).values(), strict=True)))])
    )
    assert len({(name[0], split) for name, split in splits.items()}) == 6


def test_a_rare_class_reaches_every_split(tmp_path):
    put(labelled(tmp_path, distinct(20)), {f"p{number}.xml": voc() for number in range(5)})
    dataset = load_datasets([tmp_path])
    assert {sample.split for sample in dataset.samples if 1 in sample.class_ids} == {"train", "val", "test"}


def test_a_run_is_scored_on_its_saved_test_split_and_on_new_pictures(tmp_path):
    data = labelled(tmp_path / "data", distinct(12))
    run = training_set([data], seed=3)
    write_splits(tmp_path / "splits.json", run)
    labelled(data, distinct(1, first=50))
    trained_on = list(map(fingerprint, run.split("train").samples))
    scoring = scoring_set(read(data), model_path=tmp_path / "model.onnx", trained_on=trained_on)
    assert set(splits_of(scoring.dataset)) == {*splits_of(run.split("test")), "p50"}
    assert scoring.trained_count == 0


def test_what_the_starting_model_has_seen_is_not_held_out(tmp_path):
    data = labelled(tmp_path / "data", distinct(16))
    seen = read(data).samples[:8]
    run = training_set([data], already_trained=list(map(fingerprint, seen)))
    assert {splits_of(run)[sample.path.stem] for sample in seen} == {"train"}


def test_a_set_that_is_all_train_gives_up_some_for_val(tmp_path):
    labelled(tmp_path / "data" / "train", distinct(8))
    assert set(splits_of(training_set([tmp_path / "data"])).values()) == {
        "train",
        "val",
        "test",
    }


@pytest.mark.parametrize(("boxes", "cause"), [([], "no boxes to learn from"), (BOXES, "too few distinct")])
def test_too_little_to_train_on_is_refused(tmp_path, boxes, cause):
    with pytest.raises(InputError, match=cause):
        training_set([put(tmp_path, {"a.png": None, "a.xml": voc(boxes)})])
