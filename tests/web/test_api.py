import csv
import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from typer.testing import CliRunner

from overflight.cli.app import app
from overflight.jobs.service import MAX_CALLS, MAX_JOBS
from tests.web.serving import CERTAIN, DOUBTFUL, FAINT, LIKELY, corners_of, five_bands, geotiff, occupied, png


def post(client, path="/api/detect", content=None, name="apron.png", **request):
    return client.post(path, files={"file": (name, png() if content is None else content)}, **request)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def left_on_disk(client):
    return list(client.service.workspace.scratch.iterdir())


def by_command(task, client, picture, out, monkeypatch):
    monkeypatch.chdir(picture.parent)
    model = client.service.models.defaults[task]
    assert CliRunner().invoke(app, [task, picture.name, "--model", model, "--out", out]).exit_code == 0
    return picture.with_name(out)


def test_detections_come_best_first_and_the_upload_is_removed(client):
    found = post(client).json()["detections"]
    assert corners_of(found) == [CERTAIN, LIKELY, DOUBTFUL]
    assert {key: found[0][key] for key in ("image", "label", "score", "longitude")} == {
        "image": "apron.png",
        "label": "airplane",
        "score": 1,
        "longitude": None,
    }
    assert not left_on_disk(client)


@pytest.mark.parametrize("where", ["params", "data"])
def test_options_count_in_the_query_and_in_the_form(client, where):
    assert corners_of(post(client, **{where: {"min_score": "0.3"}}).json()["detections"])[-1] == FAINT
    assert len(post(client).json()["detections"]) == 3


@pytest.mark.parametrize(("task", "side_px"), [("detect", 400), ("classify", 400), ("classify", 1300)])
def test_answers_equal_the_commands(client, tmp_path, monkeypatch, task, side_px):
    rgb = np.pad(np.full((32, 32, 3), 255, np.uint8), ((50, side_px - 82), (50, side_px - 82), (0, 0)))
    rgb[300:, :, 1] = 90
    picture = geotiff(tmp_path / "scene.tif", rgb, compress="deflate")

    def ask(**request):
        return post(client, f"/api/{task}", picture.read_bytes(), "scene.tif", **request)

    table = by_command(task, client, picture, "out.csv", monkeypatch)
    assert ask(params={"format": "csv"}).content == table.read_bytes()
    layer = json.loads(by_command(task, client, picture, "out.geojson", monkeypatch).read_text())
    assert ask(params={"format": "geojson"}).json() == layer
    assert ask(headers={"Accept": "application/geo+json"}).json() == layer

    answer = ask().json()
    entries = answer.get("detections") or answer.get("cells") or [answer]
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert len(entries) == len(rows) > 0
    for entry, row in zip(entries, rows, strict=True):
        assert entry == {field: type(value)(row[field]) for field, value in entry.items()}
    if task == "classify":
        assert (answer["label"], "cells" in answer) == ("forest", side_px > 1000)


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"files": {"file": ("a.jpg", b"")}}, 422, "a.jpg: the file is empty"),
        ({"files": {"file": ("a.jpg", b"plain words")}}, 422, "a.jpg: is not a picture"),
        ({"files": {"file": ("a.png", png()[:300])}}, 422, "truncated"),
        ({"files": {"file": ("a.tif", b"II*\0\xff\xff\0\0")}}, 422, "a.tif: "),
        ({"files": {"file": ("a.mp4", b"\0\0\0 ftypisom")}}, 422, "is a video"),
        ({"files": {"picture": ("a.png", png())}}, 422, "field 'file'"),
        ({"files": [("file", ("a.png", png()))] * 2}, 422, "one in each request"),
        ({"files": {"file": (None, "a.png")}}, 422, "no whole file"),
        ({"files": {"file": (None, "a" * 2_000_000)}}, 413, "1 MB of text"),
        ({"json": {"file": "a.png"}}, 415, "multipart"),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "cannot be read"),
        ({"files": {"file": ("a.png", bytes(5_000_001))}}, 413, "limit of 5 MB"),
        ({"files": {"file": png()}, "params": {"min_score": "nan"}}, 422, "min_score"),
        ({"files": {"file": png()}, "data": {"min_score": "2"}}, 422, "min_score"),
        ({"files": {"file": png()}, "params": {"bands": "1,2"}}, 422, "bands"),
        ({"files": {"file": png()}, "params": {"minscore": "0.2"}}, 422, "minscore: there is no such"),
        ({"files": {"file": png()}, "params": {"model": "other.onnx"}}, 422, "no model 'other.onnx'"),
        ({"files": {"file": png()}, "params": {"format": "geojson"}}, 422, "no position"),
    ],
)
def test_bad_input_is_told_its_cause_and_leaves_nothing(client, request_, status, cause):
    answer = client.post("/api/detect", **request_)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
    assert str(client.service.workspace.root) not in answer.text
    assert not left_on_disk(client)
    assert not len(client.service.calls)


def test_a_raster_of_many_bands_is_read_by_those_named(client, tmp_path):
    raster = five_bands(tmp_path / "a.tif").read_bytes()
    assert "5 bands" in post(client, content=raster).json()["detail"]
    found = post(client, content=raster, data={"bands": "4,3,2"}).json()["detections"]
    assert corners_of(found) == [CERTAIN, LIKELY, DOUBTFUL]


