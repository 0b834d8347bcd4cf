"""The Modified GhostNet paper's experiments, all at one budget. Repeat the command to go on, or to add seeds.

Only the default budget on the default sets goes into ghostnet_runs.json and docs/modified-ghostnet.md.
Other results stay in the --work folder.
"""

import argparse
import functools
import sys
import tempfile
from pathlib import Path

import cv2
import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from benchmarks.ghostnet_results import (
    BASELINE,
    NETWORKS,
    Cost,
    Effort,
    Results,
    Run,
    Setting,
    rewrite_page,
    tables,
)
from benchmarks.harness import CHECKOUT, in_turns, option_parser
from overflight.cores import granted_cores
from overflight.datasets.dataset import Dataset
from overflight.datasets.loading import load_datasets
from overflight.errors import OverflightError
from overflight.files import written_whole
from overflight.models.engines import ENGINES, Network
from overflight.training.classification.learner import SceneLearner
from overflight.training.classification.networks import Deployed, new_network
from overflight.training.classification.pictures import Squares
from overflight.training.classification.recipes import RECIPES
from overflight.training.counting import mac_count, parameter_count
from overflight.training.graphs import traced
from overflight.training.learner import Setup
from overflight.training.loop import fit
from overflight.training.precision import as_runner, training_device
from overflight.training.recipe import Budget
from overflight.training.run import checkpoint_path
from overflight.training.weights import load_weights, open_weights, write_weights

RUNS_FILE = Path(__file__).with_name("ghostnet_runs.json")
PAGE = CHECKOUT / "docs" / "modified-ghostnet.md"
SETS = {"ucmerced": "ucmerced", "aid": "aid150", "resisc": "resisc15"}
PLAIN = Setting("modified-ghostnet")
_RECORDED = Effort(200, "steps", input_px=64, batch_size=32)
_PAPER_PX, _PAPER_CLASSES = 256, 21


def plan(sets: list[str], source: str, seeds: int) -> list[tuple[str, Setting, int]]:
    """The data, setting and seed of each run. The main comparisons come first, in case time runs out."""
    transfer = Setting("modified-ghostnet", transfer_from=source)
    return [
        *((name, setting, 0) for setting in (PLAIN, Setting("ghostnet"), Setting(BASELINE)) for name in sets),
        *((sets[0], PLAIN, seed) for seed in range(1, seeds)),
        *((name, transfer, 0) for name in sets if name != source),
        *((name, Setting("ghostnet", augmented=False), 0) for name in sets),
        *((name, replace(PLAIN, dropout_after=layer), 0) for name in sets for layer in (5, 7, 9, 11)),
    ]


class Bench:
    def __init__(self, folders: dict[str, Path], effort: Effort, work: Path, device: torch.device) -> None:
        self.effort, self._work, self._device = effort, work, device
        self._dataset = functools.cache(lambda name: load_datasets([folders[name]]))

    def run(self, name: str, setting: Setting, seed: int) -> Run:
        dataset: Dataset = self._dataset(name)
        recipe = replace(
            RECIPES["paper"],
            budget=Budget(self.effort.amount, self.effort.unit),
            batch_size=self.effort.batch_size,
            input_px=self.effort.input_px,
            augmentation="paper" if setting.augmented else "none",
            dropout_after=setting.dropout_after,
            rounds=5,
        )
        start = None
        if setting.transfer_from:
            if not self._weights_path(setting.transfer_from).exists():
                self.run(setting.transfer_from, PLAIN, 0)
            start = open_weights(self._weights_path(setting.transfer_from))
        torch.manual_seed(seed)
        learner = SceneLearner(Setup(setting.network, dataset, recipe, seed, self._device))
        if start:
            load_weights(learner.network, start, learner.class_layers)
        checkpoint = checkpoint_path(self._work, learner, start)
        (history,) = fit(learner, checkpoint)
        test = Squares(dataset.split("test").samples, self.effort.input_px, kept_bytes=0)
        accuracy = test.accuracy(as_runner(Deployed(learner.network), self._device))
        if (setting, seed) == (PLAIN, 0):
            write_weights(self._weights_path(name), learner.card(), recipe, learner.network)
        checkpoint.unlink()
        curve = [(step, round(100 * score, 1)) for step, score in history.val_scores]
        return Run(name, setting, self.effort, seed, round(100 * accuracy, 2), curve)

    def _weights_path(self, name: str) -> Path:
        return self._work / f"{name}-{'-'.join(map(str, msgspec.structs.astuple(self.effort)))}.safetensors"


