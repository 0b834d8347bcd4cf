"""Run an ONNX graph in OpenVINO or ONNX Runtime."""

import functools
import importlib.util
import math
import os
from collections import Counter
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any

import cv2
from numpy.typing import NDArray

from overflight.cores import granted_cores
from overflight.errors import OverflightError, UsageError, require_extra

Arrays = tuple[NDArray[Any], ...]
Shapes = Mapping[str, list[int]]
Runner = Callable[..., Arrays]
"""Takes a graph's inputs by name, and returns its outputs in order."""

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "directml": "DmlExecutionProvider",
}
_OPENCV_AVX2 = 11  # CV_CPU_AVX2, which its Python module does not name.
_OPENVINO_DEVICES = {"cpu": "CPU", "intel-gpu": "GPU"}
DEVICES = tuple(_PROVIDERS | _OPENVINO_DEVICES)
ENGINES = ("openvino", "onnxruntime")


class Network:
    """A graph that is ready to run. Threads may share it, and together use no more than `threads` cores.

    Calls take turns, each with all the cores. With `side_by_side`, each has one core and none waits for
    another, which gets more done when there are as many callers as cores. `only_shapes` gives each input's
    shape where it never changes, which saves compiling the graph twice.
    """

    def __init__(
        self,
        graph: bytes,
        threads: int | None = None,
        device: str = "cpu",
        engine: str | None = None,
        side_by_side: bool = False,
        only_shapes: Shapes | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"threads must be at least 1, not {threads}")
        if device not in DEVICES:
            raise UsageError(f"there is no device {device!r}; choose from {', '.join(DEVICES)}")
        self.threads = min(threads or granted_cores(), granted_cores())
        self.engine = engine or engine_for(device)
        lanes = self.threads if side_by_side and device == "cpu" else 1
        runner: Callable[..., Any] = (
            functools.partial(_OpenVino, only_shapes=only_shapes)
            if self.engine == "openvino"
            else _OnnxRuntime
        )
        self._new_runner = functools.partial(runner, graph, self.threads // lanes, device)
        self._idle = [self._new_runner()]
        # As a semaphore: that of `threading` is written in Python, and slows a batch of small pictures.
        self._free_lanes: SimpleQueue[int] = SimpleQueue()
        for lane in range(lanes):
            self._free_lanes.put(lane)

    def __call__(self, **inputs: NDArray[Any]) -> Arrays:
        lane = self._free_lanes.get()
        try:
            return self._run(inputs)
        finally:
            self._free_lanes.put(lane)

    def _run(self, inputs: Mapping[str, NDArray[Any]]) -> Arrays:
        try:
            run = self._idle.pop()
        except IndexError:
            run = self._new_runner()
        try:
            return run(inputs)
        finally:
            self._idle.append(run)


def engine_for(device: str) -> str:
    """OpenVINO on CPUs with AVX2, where its INT8 kernels are the faster; ONNX Runtime elsewhere.

    On older x86 CPUs, OpenVINO's SSE4.1 kernels give the detector's first look wrong boxes.
    """
    if device != "cpu":
        return "openvino" if device in _OPENVINO_DEVICES else "onnxruntime"
    if chosen := os.environ.get("OVERFLIGHT_ENGINE"):
        if chosen not in ENGINES:
            raise UsageError(f"OVERFLIGHT_ENGINE is {chosen!r}; choose from {', '.join(ENGINES)}")
        return chosen
    has_avx2 = cv2.checkHardwareSupport(_OPENCV_AVX2)
    return "openvino" if has_avx2 and importlib.util.find_spec("openvino") else "onnxruntime"


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


class _OpenVino:
    """Free shapes nearly double a tile's time, so a shape that keeps coming gets a network of its own."""

    # Compiling one costs what free shapes waste on so many calls, or on so much input.
    _CALLS_A_COMPILE, _BYTES_A_COMPILE = 600, 80_000_000
    _FEW_SHAPES, _MAX_FIXED_SHAPES = 4, 16
    # Each keeps working memory of its own, several times the size of its input.
    _MAX_FIXED_INPUT_BYTES = 27_000_000

    def __init__(self, graph: bytes, threads: int, device: str, only_shapes: Shapes | None) -> None:
        if not importlib.util.find_spec("openvino"):
            raise UsageError("OpenVINO is not installed: run pip install openvino")
        import openvino

        self._core, self._tensor = openvino.Core(), openvino.Tensor
        self._device = _OPENVINO_DEVICES[device]
        # bfloat16, the default on some CPUs, is too coarse for pixel coordinates.
        self._settings: dict[str, Any] = {"INFERENCE_PRECISION_HINT": "f32"}
        if device == "cpu":
            self._settings.update(
                INFERENCE_NUM_THREADS=threads, ENABLE_HYPER_THREADING=True, ENABLE_CPU_PINNING=False
            )
        elif not any(name.startswith(self._device) for name in self._core.available_devices):
            raise OverflightError(f"device {device}: OpenVINO finds no such device, or no driver for it")
        try:
            self._model = self._core.read_model(graph)
            if only_shapes:
                self._model.reshape(dict(only_shapes))
            self._free = self._compiled(self._model)
        except RuntimeError as error:
            raise OverflightError(f"OpenVINO cannot run this model: {_last_line(error)}") from error
        self._has_free_shapes = self._model.is_dynamic()
        self._fixed: dict[tuple[int, ...], Any] = {}
        self._uses: Counter[tuple[int, ...]] = Counter()

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> Arrays:
        request = self._request_for(inputs)
        # `infer` takes arrays too, but sorting out their kinds costs a thirtieth of a classifier's time.
        for name, array in inputs.items():
            request.set_tensor(name, self._tensor(array, shared_memory=array.flags.carray))
        return request.infer().to_tuple()

    def _request_for(self, inputs: Mapping[str, NDArray[Any]]) -> Any:
        shape = next(iter(inputs.values())).shape
        if shape not in self._fixed and self._has_free_shapes and self._has_room_for(shape):
            self._uses[shape] += 1
            if self._repays_compiling(shape):
                fixed = self._model.clone()
                fixed.reshape({name: list(array.shape) for name, array in inputs.items()})
                self._fixed[shape] = self._compiled(fixed)
        return self._fixed.get(shape, self._free)

    def _repays_compiling(self, shape: tuple[int, ...]) -> bool:
        """Where only a few shapes come, as from a camera, they will go on coming."""
        uses = self._uses[shape]
        wasted = uses * (1 / self._CALLS_A_COMPILE + math.prod(shape) / self._BYTES_A_COMPILE)
        # A batch of crops gains too little to be worth a pause, and more memory, late in a live feed.
        is_one_tile = shape[0] == 1
        return (is_one_tile and wasted >= 1) or (uses > 2 and len(self._uses) <= self._FEW_SHAPES)

    def _has_room_for(self, shape: tuple[int, ...]) -> bool:
        input_bytes = sum(map(math.prod, (*self._fixed, shape)))
        return len(self._fixed) < self._MAX_FIXED_SHAPES and input_bytes <= self._MAX_FIXED_INPUT_BYTES

    def _compiled(self, model: Any) -> Any:
        return self._core.compile_model(model, self._device, self._settings).create_infer_request()


class _OnnxRuntime:
    def __init__(self, graph: bytes, threads: int, device: str) -> None:
        require_extra("arm")
        import onnxruntime

        provider = _PROVIDERS[device]
        if provider not in onnxruntime.get_available_providers():
            raise OverflightError(f"device {device}: the installed ONNX Runtime was built without {provider}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Each network has a pool of its own, which would spin while the other one works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=False)
        except Exception as error:  # Its errors share no narrower base class.
            raise OverflightError(f"ONNX Runtime cannot run this model: {_last_line(error)}") from error
        if provider not in self._session.get_providers():
            raise OverflightError(
                f"device {device}: {provider} did not start; check its driver and libraries"
            )

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> Arrays:
        return tuple(self._session.run(None, inputs))
