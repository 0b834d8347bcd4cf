"""The page in real headless Chromium."""

import csv
import re
import shutil
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from overflight.datasets.loading import load_datasets
from overflight.datasets.reviews import read_review
from overflight.detections import Detections
from overflight.imagery import view_tiles
from overflight.imagery.array import ArrayPicture
from overflight.jobs import viewing
from overflight.result import Result
from overflight.scene import Scene
from overflight.web.live import live_view
from tests.stand_ins import square_finder
from tests.web.serving import CERTAIN, LIKELY, apron, colour_namer, corners_of, geotiff, occupied, png, served

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, or anything is asked of another host."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 720}), []
    page.on("pageerror", faults.append)
    page.on("filechooser", lambda _: None)  # Listening takes a moment to start, and a key can be quicker.
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on(
        "request", lambda sent: re.match(r"http://127\.0\.0\.1:|data:|blob:", sent.url) or faults.append(sent)
    )
    yield page
    page.close()
    assert not faults


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save_download(page, title, path):
    """By keyboard."""
    press(page, "s")
    while not page.evaluate("document.activeElement.textContent").startswith(title):
        press(page, "Tab")
    with page.expect_download() as download:
        press(page, "Enter")
    download.value.save_as(path)
    press(page, "Escape")
    return path


def on_screen(page, x, y):
    return page.evaluate(
        """async ([x, y]) => {
            const { map } = await import("./static/scripts/viewer.js");
            const point = map.latLngToContainerPoint([y, x]);
            const corner = map.getContainer().getBoundingClientRect();
            return [point.x + corner.x, point.y + corner.y];
        }""",
        [x, y],
    )


def test_from_upload_to_download_by_keyboard_alone(page, start, tmp_path):
    count = page.locator("#count")
    with start() as client:
        page.goto(str(client.base_url))
        expect(page.locator("#welcome")).to_be_visible()
        with page.expect_file_chooser() as chooser:
            press(page, "o")
        chooser.value.set_files(geotiff(tmp_path / "apron.tif"))
        expect(count).to_have_text("3")
        expect(page.get_by_role("option")).to_have_text(["0.61", "0.84", "1.00"])
        expect(page.locator("#position")).to_contain_text("45.153027° N, 3.001018° E")

        bar_px = page.locator("#scale i").bounding_box()["width"]
        metres = float(page.locator("#scale").inner_text().removesuffix(" m"))
        assert bar_px == pytest.approx(
            on_screen(page, metres / 0.5, 0)[0] - on_screen(page, 0, 0)[0], abs=1.5
        )

        press(page, ", , ,")
        expect(count).to_have_text("4")
        press(page, ". . . j r")
        expect(count).to_have_text("2")
        press(page, "r z a")
        expect(page.locator("#checked")).to_have_text("2 of 3 checked")
        # The view now centres on the certain box, at four screen pixels to one.
        press(page, "d" + " ArrowLeft" * 50 + " Shift+ArrowDown" * 5 + " Enter")
        expect(count).to_have_text("3")
        expect(page.locator("#saved")).to_have_text("Saved")
        address = page.url
        page.reload()
        expect(page.locator("#checked")).to_have_text("3 of 4 checked")

    with start(port=client.listener.port):
        page.reload()
        expect(page.locator("#checked")).to_have_text("3 of 4 checked")
        table = save_download(page, "CSV", tmp_path / "out.csv")
        zipfile.ZipFile(save_download(page, "This picture", tmp_path / "set.zip")).extractall(
            tmp_path / "set"
        )
    expected = sorted([CERTAIN, LIKELY, [196, 126, 216, 151]])
    assert page.url == address
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert np.round(sorted(corners_of(rows))).tolist() == expected
    assert sorted(load_datasets([tmp_path / "set"]).samples[0].xyxy.round().tolist()) == expected


def test_the_pointer_reviews_and_names_stay_text(page, folder, tmp_path):
    name = f"{MARKUP}.png"
    (folder / name).write_bytes(png())
    models = (
        square_finder(tmp_path / "a.onnx", name=MARKUP),
        colour_namer(tmp_path / "b.onnx", (MARKUP, "b", "c")),
    )
    with served(models, tmp_path / "workspace", folder) as client:
        page.goto(str(client.base_url))
        page.get_by_role("link", name=name).click()
        expect(page.locator("#class-counts")).to_have_text(f"{MARKUP}3")
        expect(page.locator("#scene-tag")).to_have_text(MARKUP)
        expect(page.locator("h1")).to_have_text(name)

        page.mouse.click(*on_screen(page, 150, 60))
        page.click("#reject")
        press(page, "f")
        page.click("#draw")
        page.wait_for_function("() => !document.querySelector('.leaflet-zoom-anim, .leaflet-pan-anim')")
        page.mouse.move(*on_screen(page, 130, 170))
        page.mouse.down()
        page.mouse.move(*on_screen(page, 100, 120))
        page.mouse.up()
        expect(page.locator("#checked")).to_have_text("2 of 4 checked")
        expect(page.locator("#saved")).to_have_text("Saved")

        dropped = page.evaluate_handle(
            """name => {
                const data = new DataTransfer();
                data.items.add(new File(["words"], name));
                return data;
            }""",
            name,
        )
        page.dispatch_event("main", "drop", {"dataTransfer": dropped})
        expect(page.get_by_role("alert")).to_contain_text(f"{name}: is not a picture")
        expect(page.locator("img[src=x]")).to_have_count(0)
    rejected, drawn = (
        m for m in read_review(folder / f"{name}.review.json").marks if m.verdict != "unchecked"
    )
    assert (list(rejected.xyxy), rejected.verdict) == (LIKELY, "rejected")
    assert drawn.xyxy == pytest.approx((100, 120, 130, 170), abs=1)


