"""A long JSON list, written as its items come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from overflight.files import written_whole


@contextmanager
def json_list(path: Path, before: bytes = b"", after: bytes = b"") -> Iterator[Callable[[list[Any]], None]]:
    """Yield a function that appends items, one a line."""
    encoder = msgspec.json.Encoder()
    separator = b"\n"

    def extend(items: list[Any]) -> None:
        nonlocal separator
        if items:
            file.write(separator + b",\n".join(map(encoder.encode, items)))
            separator = b",\n"

    with written_whole(path) as draft, draft.open("wb") as file:
        file.write(before + b"[")
        yield extend
        file.write(b"\n]" + after + b"\n")
