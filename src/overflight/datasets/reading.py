"""Find the labels under a path, whatever their format, and give each picture one set of them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from overflight.datasets.coco import read_coco
from overflight.datasets.labels import Labels, Reading
from overflight.datasets.listing import Listing, folded
from overflight.datasets.manifests import Manifests
from overflight.datasets.scene_folders import read_scene_folders
from overflight.datasets.text_labels import read_text_labels
from overflight.datasets.voc import read_voc
from overflight.imagery.sources import is_picture

Progress = Callable[[int, int, str], None]
"""Gets the steps done, the steps in all, and what they are."""

_NO_OBJECTS_FOLDERS = frozenset({"negative image set", "neg"})
_SIDECARS = (".aux.xml", ".shp.xml", ".tif.xml", ".review.json")


def read_labels(given: Path, progress: Progress) -> Reading:
    listing, reading = Listing(given), Reading()
    manifests = Manifests(listing, reading)
    readers = {
        ".xml": read_voc,
        ".json": read_coco,
        ".txt": partial(read_text_labels, names_for=manifests.class_names),
    }
    files = [path for path in listing.ending(*readers) if not path.name.casefold().endswith(_SIDECARS)]
    if listing.given in files:
        files = [listing.given]
    for done, path in enumerate(files, 1):
        with reading.file(path):
            readers[path.suffix.casefold()](path, listing, reading)
        progress(done, len(files), "label files")

    def wanted(picture: Path) -> bool:
        is_yaml = listing.is_file and listing.given.suffix.casefold() in (".yaml", ".yml")
        return (
            picture in manifests.splits or not manifests.splits if is_yaml else listing.was_asked_for(picture)
        )

    reading.labels = [
        one for one in reading.labels if wanted(one.picture) or listing.was_asked_for(one.source)
    ]
    _drop_others_problems(listing, reading, wanted)
    if not reading.labels and not any(problem.fatal for problem in reading.problems):
        read_scene_folders(listing, reading)
    if not any(one.scene for one in reading.labels):
        _add_unlabelled(listing, reading, manifests, wanted)
        for one in reading.labels:
            one.split = one.split or manifests.split_of(one.picture) or listing.split_of(one.picture)
            one.split = one.split or listing.split_of(one.source)
    for picture, splits in manifests.splits.items():
        if len(splits) > 1 and wanted(picture):
            reading.note(
                picture, "is listed in two splits, and is kept in the first", ", ".join(sorted(splits))
            )
    return reading


def _drop_others_problems(listing: Listing, reading: Reading, wanted: Callable[[Path], bool]) -> None:
    """Files beside the part that was asked for matter only if they label it."""
    if listing.root == listing.given:
        return
    stems = {folded(picture.stem) for picture in listing.pictures if wanted(picture)}
    split = listing.split_of(listing.given / "file")
    is_whole = listing.is_file and not is_picture(listing.given)
    reading.problems = [
        problem
        for problem in reading.problems
        if listing.was_asked_for(problem.path)
        or (folded(problem.path.stem) in stems and listing.split_of(problem.path) in (None, split, *[None]))
        or (problem.fatal and problem.path.suffix not in (".txt", ".xml"))
        or is_whole
    ]


def _add_unlabelled(
    listing: Listing, reading: Reading, manifests: Manifests, wanted: Callable[[Path], bool]
) -> None:
    """YOLO writes no file for a picture with no objects; in other formats such a picture was not labelled."""
    formats = Counter(one.format for one in reading.labels if one.format)
    is_yolo = "YOLO" in formats or (manifests.names_classes and not formats)
    for one in reading.labels:
        one.format = one.format or (formats.most_common(1)[0][0] if formats else "YOLO")
    labelled = {one.picture for one in reading.labels}
    broken = {folded(problem.path.stem) for problem in reading.problems if problem.fatal}
    by_split = defaultdict(list)
    for picture in filter(wanted, listing.pictures):
        by_split[manifests.split_of(picture) or listing.split_of(picture)].append(picture)
    for pictures in by_split.values():
        # A split with no label file at all has had its labels withheld, as test splits often do.
        are_empty = is_yolo and (not labelled or not labelled.isdisjoint(pictures))
        for picture in pictures:
            if picture in labelled or folded(picture.stem) in broken:
                continue
            if are_empty:
                reading.labels.append(Labels(picture, picture, "YOLO"))
                reading.note(picture, "has no label file, which in YOLO means no objects")
            elif labelled and picture.parent.name.casefold() in _NO_OBJECTS_FOLDERS:
                reading.labels.append(Labels(picture, picture, reading.labels[0].format))
            elif labelled:
                reading.note(picture, "has no labels, so it is left out")
