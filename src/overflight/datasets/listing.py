"""The files of a data set, and which picture a label file means.

A name in a label file is only ever looked up in this listing, so it cannot lead out of the data set.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from overflight.datasets.dataset import Split
from overflight.datasets.labels import LabelError
from overflight.errors import InputError
from overflight.imagery.sources import is_litter, is_picture, walk_files

MAX_FILES = 2_000_000

_SPLIT = re.compile(r"(?:obj_)?(train|val|test)(?:val|ing|id|idation)?(?:[-_ ]?(?:\d+|data|set|dev))?")
_PICTURE_FOLDER = re.compile(r"(jpeg|png)?(images?|imgs?|pictures|photos)|positive image set")
_LABEL_FOLDER = re.compile(r"(labels?|labeltxt|annotations?|anns|xmls?)([-_].*)?|ground[ _]truth")


def folded(name: str) -> str:
    """A name as it compares after a trip through macOS or Windows."""
    return unicodedata.normalize("NFC", name).casefold()


def split_named(name: str) -> Split | None:
    found = _SPLIT.fullmatch(name.casefold())
    return found and found[1]  # type: ignore[return-value]


def is_label_folder(name: str) -> bool:
    return _LABEL_FOLDER.fullmatch(name.casefold()) is not None


def is_role(name: str) -> bool:
    """Whether a folder's name only says what kind of file it holds."""
    return is_label_folder(name) or _PICTURE_FOLDER.fullmatch(name.casefold()) is not None


class Listing:
    """The files under the path that a user gave, and those beside it that belong to the same set."""

    def __init__(self, given: Path, more_pictures: Sequence[Path] = ()) -> None:
        """`more_pictures` lie elsewhere, and were named by the user too."""
        self.given = Path(os.path.abspath(given))  # noqa: PTH100 - a link keeps the name that it was given
        if not self.given.exists():
            raise InputError(given, "no such file or folder")
        self.is_file = not self.given.is_dir()
        self.root = self.given.parent if self.is_file else self.given
        files = list(files_under(self.root))
        names_labels = self.is_file and not is_picture(self.given)
        # A split's folder, images/ or labels/ is only a part: class names and the other half lie above it.
        while split_named(self.root.name) or is_role(self.root.name):
            names_labels = names_labels or is_label_folder(self.root.name)
            files += _files_beside(self.root, names_labels)
            self.root = self.root.parent
        self.pictures = list(dict.fromkeys([*filter(is_picture, files), *more_pictures]))
        self._others = [path for path in files if not is_picture(path)]
        self._places: dict[Path, tuple[str, ...]] = {}
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[tuple[str, ...], str], list[Path]] = defaultdict(list)
        self._by_folder_name: dict[tuple[str, str], list[Path]] = defaultdict(list)
        for picture in self.pictures:
            self._by_folder_name[folded(picture.parent.name), folded(picture.stem)].append(picture)
            self._by_stem[folded(picture.stem)].append(picture)
            self._by_place[self._place(picture.parent), folded(picture.stem)].append(picture)
        self._paired_folders = {
            path.parent
            for path in self._others
            if (self._place(path.parent), folded(path.stem)) in self._by_place
        }

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self._others if path.name.casefold().endswith(suffixes)]

    def was_asked_for(self, path: Path) -> bool:
        return path.parts[: len(self.given.parts)] == self.given.parts

    def folders(self, path: Path) -> tuple[str, ...]:
        """The names of the folders between the root and a file."""
        depth = len(self.root.parts)
        return path.parts[depth:-1] if path.parts[:depth] == self.root.parts else (path.parent.name,)

    def split_of(self, path: Path) -> Split | None:
        return next(filter(None, map(split_named, reversed(self.folders(path)))), None)

    def picture_of(self, label_file: Path, stated_name: str = "") -> Path | None:
        """The picture with a label file's own name; `stated_name` chooses between a.jpg and a.png."""
        name = folded(label_file.stem)
        stem = Path(name).stem if name not in self._by_stem and is_picture(name) else name
        found = self._by_place.get((self._place(label_file.parent), stem), [])
        # Where its neighbours have pictures beside them, a picture of this name elsewhere is another one.
        if not found and label_file.parent not in self._paired_folders:
            split = self.split_of(label_file)
            found = [
                p
                for p in self._called(label_file.parent.name, stem)
                if not split or self.split_of(p) in (None, split)
            ]
            found = _best(found, [_shared(p.parts, label_file.parts) for p in found])
        named = {name, *_parts(stated_name)[-1:]}
        return self._only([p for p in found if folded(p.name) in named] or found)

    def picture_named(self, written: str, by: Path, split: Split | None = None) -> Path | None:
        """The picture that the file `by` names with a path, which may be from another machine."""
        parts = _parts(written)
        if not parts:
            return None
        stem = Path(parts[-1]).stem if is_picture(parts[-1]) else parts[-1]
        folders = tuple(part for part in parts[:-1] if not is_role(part))
        found = self._by_place.get((self._place(by.parent) + folders, stem))
        found = found or self._called(parts[-2] if parts[1:] else "", stem)
        found = [p for p in found if folded(p.name) == parts[-1]] or found
        if len(found) > 1:
            ranks = [
                (
                    _shared(_parts(str(p))[::-1], parts[::-1]),
                    _shared(p.parts, by.parts),
                    self.split_of(p) == split,
                )
                for p in found
            ]
            found = _best(found, ranks)
        return self._only(found)

    def _called(self, folder_name: str, stem: str) -> list[Path]:
        return self._by_folder_name.get((folded(folder_name), stem)) or self._by_stem.get(stem, [])

    def _place(self, folder: Path) -> tuple[str, ...]:
        """The same for images/train and labels/train."""
        if folder not in self._places:
            below = self.folders(folder / "file")
            self._places[folder] = tuple(folded(name) for name in below if not is_role(name))
        return self._places[folder]

    def _only(self, found: Sequence[Path]) -> Path | None:
        if len(found) > 1:
            names = " and ".join("/".join([*self.folders(path), path.name]) for path in found[:2])
            raise LabelError("its labels fit more than one picture: rename one", names)
        return found[0] if found else None


def _parts(written: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", folded(written.strip())) if part not in ("", ".", "..")]


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    return len(os.path.commonprefix([list(first), list(second)]))  # noqa: RUF071 - of names


def _best(paths: list[Path], ranks: Sequence[int] | Sequence[tuple[int, ...]]) -> list[Path]:
    best = max(ranks, default=None)
    return [path for path, rank in zip(paths, ranks, strict=True) if rank == best]


def files_under(folder: Path) -> Iterator[Path]:
    for count, entry in enumerate(walk_files(str(folder))):
        if isinstance(entry, InputError):
            raise entry
        if count == MAX_FILES:
            raise InputError(folder, f"is over the limit of {MAX_FILES:,} files")
        yield Path(entry)


def _files_beside(folder: Path, names_labels: bool) -> Iterable[Path]:
    """What belongs with a part of a data set. A user who names labels wants no other version of them."""
    for path in sorted(folder.parent.iterdir()):
        if path == folder or is_litter(path.name):
            continue
        if not path.is_dir():
            yield from () if is_picture(path) and not names_labels else (path,)
        elif is_label_folder(path.name):
            yield from () if names_labels else files_under(path)
        elif is_role(path.name) or path.name == "ImageSets" or (names_labels and split_named(path.name)):
            yield from files_under(path)
