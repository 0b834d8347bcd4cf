"""The detector beside YOLO26n on one picture: the call, the command, and the share of the INT8 peak."""

import functools
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from benchmarks import ground, peers
from benchmarks.harness import OVERFLIGHT, Row, costs_in_turns, in_turns, option_parser, report
from overflight import Detector
from overflight.imagery.array import ArrayPicture
from overflight.inference.scales import levels
from overflight.models.engines import Network

SIZE = f"{peers.SIDE_PX}×{peers.SIDE_PX}"
_PEAK_LAYERS, _PEAK_CHANNELS, _PEAK_SIDE_PX = 8, 256, 56
_PEAK_MACS = _PEAK_LAYERS * _PEAK_SIDE_PX**2 * _PEAK_CHANNELS**2 * 9


def peak_network() -> Network:
    """Wide, dense INT8 convolutions and nothing else: the most that the engine gets out of this CPU."""
    layers = "\n".join(
        f"""x{i} = DequantizeLinear(q{i}, scale, zero)
            w{i} = DequantizeLinear(weights{i}, scale, signed_zero)
            y{i} = Conv<pads=[1,1,1,1]>(x{i}, w{i})
            q{i + 1} = QuantizeLinear(y{i}, scale, zero)"""
        for i in range(_PEAK_LAYERS)
    )
    shape = f"uint8[1,{_PEAK_CHANNELS},{_PEAK_SIDE_PX},{_PEAK_SIDE_PX}]"
    model = onnx.parser.parse_model(
        f"""<ir_version: 9, opset_import: ["" : 18]> peak ({shape} q0) => ({shape} q{_PEAK_LAYERS})
            <float scale = {{0.01}}, uint8 zero = {{0}}, int8 signed_zero = {{0}}> {{ {layers} }}"""
    )
    for i in range(_PEAK_LAYERS):
        weights = np.random.default_rng(i).integers(-63, 64, (_PEAK_CHANNELS, _PEAK_CHANNELS, 3, 3), np.int8)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"weights{i}"))
    return Network(model.SerializeToString())


def call_rows(detector: Detector, data: Path, form: peers.Form, file: Path, quick: bool) -> list[Row]:
    busy, airplanes = ground.busy_airport(data, peers.SIDE_PX)
    crowded = max(ground.airplanes(data, "rsod", "test"), key=lambda sample: len(sample.xyxy))
    crowded_rgb = ArrayPicture(ground.pixels(crowded)).read(size=(peers.SIDE_PX, peers.SIDE_PX)).rgb
    first = Network(detector.model.graph("first"))
    features = np.ones((1, _PEAK_CHANNELS, _PEAK_SIDE_PX, _PEAK_SIDE_PX), np.uint8)
    with peers.waiting(peers.script("predict.py", "whole", form.model, peers.SIDE_PX, file)) as predict:
        calls = {
            "busy": lambda: detector(busy),
            "bare": form.bare_network,
            "crowded": lambda: detector(crowded_rgb),
            "predict": predict,
            "first": lambda: first(tile=busy[None]),
            "peak": functools.partial(peak_network(), q0=features),
        }
        medians = in_turns(calls, rounds=1, repeats=2) if quick else in_turns(calls, rounds=6, repeats=10)
        ms = {name: 1000 * seconds for name, seconds in medians.items()}
    print(f"The detector finds {len(detector(busy))} of {airplanes} airplanes", file=sys.stderr)

    bare = {"peer": ms["bare"], "peer_name": f"YOLO26n's bare network, {form.name}"}
    peak_gmacs = _PEAK_MACS / ms["peak"] / 1e6
    tile_gmacs = detector.card.macs * (peers.SIDE_PX / 512) ** 2 / 1e6
    call_gmacs = sum(tile_gmacs / factor**2 for factor in levels(detector.card, ArrayPicture(busy)).factors)
    call = f"`Detector` call, {SIZE} array"
    return [
        Row(f"{call} of a busy airport ({airplanes} airplanes)", ms["busy"], "ms", **bare, times=10),
        Row("The same, beside the peer's whole call", ms["busy"], "ms", ms["predict"], "`YOLO.predict`"),
        Row(f"{call} of RSOD test's fullest picture ({len(crowded.xyxy)})", ms["crowded"], "ms", **bare),
        Row("This CPU's INT8 peak, as dense convolutions reach it", peak_gmacs, "GMAC/s"),
        Row("Share of that peak: the first network alone", 100 * tile_gmacs / ms["first"] / peak_gmacs, "%"),
        Row(
            "Share of that peak: the whole call, counting the first network's work only",
            100 * call_gmacs / ms["busy"] / peak_gmacs,
            "%",
        ),
    ]


def command_rows(model: str, forms: list[peers.Form], file: Path, quick: bool) -> list[Row]:
    """A form that runs fastest may load slowest, so the peer's command is timed in each."""
    yolo = (peers.program("yolo"), "predict", f"source={file}", f"imgsz={peers.SIDE_PX}", "save=False")
    commands = {"detect": (OVERFLIGHT, "detect", file, "--model", model), "help": (OVERFLIGHT, "--help")}
    theirs = {form.model.name: (*yolo, "task=detect", f"model={form.model}") for form in forms}
    warm_up = costs_in_turns(commands | theirs, 1, env=peers.ENVIRONMENT)
    commands["peer"] = theirs[min(theirs, key=warm_up.get)]
    ours, help_page, peer = costs_in_turns(commands, 1 if quick else 3, env=peers.ENVIRONMENT).values()
    name = "`yolo predict`"
    return [
        Row("`overflight detect one.jpg`, start to exit", ours.seconds, "s", peer.seconds, name, at_most=1),
        Row("The same, peak memory", ours.peak_mb, "MB", peer.peak_mb, name),
        Row("`overflight --help`", help_page.seconds, "s", at_most=0.3),
    ]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--model", default="airplanes")
    options = parser.parse_args()
    busy = ground.busy_airport(options.data, peers.SIDE_PX)[0]
    forms = peers.forms(options.data, busy)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "one.jpg")
        Image.fromarray(busy).save(file, quality=90)
        rows = call_rows(Detector(options.model), options.data, forms[0], file, options.quick)
        rows += command_rows(options.model, forms[:1] if options.quick else forms, file, options.quick)
    report("speed", rows, save=options.model == "airplanes" and not options.quick)


if __name__ == "__main__":
    main()
