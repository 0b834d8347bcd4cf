"""Weights to train on: a safetensors file with the model's card and recipe in its header."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from overflight.errors import InputError
from overflight.files import written_whole
from overflight.models.card import Card
from overflight.models.model_file import BUNDLED, bundled_names, require_known_format
from overflight.training.recipe import Recipe

WEIGHTS_FILE = "weights.safetensors"
_HEADER_KEY = "overflight"


class Weights(NamedTuple):
    path: Path
    card: Card
    recipe: Mapping[str, Any]
    tensors: Mapping[str, Tensor]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()


class _Header(msgspec.Struct):
    format_version: int
    card: Card
    recipe: dict[str, Any]


def write_tensors(path: Path, header: msgspec.Struct, tensors: Mapping[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with written_whole(path) as draft:
        draft.write_bytes(safetensors.torch.save(plain, {_HEADER_KEY: msgspec.json.encode(header).decode()}))


def read_tensors(path: Path, header_type: type) -> tuple[Any, dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            header = (file.metadata() or {}).get(_HEADER_KEY)
            if header is None:
                raise InputError(path, "was not written by `overflight train`")
            require_known_format(path, header)
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return msgspec.json.decode(header, type=header_type), tensors
    except (OSError, SafetensorError, msgspec.DecodeError) as error:
        raise InputError(path, f"is damaged, or is another kind of file ({error})") from error


def write_weights(path: Path, card: Card, recipe: Recipe, network: nn.Module) -> None:
    """Filters are kept as float16. Vectors keep their precision: variances outgrow float16's range."""
    tensors = {
        name: tensor.half() if tensor.is_floating_point() and tensor.ndim > 1 else tensor
        for name, tensor in network.state_dict().items()
    }
    write_tensors(path, _Header(card.format_version, card, msgspec.to_builtins(recipe)), tensors)


def open_weights(name_or_path: str | os.PathLike[str]) -> Weights:
    """Of a bundled model, a run's folder, the model file in one, or a weights file."""
    path = Path(name_or_path)
    if name_or_path in bundled_names():
        path = BUNDLED / f"{name_or_path}.safetensors"
    elif path.is_dir():
        path /= WEIGHTS_FILE
    elif path.suffix.lower() == ".onnx":
        path = path.with_name(WEIGHTS_FILE) if path.stem == "model" else path.with_suffix(".safetensors")
    if not path.is_file():
        raise InputError(path, f"no such weights file; the bundled models are {', '.join(bundled_names())}")
    header, tensors = read_tensors(path, _Header)
    return Weights(path, header.card, header.recipe, tensors)


def load_weights(network: nn.Module, weights: Weights, afresh: Sequence[str] = ()) -> None:
    """Fill every layer of `network` but those named in `afresh`."""
    state = network.state_dict()
    for name, own in state.items():
        if any(f"{name}.".startswith(f"{layer}.") for layer in afresh):
            continue
        if name not in weights.tensors or weights.tensors[name].shape != own.shape:
            raise InputError(weights.path, f"does not fit this network, from its layer {name} on")
        state[name] = weights.tensors[name]
    network.load_state_dict(state)
