"""When a raster was taken, by its tags or its name."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import PurePath

# Without case and punctuation, best first.
_ACQUISITION_TAGS = (
    "acquisitiondatetime",
    "acquisitiondate",
    "acquisitiontime",
    "dateacquired",
    "acquired",
    "nitfidatim",
    "nitfstdidcacquisitiondate",
    "sensingtime",
    "productstarttime",
    "exifdatetimeoriginal",
    "datetime",
    "date",
)
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_CLOCK = r"(?P<hour>[01]\d|2[0-3]):?(?P<minute>[0-5]\d)"
_DAY = r"(?P<year>19[6-9]\d|20[0-4]\d)(?P<mark>[-:/._]?)(?P<month>[01]\d)(?P=mark)(?P<day>[0-3]\d)"
_FIRST_YEAR = 1960

_NITF_2_0 = re.compile(rf"(?P<day>\d\d){_CLOCK}\d\dZ{_MONTH}(?P<year>\d\d)")
_IN_TAG = re.compile(rf"{_DAY}(?:[T _]?{_CLOCK})?")
_IN_NAME = (
    re.compile(rf"^(?P<year>\d\d){_MONTH}(?P<day>\d\d){_CLOCK}\d\d-"),  # Maxar
    re.compile(rf"^{_DAY}_{_CLOCK}[0-5]\d_"),  # Planet
    # Any other digits that stand apart from the date may be a tile's number.
    re.compile(rf"(?<!\d){_DAY}(?:T?{_CLOCK}:?[0-5]\d\d?)?(?!\d)"),
)


def taken_of(tags: Mapping[str, str], name: str) -> tuple[str | None, datetime | None]:
    """The date, and the moment where that is told too."""
    for fields in _statements(tags, name):
        year, month, hour = int(fields["year"]), fields["month"], fields.get("hour")
        try:
            moment = datetime(
                year if year > 99 else _FIRST_YEAR + (year - _FIRST_YEAR) % 100,
                _MONTHS.index(month) + 1 if month in _MONTHS else int(month),
                int(fields["day"]),
                int(hour or 0),
                int(fields.get("minute") or 0),
            )
        except ValueError:
            continue
        return moment.date().isoformat(), moment if hour else None
    return None, None


def _statements(tags: Mapping[str, str], name: str) -> Iterator[dict[str, str]]:
    """The fields of all that looks like a date, the most trusted first."""
    tags = {re.sub("[^a-z]", "", key.lower()): value.strip() for key, value in tags.items()}
    for key in filter(tags.__contains__, _ACQUISITION_TAGS):
        if found := _NITF_2_0.match(tags[key]) or _IN_TAG.match(tags[key]):
            yield found.groupdict()
    for pattern in _IN_NAME:
        yield from (found.groupdict() for found in pattern.finditer(PurePath(name).name))
    # TIFF's own tag often holds the time of processing, which differs between the parts of a scene.
    if found := _IN_TAG.match(tags.get("tifftagdatetime", "")):
        yield {field: found[field] for field in ("year", "month", "day")}
