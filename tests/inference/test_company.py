import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overflight.detections import Detections
from overflight.inference import company as companies
from overflight.inference.company import in_company, with_company_weighed
from overflight.inference.looks import Candidates, second_look
from overflight.inference.pyramid import Pyramid
from overflight.models.card import Company, SecondLook

COMPANY = Company(reach=5, size_ratio=2, candidate_score=0.2, sure_score=0.9, odds=3)


def boxes(*squares):
    """Each from its centre's x and its side."""
    return np.array([(x - side / 2, -side / 2, x + side / 2, side / 2) for x, side in squares], np.float32)


@pytest.mark.parametrize(
    ("square", "class_id", "expected"),
    [
        ((60, 20), 0, True),
        ((-99, 39), 0, True),
        ((101, 20), 0, False),
        ((60, 9), 0, False),
        ((60, 41), 0, False),
        ((60, 20), 1, False),
        ((5, 20), 0, False),
    ],
)
def test_company_is_near_alike_and_not_the_leader_itself(square, class_id, expected):
    found = in_company(boxes((0, 20), square), np.array([0, class_id]), np.array([0]), COMPANY)
    assert found.tolist() == [False, expected]


@given(st.integers(0, 999), st.integers(0, 60))
def test_strips_give_what_comparing_all_boxes_gives(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 900, (count, 2))
    xyxy = np.hstack([corners, corners + rng.uniform(8, 60, (count, 2))])
    question = (xyxy, rng.integers(2, size=count), np.flatnonzero(rng.random(count) < 0.4), COMPANY)
    at_once = in_company(*question)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(companies, "_ROWS_AT_ONCE", 3)
        assert in_company(*question).tolist() == at_once.tolist()


def test_odds_rise_only_beside_a_sure_object_and_the_best_stay_first():
    xyxy = boxes((0, 20), (900, 20), (950, 20), (50, 20))
    found = Detections(xyxy, np.array([1, 0.7, 0.6, 0.5], np.float32), np.zeros(4, int), ("airplane",))
    weighed = with_company_weighed(found, COMPANY)
    assert weighed.scores.tolist() == pytest.approx([1, 0.75, 0.7, 0.6])
    assert weighed.xyxy.tolist() == xyxy[[0, 3, 1, 2]].tolist()


@pytest.mark.parametrize(("company", "rows"), [(COMPANY, [0, 1, 3]), (None, [0, 1])])
def test_a_weak_candidate_gets_a_second_look_only_beside_a_sure_one(company, rows):
    def agreeing(crops, first_scores):
        return first_scores, np.tile([0.25, 0.25, 0.75, 0.75], (len(crops), 1))

    xyxy = boxes((0, 20), (900, 20), (950, 20), (50, 20), (51, 20))
    first = Candidates(xyxy, np.array([[0.95], [0.8], [0.3], [0.3], [0.25]], np.float32))
    pyramid = Pyramid(np.zeros((8, 8, 3), np.uint8))
    judged = second_look(agreeing, SecondLook(40, 2, 0.4, company), pyramid, first)
    assert judged.xyxy.tolist() == xyxy[rows].tolist()
