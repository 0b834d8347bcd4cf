import re
import sys
from pathlib import Path

import numpy as np

from benchmarks.aeyolo import ablation
from benchmarks.aeyolo.cases import subsets
from benchmarks.aeyolo.page import PAGE
from benchmarks.aeyolo.records import RECORDS, read_records
from benchmarks.aeyolo.tables import tables
from overflight.datasets.dataset import Sample
from overflight.geometry import Window
from tests.labelled_squares import scattered, square, write_squares


def test_a_users_ablation_trains_only_what_its_own_records_lack(tmp_path, monkeypatch, capsys):
    data = write_squares(tmp_path / "squares", scattered({"train": 2, "val": 1, "test": 1}))
    records = tmp_path / "ablation.json"

    def ablate(*seeds):
        words = ["--sets", data, "--runs", tmp_path, "--steps", 1, "--threads", 1]
        monkeypatch.setattr(
            sys, "argv", ["", *map(str, [*words, "--variants", "ae-yolo", "--seeds", *seeds])]
        )
        ablation.main()
        return capsys.readouterr().out

    assert "(16 crops)" in ablate(0)
    again = ablate(0, 1)

    assert "seed 1:" in again and "seed 0:" not in again
    assert again.count("not run") == 8
    assert [(one.seed, one.parameters) for one in read_records(records)] == [(0, 3_918_612), (1, 3_918_612)]
    linked = [tmp_path / link for link in re.findall(r"\((figures/.+?)\)", again)]
    assert len(linked) == 3 and "<polyline" in linked[0].read_text(encoding="utf-8")
    assert all(path.exists() for path in linked)


def test_the_docs_show_the_records_and_nothing_else():
    section = f"<!-- ablation -->\n{tables(read_records(RECORDS))}\n<!-- end of ablation -->"
    assert section in PAGE.read_text(encoding="utf-8")


def test_each_hard_case_picks_its_own_labels():
    xyxy = np.array([square(0, 0, 20), square(40, 0, 40), square(70, 30, 40), square(150, 0, 40)], np.float32)
    sample = Sample(Path("a.png"), Window(0, 0, 200, 80), "test", xyxy, np.zeros(4, int), np.zeros(4, bool))
    rgb = np.zeros((80, 200, 3), np.uint8)
    rgb[::2, :140], rgb[::2, 140:] = 200, 20

    counted = {
        case: np.flatnonzero(~one.ignored).tolist() for case, (one,) in subsets([sample], [rgb]).items()
    }

    assert counted == {"Small": [0], "Densely parked": [1, 2], "Low in contrast": [3]}
