import threading

import pytest

from overflight.errors import InputError
from overflight.jobs.batch import outcomes_of
from overflight.picture import Picture


class Fake(Picture):
    def __init__(self, name, side_px, opened):
        self.name, self.width, self.height, self._opened = name, side_px, side_px, opened
        opened.add(name)

    def read(self, window=None, size=None):
        raise NotImplementedError

    def close(self):
        self._opened.discard(self.name)


class Echo:
    """A picture named 'a3' has three parts, and its result lists them."""

    workers = 2

    def __init__(self, side_px=100):
        self.side_px, self.opened, self.most_opened = side_px, set(), 0

    def open(self, source):
        if source == "missing":
            raise InputError(source, "no such file")
        picture = Fake(source, self.side_px, self.opened)
        self.most_opened = max(self.most_opened, len(self.opened))
        return picture

    def parts(self, picture):
        if picture.name == "coarse":
            raise InputError(picture.name, "too coarse")
        return range(int(picture.name[-1]))

    def analyse(self, picture, part):
        assert picture.name in self.opened
        if picture.name.startswith("torn") and part == 2:
            raise InputError(picture.name, "a block is unreadable")
        return part

    def abandon(self):
        pass

    def result(self, picture, answers):
        assert picture.name in self.opened
        return picture.name, answers


def frames(source, progress):
    yield source, "frame"
    raise InputError(source, "truncated")


def test_outcomes_come_in_order_and_a_failure_stops_only_its_own_input():
    work, told = Echo(), []
    sources = ["a3", "missing", "torn9", "v.mp4", InputError("folder", "empty"), "coarse", "b0", "c1"]
    outcomes = outcomes_of(sources, work, frames, lambda done, total: told.append(done / total))
    assert [getattr(outcome, "cause", outcome) for outcome in outcomes] == [
        ("a3", [0, 1, 2]),
        "no such file",
        "a block is unreadable",
        ("v.mp4", "frame"),
        "truncated",
        "empty",
        "too coarse",
        ("b0", []),
        ("c1", [0]),
    ]
    assert told == sorted(told) and told[-1] == 1
    assert not work.opened


@pytest.mark.parametrize(("side_px", "most"), [(100, 33), (7000, 3)])
def test_few_pictures_are_open_at_once(side_px, most):
    work = Echo(side_px)
    assert len(list(outcomes_of([f"{n}-1" for n in range(200)], work, frames, lambda *_: None))) == 200
    assert work.most_opened == most


def test_two_pictures_are_decoded_at_once():
    class Meeting(Echo):
        both_started = threading.Barrier(2, timeout=30)

        def analyse(self, picture, part):
            return self.both_started.wait() if part == 0 else None

    outcomes = outcomes_of(["a4", "b4"], Meeting(), frames, lambda *_: None)
    assert {answers[0] for _, answers in outcomes} == {0, 1}


def test_stopping_closes_every_picture():
    work = Echo()
    outcomes = outcomes_of([f"{n}-5" for n in range(50)], work, frames, lambda *_: None)
    next(outcomes)
    outcomes.close()
    assert not work.opened
