"""Find the labels under the paths that a user gave, whatever their format."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from overflight.datasets.coco import read_coco, split_in_name
from overflight.datasets.dataset import Progress
from overflight.datasets.labels import (
    LAYER_FORMAT,
    LAYER_SUFFIXES,
    PICTURE_MISSING,
    PICTURE_NOT_FOUND,
    SPLITS_FILE,
    UNLABELLED_FILE,
    Box,
    LabelError,
    Labels,
    Reading,
    check_file,
    class_name,
)
from overflight.datasets.listing import Listing, folded
from overflight.datasets.manifests import Manifests
from overflight.datasets.reviews import REVIEW_SUFFIX, read_review
from overflight.datasets.scene_folders import read_scene_folders
from overflight.datasets.text_labels import read_text_labels
from overflight.datasets.voc import read_voc
from overflight.errors import InputError
from overflight.imagery.opening import open_picture
from overflight.imagery.sources import is_picture

_NO_OBJECTS_FOLDERS = frozenset({"negative image set", "neg"})
_SIDECARS = (".aux.xml", ".shp.xml", ".ovr.xml")
_NO_LABELS = "has no labels, so it is left out"
_NOTHING = "holds no labels (VOC, YOLO, COCO, DOTA or a map layer) and no folder for each class"


def read_labels(paths: Sequence[Path], progress: Progress) -> Reading:
    """Pictures and their labels may be named apart, as in `train fixed.gpkg scenes/airport.tif`."""
    listings = [Listing(path) for path in paths]
    names_labels = any(one.is_file and not is_picture(one.given) for one in listings)
    readings = [
        Reading() if names_labels and is_picture(one.given) else _read(one, progress) for one in listings
    ]
    # In `train fixed.json draft/images`, the labels that lie beside the pictures are the ones replaced.
    needs_pictures = any(not found.labels and _misses_pictures(found) for found in readings)
    for at, (listing, found) in enumerate(zip(listings, readings, strict=True)):
        if needs_pictures and found.labels and _holds_only_pictures(listing, found):
            readings[at] = Reading()
    bare = [
        one for one, found in zip(listings, readings, strict=True) if not found.labels and not found.problems
    ]
    spare = [picture for one in bare for picture in one.pictures if one.was_asked_for(picture)]
    whole = Reading()
    for listing, found in zip(listings, readings, strict=True):
        if spare and listing not in bare and (found.problems or listing.is_file):
            found = _read(Listing(listing.given, spare), progress, spare)
        whole.labels += found.labels
        whole.problems += found.problems
        whole.categories |= found.categories
    labelled = {one.picture for one in whole.labels}
    whole.problems = [one for one in whole.problems if one.cause != _NO_LABELS or one.path not in labelled]
    for listing in bare:
        if not any(map(listing.was_asked_for, labelled)) and not any(p.fatal for p in whole.problems):
            hint = "; pictures with no objects go to `train --background`" if labelled else ""
            raise InputError(paths[listings.index(listing)], _NOTHING + hint)
    if any(one.format == LAYER_FORMAT for one in whole.labels):
        from overflight.datasets.map_layers import join_layers

        join_layers(whole)
    return whole


def _misses_pictures(reading: Reading) -> bool:
    return any(problem.cause in (PICTURE_MISSING, PICTURE_NOT_FOUND) for problem in reading.problems)


def _holds_only_pictures(listing: Listing, reading: Reading) -> bool:
    sources = {one.source for one in reading.labels if one.source != one.picture}
    return bool(sources) and not any(map(listing.was_asked_for, sources))


def _read(listing: Listing, progress: Progress, spare: Sequence[Path] = ()) -> Reading:
    reading = Reading()
    manifests = Manifests(listing, reading)
    is_yaml = listing.is_file and listing.given.suffix.casefold() in (".yaml", ".yml")
    asked = manifests.splits.keys() if is_yaml else filter(listing.was_asked_for, listing.pictures)
    wanted = dict.fromkeys([*asked, *spare])
    readers: dict[str, Callable[[Path, Listing, Reading], None]] = {
        REVIEW_SUFFIX: _read_review,
        ".xml": read_voc,
        ".json": read_coco,
        ".txt": partial(read_text_labels, names_for=manifests.class_names),
    }
    if is_yaml and not wanted and not reading.problems:
        wanted = dict.fromkeys(listing.pictures)
    suffixes = (".txt",) if is_yaml else (*readers, *LAYER_SUFFIXES)
    files = _label_files(listing, suffixes, list(wanted), is_yaml)
    for done, path in enumerate(files, 1):
        with reading.file(path):
            if suffix := next(filter(path.name.casefold().endswith, readers), None):
                readers[suffix](path, listing, reading)
        progress(done, len(files), "reading labels")
    if layers := [path for path in files if path.suffix.casefold() in LAYER_SUFFIXES]:
        from overflight.datasets.map_layers import read_map_layers

        read_map_layers(layers, listing, reading, spare if listing.is_file else ())

    reading.labels = [
        one for one in reading.labels if one.picture in wanted or listing.was_asked_for(one.source)
    ]
    if not is_yaml:
        sources = {one.source for one in reading.labels}
        reading.problems = [
            problem
            for problem in reading.problems
            if problem.fatal or problem.path in sources or listing.was_asked_for(problem.path)
        ]
    if not reading.labels and not any(problem.fatal for problem in reading.problems):
        read_scene_folders(listing, reading)
    if not any(one.scene for one in reading.labels):
        _add_unlabelled(list(wanted), listing, reading, manifests)
    for one in reading.labels:
        one.split = one.split or manifests.split_of(one.picture)
        if not one.scene:
            one.split = one.split or listing.split_of(one.picture) or listing.split_of(one.source)
        if len(splits := manifests.splits.get(one.picture, ())) > 1:
            reading.note(
                one.picture, "is listed in two splits, and is kept in the first", ", ".join(sorted(splits))
            )
    return reading


def _label_files(
    listing: Listing, suffixes: Sequence[str], pictures: Sequence[Path], is_yaml: bool
) -> list[Path]:
    """Those under the path given, and those beside it that may label its pictures."""
    files = [path for path in listing.ending(*suffixes) if not path.name.casefold().endswith(_SIDECARS)]
    if is_yaml:
        return files
    if listing.is_file and not is_picture(listing.given):
        return [listing.given] if listing.given in files else []
    # A run's folder may lie among its data, and what it lists there is not labels.
    files = [p for p in files if p.name != UNLABELLED_FILE or not p.with_name(SPLITS_FILE).exists()]
    names = {folded(name) for picture in pictures for name in (picture.stem, picture.name)}
    split = listing.split_of(listing.given / "file")

    def may_label(path: Path) -> bool:
        if path.suffix.casefold() in (".xml", ".txt"):
            return folded(path.stem) in names and listing.split_of(path) in (
                None,
                split or listing.split_of(path),
            )
        return not split or (split_in_name(path) or listing.split_of(path)) in (None, split)

    return [path for path in files if listing.was_asked_for(path) or may_label(path)]


def _read_review(path: Path, listing: Listing, reading: Reading) -> None:
    check_file(path)
    try:
        review = read_review(path)
        found = listing.picture_named(review.picture, path)
        if found is None:
            reading.note(path, PICTURE_MISSING)
            return
        with open_picture(found) as picture:
            if not review.shows(picture):
                raise LabelError("was made on another picture of this name", found)
    except InputError as error:
        raise LabelError("cannot be used", error.cause if error.source == str(path) else error) from None
    kept = review.kept()
    boxes = list(map(Box, map(class_name, kept.labels.tolist()), map(tuple, kept.xyxy.tolist())))
    reading.labels.append(Labels(found, path, "review", boxes, stated_size=(review.width, review.height)))


def _add_unlabelled(
    pictures: Sequence[Path], listing: Listing, reading: Reading, manifests: Manifests
) -> None:
    """YOLO writes no file for a picture with no objects; in other formats such a picture was not labelled."""
    formats = Counter(one.format for one in reading.labels if one.format)
    for one in reading.labels:
        one.format = one.format or (formats.most_common(1)[0][0] if formats else "YOLO")
    labelled = {one.picture for one in reading.labels}
    broken = {folded(problem.path.stem) for problem in reading.problems if problem.fatal}
    yolo_folders = {one.picture.parent for one in reading.labels if one.format == "YOLO"}
    # Labels that have lost their picture may belong to these, under another name.
    has_orphans = any(problem.cause == PICTURE_MISSING for problem in reading.problems)
    by_folder = defaultdict(list)
    for picture in pictures:
        if picture not in labelled and folded(picture.stem) not in broken:
            by_folder[picture.parent].append(picture)
    for folder, unlabelled in by_folder.items():
        # A folder with no label file at all may have had its labels withheld, as test splits often do.
        is_listed_for_training = manifests.names_classes and manifests.split_of(unlabelled[0]) == "train"
        for picture in unlabelled:
            if folder in yolo_folders or (is_listed_for_training and not has_orphans):
                reading.labels.append(Labels(picture, picture, "YOLO"))
                reading.note(picture, "has no label file, which in YOLO means no objects")
            elif labelled and folder.name.casefold() in _NO_OBJECTS_FOLDERS:
                reading.labels.append(Labels(picture, picture, reading.labels[0].format))
            elif labelled or reading.problems:
                reading.note(picture, _NO_LABELS)
