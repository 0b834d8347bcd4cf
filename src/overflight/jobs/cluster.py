"""Analyse pictures' parts on a running Ray cluster. Order, resuming and merging stay with the caller."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import cv2

from overflight.errors import InputError, OverflightError, UsageError, require_extra
from overflight.geometry import Window
from overflight.imagery.sources import files_of
from overflight.inference.classifier import Classifier
from overflight.inference.detector import Detector
from overflight.jobs.journal import Arrays
from overflight.models.model_file import Model
from overflight.picture import Picture

_CONNECT_S = 5
_RETRIES = 5
_WITHOUT_NODES_S = 120
# A second part for each core is on its way while the first is searched.
_PARTS_A_CORE = 2
_MOST_WORKERS = 512

Answering = Callable[[Any, Picture, Window], Arrays]
"""Takes a detector or a classifier first. A node imports it by its name."""

_node_analysts: dict[tuple[str, float, str], Detector | Classifier] = {}


class Cluster:
    """A context manager whose `answer` may be called from `workers` threads at once."""

    def __init__(self, address: str, analyst: Detector | Classifier, device: str = "cpu") -> None:
        require_extra("ray")
        self._address, self._analyst, self._device = address, analyst, device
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
        self._model = ray.put(self._analyst.model)
        needs: dict[str, Any] = {"num_cpus": 1, "num_gpus": int(self._resource == "GPU")}
        self._task = self._ray.remote(**needs, max_retries=_RETRIES, scheduling_strategy="SPREAD")(_on_node)
        self.workers = min(max(1, self._capacity()) * _PARTS_A_CORE, _MOST_WORKERS)
        return self

    def __exit__(self, *_: object) -> None:
        self.abandon()
        self._ray.shutdown()

    def abandon(self) -> None:
        """Let every waiting call return."""
        self._closed.set()

    def answer(self, answering: Answering, picture: Picture, part: Window) -> Arrays:
        """Ray runs a part again on another node if its node is lost."""
        if hasattr(picture, "stretch"):
            picture.stretch()  # sampled once, here, and sent along
        settings = (self._model, self._analyst.min_score, self._device)
        try:
            answer = self._awaited(
                self._task.remote(answering, *settings, picture, _file_sizes(picture), part)
            )
        except self._ray.exceptions.RayError as error:
            raise OverflightError(f"the Ray cluster failed on {picture.name}: {_gist(error)}") from error
        if isinstance(answer, OverflightError):
            raise answer
        return answer

    def _awaited(self, task: Any) -> Arrays | OverflightError:
        had_nodes_s = time.monotonic()
        while not self._closed.is_set():
            try:
                return self._ray.get(task, timeout=0.5)
            except self._ray.exceptions.GetTimeoutError:
                if self._capacity():
                    had_nodes_s = time.monotonic()
                elif time.monotonic() - had_nodes_s > _WITHOUT_NODES_S:
                    break
        return OverflightError(f"the Ray cluster at {self._address} has no node with a {self._resource} left")

    def _capacity(self) -> int:
        return int(self._ray.cluster_resources().get(self._resource, 0))


def _on_node(
    answering: Answering,
    model: Model,
    min_score: float,
    device: str,
    picture: Picture,
    sizes: dict[str, int | None],
    part: Window,
) -> Arrays | OverflightError:
    """Our own errors come back as values, which Ray does not wrap in a traceback."""
    node = socket.gethostname()
    for path, size in _file_sizes(picture).items():
        if size is None or size != sizes[path]:
            problem = "cannot see" if size is None else "sees a different file at"
            return InputError(picture.name, f"node {node} {problem} {path}: every node needs it at that path")
    try:
        if (key := (model.digest, min_score, device)) not in _node_analysts:
            cv2.setNumThreads(1)
            kind = Detector if model.card.task == "detect" else Classifier
            _node_analysts[key] = kind(model, min_score=min_score, threads=1, device=device)
        with picture:
            return answering(_node_analysts[key], picture, part)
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
