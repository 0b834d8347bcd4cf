"""The page as the live view of `overflight watch --show`."""

import base64
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import FastAPI, Response

from overflight.imagery.view_tiles import jpeg_of
from overflight.outputs.drawing import overview
from overflight.outputs.rows import BOX_FIELDS, rows_of
from overflight.result import Result
from overflight.text import printable
from overflight.web.page import json_response, page_app
from overflight.web.server import Listener
from overflight.web.shown import class_colours, shown_scene

_WAIT_S = 1.0
_LONGEST_SIDE_PX = 1920


class LiveView:
    """Holds only the newest frame, and encodes it only when a browser asks."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._changed = threading.Condition()
        self._version = 0
        self._result: Result | None = None
        self._note = ""

    def write(self, result: Result) -> None:
        with self._changed:
            self._result = result
            self._announce()

    def note(self, text: str) -> None:
        with self._changed:
            self._note = printable(text)
            self._announce()

    def news(self, seen_version: int) -> dict[str, Any]:
        """Waits a moment for something that the browser has not seen."""
        with self._changed:
            is_new = self._changed.wait_for(lambda: self._version != seen_version, _WAIT_S)
            version, result, note = self._version, self._result, self._note
        return {"version": version, "note": note, "shot": _shot(result) if is_new and result else None}

    def _announce(self) -> None:
        self._version += 1
        self._changed.notify_all()


@contextmanager
def live_view(host: str, port: int, title: str) -> Iterator[LiveView]:
    """Serve the page from another thread for the length of the block."""
    with Listener(host, port) as listener:
        view = LiveView(listener.url)
        with listener.running(_live_app(view, printable(title), listener.token)):
            yield view


def _live_app(view: LiveView, title: str, token: str | None) -> FastAPI:
    app = page_app(token)

    @app.get("/page/setup")
    async def setup() -> Response:
        return json_response({"live": True, "title": title})

    @app.get("/page/live")
    def live(after: int = 0) -> Response:
        return json_response(view.news(after))

    return app


def _shot(result: Result) -> dict[str, Any]:
    """The frame and its boxes in one answer, so that they cannot fall out of step."""
    picture = result.picture
    jpeg = jpeg_of(overview(picture, _LONGEST_SIDE_PX))
    shot = {
        "frame": result.frame,
        "width": picture.width,
        "height": picture.height,
        "jpeg": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}",
        "scene": shown_scene(result),
    }
    if result.detections is None:
        return shot
    marks = [
        row | {"xyxy": [row[side] for side in BOX_FIELDS], "verdict": "unchecked"} for row in rows_of(result)
    ]
    return shot | {"marks": marks, "colours": class_colours(result.detections.classes)}
