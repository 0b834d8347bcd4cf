"""The formats that `--out` knows, and one stream of results into several of them."""

import os
import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from overflight.errors import InputError, OverflightError, UsageError, require_extra
from overflight.outputs.naming import distinct_stems
from overflight.outputs.run import Run, Write, Writer
from overflight.result import Result


class Format(NamedTuple):
    writer: str
    """Where its `Writer` is, to import when first needed."""
    tasks: tuple[str, ...] = ("detect", "classify")
    extra: str | None = None
    holds_one: bool = False
    """True where several inputs make a folder of such files, named as the file without its extension."""


FORMATS: Mapping[str, Format] = {
    ".csv": Format("overflight.outputs.spreadsheet:csv_writer"),
    ".json": Format("overflight.outputs.coco_results:json_writer"),
    ".geojson": Format("overflight.outputs.geojson:geojson_writer"),
    ".gpkg": Format("overflight.outputs.geopackage:geopackage_writer"),
    ".html": Format("overflight.reports.results:report_writer"),
    ".png": Format("overflight.outputs.pictures:picture_writer", holds_one=True),
    ".jpg": Format("overflight.outputs.pictures:picture_writer", holds_one=True),
    ".jpeg": Format("overflight.outputs.pictures:picture_writer", holds_one=True),
    ".mp4": Format("overflight.outputs.video:video_writer", extra="video", holds_one=True),
    ".tif": Format("overflight.outputs.scene_raster:scene_raster_writer", ("classify",), holds_one=True),
    ".tiff": Format("overflight.outputs.scene_raster:scene_raster_writer", ("classify",), holds_one=True),
    ".yaml": Format("overflight.outputs.yolo_dataset:yolo_writer", ("detect",)),
    ".coco.json": Format("overflight.outputs.coco_dataset:coco_writer", ("detect",)),
}


def format_of(path: Path, task: str) -> Format:
    """The format that the longest known ending of `path` picks."""
    endings = [ending for ending in FORMATS if path.name.lower().endswith(ending)]
    found = FORMATS[max(endings, key=len)] if endings else None
    if found is None or task not in found.tasks:
        known = ", ".join(ending for ending, format_ in FORMATS.items() if task in format_.tasks)
        raise UsageError(f"{path}: {task} writes only files that end in {known}")
    if found.extra:
        require_extra(found.extra)
    return found


def destination(path: Path, run: Run) -> Path:
    """The file or the folder that `--out path` makes."""
    return path.with_suffix("") if format_of(path, run.task).holds_one and len(run.inputs) > 1 else path


def targets_of(path: Path, run: Run) -> dict[str, Path]:
    """Each input's own file, in a format that holds one. The folder is laid out as the inputs are."""
    if (folder := destination(path, run)) == path:
        return dict.fromkeys(run.inputs, path)
    targets = {name: folder / f"{stem}{path.suffix}" for name, stem in distinct_stems(run.inputs).items()}
    check_targets(targets.values(), run.inputs)
    return targets


def check_targets(paths: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse files that cannot be written, that are named twice, or that are inputs under any name."""
    named: set[str] = set()
    existing: dict[tuple[int, int], Path] = {}
    for path in paths:
        real = Path(os.path.realpath(path))
        if str(real) in named:
            raise UsageError(f"{path}: is named twice as an output")
        named.add(str(real))
        try:
            folder = next(parent for parent in real.parents if parent.exists())
            if real.exists() and not real.is_file():
                raise UsageError(f"{path}: is {'a folder' if real.is_dir() else 'not an ordinary file'}")
        except OSError as error:
            raise UsageError(f"{path}: cannot be written: {error.strerror}") from error
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise UsageError(f"{path}: cannot be written: {folder} is not a folder that you may write to")
        if identity := _identity(real):
            existing[identity] = path
    for source in inputs if existing else ():
        if (identity := _identity(source)) in existing:
            raise UsageError(f"{existing[identity]}: is an input, and an input is never overwritten")


def _identity(path: str | Path) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


class Writers:
    """The open outputs of one run."""

    def __init__(self, writes: dict[Path, Write]) -> None:
        self._writes = writes
        self.filled: set[Path] = set()
        """The outputs that have taken a result."""

    def write(self, result: Result) -> None:
        """Give `result` to every output. If some cannot hold it, the others still get it before the error."""
        refusal = None
        for path, write in self._writes.items():
            try:
                write(result)
                self.filled.add(path)
            except InputError as error:
                refusal = refusal or error
            except OSError as error:
                raise OverflightError(f"{path}: cannot be written: {error.strerror or error}") from error
        if refusal:
            raise refusal


@contextmanager
def open_writers(paths: Sequence[Path], run: Run) -> Iterator[Writers]:
    """Open every output, or refuse the call before any work is done.

    An output that takes no result, or whose run ends in an error, leaves an earlier file in place.
    """
    openers: list[Writer] = [pkgutil.resolve_name(format_of(path, run.task).writer) for path in paths]
    check_targets(paths, run.inputs)
    writes: dict[Path, Write] = {}
    writers = Writers(writes)
    with ExitStack() as stack:
        for path, opener in zip(paths, openers, strict=True):
            writes[path] = stack.enter_context(_dropped_if_unfilled(opener, path, run, writers.filled))
        yield writers


class _UnfilledError(Exception):
    pass


@contextmanager
def _dropped_if_unfilled(opener: Writer, path: Path, run: Run, filled: set[Path]) -> Iterator[Write]:
    with suppress(_UnfilledError), opener(path, run) as write:
        yield write
        if path not in filled:
            raise _UnfilledError
