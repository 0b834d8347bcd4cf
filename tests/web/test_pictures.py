import csv
import io
import os
import zipfile

import numpy as np
import pytest
import rasterio.shutil
from PIL import Image

from overflight.datasets.loading import load_datasets
from overflight.imagery import view_tiles
from tests.commands import overflight
from tests.drone_photos import AIMED_DOWN, write_photo
from tests.web.serving import CERTAIN, DOUBTFUL, FAINT, LIKELY, apron, corners_of, five_bands, geotiff, png

DRAWN = {"xyxy": [100, 120, 130, 160], "label": "airplane", "verdict": "accepted"}


def names(client, kind):
    return [
        entry["name"] for entry in client.get("/page/pictures").json()["pictures"] if entry["kind"] == kind
    ]


def address(client, name):
    entries = client.get("/page/pictures").json()["pictures"]
    return next(f"/page/pictures/{entry['id']}" for entry in entries if entry["name"] == name)


def upload(client, name="apron.png", rgb=None):
    return f"/page/pictures/{client.post('/page/pictures', files={'file': (name, png(rgb))}).json()['id']}"


def verdicts(client, picture):
    return {
        tuple(mark["xyxy"]): mark["verdict"] for mark in client.get(f"{picture}/findings").json()["marks"]
    }


def review(client, picture):
    """Reject the doubtful box and draw another."""
    marks = client.get(f"{picture}/findings").json()["marks"]
    rejected = next(mark for mark in marks if mark["xyxy"] == DOUBTFUL) | {"verdict": "rejected"}
    client.patch(f"{picture}/review", json={"marks": [rejected, DRAWN], "min_score": 0.5}).raise_for_status()


def download(client, picture, ending, min_score=0.5):
    return client.get(f"{picture}/downloads/{ending}", params={"min_score": min_score}).raise_for_status()


def boxes_of(dataset):
    return sorted(box for sample in dataset.samples for box in sample.xyxy.round().tolist())


def test_no_path_leads_out_of_the_folder(start, folder, tmp_path):
    outside = geotiff(tmp_path / "outside.tif")
    (folder / "sub").mkdir()
    inside = geotiff(folder / "sub" / "inside.tif")
    (folder / "link.tif").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    rasterio.shutil.copy(outside, folder / "out.vrt", driver="VRT")
    rasterio.shutil.copy(inside, folder / "in.vrt", driver="VRT")
    (folder / "nested.vrt").write_text((folder / "in.vrt").read_text().replace("sub/inside.tif", "out.vrt"))
    with start() as client:
        assert names(client, "folder") == ["in.vrt", "nested.vrt", "out.vrt", "sub/inside.tif"]
        assert "lead out of the served folder" in "".join(client.get("/page/pictures").json()["problems"])
        assert client.get(f"{address(client, 'in.vrt')}/tiles/0/0/0").status_code == 200
        for name in ("out.vrt", "nested.vrt"):
            assert "outside the served folder" in client.get(f"{address(client, name)}/tiles/0/0/0").text
        for path in ("..%2Foutside.tif", "outside.tif", "link.tif"):
            assert client.get(f"/page/pictures/{path}").status_code == 404
        assert client.delete(address(client, "sub/inside.tif")).status_code == 422
    assert inside.exists()


def test_looking_writes_nothing_in_the_folder(start, folder):
    geotiff(folder / "a.tif")
    with start() as client:
        picture = address(client, "a.tif")
        assert set(verdicts(client, picture)) == set(map(tuple, [FAINT, DOUBTFUL, LIKELY, CERTAIN]))
        position = client.get(f"{picture}/position", params={"x": 0, "y": 0}).json()
    assert (position["longitude"], position["latitude"]) == pytest.approx((3, 45.153477), abs=1e-6)
    assert os.listdir(folder) == ["a.tif"]  # noqa: PTH208


def test_the_servers_bands_show_in_the_page_and_have_tiles_of_their_own(start, folder):
    five_bands(folder / "a.tif")
    versions = set()
    for bands, boxes in (((4, 3, 2), 4), ((1,), 0)):
        with start(bands=bands) as client:
            assert len(verdicts(client, address(client, "a.tif"))) == boxes
            versions.add(client.get(address(client, "a.tif")).json()["version"])
    assert len(versions) == 2


def test_ground_too_coarse_for_a_scene_map_keeps_its_detections(start, folder):
    geotiff(folder / "a.tif", gsd_m=10)
    with start() as client:
        findings = client.get(f"{address(client, 'a.tif')}/findings").json()
    assert (len(findings["marks"]), findings["scene"]) == (4, None)
    assert "too coarse for a scene map" in findings["notes"][0]
    assert "Scene" not in {offer["group"] for offer in findings["downloads"]}


@pytest.mark.parametrize("camera", [{}, AIMED_DOWN | {"CalibratedFocalLength": "400"}])
def test_a_drone_photo_is_placed_as_the_command_places_it(start, folder, models, monkeypatch, camera):
    photo = write_photo(folder / "a.jpg", apron(), {"GpsLatitude": "52.5", "GpsLongitude": "4.25"} | camera)
    monkeypatch.chdir(folder)
    with start() as client:
        picture = address(client, "a.jpg")
        for task, ending in (("detect", ".csv"), ("detect", ".geojson"), ("classify", "-scene.csv")):
            out = folder / f"a{ending}"
            overflight(task, "a.jpg", "--model", models.defaults[task], "--out", out)
            form = {"files": {"file": ("a.jpg", photo.read_bytes())}, "data": {"format": out.suffix[1:]}}
            assert client.post(f"/api/{task}", **form).content == out.read_bytes()
            assert download(client, picture, ending).content == out.read_bytes()
        # The drone's own position is not that of the ground under the pointer.
        assert bool(client.get(f"{picture}/position", params={"x": 9, "y": 9}).json()) == bool(camera)


