"""The results of the ablation's runs, in a file that later runs add to."""

from pathlib import Path

import msgspec

from overflight.files import written_whole

RECORDS = Path(__file__).with_name("ablation.json")

Line = list[tuple[float, float]]


class Trial(msgspec.Struct, frozen=True):
    """What runs must have in common to stand in one table."""

    data: tuple[str, ...]
    recipe: str
    steps_or_epochs: str


class Record(msgspec.Struct, frozen=True):
    """Scores are in percent, on `test`, by the paper's protocol."""

    trial: Trial
    variant: str
    seed: int
    inputs: int
    """The crops or pictures that it was trained on."""
    recall: float
    precision: float
    ap50: float
    parameters: int
    macs: int
    losses: Line
    val_ap50s: Line
    precision_by_recall: Line


def read_records(path: Path) -> list[Record]:
    return msgspec.json.decode(path.read_bytes(), type=list[Record]) if path.exists() else []


def add_record(path: Path, record: Record) -> None:
    lines = map(msgspec.json.encode, [*read_records(path), record])
    with written_whole(path) as draft:
        draft.write_bytes(b"[\n" + b",\n".join(lines) + b"\n]\n")
