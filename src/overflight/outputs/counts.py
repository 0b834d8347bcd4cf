"""`--counts`: a row for each scene and area. What was not seen is empty, never 0."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from overflight.files import written_whole
from overflight.outputs.spreadsheet import opened_sheet
from overflight.text import printable

COUNT_FIELDS = ("image", "date", "area", "count", "valid_share", "counted_elsewhere", "note")


class CountsTable:
    def __init__(self, inputs: Sequence[str]) -> None:
        self._order = {name: number for number, name in enumerate(inputs)}
        self._rows: list[dict[str, Any]] = []

    def add(
        self, image: str, date: str | None, area: str, share: float, found: Mapping[str, int], elsewhere: int
    ) -> None:
        """`found` is by label, and `elsewhere` the further objects that another scene's row holds."""
        row: dict[str, Any] = {"image": image, "date": date, "area": area, "count": sum(found.values())}
        row |= {"valid_share": round(share, 4), "counted_elsewhere": elsewhere}
        self._rows.append(row | {f"count_{label}": count for label, count in found.items()})

    def add_uncovered(self, image: str, date: str | None, area: str) -> None:
        self._rows.append(
            {"image": image, "date": date, "area": area, "valid_share": 0, "note": "not covered"}
        )

    def add_failed(self, image: str, date: str | None, area: str, cause: str) -> None:
        self._rows.append({"image": image, "date": date, "area": area, "note": cause})

    def write(self, path: Path, classes: Sequence[str]) -> bool:
        """False where every scene failed, and an earlier table is therefore left in place."""
        if path.exists() and not any("valid_share" in row for row in self._rows):
            return False
        fields = [*COUNT_FIELDS, *(f"count_{label}" for label in classes if len(classes) > 1)]
        rows = sorted(self._rows, key=lambda row: self._order.get(row["image"], math.inf))
        columns = {field: [row.get(field) for row in rows] for field in fields}
        for field in ("image", "area", "note"):
            columns[field] = [text and printable(text) for text in columns[field]]
        with written_whole(path) as draft, opened_sheet(draft, fields) as sheet:
            sheet.add(columns)
        return True
