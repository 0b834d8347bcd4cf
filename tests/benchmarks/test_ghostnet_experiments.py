import sys

import msgspec

from benchmarks import ghostnet_experiments as experiments
from benchmarks.ghostnet_results import Cost, Results, Setting
from tests.scene_sets import class_folders


def test_the_plan_holds_each_of_the_papers_comparisons_once():
    plan = experiments.plan(["a", "b", "large"], "large", seeds=3)
    assert len(plan) == len(set(plan)) == 28
    assert {(name, one.dropout_after) for name, one, _ in plan if one.dropout_after} == {
        (name, layer) for name in ("a", "b", "large") for layer in (5, 7, 9, 11)
    }
    assert [name for name, one, _ in plan if one.transfer_from == "large"] == ["a", "b"]


def test_another_budget_keeps_its_own_record_and_adds_only_what_is_missing(tmp_path, monkeypatch):
    page, record = tmp_path / "modified-ghostnet.md", tmp_path / "ghostnet_runs.json"
    for name in experiments.SETS.values():
        class_folders(tmp_path / "scenes" / name)
    transfer = ("ucmerced", Setting("modified-ghostnet", transfer_from="resisc15"), 0)
    wanted = [("resisc15", experiments.PLAIN, 0)]
    options = f"--data {tmp_path} --work {tmp_path} --steps 2 --input-px 32 --batch-size 4 --threads 1"
    monkeypatch.setattr(sys, "argv", ["experiments", *options.split()])
    monkeypatch.setattr(experiments, "plan", lambda *_: wanted)
    monkeypatch.setattr(experiments, "costs", lambda rounds: {"ghostnet": Cost(1, 1, 1, rounds or None)})

    experiments.main()
    assert "transfer |" not in page.read_text()
    wanted.append(transfer)
    experiments.main()
    runs = msgspec.json.decode(record.read_bytes(), type=Results).runs
    assert [(run.data, run.setting, run.seed) for run in runs] == wanted
    assert f"| Modified GhostNet, transfer | {runs[1].accuracy:.1f} |  |  |" in page.read_text()
    assert "| 8.0 ms |" in page.read_text()
    assert (tmp_path / "figures" / "ghostnet-1.svg").exists()


def test_the_plain_command_makes_the_page_from_the_record_and_changes_neither(tmp_path, monkeypatch):
    committed = {name: getattr(experiments, name).read_text("utf-8") for name in ("PAGE", "RUNS_FILE")}
    for name, text in committed.items():
        monkeypatch.setattr(experiments, name, tmp_path / name)
        (tmp_path / name).write_text(text.replace("| GhostNet |", "| Stale |"), "utf-8")
    monkeypatch.setattr(sys, "argv", ["experiments", "--work", str(tmp_path), "--threads", "1"])

    experiments.main()

    assert {name: (tmp_path / name).read_text("utf-8") for name in committed} == committed
