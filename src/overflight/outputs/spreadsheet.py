"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import functools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import repeat
from pathlib import Path
from typing import IO, Any

from overflight.files import written_whole
from overflight.outputs.rows import DETECTION_FIELDS, SCENE_FIELDS, Columns, columns_of
from overflight.outputs.run import Run, Write
from overflight.result import Result

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def csv_writer(path: Path, run: Run) -> Iterator[Write]:
    fields = DETECTION_FIELDS if run.task == "detect" else SCENE_FIELDS
    if not run.live:
        with written_whole(path) as draft, opened_sheet(draft, fields) as sheet:
            yield lambda result: sheet.add(columns_of(result, run.top))
        return

    # Opened by the first frame, so that a camera that never answers leaves an earlier recording alone.
    @functools.cache
    def recording() -> Sheet:
        path.parent.mkdir(parents=True, exist_ok=True)
        return stack.enter_context(opened_sheet(path, fields))

    def record(result: Result) -> None:
        recording().add(columns_of(result, run.top))
        recording().flush()

    with ExitStack() as stack:
        yield record


@contextmanager
def opened_sheet(path: Path, fields: Sequence[str]) -> Iterator["Sheet"]:
    sheet = Sheet(path, fields)
    try:
        yield sheet
    finally:
        sheet.close()


class Sheet:
    """A CSV file that takes further columns as rows bring them."""

    def __init__(self, path: Path, fields: Sequence[str]) -> None:
        self._path = path
        self._fields = list(fields)
        self._file = _opened(path, "w")
        csv.writer(self._file).writerow(map(as_text, fields))

    def add(self, columns: Columns) -> None:
        if new_fields := [name for name in columns if name not in self._fields]:
            self._widen(new_fields)
        cells: list[Iterable[Any]] = [
            map(as_text, columns[name]) if name in columns else repeat(None) for name in self._fields
        ]
        csv.writer(self._file).writerows(zip(*cells, strict=False))

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def _widen(self, new_fields: list[str]) -> None:
        self._file.close()
        with (
            written_whole(self._path) as draft,
            _opened(draft, "w") as wide,
            _opened(self._path, "r") as narrow,
        ):
            rows, writer = csv.reader(narrow), csv.writer(wide)
            writer.writerow([*next(rows), *map(as_text, new_fields)])
            writer.writerows(row + [""] * len(new_fields) for row in rows)
        self._fields += new_fields
        self._file = _opened(self._path, "a")


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _opened(path: Path, mode: str) -> IO[str]:
    return path.open(mode, encoding="utf-8", newline="")