def test_a_removed_upload_leaves_no_tile(start, tmp_path, monkeypatch):
    monkeypatch.setattr(view_tiles, "_QUICK_PIXELS", 1000)
    with start() as client:
        picture = upload(client, rgb=apron(1100, 200))
        client.service.viewing(picture.rpartition("/")[2]).overview().future.result()
        assert list((tmp_path / "workspace").rglob("*.jpg"))
        client.delete(picture).raise_for_status()
        assert not list((tmp_path / "workspace").rglob("*.jpg"))


def test_every_offer_downloads_and_equals_the_commands_file(start, folder, models, monkeypatch):
    geotiff(folder / "a.tif", apron(1300, 1300), compress="deflate")
    monkeypatch.chdir(folder)
    for task, out in (("detect", "a.csv"), ("detect", "a.geojson"), ("classify", "a-scene.csv")):
        overflight(task, "a.tif", "--model", models.defaults[task], "--out", out)
    with start() as client:
        picture = address(client, "a.tif")
        offers = client.get(f"{picture}/findings").json()["downloads"]
        files = {offer["file_name"]: download(client, picture, offer["ending"]).content for offer in offers}
    assert all(files.values())
    assert {"a.gpkg", "a.html", "a.png", "a.json", "a-scene.tif", "a-labels.zip"} < set(files)
    for name in ("a.csv", "a.geojson", "a-scene.csv"):
        assert files[name] == (folder / name).read_bytes()


def test_a_review_survives_a_restart_and_the_folder_trains(start, folder):
    (folder / "a.png").write_bytes(png())
    (folder / "unreviewed.png").write_bytes(png(apron()[::-1]))
    with start() as client:
        review(client, address(client, "a.png"))
    with start() as client:
        picture = address(client, "a.png")
        assert verdicts(client, picture)[tuple(DOUBTFUL)] == "rejected"
        rows = csv.DictReader(download(client, picture, ".csv", 0.3).content.decode("utf-8-sig").splitlines())
    assert sorted(corners_of(rows)) == sorted([FAINT, LIKELY, CERTAIN, DRAWN["xyxy"]])
    assert boxes_of(load_datasets([folder])) == sorted([LIKELY, CERTAIN, DRAWN["xyxy"]])


def test_a_folder_that_cannot_be_written_to_keeps_its_reviews_in_the_workspace(
    start, folder, tmp_path, monkeypatch
):
    (folder / "a.png").write_bytes(png())
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder and access(path, mode))
    with start() as client:
        review(client, address(client, "a.png"))
    assert list(folder.iterdir()) == [folder / "a.png"]
    assert len(boxes_of(load_datasets([tmp_path / "workspace" / "reviews", folder]))) == 3


def test_only_reviewed_uploads_outlive_the_server(start, tmp_path):
    with start() as client:
        review(client, upload(client, "kept.png"))
        upload(client, "dropped.png")
        assert names(client, "upload") == ["dropped.png", "kept.png"]
    with start() as client:
        assert names(client, "upload") == ["kept.png"]
        picture = upload(client, "kept.png")
        assert verdicts(client, picture)[tuple(DOUBTFUL)] == "rejected"
        client.delete(picture).raise_for_status()
        assert client.get(picture).status_code == 404
    assert not [path for path in (tmp_path / "workspace").rglob("*") if path.is_file()]


@pytest.mark.parametrize(("ending", "pictures"), [("-labels.zip", 1), ("-all-labels.zip", 2)])
def test_the_labels_load_as_a_data_set(start, tmp_path, monkeypatch, ending, pictures):
    # An upload's name is no path, though a file of that name exists.
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").write_bytes(png(np.zeros((9, 9, 3), np.uint8)))
    with start() as client:
        review(client, upload(client, "b.png", apron(400, 300)))
        upload(client, "unreviewed.png")
        review(client, picture := upload(client, "a.png"))
        zipfile.ZipFile(io.BytesIO(download(client, picture, ending).content)).extractall(tmp_path / "set")
    dataset = load_datasets([tmp_path / "set"])
    assert boxes_of(dataset) == sorted([LIKELY, CERTAIN, DRAWN["xyxy"]] * pictures)
    assert not dataset.problems
    assert (320, 200) in {Image.open(sample.path).size for sample in dataset.samples}


@pytest.mark.parametrize("fault", ["broken review", "other picture"])
def test_a_review_that_does_not_fit_is_reported_and_kept(start, folder, fault):
    (folder / "a.png").write_bytes(png())
    saved = folder / "a.png.review.json"
    with start() as client:
        review(client, picture := address(client, "a.png"))
        version = client.get(picture).json()["version"]
        if fault == "broken review":
            saved.write_bytes(saved.read_bytes()[:-9])
        else:
            (folder / "a.png").write_bytes(png(255 - apron()))
        before = saved.read_bytes()
        assert (client.get(picture).json()["version"] == version) == (fault == "broken review")
        assert "a.png.review.json" in client.get(f"{picture}/findings").json()["detail"]
        assert client.patch(f"{picture}/review", json={"marks": [DRAWN], "min_score": 0.5}).status_code == 422
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    "wrong", [{"xyxy": [0, 0, 321, 9]}, {"xyxy": [9, 9, 9, 20]}, {"label": "x"}, {"verdict": 1}]
)
def test_a_wrong_change_is_refused(client, wrong):
    picture = upload(client)
    assert (
        client.patch(f"{picture}/review", json={"marks": [DRAWN | wrong], "min_score": 0.5}).status_code
        == 422
    )
    assert not client.get(f"{picture}/findings").json()["reviewed"]
