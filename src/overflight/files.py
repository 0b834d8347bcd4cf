"""Write a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from overflight.errors import OverflightError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with its extension; it replaces `path` only if the block ends well."""
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.draft{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OverflightError(f"{path}: cannot be written: {error.strerror or error}") from error
