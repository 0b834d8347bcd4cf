"""What the network has already answered, kept on disk so that stopped work goes on where it stopped."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

SAVE_EVERY_S = 1.0

_Packed = dict[str, tuple[str, list[int], bytes]]


def journal_path(out: Sequence[Path], inputs: Sequence[str]) -> Path:
    """Beside the first output, where it outlives a container; with no output, in the user's cache."""
    if out:
        return out[0].with_name(f".{out[0].name[-60:]}.resume")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "overflight" / f"{_digest([str(Path.cwd()), *inputs]).hex()}.resume"


class Journal:
    """Answers by question. Threads may share one. Work that ends within a second never touches the disk."""

    def __init__(self, path: Path, note: Callable[[str], None]) -> None:
        self._path = path
        self._note = note
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._save_at = time.monotonic() + SAVE_EVERY_S
        self._is_usable = True
        self._has_earlier_work = path.is_file()
        self.recalled = 0

    def answer(self, question: object, compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` gave when the same question was last asked, or else gives now.

        The question's `repr` must name all that the answer depends on.
        """
        key = _digest(question)
        if self._has_earlier_work and (earlier := self._recall(key)) is not None:
            return earlier
        arrays = compute()
        packed = {name: (array.dtype.str, array.shape, array.tobytes()) for name, array in arrays.items()}
        with self._lock:
            self._unsaved.append((key, msgspec.msgpack.encode(packed)))
            if time.monotonic() >= self._save_at:
                self._save()
        return arrays

    def close(self, *, keep: bool) -> None:
        with self._lock:
            if keep and self._unsaved and self._database:
                self._save()
            if self._database:
                self._database.close()
            if not keep:
                self._discard()
            self._is_usable = False

    def _recall(self, key: bytes) -> Arrays | None:
        with self._lock, self._guarded():
            if self._is_usable and (
                row := self._opened().execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
            ):
                packed = msgspec.msgpack.decode(row[0], type=_Packed)
                if not self.recalled:
                    self._note("Going on from where an earlier run stopped.")
                self.recalled += 1
                return {
                    name: np.frombuffer(content, kind).reshape(shape).copy()
                    for name, (kind, shape, content) in packed.items()
                }
        return None

    def _save(self) -> None:
        if self._is_usable:
            with self._guarded(), self._opened() as database:
                database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", self._unsaved)
        self._unsaved.clear()
        self._save_at = time.monotonic() + SAVE_EVERY_S

    def _opened(self) -> sqlite3.Connection:
        if self._database is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, check_same_thread=False)
            self._database.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer BLOB)")
        return self._database

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """The results matter more than the journal, so the work goes on without one that fails."""
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            self._is_usable = False
            self._note(f"{self._path}: {error}; if this run is stopped, it will have to start again")
            self._discard()

    def _discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()


@contextmanager
def opened_journal(path: Path, note: Callable[[str], None]) -> Iterator[Journal]:
    """The file is removed when the block ends well, and kept when it is stopped."""
    journal = Journal(path, note)
    is_finished = False
    try:
        yield journal
        is_finished = True
    finally:
        journal.close(keep=not is_finished)


def _digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).digest()
