"""The short table on standard output, for a run with no output file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from overflight.outputs.rows import columns_of
from overflight.outputs.run import Run, Write
from overflight.outputs.tally import Count, Tally, areas_in_words, counts_in_words, shares_in_words
from overflight.result import Result
from overflight.text import printable

MOST_DETECTIONS = 30
_WIDEST_NAME = 72
_DECIMALS = {"score": 2, "longitude": 6, "latitude": 6, "width_m": 1, "height_m": 1}


@contextmanager
def terminal_writer(run: Run) -> Iterator[Write]:
    """One picture gets a row for each detection. Otherwise each input gets a row, as soon as it is done."""
    tally = Tally()
    rows = _InputRows(run)
    video: Count | None = None

    def write(result: Result) -> None:
        nonlocal video
        count = tally.add(result)
        if video and video is not count:
            rows.show(video)
        video = count if count.frames else None
        if video:
            return
        if len(run.inputs) == 1 and result.detections and not result.counts:
            _show_detections(result)
        else:
            rows.show(count, result)

    yield write
    if video:
        rows.show(video)


class _InputRows:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._name_width = min(_WIDEST_NAME, max(map(len, ["image", *run.inputs])))
        self._label_width = max(map(len, ["unknown", *run.classes]))
        self._header = "count  labels" if run.task == "detect" else f"{'label':{self._label_width}}  score"

    def show(self, count: Count, result: Result | None = None) -> None:
        if self._header:
            self._print("image", "count  areas" if count.areas else self._header)
            self._header = ""
        if count.areas:
            total = "" if count.is_outside else count.labels.total()
            self._print(count.name, f"{total:5}  {areas_in_words(count.areas)}")
        elif self._run.task == "detect":
            self._print(count.name, f"{count.labels.total():5}  {counts_in_words(count.labels)}")
        elif result and (scene := result.scene):
            ranked = list(scene.probabilities.items())[: self._run.top] if self._run.top > 1 else []
            likeliest = ", ".join(f"{label} {score:.2f}" for label, score in ranked)
            self._print(count.name, f"{scene.label:{self._label_width}}  {scene.score:5.2f}  {likeliest}")
        else:
            self._print(count.name, shares_in_words(count.labels))

    def _print(self, name: str, rest: str) -> None:
        print(printable(f"{name:{self._name_width}}  {rest}".rstrip()))


def _show_detections(result: Result) -> None:
    columns = columns_of(result)
    count = len(columns.pop("image"))
    columns.pop("date", None)
    shown = [
        _cells(name, values[:MOST_DETECTIONS])
        for name, values in columns.items()
        if any(value is not None for value in values)
    ]
    for cells in zip(*shown, strict=True):
        print("  ".join(cells).rstrip())
    if count > MOST_DETECTIONS:
        print(f"... and {count - MOST_DETECTIONS:,} more; --out FILE.csv writes them all")


def _cells(name: str, values: Sequence[Any]) -> list[str]:
    """A heading and its values, of one width: text to the left, numbers to the right."""
    cells = [name, *(_cell(value, _DECIMALS.get(name, 0)) for value in values)]
    align = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
    return [align(cell, max(map(len, cells))) for cell in cells]


def _cell(value: Any, decimals: int) -> str:
    if isinstance(value, float):
        return f"{value:.{decimals}f}"
    return "" if value is None else printable(str(value))
