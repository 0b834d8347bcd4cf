"""The files that describe a set as a whole: its class names, and which pictures stand in which split."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from overflight.datasets.dataset import SPLITS, Split
from overflight.datasets.labels import (
    LAYER_SUFFIXES,
    MAX_CLASSES,
    PICTURE_NOT_FOUND,
    LabelError,
    Reading,
    class_name,
    read_lines,
    read_text,
)
from overflight.datasets.listing import MAX_FILES, Listing, is_label_folder, split_named
from overflight.datasets.text_labels import picture_labelled_by

MAX_YAML_MB = 1
_DEEPEST_PATH = 64
_LONGEST_BASE = 256
_NAME_LISTS = ("classes.txt", "labels.txt", ".names", "_darknet.labels")


class Manifests:
    def __init__(self, listing: Listing, reading: Reading) -> None:
        self._listing, self._reading = listing, reading
        self._names: dict[Path, dict[Path, dict[int, str]]] = defaultdict(dict)
        self._names_by_folder: dict[Path, Mapping[int, str] | None] = {}
        self.splits: dict[Path, set[Split]] = defaultdict(set)
        """For each picture that a manifest lists."""
        self._lists = set(listing.ending(".txt"))
        self._read: set[tuple[Path, Split]] = set()
        given_yaml = [path for path in listing.ending(".yaml", ".yml") if path == listing.given]
        if listing.is_file and listing.given.name.casefold().endswith((".json", *LAYER_SUFFIXES)):
            return
        for path in given_yaml or listing.ending(".yaml", ".yml"):
            with reading.file(path):
                self._read_yaml(path)
        if given_yaml:
            return
        for path in listing.ending(*_NAME_LISTS):
            with reading.file(path):
                if path.name.casefold().endswith("labels.txt") and path.stem.casefold() != "labels":
                    continue
                if not picture_labelled_by(path, listing) and not self._has_yaml(path.parent):
                    lines = read_lines(path, MAX_CLASSES, MAX_YAML_MB)
                    self._names[path.parent][path] = {i: class_name(n, i + 1) for i, n in enumerate(lines)}
        lists = [path for path in listing.ending(".txt") if split_named(path.stem)]
        for path in lists:
            is_other_task = path.parent.parent.name == "ImageSets" and path.parent.name != "Main"
            is_union = path.stem.casefold() == "trainval" and path.with_stem("train") in lists
            with reading.file(path):
                if not (
                    is_other_task
                    or is_union
                    or is_label_folder(path.parent.name)
                    or picture_labelled_by(path, listing)
                ):
                    self._read_list(path, split_named(path.stem) or "train")

    @property
    def names_classes(self) -> bool:
        return bool(self._names)

    def class_names(self, label_file: Path) -> Mapping[int, str] | None:
        """YOLO's names by number, from the nearest folder above the file that has them."""
        folder = label_file.parent
        if folder not in self._names_by_folder:
            files: dict[Path, dict[int, str]] = {}
            for parent in label_file.parents:
                files |= self._names.get(parent, {})
                # A classes.txt may be a stale copy of the data.yaml above it, which then has a say too.
                if self._has_yaml(parent) or (files and not any(map(self._has_yaml, parent.parents))):
                    break
            files = files or {path: n for found in self._names.values() for path, n in found.items()}
            names = {index: name for one in files.values() for index, name in one.items()}
            if not all(one.items() <= names.items() for one in files.values()):
                which = " and ".join("/".join([*self._listing.folders(p), p.name]) for p in files)
                raise LabelError("two files name the classes differently: keep the right one", which)
            self._names_by_folder[folder] = names if files else None
            self._reading.categories.update(names.items())
        return self._names_by_folder[folder]

    def _has_yaml(self, folder: Path) -> bool:
        return any(path.suffix.casefold() in (".yaml", ".yml") for path in self._names.get(folder, ()))

    def _read_yaml(self, path: Path) -> None:
        text = read_text(path, MAX_YAML_MB)
        if path != self._listing.given and not re.search(
            r"""(^|[{,] *)["']?names["']? *:""", text, re.MULTILINE
        ):
            return
        try:
            # Every value stays text: classes such as `no`, `747` and `1.10` are names.
            content = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            raise LabelError(
                "is not valid YAML", getattr(error, "problem", ""), mark and mark.line + 1
            ) from None
        except (ValueError, OverflowError) as error:  # an escape that names no character
            raise LabelError("is not valid YAML", error) from None
        if not isinstance(content, dict) or "names" not in content:
            if path == self._listing.given:
                raise LabelError("has no `names`, so it does not describe a YOLO data set")
            return
        if "kpt_shape" in content:
            raise LabelError("describes key points, which cannot be told from outlines: export boxes")
        self._names[path.parent][path] = _names(content["names"])
        self._reading.categories.update(self._names[path.parent][path].items())
        self._reading.note_if_model_labelled(path, text.partition("\n")[0])
        base = content["path"] if isinstance(content.get("path"), str) else ""
        # By identity, because aliases can repeat one long list any number of times.
        entries = {(split, id(value)): key for key, value in content.items() if (split := split_named(key))}
        for (split, _), key in entries.items():
            for written in dict.fromkeys(_texts(content[key], key)):
                self._read_entry(path, base[-_LONGEST_BASE:], written, split)

    def _read_entry(self, path: Path, base: str, written: str, split: Split) -> None:
        """A folder or a list, found by the longest end of its path that exists: the start is often stale."""
        parts = [part for part in re.split(r"[/\\]", f"{base}/{written}") if part not in ("", ".", "..")]
        for start in range(len(parts) or 1) if len(parts) <= _DEEPEST_PATH else ():
            target = path.parent.joinpath(*parts[start:])
            if target not in self._lists and target not in self._pictures_under:
                continue
            if (target, split) not in self._read:
                self._read.add((target, split))
                if target in self._lists:
                    self._read_list(target, split)
                for picture in self._pictures_under.get(target, ()):
                    self.splits[picture].add(split)
            return
        self._reading.note(
            path, "names a folder that holds no picture inside the data set", f"{split}: {written[:100]}"
        )

    @functools.cached_property
    def _pictures_under(self) -> Mapping[Path, list[Path]]:
        in_folder = defaultdict(list)
        under: dict[Path, list[Path]] = defaultdict(list)
        for picture in self._listing.pictures:
            in_folder[picture.parent].append(picture)
        for folder, pictures in in_folder.items():
            for parent in (folder, *folder.parents):
                under[parent] += pictures
        return dict(under)

    def _read_list(self, path: Path, split: Split) -> None:
        for line, written in enumerate(read_lines(path, MAX_FILES), 1):
            if picture := self._listing.picture_named(written, path, split):
                self.splits[picture].add(split)
            elif written.strip():
                self._reading.note(path, PICTURE_NOT_FOUND, written[:100], line)

    def split_of(self, picture: Path) -> Split | None:
        """A picture that is listed twice is never held out."""
        listed = [split for split in SPLITS if split in self.splits.get(picture, ())]
        return listed[0] if listed else None


def _names(written: Any) -> dict[int, str]:
    if isinstance(written, list):
        written = {str(index): name for index, name in enumerate(written)}
    if not isinstance(written, dict) or not all(
        key.isdecimal() and len(key) < 10 and isinstance(name, str) for key, name in written.items()
    ):
        raise LabelError("`names` must be a list of names, or a map from numbers to names")
    if len(written) > MAX_CLASSES:
        raise LabelError(f"is over the limit of {MAX_CLASSES:,} classes")
    return {int(key): class_name(name) for key, name in written.items()}


def _texts(value: Any, key: str) -> Iterator[str]:
    for entry in value if isinstance(value, list) else [value]:
        if not isinstance(entry, str):
            raise LabelError(f"`{key}` must be a path or a list of paths")
        if entry not in ("", "null", "~"):
            yield entry
