"""The record of the Modified GhostNet experiments, and its tables and curves."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from overflight.files import written_whole
from overflight.reports.charts import Chart, write_chart

BASELINE = "mobilenetv3_small_100"
NETWORKS = {BASELINE: "MobileNetV3-Small", "ghostnet": "GhostNet", "modified-ghostnet": "Modified GhostNet"}
# The paper's "MFLOPs", "memory" in MB, and ms on a Jetson TX2.
_PUBLISHED_COSTS = {"ghostnet": "7.85 / 16.40 / 52.5", "modified-ghostnet": "2.58 / 5.70 / 42.6"}
_BLOCK = re.compile(r"(?<=<!-- experiments -->\n).*(?=<!-- end of experiments -->)", re.DOTALL)
_NEW_PAGE = "<!-- experiments -->\n<!-- end of experiments -->\n"


class Setting(Struct, frozen=True, omit_defaults=True):
    network: str
    augmented: bool = True
    dropout_after: int | None = None
    transfer_from: str | None = None

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (NETWORKS[self.network], self.change)))

    @property
    def change(self) -> str:
        if self.dropout_after:
            return f"dropout after layer {self.dropout_after}"
        return "transfer" if self.transfer_from else "" if self.augmented else "no augmentation"


class Effort(Struct, frozen=True):
    amount: float
    unit: Literal["steps", "epochs"]
    input_px: int
    batch_size: int


class Run(Struct, frozen=True):
    data: str
    setting: Setting
    effort: Effort
    seed: int
    accuracy: float
    """On `test`, in percent."""
    val_curve: list[tuple[int, float]]


class Cost(Struct, frozen=True):
    parameters: int
    macs: int
    file_bytes: int
    ms: float | None = None


class Results(Struct):
    costs: dict[str, Cost] = {}
    runs: list[Run] = []

    def encoded(self) -> bytes:
        """A run a line, so that a later run shows as added lines."""
        runs = b",\n".join(map(msgspec.json.encode, self.runs))
        return b'{"costs":' + msgspec.json.encode(self.costs) + b',\n"runs":[\n' + runs + b"\n]}\n"


def tables(runs: Sequence[Run], costs: Mapping[str, Cost], sets: Sequence[str]) -> str:
    """`runs` share one effort. A run that is missing leaves its cell empty."""
    cost_rows = [
        (
            NETWORKS[name],
            f"{cost.parameters:,}",
            f"{cost.macs / 1e6:.1f} M",
            f"{cost.file_bytes / 1e6:.2f} MB",
            f"{cost.ms} ms" if cost.ms else "not timed",
            _PUBLISHED_COSTS.get(name, ""),
        )
        for name, cost in costs.items()
    ]
    published = 'Published "MFLOPs" / MB / ms on a Jetson TX2'
    text = _markdown(("Network", "Parameters", "MACs", "Float file", "Time", published), cost_rows)
    if not runs:
        return text

    def cell(setting: Setting, data: str) -> str:
        own = sorted(
            (run for run in runs if (run.setting, run.data) == (setting, data)), key=lambda run: run.seed
        )
        return ", ".join(f"{run.accuracy:.1f}" for run in own)

    effort = runs[0].effort
    rows = [(setting.name, *(cell(setting, data) for data in sets)) for setting in _in_order(runs)]
    rows += [("*GhostNet, published*", "92.80", "87.35", "")]
    rows += [
        ("*Modified GhostNet with dropout and transfer, published*", "96.19", "92.05", "GhostNet's + 0.28")
    ]
    return (
        f"{text}\nAccuracy on `test` in percent, after {effort.amount:g} {effort.unit} in batches of"
        f" {effort.batch_size} at {effort.input_px} px. Several figures in a cell are several seeds.\n\n"
        + _markdown(("Setting", *sets), rows)
    )


def rewrite_page(page: Path, runs: Sequence[Run], costs: Mapping[str, Cost], sets: Sequence[str]) -> str:
    """Put the tables and the curves on the page, and return the tables."""
    text, pictures = tables(runs, costs, sets), []
    for number, data in enumerate(sets, start=1):
        first = {run.setting: run for run in runs if run.data == data and run.seed == 0}
        lines = {one.change or one.name: first[one].val_curve for one in _in_order(list(first.values()))}
        if lines:
            figure = f"figures/ghostnet-{number}.svg"
            write_chart(page.parent / figure, Chart(f"Accuracy on val: {data}", "Steps", lines, (0,)))
            pictures.append(f"![Accuracy on the val split of {data}, by step]({figure})\n")
    before = page.read_text(encoding="utf-8") if page.exists() else _NEW_PAGE
    content = _BLOCK.sub(lambda _: f"{text}\n{''.join(pictures)}", before)
    with written_whole(page) as draft:
        draft.write_text(content, encoding="utf-8")
    return text


def _in_order(runs: Sequence[Run]) -> list[Setting]:
    def place(setting: Setting) -> tuple[int, bool, bool, int]:
        network = list(NETWORKS).index(setting.network)
        return network, setting.augmented, bool(setting.transfer_from), setting.dropout_after or 0

    return sorted({run.setting for run in runs}, key=place)


def _markdown(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (heading, ["---"] * len(heading), *rows))
