"""Turn what the user names (files, folders, URLs) into a list of things to open."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from overflight.errors import InputError
from overflight.picture import Picture

PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .bmp .gif .ppm .pgm .pnm".split()  # noqa: SIM905
    + ".tif .tiff .gtif .gtiff .btf .cog .jp2 .j2k .jpx .ntf .nitf .nsf .img .vrt".split()  # noqa: SIM905
    # These cannot be read, and are listed so that they are named and not passed over.
    + ".heic .heif .avif .ecw .sid".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    ".mp4 .mov .m4v .mkv .avi .webm .ts .mts .m2ts .mpg .mpeg .wmv .flv .h264 .h265".split()  # noqa: SIM905
)
_SECRET_IN_PATH = re.compile(r"((?:pass|password|passwd|pwd|token)=)[^&/]*", re.IGNORECASE)
_LITTER = frozenset({"__macosx", "$recycle.bin", "system volume information", "@eadir"})


def is_url(source: str | os.PathLike[str]) -> bool:
    return isinstance(source, str) and re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", source) is not None


def shown_name(source: str) -> str:
    """What a source is called in results. A URL loses its password and its query, which may be a token."""
    return without_secrets(source) if is_url(source) else source


def without_secrets(url: str) -> str:
    """All up to the last @ goes, since a password as people type it may hold @, /, ? and # too."""
    scheme, separator, rest = url.partition("://") if is_url(url) else ("", "", url)
    if "@" in rest and (not scheme or re.match("[^/?#]*[:@]", rest)):
        login, _, place = rest.rpartition("@")
        # If the @ stands in a query, what follows it may be secret too.
        rest = "..." if re.search(r"\?.*=", login) else place
    return scheme + separator + _SECRET_IN_PATH.sub(r"\1...", re.split("[?#]", rest)[0])


def shown_names(sources: Iterable[str]) -> dict[str, str]:
    """Each source's `shown_name`, numbered where URLs differ only in what is not shown."""
    names: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for source in sources:
        name = shown_name(source)
        uses[name] += 1
        names[source] = name if uses[name] == 1 else f"{name}#{uses[name]}"
    return names


def files_of(picture: Picture) -> list[Path]:
    """Every local file that a picture reads: itself, its sidecars, a VRT's sources."""
    return list(getattr(picture, "files", ()))


def stamp(picture: Picture) -> str | None:
    """Text that changes when the picture's files do; None where that cannot be known, as for a URL."""
    try:
        statuses = [(path, path.stat()) for path in files_of(picture)]
    except OSError:
        return None
    return (
        repr([(str(path), status.st_size, status.st_mtime_ns) for path, status in statuses])
        if statuses
        else None
    )


def remote_stamp(url: str) -> str | None:
    """The same for a URL, from its server's headers. It outlasts a token that is issued anew."""
    import http.client
    import urllib.request

    # urllib would take a password for a part of the host's name.
    if "@" in url:
        return None
    # Not HEAD, which a URL that is signed for GET does not allow.
    request = urllib.request.Request(url, headers={"Range": "bytes=0-0"})
    try:
        with urllib.request.urlopen(request, timeout=20) as response:
            version = response.headers["ETag"] or response.headers["Last-Modified"]
            return version and repr((shown_name(url), version, response.headers["Content-Range"]))
    except (OSError, ValueError, http.client.HTTPException):
        return None


def is_video(path: str | os.PathLike[str]) -> bool:
    return _suffix(path) in VIDEO_SUFFIXES


def is_picture(path: str | os.PathLike[str]) -> bool:
    return _suffix(path) in PICTURE_SUFFIXES


def _suffix(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122 - a Path takes ten times as long


def is_litter(name: str) -> bool:
    """Hidden files, and what macOS, Windows and file servers leave in folders."""
    return name.startswith(".") or name.lower() in _LITTER or name.endswith("Zone.Identifier")


def find_sources(named: Iterable[str | os.PathLike[str]]) -> list[str | InputError]:
    """Each source once, in the order named, with folders replaced by the pictures and videos under them.

    A file that is named is kept whatever it is, for opening to judge. A folder that cannot be listed,
    or holds nothing to open, stands in the list as its error.
    """
    found: dict[str, str | InputError] = {}
    for source in (os.fspath(one) for one in named):
        if is_url(source):
            found.setdefault(source, source)
            continue
        entries: list[str | InputError] = [source]
        if os.path.isdir(source):  # noqa: PTH112 - False, not an error, for a name that is too long
            entries = [
                e for e in walk_files(source) if not isinstance(e, str) or is_picture(e) or is_video(e)
            ]
        for entry in entries or [InputError(source, "the folder holds no picture or video")]:
            path = entry.source if isinstance(entry, InputError) else entry
            found.setdefault(os.path.abspath(path), entry)  # noqa: PTH100 - links to one file stay apart
    return list(found.values())


def walk_files(folder: str, seen: set[Path] | None = None) -> Iterator[str | InputError]:
    """Every file under `folder` but litter, in natural order. A folder reached twice is listed once."""
    seen = set() if seen is None else seen
    if (real := Path(folder).resolve()) in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted((e for e in listing if not is_litter(e.name)), key=lambda e: _natural(e.name))
    except OSError as error:
        yield InputError(folder, f"the folder cannot be read: {error.strerror}")
        return
    for entry in entries:
        if os.path.isdir(entry):  # noqa: PTH112 - False, not an error, for a link that loops
            yield from walk_files(entry.path, seen)
        else:
            yield entry.path


def _natural(name: str) -> tuple[str, str]:
    """Orders frame2 before frame10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
