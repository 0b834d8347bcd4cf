"""What every benchmark shares: its options, fair timing, and the rows that it reports."""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import msgspec

from overflight.cores import granted_cores
from overflight.models.engines import engine_for

CHECKOUT = Path(__file__).resolve().parents[1]
RESULTS = CHECKOUT / "benchmarks" / "results"
PAGE = CHECKOUT / "docs" / "performance.md"
OVERFLIGHT = Path(sysconfig.get_path("scripts")) / "overflight"

_COST_UNITS = ("ms", "s", "min", "MB")
_HEADLINES = ("speed", "accuracy", "sahi")
_TABLE = re.compile(r"(?<=<!-- table -->\n).*(?=<!-- end of table -->)", re.DOTALL)

# Commands are timed as pip installs them: with their bytecode compiled.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A child's peak memory starts at its parent's, so a small process stands between us and the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - start
with open(sys.argv[1], "w") as cost:
    print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=cost)
sys.exit(status)
"""


class Row(msgspec.Struct, frozen=True, omit_defaults=True):
    """One figure, with the peer's and a target where there are any."""

    measure: str
    ours: float
    unit: str = ""
    peer: float | None = None
    peer_name: str = ""
    at_least: float | None = None
    at_most: float | None = None
    times: float | None = None
    """The least `ratio` that meets the target."""

    @property
    def ratio(self) -> float | None:
        """How many times our time or memory the peer needs."""
        return self.peer / self.ours if self.peer and self.ours and self.unit in _COST_UNITS else None

    @property
    def target(self) -> tuple[str, bool] | None:
        """The target in words, and whether it is met."""
        if self.times is not None and self.ratio is not None:
            return f"≥ {self.times:g}×", self.ratio >= self.times
        if self.at_least is not None:
            return f"≥ {_figure(self.at_least, self.unit)}", self.ours >= self.at_least
        if self.at_most is not None:
            return f"≤ {_figure(self.at_most, self.unit)}", self.ours <= self.at_most
        return None


class Record(msgspec.Struct, frozen=True):
    """A topic's last full run."""

    hardware: str
    rows: Sequence[Row]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    """Of the largest single process."""
    stdout: str


def option_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=CHECKOUT.parent / "shared" / "data", help="real imagery")
    parser.add_argument("--quick", action="store_true", help="a tiny run, to see that it works; not saved")
    return parser


def in_turns(calls: Mapping[str, Callable[[], object]], rounds: int, repeats: int = 1) -> dict[str, float]:
    """Each call's median seconds. They take turns, so a machine whose speed drifts favours none.

    Give calls of a few milliseconds many `repeats` a turn: the first ones meet cold caches, and
    the last caller's threads still spinning. For those the first turn is a warm-up.
    """
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(-1 if repeats > 1 else 0, rounds):
        for name, call in calls.items():
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                if turn >= 0:
                    seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def run_command(*command: object, env: Mapping[str, str] | None = None) -> Cost:
    """Run a command, which must succeed, from start to exit."""
    with tempfile.NamedTemporaryFile("r") as cost:
        words = [sys.executable, "-IS", "-c", _LAUNCHER, cost.name, *map(str, command)]
        done = subprocess.run(words, input="", capture_output=True, text=True, env=env, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(words[5:])} failed:\n{done.stderr}")
        seconds, peak = map(float, cost.read().split())
    return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, done.stdout)


def costs_in_turns(
    commands: Mapping[str, Sequence[object]], rounds: int, env: Mapping[str, str] | None = None
) -> dict[str, Cost]:
    """Each command's run of median length, the faster of two in the middle."""
    turns = [{name: run_command(*words, env=env) for name, words in commands.items()} for _ in range(rounds)]
    return {name: statistics.median_low(turn[name] for turn in turns) for name in commands}


def report(topic: str, rows: Sequence[Row], *, save: bool = True) -> None:
    """Print the rows, and put them in place of the topic's last in results/ and docs/performance.md."""
    print(_markdown({topic: rows}))
    if save:
        RESULTS.mkdir(exist_ok=True)
        record = msgspec.json.encode(Record(hardware(), rows), enc_hook=float)  # NumPy's scalars.
        (RESULTS / f"{topic}.json").write_bytes(msgspec.json.format(record, indent=1) + b"\n")
        rewrite_table()


def in_table_order(topics: Iterable[str]) -> list[str]:
    return sorted(topics, key=lambda topic: ((*_HEADLINES, topic).index(topic), topic))


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", info.read_text(), re.MULTILINE)) if info.exists() else {}
    cpu = facts.get("model name") or platform.processor() or platform.machine()
    flags = {*facts.get("flags", "").split(), *facts.get("Features", "").split()}
    units = [flag for flag in ("amx_int8", "avx512_vnni", "avx_vnni", "avx2", "asimddp") if flag in flags][:1]
    family = [f"family {facts['cpu family']}"] if "cpu family" in facts else []
    engine = engine_for("cpu")
    return (
        f"{granted_cores()} cores of {cpu} ({', '.join([platform.machine(), *family, *units])}),"
        f" with {platform.system()}, Python {platform.python_version()} and {engine} {version(engine)}"
    )


def rewrite_table() -> None:
    records = {
        topic: msgspec.json.decode((RESULTS / f"{topic}.json").read_bytes(), type=Record)
        for topic in in_table_order(file.stem for file in RESULTS.glob("*.json"))
    }
    machines: dict[str, list[str]] = {}
    for topic, record in records.items():
        machines.setdefault(record.hardware, []).append(f"`{topic}`")
    parts = [f"Measured on {machine}: {', '.join(topics)}." for machine, topics in machines.items()]
    parts.append(_markdown({topic: record.rows for topic, record in records.items()}))
    page = _TABLE.sub(lambda _: "\n\n".join(parts) + "\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")


def _markdown(topics: Mapping[str, Sequence[Row]]) -> str:
    lines = [("Measure", "Overflight", "Peer", "Ratio", "Target", "Met"), ("---",) * 6]
    for topic, rows in topics.items():
        lines += [(f"**`{topic}`**", *[""] * 5), *map(_cells, rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cells(row: Row) -> tuple[str, ...]:
    peer = "" if row.peer is None else f"{_figure(row.peer, row.unit)} ({row.peer_name})"
    ratio = "" if row.ratio is None else f"{row.ratio:.1f}×"
    target = (row.target[0], "yes" if row.target[1] else "**no**") if row.target else ("", "")
    # A near miss must not round to its target.
    is_near_miss = target[1] == "**no**" and target[0][2:] == _figure(row.ours, row.unit)
    return row.measure, _figure(row.ours, row.unit, 4 if is_near_miss else 3), peer, ratio, *target


def _figure(value: float, unit: str, significant: int = 3) -> str:
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{significant}g}"
    return f"{digits} {unit}".strip()
