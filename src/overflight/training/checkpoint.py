"""All that a run needs to go on where it stopped, in one safetensors file."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from torch import Tensor

from overflight.models.card import FORMAT_VERSION
from overflight.training.weights import read_tensors, write_tensors

Tensors = Mapping[str, Tensor]


class History(msgspec.Struct):
    """How one stage has gone so far."""

    name: str
    steps: int = 0
    seconds: float = 0.0
    losses: list[tuple[int, float]] = []
    val_scores: list[tuple[int, float]] = []
    chosen_step: int = 0
    """The step whose weights are kept."""
    finished: bool = False


class _Header(msgspec.Struct):
    format_version: int
    histories: list[History]


def write_checkpoint(path: Path, histories: list[History], groups: Mapping[str, Tensors]) -> None:
    tensors = {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}
    write_tensors(path, _Header(FORMAT_VERSION, histories), tensors)


def read_checkpoint(path: Path) -> tuple[list[History], dict[str, dict[str, Tensor]]]:
    header, tensors = read_tensors(path, _Header)
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = tensor
    return header.histories, groups
