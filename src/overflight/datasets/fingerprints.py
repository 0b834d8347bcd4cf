"""A short name for a sample's content, whatever its file is called."""

import functools
import hashlib
import re
from pathlib import Path

from overflight.datasets.dataset import Sample
from overflight.geometry import Window

_PIECE_BYTES = 1 << 18
_PIECES = 16


def fingerprint(sample: Sample) -> str:
    """Such as '3f9a0c1b7e24:0,0,640,480': the file's content, then the region."""
    return f"{content_digest(sample.path)}:{','.join(map(str, sample.region))}"


def parsed(text: str) -> tuple[str, Window] | None:
    """A fingerprint's digest and region."""
    found = re.fullmatch(r"(\w+):" + ",".join([r"(\d{1,12})"] * 4), text)
    return (found[1], Window(*map(int, found.groups()[1:]))) if found else None


def content_digest(path: Path) -> str:
    status = path.stat()
    return _digest(path, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=1 << 18)
def _digest(path: Path, size: int, _changed_ns: int) -> str:
    """All of a file up to 4 MB, and evenly spread pieces of a larger one."""
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in range(0, size, max(_PIECE_BYTES, size // _PIECES)):
            file.seek(start)
            digest.update(file.read(_PIECE_BYTES))
    return digest.hexdigest()[:12]
