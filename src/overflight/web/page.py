"""The page's own files behind the guard: what `serve` and the live view both start from."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

import msgspec
from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from overflight.web.guards import Guard

_STATIC = Path(__file__).with_name("static")
_CHECKED = {"Cache-Control": "no-cache"}

# Windows may have .js registered as plain text, which browsers refuse to run.
mimetypes.add_type("text/javascript", ".js")


class _CheckedFiles(StaticFiles):
    """Browsers ask each time whether a file has changed, so an upgrade never runs old scripts with new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_CHECKED)
        return response


def page_app(token: str | None) -> FastAPI:
    # FastAPI's documentation pages would load scripts from another host.
    app = FastAPI(title="Overflight", version=version("overflight"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    app.mount("/static", _CheckedFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers=_CHECKED)

    return app


def json_response(value: object) -> Response:
    """Many times faster than FastAPI's own encoding, which matters with thousands of boxes."""
    return Response(msgspec.json.encode(value), media_type="application/json")
