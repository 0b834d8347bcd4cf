import numpy as np
import pytest

from overflight.datasets.reviews import Mark, Review, look_of, read_review, write_review
from overflight.detections import Detections
from overflight.errors import InputError
from overflight.imagery.array import ArrayPicture

RGB = np.random.default_rng(0).integers(0, 250, (10, 10, 3), np.uint8).repeat(10, 0).repeat(10, 1)
A, B, C, D = (0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10), (60, 0, 70, 10)


def review_with(*marks):
    look = look_of(ArrayPicture(RGB))
    return Review(
        picture="a.png", width=100, height=100, look=look, classes=("jet",), min_score=0.5, marks=marks
    )


def found(*xyxy, classes=("jet",)):
    return Detections(
        np.array(xyxy, np.float32).reshape(-1, 4), np.full(len(xyxy), 0.75), np.zeros(len(xyxy), int), classes
    )


@pytest.mark.parametrize(
    ("score", "verdict", "is_kept"),
    [
        (0.5, "unchecked", 1),
        (0.4, "unchecked", 0),
        (0.1, "accepted", 1),
        (1, "rejected", 0),
        (None, "accepted", 1),
    ],
)
def test_the_labels_are_what_the_person_saw(score, verdict, is_kept):
    assert len(review_with(Mark(A, "jet", score, verdict)).kept()) == is_kept


def test_a_change_can_be_repeated_and_a_drawn_box_taken_back():
    changes = [Mark(A, "jet", 0.9, "rejected"), Mark(B, "jet", None, "accepted")]
    review = review_with(Mark(A, "jet", 0.9)).changed(changes, 0.3).changed(changes, 0.3)
    assert (list(review.marks), review.min_score) == (changes, 0.3)
    assert review.changed([Mark(B, "jet", None, "rejected")], 0.3).marks == (changes[0],)


def test_verdicts_carry_over_to_another_models_boxes():
    rejected, drawn = Mark(A, "jet", 0.9, "rejected"), Mark(B, "jet", None, "accepted")
    review = review_with(rejected, drawn, Mark(C, "jet", 0.9))
    assert set(review.with_detections(found((1, 0, 11, 10), D)).marks) == {
        rejected,
        drawn,
        Mark(D, "jet", 0.75),
    }
    assert set(review.with_detections(found()).marks) == {rejected, drawn}
    assert review.with_detections(found(A, classes=("ship",))).classes == ("ship", "jet")


def test_rejecting_a_double_leaves_the_box_beneath_it():
    review = review_with(Mark(A, "jet", 0.75, "rejected")).with_detections(found((1, 0, 11, 10), A))
    assert review.kept().xyxy.tolist() == [[1, 0, 11, 10]]


def test_it_knows_its_picture():
    shown = [review_with().shows(ArrayPicture(rgb)) for rgb in (RGB, RGB + 2, RGB[::-1], RGB[:99])]
    assert shown == [True, True, False, False]


def test_a_file_reads_back_and_a_wrong_one_is_named(tmp_path):
    path, review = tmp_path / "a.png.review.json", review_with(Mark((0.1, 0, 10, 10), "jet", 0.9, "accepted"))
    write_review(path, review)
    assert read_review(path) == review
    assert not len(review_with().kept())
    path.write_text(path.read_text().replace('"width":100', '"width":5'))
    with pytest.raises(InputError, match="outside the picture"):
        read_review(path)
