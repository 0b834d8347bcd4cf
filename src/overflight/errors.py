"""Errors whose message is one line, fit to show a user."""

import importlib.util
import os

_EXTRA_MODULES = {
    "train": ("torch", "timm", "onnxscript", "safetensors", "matplotlib"),
    "video": ("av", "pysubs2"),
    "serve": ("fastapi", "uvicorn", "python_multipart"),
    "ray": ("ray",),
    "arm": ("onnxruntime",),
}


class OverflightError(Exception):
    """Something went wrong that the user can act on. The command exits with 1."""


class UsageError(OverflightError, ValueError):
    """The call itself is wrong. The command exits with 2."""


class InputError(OverflightError):
    """One file cannot be used. A batch names it and goes on."""

    def __init__(self, source: str | os.PathLike[str], cause: str) -> None:
        super().__init__(os.fspath(source), cause)
        self.source = os.fspath(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


def require_extra(extra: str) -> None:
    """Say how to install an optional part of Overflight, if it is missing."""
    if not all(importlib.util.find_spec(module) for module in _EXTRA_MODULES[extra]):
        raise UsageError(
            f"this needs the '{extra}' extra: run pip install \".[{extra}]\" in Overflight's folder"
        )
