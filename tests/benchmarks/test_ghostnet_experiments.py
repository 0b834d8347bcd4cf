import sys

import msgspec
import pytest

from benchmarks import ghostnet_experiments as experiments
from benchmarks.ghostnet_results import Results, Setting, tables
from tests.scene_sets import class_folders


def test_the_plan_holds_each_of_the_papers_comparisons_once():
    plan = experiments.plan(["a", "b", "large"], "large", seeds=3)
    assert len(plan) == len(set(plan)) == 28
    assert {(name, one.dropout_after) for name, one, _ in plan if one.dropout_after} == {
        (name, layer) for name in ("a", "b", "large") for layer in (5, 7, 9, 11)
    }
    assert [name for name, one, _ in plan if one.transfer_from == "large"] == ["a", "b"]


def test_a_later_run_adds_only_what_is_missing(tmp_path, monkeypatch):
    page, record = tmp_path / "page.md", tmp_path / "runs.json"
    page.write_text("Before\n<!-- experiments -->\n<!-- end of experiments -->\nAfter\n")
    for name in experiments.SETS.values():
        class_folders(tmp_path / "scenes" / name)
    transfer = ("ucmerced", Setting("modified-ghostnet", transfer_from="resisc15"), 0)
    wanted = [("resisc15", experiments.PLAIN, 0)]
    options = f"--data {tmp_path} --work {tmp_path} --steps 2 --input-px 32 --batch-size 4 --threads 1"
    monkeypatch.setattr(sys, "argv", ["experiments", *options.split()])
    for name, value in {
        "PAGE": page,
        "RUNS_FILE": record,
        "plan": lambda *_: wanted,
        "costs": lambda rounds: {},
    }.items():
        monkeypatch.setattr(experiments, name, value)

    experiments.main()
    assert "transfer |" not in page.read_text()
    wanted.append(transfer)
    experiments.main()
    runs = msgspec.json.decode(record.read_bytes(), type=Results).runs
    assert [(run.data, run.setting, run.seed) for run in runs] == wanted
    assert f"| Modified GhostNet, transfer | {runs[1].accuracy:.1f} |  |  |" in page.read_text()
    assert page.read_text().endswith("After\n")
    assert (tmp_path / "figures" / "ghostnet-1.svg").exists()


@pytest.mark.skipif(not experiments.RUNS_FILE.exists(), reason="no run is on record")
def test_the_page_shows_the_runs_on_record():
    results = msgspec.json.decode(experiments.RUNS_FILE.read_bytes(), type=Results)
    shown = (
        tables(
            [run for run in results.runs if run.effort == effort],
            results.costs,
            list(experiments.SETS.values()),
        )
        for effort in {run.effort for run in results.runs}
    )
    assert any(text in experiments.PAGE.read_text(encoding="utf-8") for text in shown)
