"""The classifier beside the bare MobileNetV3-Small, and a folder of small JPEGs beside bare decoding."""

import functools
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from benchmarks.harness import OVERFLIGHT, Row, in_turns, option_parser, report, run_command
from overflight import Classifier
from overflight.cores import granted_cores
from overflight.models.engines import Network
from overflight.models.model_file import open_model

PEER, PEER_PX, SIDE_PX = "mobilenetv3_small_100", 224, 256


def peer_forms(threads: int) -> dict[str, Callable[[], object]]:
    """The peer in each engine and precision, on a ready tensor. Its weights do not affect its time."""
    import onnxruntime
    import openvino
    import timm
    import torch

    from overflight.training.graphs import traced
    from overflight.training.quantising import quantised

    feed = {"x": np.random.default_rng(0).random((1, 3, PEER_PX, PEER_PX), np.float32)}
    graph = traced(timm.create_model(PEER, num_classes=21), {"x": torch.from_numpy(feed["x"])}, ["y"], {})
    core, options = openvino.Core(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    forms: dict[str, Callable[[], object]] = {}
    for precision, form in {"float": graph, "INT8": quantised(graph, [feed])}.items():
        content = form.SerializeToString()
        settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_HYPER_THREADING": True}
        request = core.compile_model(core.read_model(content), "CPU", settings).create_infer_request()
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        forms[f"OpenVINO {precision}"] = functools.partial(request.infer, feed, share_inputs=True)
        forms[f"ONNX Runtime {precision}"] = functools.partial(session.run, None, feed)
    return forms


def call_rows(model: str, rgb: np.ndarray, threads: int, rounds: int) -> list[Row]:
    ours = {
        name: functools.partial(Classifier(name, threads=threads), rgb)
        for name in (model, "modified-ghostnet")
    }
    ms = {name: 1000 * s for name, s in in_turns(ours | peer_forms(threads), rounds, repeats=50).items()}
    fastest = min(ms.keys() - ours.keys(), key=ms.__getitem__)
    peer = ms[fastest], f"MobileNetV3-Small's bare network at {PEER_PX}, {fastest}"
    call = f"`Classifier` call, {SIDE_PX}×{SIDE_PX} array, threads={threads}"
    return [
        Row(f"{call}: `{name}`", ms[name], "ms", *peer, times=2 if name == model else None) for name in ours
    ]


def bare_run(model: str, files: list[Path]) -> None:
    """Decode, shrink and run, on every core, with no check and no output."""
    opened = open_model(model)
    size = (opened.card.classifying.input_px,) * 2
    network = Network(opened.graph("classifier"), side_by_side=True, only_shapes={"pictures": [1, *size, 3]})

    def run(share: list[Path]) -> None:
        for file in share:
            rgb = simplejpeg.decode_jpeg(file.read_bytes())
            network(pictures=cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)[None])

    cores = granted_cores()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(run, [files[core::cores] for core in range(cores)]))


def folder_rows(model: str, originals: list[Path], count: int) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "pictures")
        files = [folder / str(number % 10) / f"{number}.jpg" for number in range(count)]
        for number, file in enumerate(files):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(originals[number % len(originals)].read_bytes())
        tenth, whole = (
            run_command(OVERFLIGHT, "classify", source, "--model", model, "--out", Path(name, "scenes.csv"))
            for source in (folder / "0", folder)
        )
        bare_s = in_turns({"bare": lambda: bare_run(model, files)}, rounds=1)["bare"]
    command = f"`overflight classify`, {count:,} JPEGs of {SIDE_PX}×{SIDE_PX}"
    return [
        Row(
            f"{command}, start to exit",
            whole.seconds,
            "s",
            bare_s,
            "bare decoding and running",
            at_most=1.5 * bare_s,
        ),
        Row("The same, peak memory", whole.peak_mb, "MB", tenth.peak_mb, "a tenth of the files"),
    ]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--model", default="scenes")
    options = parser.parse_args()
    originals = sorted((options.data / "scenes" / "ucmerced" / "val").glob("*/*.jpg"))
    if not originals:
        parser.error(f"{options.data} holds no scenes/ucmerced/val")
    rgb = cv2.resize(simplejpeg.decode_jpeg(originals[0].read_bytes()), (SIDE_PX, SIDE_PX))
    rows = []
    for threads in sorted({1, granted_cores()}):
        rows += call_rows(options.model, rgb, threads, 1 if options.quick else 8)
    rows += folder_rows(options.model, originals, 200 if options.quick else 10_000)
    report("scene_speed", rows, save=options.model == "scenes" and not options.quick)


if __name__ == "__main__":
    main()
