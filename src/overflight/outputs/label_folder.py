"""A data set as a file and a folder, put in place together, and never over someone's corrections."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from overflight.datasets.labels import MODEL_LABELLED
from overflight.datasets.listing import files_under
from overflight.errors import OverflightError, UsageError
from overflight.files import written_whole
from overflight.outputs.run import Run
from overflight.outputs.writers import check_targets
from overflight.text import printable

_CHECKSUM = re.compile(rb"(?<=; checksum )[0-9a-f]{16}")
_BLANK = b"0" * 16


def description(run: Run) -> str:
    """To stand first in the data set's file. `Draft.finish` fills in the checksum."""
    made = f"{MODEL_LABELLED} by Overflight's model {run.model}, at scores from {run.min_score:g}"
    if run.reviewed:
        made = f"reviewed in Overflight's page, from the boxes of the model {run.model}"
    return f"{printable(made)}; checksum {_BLANK.decode()}"


class Draft:
    def __init__(self, file: Path, target: Path, scratch: Path, run: Run) -> None:
        self._file, self._target, self._scratch, self._run = file, target, scratch, run
        self.folder = scratch / "new"
        """Fill this."""

    def finish(self, content: bytes) -> None:
        """`content` is the file's, with the `description` in it."""
        _require_replaceable(self._file, self._target, self._run)
        with written_whole(self._file) as draft:
            draft.write_bytes(_signed(content, self.folder))
            if self._target.exists():
                self._target.rename(self._scratch / "earlier")
            self.folder.rename(self._target)


@contextmanager
def drafted(file: Path, folder: Path, run: Run) -> Iterator[Draft]:
    _require_replaceable(file, folder, run)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".draft", ".", file.parent) as scratch:
            yield Draft(file, folder, Path(scratch), run)
    except OSError as error:
        raise OverflightError(f"{file}: cannot be written: {error.strerror or error}") from error


def _require_replaceable(file: Path, folder: Path, run: Run) -> None:
    """Only our own earlier output, untouched, may be replaced: corrected labels cannot be made again."""
    if not file.exists() and not folder.exists():
        return
    content = file.read_bytes() if file.is_file() else b""
    if not (_CHECKSUM.search(content) and folder.is_dir() and _signed(content, folder) == content):
        there = file if file.exists() else folder
        raise UsageError(f"{there}: is here already, and may hold someone's work: name another --out")
    check_targets(files_under(folder), run.inputs)


def _signed(content: bytes, folder: Path) -> bytes:
    digest = hashlib.sha256(_CHECKSUM.sub(_BLANK, content, 1))
    for path in files_under(folder):
        held = path.read_bytes() if path.suffix == ".txt" else path.stat().st_size
        digest.update(ascii((path.relative_to(folder).parts, held)).encode())
    return _CHECKSUM.sub(digest.hexdigest()[:16].encode(), content, 1)
