"""Scenes: a folder for each class, with or without a folder for each split above or below it."""

import os
from collections.abc import Iterator
from pathlib import Path

from overflight.datasets.labels import Labels, Reading
from overflight.datasets.listing import Listing, is_role, split_named
from overflight.imagery.sources import is_litter
from overflight.text import printable

FORMAT = "class folders"


def read_scene_folders(listing: Listing, reading: Reading) -> None:
    """Adds nothing unless the pictures fall into classes."""
    pictures = [picture for picture in listing.pictures if listing.was_asked_for(picture)]
    folders = {listing.folders(picture) for picture in pictures} - {()}
    split_level = _split_level(folders)
    below_split = [_without(names, split_level) for names in folders]
    # Folders that hold everything, such as Images/, are not classes; but the last one left is.
    wrappers = len(os.path.commonprefix([names for names in below_split if names]))  # noqa: RUF071
    wrappers = min(wrappers, max(map(len, below_split), default=0) - 1)
    classes = {names[wrappers] for names in below_split if len(names) > wrappers >= 0}
    level = wrappers + (split_level is not None and split_level <= wrappers)
    filled = {listing.root.joinpath(*names[: level + 1]) for names in folders if len(names) > level}
    if not classes or any(map(is_role, classes)) or not all(map(listing.was_asked_for, filled)):
        return
    empty = [folder for folder in _empty_siblings(filled) if listing.was_asked_for(folder)]
    if len(classes) + len(empty) < 2 and (split_level is None or listing.given in filled):
        return
    for picture in pictures:
        names = listing.folders(picture)
        if len(names) <= level:
            reading.note(picture, "lies in no class's folder, so it is left out")
            continue
        split = (
            split_named(names[split_level]) if split_level is not None and len(names) > split_level else None
        )
        reading.labels.append(Labels(picture, picture, FORMAT, split=split, scene=printable(names[level])))
    for folder in empty:
        reading.note(folder, "a class's folder holds no picture")


def _split_level(folders: set[tuple[str, ...]]) -> int | None:
    """The depth at which every folder names a split. Beside `bus` and `car`, `train` is a class."""
    for level in reversed(range(max(map(len, folders), default=0))):
        names = {names[level] for names in folders if len(names) > level}
        splits = {split_named(name) for name in names}
        if None not in splits or len(splits) > 2:
            return level
    return None


def _without(names: tuple[str, ...], level: int | None) -> tuple[str, ...]:
    return names if level is None else names[:level] + names[level + 1 :]


def _empty_siblings(filled: set[Path]) -> Iterator[Path]:
    for parent in sorted({folder.parent for folder in filled}):
        yield from (
            p for p in sorted(parent.iterdir()) if p.is_dir() and p not in filled and not is_litter(p.name)
        )