def costs(rounds: int) -> dict[str, Cost]:
    """At the paper's size, as float graphs, on one thread of the faster engine. No rounds, no time."""
    picture = np.random.default_rng(0).integers(0, 256, (1, _PAPER_PX, _PAPER_PX, 3), np.uint8)
    example = torch.from_numpy(picture)
    networks = {name: Deployed(new_network(name, _PAPER_CLASSES, RECIPES["paper"])) for name in NETWORKS}
    files = {
        name: traced(one, {"pictures": example}, ["scores"], {}).SerializeToString()
        for name, one in networks.items()
    }
    calls = {
        f"{name} {engine}": functools.partial(Network(files[name], 1, engine=engine), pictures=picture)
        for name in NETWORKS
        for engine in (ENGINES if rounds else ())
    }
    seconds = in_turns(calls, rounds, repeats=10)
    return {
        name: Cost(
            parameter_count(network),
            mac_count(network, example),
            len(files[name]),
            round(1000 * min(seconds[f"{name} {engine}"] for engine in ENGINES), 1) if rounds else None,
        )
        for name, network in networks.items()
    }


def parsed_options() -> argparse.Namespace:
    parser = option_parser(__doc__)
    for option, subset in SETS.items():
        parser.add_argument(
            f"--{option}", type=Path, help=f"a folder for each class, in place of scenes/{subset}"
        )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=int, default=_RECORDED.amount)
    budget.add_argument("--epochs", type=float, help="the paper's 100, of 20 variants each, are 2000")
    parser.add_argument("--input-px", type=int, default=_RECORDED.input_px, help="the paper's is 256")
    parser.add_argument("--batch-size", type=int, default=_RECORDED.batch_size, help="the paper's is 8")
    parser.add_argument("--seeds", type=int, default=3, help="for Modified GhostNet on UC Merced")
    parser.add_argument("--threads", type=int, default=granted_cores())
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--work", type=Path, default=CHECKOUT / "runs" / "ghostnet", help="for checkpoints and other results"
    )
    return parser.parse_args()


def main() -> None:
    options = parsed_options()
    torch.set_num_threads(options.threads)
    cv2.setNumThreads(1)
    paths = [getattr(options, option) or options.data / "scenes" / subset for option, subset in SETS.items()]
    # A user's set must never be taken for the subset whose runs are on record.
    names = [
        f"own {option} ({path.resolve().name})" if getattr(options, option) else path.name
        for option, path in zip(SETS, paths, strict=True)
    ]
    folders, device = dict(zip(names, paths, strict=True)), training_device(options.device)
    wanted = plan(names, names[-1], options.seeds)
    if options.quick:
        with tempfile.TemporaryDirectory() as work:
            bench = Bench(folders, Effort(2, "steps", 32, 4), Path(work), device)
            run = bench.run(*next(one for one in wanted if one[1].transfer_from))
        print(tables([run], costs(rounds=1), names))
        return

    amount = (options.epochs, "epochs") if options.epochs else (options.steps, "steps")
    bench = Bench(folders, Effort(*amount, options.input_px, options.batch_size), options.work, device)
    runs_file, page = RUNS_FILE, PAGE
    if bench.effort != _RECORDED or names != list(SETS.values()):
        runs_file, page = options.work / RUNS_FILE.name, options.work / PAGE.name
    results = msgspec.json.decode(runs_file.read_bytes(), type=Results) if runs_file.exists() else Results()

    def save() -> str:
        with written_whole(runs_file) as draft:
            draft.write_bytes(results.encoded())
        runs = [run for run in results.runs if run.effort == bench.effort and run.data in names]
        return rewrite_page(page, runs, results.costs, names)

    results.costs = results.costs or costs(rounds=0)
    done = {(run.data, run.setting, run.seed) for run in results.runs if run.effort == bench.effort}
    for number, one in enumerate(wanted, start=1):
        if one not in done:
            results.runs.append(run := bench.run(*one))
            print(f"{number}/{len(wanted)} {run.data}, {run.setting.name}: {run.accuracy}", file=sys.stderr)
            save()
    # The page names the CPU that its times come from, so a later run must not replace them.
    if not all(cost.ms for cost in results.costs.values()):
        results.costs = costs(rounds=8)
    print(save())


if __name__ == "__main__":
    try:
        main()
    except OverflightError as error:
        raise SystemExit(f"error: {error}") from None
