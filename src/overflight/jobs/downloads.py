"""The files that the page offers, written by the same writers as `--out`."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from overflight.datasets.reviews import Review, read_review
from overflight.jobs.answers import as_reported, run_of, write_results
from overflight.jobs.library import Entry, Library
from overflight.jobs.viewing import Viewing, review_of
from overflight.jobs.work_queue import MissingError
from overflight.picture import Picture
from overflight.result import Result

DETECTIONS, SCENE, LABELS = "Detections", "Scene", "Labels, as a data set for overflight train"


class Offer(NamedTuple):
    group: str
    ending: str
    """Of the file's name; it also names the offer."""
    title: str
    purpose: str


_OFFERS = (
    Offer(DETECTIONS, ".csv", "CSV", "For a spreadsheet"),
    Offer(DETECTIONS, ".geojson", "GeoJSON", "A map layer, in WGS 84"),
    Offer(DETECTIONS, ".gpkg", "GeoPackage", "A map layer, in its CRS"),
    Offer(DETECTIONS, ".json", "COCO results", "For scoring"),
    Offer(DETECTIONS, ".html", "Report", "One HTML file to share"),
    Offer(DETECTIONS, ".jpg", "JPEG", "The picture with its boxes"),
    Offer(DETECTIONS, ".png", "PNG", "The same, without loss"),
    Offer(SCENE, "-scene.csv", "Scene CSV", "Labels and scores"),
    Offer(SCENE, "-scene.geojson", "Scene GeoJSON", "Polygons, in WGS 84"),
    Offer(SCENE, "-scene.gpkg", "Scene GeoPackage", "Polygons, in its CRS"),
    Offer(SCENE, "-scene.tif", "Scene GeoTIFF", "A pixel for each cell"),
    Offer(LABELS, "-labels.zip", "This picture", "YOLO layout, zipped"),
    Offer(LABELS, "-all-labels.zip", "All reviewed", "With the others in its list"),
)


def offers_for(result: Result) -> list[Offer]:
    has_scene = result.scene is not None or result.scene_map is not None
    return [
        offer
        for offer in _OFFERS
        if (has_scene if offer.group == SCENE else result.detections is not None)
        and (result.picture.placement is not None or not offer.ending.endswith((".geojson", ".gpkg")))
        and (result.scene_map is not None or not offer.ending.endswith(".tif"))
    ]


def file_name(picture: Picture, offer: Offer) -> str:
    return PurePosixPath(picture.name).stem + offer.ending


def write_download(viewing: Viewing, library: Library, ending: str, min_score: float, folder: Path) -> Path:
    """Write one offer into the empty `folder`, with the boxes that the page shows at `min_score`."""
    picture, result = viewing.picture, viewing.analysed().result
    offer = next((offer for offer in offers_for(result) if offer.ending == ending), None)
    if offer is None:
        raise MissingError(f"{picture.name} has no such download")
    file = folder / f"download{ending}"
    review = None if offer.group == SCENE else viewing.review()
    if review is None:
        write_results(
            file,
            run_of(viewing.models.classifier(), [picture.name]),
            [as_reported(replace(result, detections=None))],
        )
        return file

    review = review.changed([], min_score)
    others = _other_reviews(library, viewing.entry) if ending == "-all-labels.zip" else []
    classes = tuple(
        dict.fromkeys([*review.classes, *(name for _, path in others for name in read_review(path).classes)])
    )
    names = [picture.name, *(entry.name for entry, _ in others)]
    run = run_of(viewing.models.detector(min_score=min_score), names)
    run = replace(run, classes=classes, reviewed=viewing.is_reviewed)

    def results() -> Iterator[Result]:
        yield _labelled(picture, review, classes)
        for entry, path in others:
            with library.open(entry) as other:
                yield _labelled(other, review_of(other, path), classes)

    if offer.group == DETECTIONS:
        write_results(file, run, map(as_reported, results()))
    else:
        write_results(folder / "labels" / "data.yaml", run, results())
        shutil.make_archive(str(file.with_suffix("")), "zip", folder / "labels")
    return file


def _other_reviews(library: Library, but: Entry) -> list[tuple[Entry, Path]]:
    """Only of its own kind: a drawn sample has no place among a user's pictures."""
    alike = [entry for entry in library.listing()[0] if entry.kind == but.kind and entry != but]
    return [(entry, path) for entry in alike if (path := library.saved_review(entry))]


def _labelled(picture: Picture, review: Review, classes: Sequence[str]) -> Result:
    kept = review.kept()
    kept = kept[np.argsort(-kept.scores, kind="stable")]
    class_ids = np.array([classes.index(name) for name in kept.classes], np.intp)[kept.class_ids]
    return Result(
        picture, replace(kept, class_ids=class_ids, classes=tuple(classes), placement=picture.placement)
    )
