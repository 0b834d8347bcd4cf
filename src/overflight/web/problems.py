"""Every error as a status and `{"detail": one line}`."""

from collections.abc import Callable
from concurrent.futures import CancelledError

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from overflight.errors import InputError, OverflightError, UsageError
from overflight.jobs.work_queue import BusyError, MissingError
from overflight.jobs.workspace import TooLargeError
from overflight.text import printable

_RETRY_AFTER_S = {429: 1, 503: 30}
_PLAINER = {"extra_forbidden": "there is no such option; /openapi.json lists them"}


def _invalid(error: RequestValidationError | ValidationError) -> str:
    return "; ".join(f"{one['loc'][-1]}: {_PLAINER.get(one['type'], one['msg'])}" for one in error.errors())


_PROBLEMS: list[tuple[type[Exception], int, Callable[..., str]]] = [
    (ClientDisconnect, 400, lambda _: "the upload was cut short"),
    (MissingError, 404, str),
    (CancelledError, 409, lambda _: "the work was cancelled"),
    (TooLargeError, 413, str),
    (InputError, 422, str),
    (UsageError, 422, str),
    (RequestValidationError, 422, _invalid),
    (ValidationError, 422, _invalid),
    (BusyError, 429, str),
    (OverflightError, 503, str),
    (OSError, 503, lambda error: f"the server's disk failed: {error.strerror}"),
]


def explain_problems(app: FastAPI) -> None:
    async def answer(_: Request, error: Exception) -> JSONResponse:
        status, describe = next(problem[1:] for problem in _PROBLEMS if isinstance(error, problem[0]))
        headers = {"Retry-After": str(_RETRY_AFTER_S[status])} if status in _RETRY_AFTER_S else None
        return JSONResponse({"detail": printable(describe(error))}, status, headers)

    for kind, _, _ in _PROBLEMS:
        app.add_exception_handler(kind, answer)