def test_a_file_of_megabytes_is_not_taken_for_text(client):
    assert post(client, content=png() + bytes(3_000_000), data={"min_score": "0.9"}).status_code == 200


def test_the_limit_holds_for_a_body_that_states_no_length(client):
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    answer = client.post("/api/detect", content=iter([head, *[bytes(1_000_000)] * 6]), headers=headers)
    assert answer.status_code == 413
    assert not left_on_disk(client)


def test_a_small_file_that_claims_a_vast_size_is_refused(client, tmp_path):
    layout = {"tiled": True, "sparse_ok": True, "blockxsize": 4096, "blockysize": 4096, "bigtiff": True}
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}
    rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", 200_000, 200_000, 1, dtype="uint8", **layout, **place
    ).close()
    assert "gigapixels" in post(client, content=(tmp_path / "a.tif").read_bytes()).json()["detail"]


def test_an_upload_cannot_name_another_file(client, tmp_path):
    private = geotiff(tmp_path / "private.tif")
    rasterio.shutil.copy(private, tmp_path / "a.vrt", driver="VRT")
    naming = (
        (tmp_path / "a.vrt")
        .read_text()
        .replace('relativeToVRT="1">private.tif', f'relativeToVRT="0">{private}')
    )
    assert str(private) in naming
    for name in ("a.vrt", "a.tif", "a.png"):
        assert post(client, content=naming.encode(), name=name).status_code == 422


@pytest.mark.parametrize(("sent", "shown"), [("../../up.png", "up.png"), ("Zürich <b>=1.png",) * 2])
def test_an_uploads_name_is_only_text(client, sent, shown):
    assert post(client, name=sent).json()["detections"][0]["image"] == shown


@pytest.mark.parametrize(
    ("path", "queue", "limit"), [("detect", "calls", MAX_CALLS), ("jobs", "jobs", MAX_JOBS)]
)
def test_past_the_bound_comes_429_and_health_still_answers(client, path, queue, limit):
    with occupied(getattr(client.service, queue), limit):
        refused = post(client, f"/api/{path}")
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert client.get("/api/health").json()[queue] == limit
    until(lambda: not len(getattr(client.service, queue)))
    assert post(client).status_code == 200


def test_callers_at_once_each_get_their_own_answer(client):
    def count(min_score):
        return len(post(client, params={"min_score": min_score}).json()["detections"])

    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(count, [0.3, 0.5, 0.7, 0.9] * 4)) == [4, 3, 2, 1] * 4


@pytest.mark.parametrize("sent_share", [0.5, 1])
def test_a_caller_who_hangs_up_frees_the_place_and_the_disk(client, sent_share):
    request = client.build_request("POST", "/api/detect", files={"file": png()})
    body, busy = request.read(), MAX_CALLS - 1
    with occupied(client.service.calls, busy):
        connection = http.client.HTTPConnection("127.0.0.1", client.listener.port)
        connection.request("POST", "/api/detect", body[: int(len(body) * sent_share)], dict(request.headers))
        until(lambda: left_on_disk(client))
        connection.close()
        until(lambda: len(client.service.calls) == busy and not left_on_disk(client))


@pytest.mark.parametrize("task", ["detect", "classify"])
def test_a_job_gives_the_calls_answer(client, task):
    started = post(client, "/api/jobs", params={"task": task})
    assert started.status_code == 202
    job = started.headers["Location"]
    until(lambda: client.get(job).json()["state"] == "done")
    assert client.get(job).json()["progress"] == 1
    assert client.post(f"{job}/cancel").json()["state"] == "done"
    assert client.get(f"{job}/result").json() == post(client, f"/api/{task}").json()
    until(lambda: not left_on_disk(client))


def test_a_failed_job_names_its_cause(client):
    job = post(client, "/api/jobs", b"plain words").headers["Location"]
    until(lambda: client.get(job).json()["state"] == "failed")
    assert "apron.png: is not a picture" in client.get(job).json()["error"]
    assert client.get(f"{job}/result").status_code == 422


def test_a_cancelled_job_has_no_result_and_no_upload(client):
    with occupied(client.service.jobs, 2):
        job = post(client, "/api/jobs").headers["Location"]
        assert client.get(job).json()["state"] == "waiting"
        assert post(client).status_code == 200
        assert client.post(f"{job}/cancel").json()["state"] == "cancelled"
        assert not left_on_disk(client)
    assert client.get(f"{job}/result").status_code == 409
    assert client.get("/api/jobs/other").status_code == 404


def test_the_named_models_are_the_defaults(client):
    defaults = [model for model in client.get("/api/models").json()["models"] if model["default"]]
    assert [(model["task"], model["classes"], model["min_score"]) for model in defaults] == [
        ("detect", ["airplane"], 0.5),
        ("classify", ["desert", "forest", "sea"], 0.2),
    ]
    wrong_kind = post(client, params={"model": defaults[1]["name"]})
    assert (wrong_kind.status_code, "classifier" in wrong_kind.text) == (422, True)
