import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from overflight.datasets.loading import load_datasets
from overflight.errors import UsageError
from overflight.training.classification.augmentation import AUGMENTATIONS, warped
from overflight.training.classification.landscapes import LANDSCAPES
from overflight.training.classification.lessons import Lessons
from overflight.training.classification.pictures import Squares
from overflight.training.classification.recipes import SceneRecipe
from overflight.training.classification.teacher import imitation_loss
from overflight.training.classification.wilderness import blank, wilderness
from tests.scene_sets import class_folders, painted

CLASSES = ("blue", "green", "red")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return load_datasets([class_folders(tmp_path_factory.mktemp("data"))]).split("train").samples


def batch_of(samples, step=0, classes=CLASSES, **settings):
    lessons = Lessons(Squares(samples, 40), classes, SceneRecipe(**{"blanks": 0, **settings}), seed=0)
    return lessons.batch(np.random.default_rng(step), step, 40)


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_augmentation_varies_a_picture_by_its_seed_and_leaves_it_whole(name):
    rgb = painted("red", 64, 64)
    views = [AUGMENTATIONS[name](rgb, 32, np.random.default_rng(seed % 6)).rgb for seed in range(12)]
    assert {(view.shape, view.dtype.name) for view in views} == {((32, 32, 3), "uint8")}
    assert np.array_equal(views[:6], views[6:])
    assert (len({view.tobytes() for view in views}) == 1) == (name == "none")
    assert np.array_equal(rgb, painted("red", 64, 64))


def test_a_quarter_turn_loses_no_pixel():
    rgb = painted("red")
    assert np.array_equal(warped(rgb, 40, degrees=90).rgb, np.rot90(rgb, -1))


@given(st.integers(0, 2**32), st.booleans())
def test_the_teachers_map_turns_with_the_view(seed, flip):
    """A picture of its own coordinates stands in for the teacher's map of it."""
    y, x = np.indices((32, 32)) * 8
    rgb = np.dstack([x, y, np.full_like(x, 160)]).astype(np.uint8)
    rng = np.random.default_rng(seed)
    view = warped(rgb, 32, rng.uniform(0.5, 1.5), rng.uniform(0, 360), rng.uniform(-0.1, 0.1, 2), flip)
    maps, guess = (torch.tensor(one).permute(2, 0, 1)[None] - 128.0 for one in (rgb, view.rgb))
    source = torch.tensor(view.source)[None]
    assert imitation_loss(guess, maps, source) < 1e-3
    assert imitation_loss(guess.flip(3), maps, source) > 0.1


@pytest.mark.parametrize("paint", [wilderness, blank, *LANDSCAPES.values()])
@given(st.integers(32, 70), st.integers(0, 2**32))
def test_ground_is_drawn_at_any_size(paint, side, seed):
    drawing = paint(side, np.random.default_rng(seed))
    assert drawing.shape == (side, side, 3)
    assert np.isfinite(drawing).all()


def test_an_epoch_shows_each_picture_once_with_its_label(samples):
    batches = [batch_of(samples, step, batch_size=6, augmentation="none") for step in range(3)]
    pictures, wanted = (np.concatenate([batch[part] for batch in batches]) for part in (0, 1))
    assert len({picture.tobytes() for picture in pictures}) == len(samples) == 18
    assert wanted.argmax(1).tolist() == (2 - pictures.mean((1, 2)).argmax(1)).tolist()
    assert wanted.sum(1) == pytest.approx(1)


def test_a_rare_class_comes_more_often(samples):
    uneven = [one for one in samples if one.scene_id == 0] + [
        next(one for one in samples if one.scene_id == 1)
    ]
    assert batch_of(uneven, batch_size=8)[1].argmax(1).tolist().count(1) == 2


def test_blank_frames_belong_to_no_class(samples):
    pictures, wanted, *_ = batch_of(samples, blanks=0.5, augmentation="none")
    is_grey = np.ptp(pictures.mean((1, 2)), axis=1) < 20
    assert 0 < is_grey.sum() < len(is_grey)
    assert np.array_equal(is_grey, np.ptp(wanted, axis=1) == 0)


def test_landscapes_are_refused_for_other_classes(samples):
    with pytest.raises(UsageError, match="landscapes=0"):
        batch_of(samples, landscapes=0.1)


def test_only_as_many_pictures_are_kept_as_fit(samples):
    small, large = Squares(samples, 40, kept_bytes=2 * 40 * 40 * 3), Squares(samples, 40)
    assert all(np.array_equal(small[index], large[index]) for index in range(len(samples)))
    assert sum(small[index] is small[index] for index in range(len(samples))) == 2
