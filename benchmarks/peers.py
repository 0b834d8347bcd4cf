"""The peers. Ultralytics is under the AGPL, so they live in an environment and in processes of their own."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import CHECKOUT, in_turns
from overflight.cores import granted_cores
from overflight.geometry import Rgb

HOME = CHECKOUT / ".peers"
SCRIPTS = Path(__file__).with_name("peer_side")
SIDE_PX = 1024

# No telemetry, no online check, no package installed behind our back. Importing Overflight has already
# silenced the engines in os.environ.
ENVIRONMENT = os.environ | {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_VERBOSE": "0",
    "OPENCV_LOG_LEVEL": "ERROR",
    "YOLO_CONFIG_DIR": str(HOME / "settings"),
    "OMP_NUM_THREADS": str(granted_cores()),
}


class Form(NamedTuple):
    """One way to run YOLO26n."""

    name: str
    model: Path
    float_type: str
    bare_network: Callable[[], object]


@functools.cache
def program(name: str) -> Path:
    """A program of the peers' environment, which is made on first use."""
    wanted, installed = SCRIPTS / "requirements.txt", HOME / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print(f"Installing the peers in {HOME}: about 6 GB", file=sys.stderr)
        venv.create(HOME, clear=True, with_pip=True)
        subprocess.run([HOME / "bin" / "pip", "install", "--quiet", "-r", wanted], check=True)
        shutil.copyfile(wanted, installed)
    # Ultralytics fetches this font even when offline, unless the file is there. We have it draw nothing.
    font = HOME / "settings" / "Ultralytics" / "Arial.ttf"
    font.parent.mkdir(parents=True, exist_ok=True)
    font.touch()
    return HOME / "bin" / name


def script(name: str, *arguments: object) -> list[str]:
    """The command that runs a file of peer_side/."""
    return [str(word) for word in (program("python"), SCRIPTS / name, *arguments)]


@contextlib.contextmanager
def waiting(command: list[str]) -> Iterator[Callable[[], None]]:
    """Start predict.py and let it warm up; each call of what this yields has it run once more."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=ENVIRONMENT) as peer:

        def answer() -> None:
            if not any(line.startswith("found") for line in peer.stdout):
                raise SystemExit(f"{' '.join(command)} failed")

        def call() -> None:
            peer.stdin.write("\n")
            answer()

        answer()
        yield call


def forms(data: Path, rgb: Rgb) -> list[Form]:
    """YOLO26n in each form, the fastest first. A bare network is handed `rgb` ready to use, with no copy."""
    import onnxruntime
    import openvino

    folder = _exported(data)
    tensor = np.ascontiguousarray(rgb.transpose(2, 0, 1)[None], np.float32) / 255

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = granted_cores()
    # Its threads spin while it runs, as by default, but not into the next one's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(folder / "yolo26n.onnx", options, ["CPUExecutionProvider"])
    found = [
        Form("ONNX Runtime", folder / "yolo26n.onnx", "f32", lambda: session.run(None, {"images": tensor}))
    ]

    core = openvino.Core()
    # Left alone, OpenVINO would give the peer one thread of each pair that Overflight uses.
    every_core = {"INFERENCE_NUM_THREADS": granted_cores(), "ENABLE_HYPER_THREADING": True}
    precisions = (
        ["f32", "bf16"] if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else ["f32"]
    )
    for label, name in (
        ("OpenVINO", "yolo26n_openvino_model"),
        ("OpenVINO INT8", "yolo26n_int8_openvino_model"),
    ):
        xml = folder / name / "yolo26n.xml"
        for precision in precisions:
            settings = every_core | {"INFERENCE_PRECISION_HINT": precision}
            request = core.compile_model(xml, "CPU", settings).create_infer_request()
            call = functools.partial(request.infer, [tensor], share_inputs=True, share_outputs=True)
            found.append(Form(label, folder / name, precision, call))

    labelled = {f"{form.name} with {form.float_type}": form for form in found}
    seconds = in_turns({label: form.bare_network for label, form in labelled.items()}, rounds=2, repeats=2)
    for label, median in seconds.items():
        print(f"YOLO26n, {label}: {median * 1000:.1f} ms", file=sys.stderr)
    return [labelled[label] for label in sorted(seconds, key=seconds.get)]


def _exported(data: Path) -> Path:
    folder = program("python").parents[1] / "yolo26n"
    if not (folder / "yolo26n_int8_openvino_model" / "metadata.yaml").exists():
        print("Exporting YOLO26n", file=sys.stderr)
        pictures = data / "planes" / "rsod" / "JPEGImages"
        subprocess.run(script("export.py", folder, SIDE_PX, pictures), env=ENVIRONMENT, check=True)
    return folder
