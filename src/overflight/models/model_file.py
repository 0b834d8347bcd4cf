"""A model is one ONNX file that holds its networks and its card. docs/model-file.md is the specification."""

import copy
import hashlib
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from google.protobuf.message import DecodeError

from overflight.errors import InputError, UsageError
from overflight.files import written_whole
from overflight.models.card import FORMAT_VERSION, Card, Task
from overflight.models.defaults import DEFAULT_CLASSIFIER, DEFAULT_DETECTOR
from overflight.models.onnx_graphs import cut_out, parsed, refers_to_other_files

if TYPE_CHECKING:
    import onnx

BUNDLED = Path(__file__).with_name("bundled")
DEFAULT_MODELS: dict[Task, str] = {"detect": DEFAULT_DETECTOR, "classify": DEFAULT_CLASSIFIER}
MAX_MODEL_BYTES = 1 << 30

Part = Literal["first", "second", "classifier"]
SIGNATURES: Mapping[Part, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "first": (("tile",), ("scores", "boxes")),
    "second": (("crops", "first_scores"), ("final_scores", "crop_boxes")),
    "classifier": (("pictures",), ("scores",)),
}
"""The inputs and the outputs of each network that a file may hold."""

_CARD_KEY = "overflight.card"
_CHECKSUM_KEY = "overflight.weights_crc32"
_KINDS = {"detect": "a detector", "classify": "a scene classifier"}


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    """The bundled name, or the path as it was given."""
    path: Path
    card: Card
    digest: str
    """SHA-256 of the file."""
    graphs: Mapping[Part, bytes] = field(repr=False)

    def graph(self, part: Part) -> bytes:
        """One network as a plain ONNX model."""
        return self.graphs[part]

    def require(self, task: Task) -> "Model":
        if self.card.task != task:
            raise UsageError(
                f"{self.name} is {_KINDS[self.card.task]}, and this needs {_KINDS[task]}:"
                f" use it with `overflight {self.card.task}`"
            )
        return self

    def min_score_or_own(self, min_score: float | None) -> float:
        if min_score is not None and not 0 <= min_score <= 1:
            raise UsageError(f"min_score must be between 0 and 1, not {min_score}")
        return self.card.min_score if min_score is None else min_score


def bundled_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in BUNDLED.glob("*.onnx")))


def model_path(name_or_path: str | os.PathLike[str]) -> Path:
    """The file of a bundled model, the model in a training run's folder, or the file named."""
    if isinstance(name_or_path, str) and name_or_path in bundled_names():
        return BUNDLED / f"{name_or_path}.onnx"
    path = Path(name_or_path)
    path = path / "model.onnx" if path.is_dir() else path
    if not path.is_file():
        raise InputError(path, f"no such model file; the bundled models are {', '.join(bundled_names())}")
    return path


def open_model(name_or_path: str | os.PathLike[str] | Model) -> Model:
    if isinstance(name_or_path, Model):
        return name_or_path
    name, path = os.fspath(name_or_path), model_path(name_or_path)
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(name, f"is larger than the limit of {MAX_MODEL_BYTES >> 20} MB for a model file")
    try:
        content = path.read_bytes()
        proto = parsed(content)
    except OSError as error:
        raise InputError(name, error.strerror or str(error)) from error
    except DecodeError as error:
        raise InputError(name, "is damaged, or is not an ONNX model") from error

    metadata = {entry.key: entry.value for entry in proto.metadata_props}
    if _CARD_KEY not in metadata:
        raise InputError(name, "has no Overflight card: it is damaged, or `overflight train` did not make it")
    card = decode_card(name, metadata[_CARD_KEY])
    if refers_to_other_files(proto):
        raise InputError(name, "refers to weights in other files, which a model may not do")
    if metadata.get(_CHECKSUM_KEY) != _checksum(proto):
        raise InputError(name, "is damaged: its weights do not match their checksum")
    try:
        graphs = {part: cut_out(proto, *SIGNATURES[part]).SerializeToString() for part in parts_of(card)}
    except KeyError as error:
        raise InputError(name, f"is damaged: its networks do not match its card (no {error})") from error
    return Model(name, path, card, hashlib.sha256(content).hexdigest(), graphs)


def write_model(path: Path, card: Card, graphs: Mapping[Part, "onnx.ModelProto"]) -> None:
    """Put the networks side by side, unconnected, in one graph."""
    import onnx

    proto = onnx.ModelProto(producer_name="overflight")
    proto.graph.name = card.architecture
    opsets: dict[str, int] = {}
    for part in parts_of(card):
        bare = copy.deepcopy(graphs[part])
        del bare.graph.value_info[:]  # It may repeat the inputs, which would then be renamed.
        apart = onnx.compose.add_prefix(bare, f"{part}/", rename_inputs=False, rename_outputs=False)
        for member in ("node", "input", "output", "initializer"):
            getattr(proto.graph, member).extend(getattr(apart.graph, member))
        opsets.update({opset.domain: opset.version for opset in apart.opset_import})
        proto.ir_version = apart.ir_version
    proto.opset_import.extend(onnx.helper.make_opsetid(*opset) for opset in opsets.items())
    card_json = msgspec.json.encode(card).decode()
    onnx.helper.set_model_props(proto, {_CARD_KEY: card_json, _CHECKSUM_KEY: _checksum(proto)})
    with written_whole(path) as draft:
        draft.write_bytes(proto.SerializeToString())


def parts_of(card: Card) -> tuple[Part, ...]:
    if card.detecting is None:
        return ("classifier",)
    return ("first", "second") if card.detecting.second_look else ("first",)


class _Versioned(msgspec.Struct):
    format_version: int


def require_known_format(source: str | os.PathLike[str], header_json: str) -> None:
    """Refuse a model, weights file or checkpoint that a later release wrote."""
    version = msgspec.json.decode(header_json, type=_Versioned).format_version
    if version > FORMAT_VERSION:
        raise InputError(
            source, f"has format version {version}, and this Overflight reads {FORMAT_VERSION}: upgrade it"
        )


def decode_card(source: str | os.PathLike[str], card_json: str) -> Card:
    try:
        require_known_format(source, card_json)
        return msgspec.json.decode(card_json, type=Card)
    except msgspec.DecodeError as error:
        raise InputError(source, f"has a damaged card: {error}") from error


def _checksum(proto: "onnx.ModelProto") -> str:
    return f"{zlib.crc32(b''.join(tensor.raw_data for tensor in proto.graph.initializer)):08x}"
