"""Short names that keep every input apart."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from overflight.text import printable


def distinct_stems(names: Iterable[str]) -> dict[str, PurePosixPath]:
    """Each input's path below the folder that they all share, without its extension.

    `a.jpg` and `a.png` keep their extensions. No two stems are equal, even where case is ignored.
    """
    parts = {name: _parts(name) for name in names}
    shared = len(os.path.commonprefix([path[:-1] for path in parts.values()])) if parts else 0  # noqa: RUF071
    paths = {name: PurePosixPath(printable("/".join(path[shared:]))) for name, path in parts.items()}
    short = {name: str(path).removesuffix(path.suffix) for name, path in paths.items()}
    uses = Counter(stem.casefold() for stem in short.values())
    taken: set[str] = set()
    stems = {}
    for name, path in paths.items():
        stem = wanted = short[name] if uses[short[name].casefold()] == 1 else str(path)
        repeat = 1
        while stem.casefold() in taken:
            repeat += 1
            stem = f"{wanted}-{repeat}"
        taken.add(stem.casefold())
        stems[name] = PurePosixPath(stem)
    return stems


def _parts(name: str) -> list[str]:
    path = f"{urlsplit(name).hostname}/{urlsplit(name).path}" if "://" in name else os.path.abspath(name)  # noqa: PTH100
    return [part for part in path.replace(os.sep, "/").split("/") if part not in ("", ".", "..")] or [
        "picture"
    ]
