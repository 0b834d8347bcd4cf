"""Make docs/page.jpg: the web page on a drawn airfield, with what the bundled models find there."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from overflight.jobs.served_models import ServedModels
from overflight.jobs.service import Service
from overflight.jobs.workspace import Workspace
from overflight.web.app import service_app
from overflight.web.server import Listener

PICTURE = Path(__file__).with_name("page.jpg")


def photograph(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 800}, device_scale_factor=1.25)
        page.set_default_timeout(120_000)
        page.goto(url)
        page.locator("#samples a").nth(1).click()
        page.wait_for_selector("body.found")
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        page.wait_for_timeout(500)  # Tiles fade in.
        page.screenshot(path=PICTURE, quality=85)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as workspace,
        Listener("127.0.0.1", 0) as listener,
        Service(ServedModels(), Workspace(Path(workspace), max_upload_mb=1)) as service,
        listener.running(service_app(service, listener.token)),
    ):
        photograph(listener.url)
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
