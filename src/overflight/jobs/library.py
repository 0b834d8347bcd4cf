"""The pictures that the page can open. Each is known by an id, so no caller ever names a path."""

import hashlib
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from overflight.datasets.reviews import REVIEW_SUFFIX
from overflight.errors import InputError, UsageError
from overflight.geometry import Window
from overflight.imagery.airfield import write_airfield
from overflight.imagery.opening import open_picture
from overflight.imagery.sources import files_of, find_sources, is_picture, stamp
from overflight.jobs.work_queue import MissingError
from overflight.jobs.workspace import (
    FOLDER_PREFIX,
    Upload,
    Workspace,
    discard,
    discard_unless_reviewed,
    mark_used,
)
from overflight.picture import Picture
from overflight.text import printable

Kind = Literal["upload", "folder", "sample"]

_SAMPLE_SEEDS = {f"airfield-{seed + 1}.tif": seed for seed in range(3)}
_NAME_FILE = "name.txt"
_OUTSIDE = "reads a file outside the served folder, which the server does not do"
_LINKED = "Links that lead out of the served folder are not listed. Serve a folder that holds their files."


@dataclass(frozen=True)
class Entry:
    id: str
    name: str
    kind: Kind
    path: Path


class Library:
    def __init__(
        self, workspace: Workspace, folder: Path | None, gsd_m: float | None, bands: tuple[int, ...] | None
    ) -> None:
        self.folder = folder and folder.resolve()
        self._workspace, self._gsd_m, self._bands = workspace, gsd_m, bands
        self._entries: dict[str, Entry] = {}
        self._added: set[Path] = set()
        self._drawing = threading.Lock()

    def listing(self) -> tuple[list[Entry], list[str]]:
        """The pictures that are there now, and what stood in the way of listing more."""
        in_folder, problems = self._in_folder(self.folder) if self.folder else ([], [])
        samples = [
            Entry(Path(name).stem, name, "sample", self._workspace.samples / name) for name in _SAMPLE_SEEDS
        ]
        entries = [*self._uploads(), *in_folder, *samples]
        self._entries = {entry.id: entry for entry in entries}
        return entries, problems

    def entry(self, entry_id: str) -> Entry:
        if entry_id not in self._entries:
            self.listing()
        if entry := self._entries.get(entry_id):
            return entry
        raise MissingError("this picture is not on the server, or no longer")

    def open(self, entry: Entry) -> Picture:
        if entry.kind == "upload":
            mark_used(entry.path.parent)
            return Upload(entry.path, entry.name).open(self._gsd_m, self._bands)
        if entry.kind == "sample":
            with self._drawing:
                if not entry.path.exists():
                    write_airfield(entry.path, _SAMPLE_SEEDS[entry.name])
        else:
            self._require_inside(entry, entry.path)
        try:
            bands = None if entry.kind == "sample" else self._bands
            picture = open_picture(entry.path, gsd_m=self._gsd_m, bands=bands)
        except InputError as error:
            raise InputError(entry.name, error.cause) from error
        picture.name = entry.name
        if entry.kind == "folder":
            self._require_inside(entry, *files_of(picture))
        return picture

    def version(self, entry: Entry, picture: Picture) -> str:
        """Changes when the picture's files do, or the bands that are shown."""
        return _digest(f"{entry.path} {stamp(picture)} {self._bands}")

    def tile_cache(self, entry: Entry, version: str) -> Path:
        """An upload's tiles lie with it, so that no copy of it outlasts it."""
        if entry.kind == "upload":
            return entry.path.with_name(f".tiles-{version}")
        cache = self._workspace.tiles / f"{FOLDER_PREFIX}{version}"
        mark_used(cache)
        return cache

    def add(self, upload: Upload) -> Entry:
        """Keep an upload. The same file under the same name is the same entry, and finds its review again."""
        with upload.open(self._gsd_m, self._bands) as picture:
            picture.read(Window(0, 0, 1, 1))
        self._workspace.sweep()
        digest = hashlib.sha256(upload.name.encode())
        with upload.path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
        entry = self._upload_entry(digest.hexdigest()[:20], upload.name)
        folder = entry.path.parent
        folder.mkdir(exist_ok=True)
        self._added.add(folder)
        if not entry.path.exists():
            upload.path.replace(entry.path)
        (folder / _NAME_FILE).write_text(upload.name, "utf-8")
        return entry

    def remove(self, entry: Entry) -> None:
        if entry.kind != "upload":
            raise UsageError(f"{entry.name}: only uploads can be removed")
        discard(entry.path.parent)
        self._entries.pop(entry.id, None)

    def saved_review(self, entry: Entry) -> Path | None:
        return next((path for path in self._review_places(entry) if os.path.isfile(path)), None)  # noqa: PTH113

    def review_target(self, entry: Entry) -> Path:
        """Beside the picture, or in the workspace where the picture's folder cannot be written to."""
        elsewhere, beside = self._review_places(entry)
        return beside if os.access(beside.parent, os.W_OK) and not elsewhere.exists() else elsewhere

    def close(self) -> None:
        for folder in self._added:
            discard_unless_reviewed(folder)

    def _review_places(self, entry: Entry) -> tuple[Path, Path]:
        elsewhere = self._workspace.reviews / f"{entry.id}{REVIEW_SUFFIX}"
        beside = entry.path.with_name(entry.path.name + REVIEW_SUFFIX)
        # A link could lead anywhere.
        return elsewhere, elsewhere if os.path.islink(beside) else beside  # noqa: PTH114

    def _in_folder(self, folder: Path) -> tuple[list[Entry], list[str]]:
        entries, problems = [], []
        for source in find_sources([folder]):
            path = Path(source.source if isinstance(source, InputError) else source)
            name = printable(path.relative_to(folder.parent if path == folder else folder).as_posix())
            if self._workspace.holds(path):
                continue
            if not self._is_inside(path):
                if _LINKED not in problems:
                    problems.append(_LINKED)
            elif isinstance(source, InputError):
                problems.append(f"{name}: {source.cause}")
            elif is_picture(path):
                entries.append(Entry(_digest(path), name, "folder", path))
        return entries, problems

    def _uploads(self) -> list[Entry]:
        entries = []
        for name_file in self._workspace.uploads.glob(f"{FOLDER_PREFIX}*/{_NAME_FILE}"):
            with suppress(FileNotFoundError):  # removed meanwhile
                entry_id = name_file.parent.name.removeprefix(FOLDER_PREFIX)
                entries.append(self._upload_entry(entry_id, name_file.read_text("utf-8")))
        return sorted(entries, key=lambda entry: entry.name.casefold())

    def _upload_entry(self, entry_id: str, name: str) -> Entry:
        suffix = Path(name).suffix.lower() if is_picture(name) else ""
        return Entry(
            entry_id,
            name,
            "upload",
            self._workspace.uploads / f"{FOLDER_PREFIX}{entry_id}" / f"picture{suffix}",
        )

    def _is_inside(self, path: Path) -> bool:
        return self.folder is not None and Path(os.path.realpath(path)).is_relative_to(self.folder)

    def _require_inside(self, entry: Entry, *paths: Path) -> None:
        if not all(map(self._is_inside, paths)):
            raise InputError(entry.name, _OUTSIDE)


def _digest(text: str | Path) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]