def test_a_verdict_given_while_the_server_is_down_is_saved_when_it_is_back(page, start, folder):
    (folder / "a.png").write_bytes(png())
    with start() as client:
        page.goto(str(client.base_url))
        page.get_by_role("link", name="a.png").click()
        expect(page.locator("#count")).to_have_text("3")
    press(page, "j r")
    expect(page.locator("#saved")).to_contain_text("Not saved")
    with start(port=client.listener.port):
        expect(page.locator("#saved")).to_have_text("Saved")
    assert len(read_review(folder / "a.png.review.json").kept()) == 2


def test_a_review_that_cannot_be_saved_holds_up_no_other_picture(page, start, folder):
    for name in ("a.png", "b.png"):
        (folder / name).write_bytes(png())
    with start() as client:
        page.goto(str(client.base_url))
        page.get_by_role("link", name="a.png").click()
        expect(page.locator("#count")).to_have_text("3")
        (folder / "a.png.review.json").write_text("{")
        press(page, "j r")
        expect(page.locator("#saved")).to_contain_text("a.png.review.json")
        press(page, "]")
        expect(page.locator("#checked")).to_have_text("0 of 3 checked")
        expect(page.locator("#count")).to_be_visible()
        press(page, "j r r")
        (folder / "a.png.review.json").unlink()
        expect(page.locator("#saved")).to_have_text("Saved")
    assert [len(read_review(folder / f"{stem}.png.review.json").kept()) for stem in "ab"] == [2, 1]


def test_a_large_raster_shows_a_part_first_and_a_crowd_of_boxes_stays_light(page, start, folder, monkeypatch):
    corners = np.indices((200, 100)).reshape(2, -1).T * 10
    crowd = Detections(
        np.hstack([corners, corners + 8.0]), np.linspace(0.6, 1, 20_000), np.zeros(20_000, int), ("airplane",)
    )
    result_of = viewing.result_of
    monkeypatch.setattr(view_tiles, "_QUICK_PIXELS", 1_000_000)
    monkeypatch.setattr(
        viewing,
        "result_of",
        lambda runner, picture, progress: (
            Result(picture, crowd) if runner.card.detecting else result_of(runner, picture, progress)
        ),
    )
    geotiff(folder / "a.tif", np.full((1500, 2600, 3), (10, 90, 30), np.uint8), compress="deflate")
    with start() as client:
        page.goto(str(client.base_url))
        with occupied(client.service.page_work, 3):
            page.get_by_role("link", name="a.tif").click()
            expect(page.locator(".leaflet-tile-loaded[src*='/tiles/0/']").first).to_be_visible()
            expect(page.locator("#preparing")).to_be_visible()
            page.click("#cancel")
            expect(page.locator("#working-text")).to_have_text("Cancelled")
        page.click("#retry")
        expect(page.locator(".leaflet-tile-loaded[src*='/tiles/2/']").first).to_be_visible()
        expect(page.locator("#count")).to_have_text("20,000")
        expect(page.locator("#scene-classes")).to_have_text("forest100%")
        press(page, "m")
        expect(page.locator("img.cells")).to_be_visible()
        page.locator("#gallery").evaluate("gallery => gallery.scrollTop = gallery.scrollHeight")
        expect(page.locator("[aria-posinset='20000']")).to_be_visible()
        assert page.evaluate("document.querySelectorAll('*').length") < 500


def test_the_live_view_follows_the_newest_frame(page):
    def frame(number, width, scores):
        boxes = np.array([LIKELY] * len(scores), np.float32)
        found = Detections(boxes, np.array(scores), np.zeros(len(scores), int), ("airplane",))
        return Result(
            ArrayPicture(apron(width)), found, Scene(np.array([0.9, 0.1]), ("runway", "sea")), frame=number
        )

    with live_view("127.0.0.1", 0, MARKUP) as view:
        page.goto(view.url)
        expect(page.locator("h1")).to_have_text(MARKUP)
        view.write(frame(0, 320, [0.9]))
        expect(page.locator("#count")).to_have_text("1")
        expect(page.locator("#scene-tag")).to_have_text("runway")
        view.note("link is back")
        view.write(frame(7, 400, [0.9, 0.8, 0.6]))
        expect(page.locator("#facts")).to_have_text("frame 7  ·  link is back")
        expect(page.locator(".leaflet-image-layer")).to_have_js_property("naturalWidth", 400)
        page.locator("#threshold").fill("0.7")
        expect(page.locator("#count")).to_have_text("2")
        expect(page.locator("#download")).to_be_hidden()
    expect(page.locator("#facts")).to_contain_text("not live")
