"""Self-contained HTML pages: one look, no script, and nothing loaded from elsewhere."""

import base64
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from overflight.files import written_whole
from overflight.geometry import Rgb
from overflight.text import counted, printable

if TYPE_CHECKING:
    import jinja2


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill one of `templates/`, which extends `base.html`. Every value is escaped."""
    with written_whole(path) as draft:
        _environment().get_template(template).stream(**values).dump(str(draft), "utf-8", "backslashreplace")


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_url(rgb: Rgb, quality: int = 85) -> str:
    """A picture as a JPEG, for the `src` of an `img`."""
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return data_url(jpeg.tobytes(), "image/jpeg")


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("overflight.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        picture_url=picture_url, counted=counted, printable=printable, thousands="{:,}".format
    )
    return environment
