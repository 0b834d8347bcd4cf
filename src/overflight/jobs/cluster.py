"""Search the parts of pictures on a running Ray cluster. Order, resuming and merging stay with the caller."""

import logging
import os
import signal
import socket
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from overflight.detections import Detections
from overflight.errors import InputError, OverflightError, UsageError, require_extra
from overflight.geometry import Window
from overflight.imagery.sources import files_of
from overflight.inference.detector import Detector
from overflight.models.model_file import Model
from overflight.picture import Picture

_CONNECT_S = 5
_RETRIES = 5
_WITHOUT_NODES_S = 120
# A second part for each core is on its way while the first is searched.
_PARTS_A_CORE = 2
_MOST_WORKERS = 512

_node_detectors: dict[tuple[str, str], Detector] = {}


class Cluster:
    """A context manager whose `detect_part` stands in for the detector's, from `workers` threads at once."""

    def __init__(self, address: str, detector: Detector, device: str = "cpu") -> None:
        require_extra("ray")
        self._address, self._detector, self._device = address, detector, device
        self._resource = "CPU" if device == "cpu" else "GPU"
        self._closed = threading.Event()

    def __enter__(self) -> "Cluster":
        _require_listening(self._address)
        # Else a call that comes after the connection is closed starts a Ray of its own.
        os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
        import ray

        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(self._address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise OverflightError(
                f"the Ray cluster at {self._address} cannot be used: {_gist(error)}"
            ) from error
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)
        self._ray: Any = ray
        self._model = ray.put(self._detector.model)
        needs = {"num_cpus": 1, "num_gpus": int(self._resource == "GPU")}
        self._task = ray.remote(**needs, max_retries=_RETRIES, scheduling_strategy="SPREAD")(_detect_on_node)
        self.workers = min(max(1, self._capacity()) * _PARTS_A_CORE, _MOST_WORKERS)
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._ray.shutdown()

    def detect_part(self, picture: Picture, part: Window) -> Detections:
        """Ray runs a part again on another node if its node is lost."""
        if hasattr(picture, "stretch"):
            picture.stretch()  # sampled once, here, and sent along
        sizes = _file_sizes(picture)
        try:
            answer = self._awaited(self._task.remote(self._model, self._device, picture, sizes, part))
        except self._ray.exceptions.RayError as error:
            raise OverflightError(f"the Ray cluster failed on {picture.name}: {_gist(error)}") from error
        if isinstance(answer, OverflightError):
            raise answer
        return answer

    def _awaited(self, task: Any) -> Detections | OverflightError:
        had_nodes_s = time.monotonic()
        while not self._closed.is_set():
            try:
                return self._ray.get(task, timeout=2)
            except self._ray.exceptions.GetTimeoutError:
                if self._capacity():
                    had_nodes_s = time.monotonic()
                elif time.monotonic() - had_nodes_s > _WITHOUT_NODES_S:
                    break
        return OverflightError(f"the Ray cluster at {self._address} has no node with a {self._resource} left")

    def _capacity(self) -> int:
        return int(self._ray.cluster_resources().get(self._resource, 0))


def _detect_on_node(
    model: Model, device: str, picture: Picture, sizes: dict[str, int | None], part: Window
) -> Detections | OverflightError:
    """Our own errors come back as values, which Ray does not wrap in a traceback."""
    node = socket.gethostname()
    for path, size in _file_sizes(picture).items():
        if size is None or size != sizes[path]:
            problem = "cannot see" if size is None else "sees a different file at"
            return InputError(picture.name, f"node {node} {problem} {path}: every node needs it at that path")
    try:
        if (model.digest, device) not in _node_detectors:
            _node_detectors[model.digest, device] = Detector(model, threads=1, device=device)
        with picture:
            return _node_detectors[model.digest, device].detect_part(picture, part)
    except InputError as error:
        return InputError(error.source, f"{error.cause}, on node {node}")
    except OverflightError as error:
        return OverflightError(f"node {node}: {error}")


def _file_sizes(picture: Picture) -> dict[str, int | None]:
    return {
        str(path): path.stat().st_size if os.access(path, os.R_OK) else None for path in files_of(picture)
    }


def _require_listening(address: str) -> None:
    """Ray itself goes on trying a dead address for minutes."""
    if address == "auto":
        return
    try:
        url = urlsplit(address if address.startswith("ray://") else f"//{address}")
        if not (url.hostname and url.port):
            raise ValueError
    except ValueError:
        raise UsageError(f"--cluster takes HOST:PORT, ray://HOST:PORT or auto, not {address!r}") from None
    try:
        socket.create_connection((url.hostname, url.port), _CONNECT_S).close()
    except OSError as error:
        raise OverflightError(f"no Ray cluster answers at {address}: {error.strerror or error}") from error


def _gist(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]
