"""The page's own files behind the guard: what `serve` and the live view both start from."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

import msgspec
from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from overflight.web.guards import Guard

_STATIC = Path(__file__).with_name("static")

# Windows may have .js registered as plain text, which browsers refuse to run.
mimetypes.add_type("text/javascript", ".js")


def page_app(token: str | None) -> FastAPI:
    # FastAPI's documentation pages would load scripts from another host.
    app = FastAPI(title="Overflight", version=version("overflight"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers={"Cache-Control": "no-cache"})

    return app


def json_response(value: object) -> Response:
    """Many times faster than FastAPI's own encoding, which matters with thousands of boxes."""
    return Response(msgspec.json.encode(value), media_type="application/json")
