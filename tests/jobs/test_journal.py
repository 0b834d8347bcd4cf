from contextlib import suppress

import numpy as np
import pytest

from overflight.jobs import journal as journals
from overflight.jobs.journal import opened_journal


@pytest.fixture(autouse=True)
def _saved_at_once(monkeypatch):
    monkeypatch.setattr(journals, "SAVE_EVERY_S", 0)


def answer_of(value):
    return lambda: {"xyxy": np.full((2, 4), value, np.float32), "none": np.zeros((0, 4), np.intp)}


def test_a_stopped_run_is_recalled_and_a_finished_one_leaves_nothing(tmp_path):
    path, notes = tmp_path / "journal", []
    with suppress(KeyboardInterrupt), opened_journal(path, notes.append) as journal:
        journal.answer(("a", 1), answer_of(1))
        raise KeyboardInterrupt
    with opened_journal(path, notes.append) as journal:
        recalled, new = journal.answer(("a", 1), answer_of(2)), journal.answer(("a", 2), answer_of(3))
    for name, expected in answer_of(1)().items():
        np.testing.assert_array_equal(recalled[name], expected, strict=True)
    assert new["xyxy"][0, 0] == 3
    assert (len(notes), list(tmp_path.iterdir())) == (1, [])


@pytest.mark.parametrize("name", ["damaged", "damaged/in-a-file"])
def test_work_goes_on_without_a_journal_that_fails(tmp_path, name):
    (tmp_path / "damaged").write_text("not a database" * 100)
    notes = []
    with opened_journal(tmp_path / name, notes.append) as journal:
        assert [journal.answer(value, answer_of(value))["xyxy"][0, 0] for value in (1, 2)] == [1, 2]
    assert len(notes) == 1 and "start again" in notes[0]
