import subprocess
import sys

import numpy as np
import pytest

from benchmarks import __main__ as command
from benchmarks import harness
from benchmarks.harness import Row, in_turns, report, run_command


@pytest.fixture
def page(tmp_path, monkeypatch):
    page = tmp_path / "performance.md"
    page.write_text("Before\n<!-- table -->\nstale\n<!-- end of table -->\nAfter\n", encoding="utf-8")
    monkeypatch.setattr(harness, "PAGE", page)
    monkeypatch.setattr(harness, "RESULTS", tmp_path / "results")
    return page


def test_a_topic_replaces_only_its_own_rows_and_keeps_its_hardware(page, monkeypatch):
    monkeypatch.setattr(harness, "hardware", lambda: "a board")
    report("install", [Row("Wheel", np.float32(41), "MB", at_most=40)])
    monkeypatch.setattr(harness, "hardware", lambda: "a laptop")
    report("speed", [Row("Old call", 9, "ms")])
    report("speed", [Row("Call", 5, "ms", 60, "YOLO", times=10)])
    report("speed", [Row("Quick call", 1, "ms")], save=False)

    assert [line for line in page.read_text(encoding="utf-8").splitlines() if line] == [
        "Before",
        "<!-- table -->",
        "Measured on a laptop: `speed`.",
        "Measured on a board: `install`.",
        "| Measure | Overflight | Peer | Ratio | Target | Met |",
        "| --- | --- | --- | --- | --- | --- |",
        "| **`speed`** |  |  |  |  |  |",
        "| Call | 5 ms | 60 ms (YOLO) | 12.0× | ≥ 10× | yes |",
        "| **`install`** |  |  |  |  |  |",
        "| Wheel | 41 MB |  |  | ≤ 40 MB | **no** |",
        "<!-- end of table -->",
        "After",
    ]


def test_a_near_miss_is_not_rounded_to_its_target(page):
    report("accuracy", [Row("Recall", 92.984, at_least=93), Row("AP50", 93.016, at_least=93)])
    assert "| Recall | 92.98 |  |  | ≥ 93 | **no** |\n| AP50 | 93 |" in page.read_text(encoding="utf-8")


def test_the_page_shows_the_saved_rows(tmp_path, monkeypatch):
    committed = harness.PAGE.read_text(encoding="utf-8")
    monkeypatch.setattr(harness, "PAGE", tmp_path / "performance.md")
    harness.PAGE.write_text(committed, encoding="utf-8")

    harness.rewrite_table()

    assert harness.PAGE.read_text(encoding="utf-8") == committed


def test_calls_take_turns_after_a_warm_up():
    order = []

    in_turns({name: lambda name=name: order.append(name) for name in "ab"}, rounds=1, repeats=2)

    assert "".join(order) == "aabb" * 2


def test_a_commands_memory_is_its_own_and_its_failure_is_no_figure():
    small, large = (run_command(sys.executable, "-S", "-c", f"b'x' * {mb} * 10**6") for mb in (1, 101))

    assert large.peak_mb - small.peak_mb == pytest.approx(100, abs=10)
    with pytest.raises(SystemExit, match="no such luck"):
        run_command(sys.executable, "-S", "-c", "raise SystemExit('no such luck')")


def test_a_topic_that_fails_does_not_stop_the_rest(tmp_path, monkeypatch):
    started = []

    def call(words, **_):
        started.append(words[2].removeprefix("benchmarks."))
        return started[-1] == "speed"

    monkeypatch.setattr(subprocess, "call", call)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "--data", str(tmp_path)])

    with pytest.raises(SystemExit, match=r"earlier rows: speed$"):
        command.main()
    assert started[:3] == ["speed", "accuracy", "sahi"]
    assert not {"training_race", "aeyolo_ablation", "harness"} & set(started)
