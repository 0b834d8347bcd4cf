"""Where PyTorch computes, and in which number format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from overflight.errors import OverflightError, UsageError
from overflight.models.engines import Arrays, Runner


def training_device(name: str) -> torch.device:
    if name.partition(":")[0] not in ("cpu", "cuda"):
        raise UsageError(f"training runs on cpu or cuda, not on {name!r}")
    if name != "cpu" and not torch.cuda.is_available():
        raise OverflightError(f"device {name}: PyTorch finds no GPU, or was built without CUDA")
    try:
        return torch.empty(0, device=name).device
    except RuntimeError as error:
        raise UsageError(f"there is no device {name!r}") from error


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has units for it. Elsewhere it is slower than float32."""
    on_gpu = device.type == "cuda"
    is_native = torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


@contextmanager
def without_denormals() -> Iterator[None]:
    """Arithmetic on such tiny numbers is many times slower."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def as_tensor(array: NDArray[Any], device: torch.device) -> Tensor:
    return torch.from_numpy(np.require(array, requirements=("C", "W"))).to(device)


def as_runner(network: Callable[..., tuple[Tensor, ...]], device: torch.device) -> Runner:
    """A PyTorch network in an engine's place."""

    def run(**inputs: NDArray[Any]) -> Arrays:
        with torch.inference_mode(), mixed_precision(device):
            outputs = network(*(as_tensor(array, device) for array in inputs.values()))
        return tuple(output.float().cpu().numpy() for output in outputs)

    return run
