"""The server's own folder: uploads, samples and cached tiles, and how long each is kept."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from overflight.datasets.reviews import REVIEW_SUFFIX
from overflight.errors import InputError, OverflightError
from overflight.imagery.opening import open_picture, open_upload
from overflight.imagery.sources import is_video
from overflight.picture import Picture

MAX_UPLOAD_PIXELS = 20_000_000_000
FOLDER_PREFIX = "overflight-"
"""Only folders named so are ever removed, since a user may choose a workspace that holds their own."""

_DAY_S = 24 * 60 * 60
_SPARE_BYTES = 100_000_000


class TooLargeError(OverflightError):
    """An upload is past the limit."""


class Upload(NamedTuple):
    path: Path
    name: str
    """As its sender called it. It is only ever text, never part of a path."""

    def open(self, gsd_m: float | None, bands: tuple[int, ...] | None) -> Picture:
        if is_video(self.name):
            raise InputError(self.name, "is a video, which the server does not take: use `overflight detect`")
        picture = open_upload(self.path, self.name, bands=bands)
        if picture.width * picture.height > MAX_UPLOAD_PIXELS:
            picture.close()
            raise InputError(self.name, f"is over the limit of {MAX_UPLOAD_PIXELS // 10**9} gigapixels")
        return open_picture(picture, gsd_m=gsd_m)


class Workspace:
    """Several servers may share one."""

    def __init__(self, root: Path, max_upload_mb: int) -> None:
        self.root, self.max_upload_mb = root.resolve(), max_upload_mb
        self.scratch, self.uploads, self.samples, self.reviews, self.tiles = folders = [
            self.root / name for name in ("scratch", "uploads", "samples", "reviews", "tiles")
        ]
        try:
            for folder in folders:
                folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise OverflightError(
                f"{root}: {error.strerror}: name another folder with --workspace"
            ) from error
        self.sweep()

    def holds(self, path: Path) -> bool:
        """Whether a file is the server's own: the workspace may lie inside a served folder."""
        return any(map(path.is_relative_to, (self.scratch, self.uploads, self.samples, self.tiles)))

    def check_size(self, size_bytes: int) -> None:
        if size_bytes > self.max_upload_mb * 1_000_000:
            raise TooLargeError(f"the upload is larger than the limit of {self.max_upload_mb:,} MB")

    def check_room(self, size_bytes: int) -> None:
        if shutil.disk_usage(self.scratch).free < size_bytes + _SPARE_BYTES:
            raise OverflightError("the server's disk has no room for this upload")

    def new_scratch(self) -> Path:
        """An empty folder, for the caller to `discard`."""
        return Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX, dir=self.scratch))

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        folder = self.new_scratch()
        try:
            yield folder
        finally:
            discard(folder)

    def sweep(self) -> None:
        """Remove what has lain unused, or was left by a server that was killed. Reviewed uploads stay."""
        for parent, days in ((self.scratch, 1), (self.uploads, 1), (self.tiles, 30)):
            for folder in parent.glob(f"{FOLDER_PREFIX}*"):
                with suppress(FileNotFoundError):  # another server was quicker
                    if time.time() - folder.stat().st_mtime > days * _DAY_S:
                        discard_unless_reviewed(folder)


def mark_used(folder: Path) -> None:
    with suppress(FileNotFoundError):
        os.utime(folder)


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def discard_unless_reviewed(folder: Path) -> None:
    if not any(folder.glob(f"*{REVIEW_SUFFIX}")):
        discard(folder)
