"""Turn what the user names (files, folders, URLs) into a list of things to open."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from overflight.errors import InputError

PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .bmp .gif .ppm .pgm .pnm".split()  # noqa: SIM905
    + ".tif .tiff .gtif .gtiff .btf .cog .jp2 .j2k .jpx .ntf .nitf .nsf .img .vrt".split()  # noqa: SIM905
    # These cannot be read, and are listed so that they are named and not passed over.
    + ".heic .heif .avif .ecw .sid".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    ".mp4 .mov .m4v .mkv .avi .webm .ts .mts .m2ts .mpg .mpeg .wmv .flv .h264 .h265".split()  # noqa: SIM905
)
_LITTER = frozenset({"__macosx", "$recycle.bin", "system volume information", "@eadir"})


def is_url(source: str | os.PathLike[str]) -> bool:
    return isinstance(source, str) and re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", source) is not None


def is_video(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def is_picture(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in PICTURE_SUFFIXES


def is_litter(name: str) -> bool:
    """Hidden files, and what macOS, Windows and file servers leave in folders."""
    return name.startswith(".") or name.lower() in _LITTER or name.endswith("Zone.Identifier")


def find_sources(named: Iterable[str | os.PathLike[str]]) -> list[str | InputError]:
    """Each source once, in the order named, with folders replaced by the pictures and videos under them.

    A file that is named is kept whatever it is, for opening to judge. A folder that cannot be listed,
    or holds nothing to open, stands in the list as its error.
    """
    found: dict[str, str | InputError] = {}
    for source in map(os.fspath, named):
        if is_url(source):
            found.setdefault(source, source)
            continue
        entries = list(_walk(source, frozenset())) if source and Path(source).is_dir() else [source]
        for entry in entries or [InputError(source, "the folder holds no picture or video")]:
            path = entry.source if isinstance(entry, InputError) else entry
            found.setdefault(os.path.abspath(path), entry)  # noqa: PTH100 - links to one file stay apart
    return list(found.values())


def _walk(folder: str, parents: frozenset[Path]) -> Iterator[str | InputError]:
    real = Path(folder).resolve()
    if real in parents:
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted((e for e in listing if not is_litter(e.name)), key=lambda e: _natural(e.name))
    except OSError as error:
        yield InputError(folder, f"the folder cannot be read: {error.strerror}")
        return
    for entry in entries:
        if os.path.isdir(entry):  # noqa: PTH112 - False, not an error, for a link that loops
            yield from _walk(entry.path, parents | {real})
        elif is_picture(entry.name) or is_video(entry.name):
            yield entry.path


def _natural(name: str) -> tuple[str, str]:
    """Orders frame2 before frame10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
