"""What `overflight serve` adds to a call, how it bears 32 clients, and how soon a large raster shows."""

import http.client
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import rasterio
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks import ground
from benchmarks.harness import OVERFLIGHT, Row, in_turns, option_parser, report, run_command
from overflight import Detector
from overflight.geometry import Rgb

CLIENTS = 32
LAYOUTS = {
    "with overviews": {"tiled": True},
    "in tiles, no overviews": {"tiled": True},
    "in strips, no overviews": {},
}
_TILES_SHOWN = """() => {
    const tiles = [...document.querySelectorAll(".leaflet-tile")];
    return tiles.length && tiles.every((tile) => tile.naturalWidth);
}"""


class Server(NamedTuple):
    port: int
    pid: int

    def resident_mb(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) * 1024 / 1e6


@contextmanager
def started(folder: Path, workspace: Path) -> Iterator[Server]:
    words = [OVERFLIGHT, "serve", folder, "--port", "0", "--workspace", workspace]
    environment = {name: value for name, value in os.environ.items() if name != "OVERFLIGHT_TOKEN"}
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            said = process.stderr.readline()
            if not (port := re.search(r"127\.0\.0\.1:(\d+)", said)):
                raise SystemExit(f"overflight serve failed: {said}")
            yield Server(int(port[1]), process.pid)
        finally:
            process.terminate()


class Caller:
    """One kept connection and one ready request, so that the clients take little from the server's cores."""

    def __init__(self, server: Server, file: Path | None = None, task: str = "detect") -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port)
        self._request: tuple = ("GET", "/api/health")
        if file:
            form = httpx.Request("POST", "http://127.0.0.1", files={"file": (file.name, file.read_bytes())})
            self._request = ("POST", f"/api/{task}", form.read(), dict(form.headers))

    def __call__(self) -> int:
        self._connection.request(*self._request)
        answer = self._connection.getresponse()
        answer.read()
        return answer.status


def call_rows(server: Server, file: Path, rounds: int) -> list[Row]:
    detector, caller = Detector(), Caller(server, file)
    if (status := caller()) != 200:
        raise SystemExit(f"/api/detect answered {status}")
    seconds = in_turns({"api": caller, "python": lambda: detector(file)}, rounds, repeats=20)
    api_ms, python_ms = 1000 * seconds["api"], 1000 * seconds["python"]
    return [
        Row("`POST /api/detect`, a 1-megapixel JPEG", api_ms, "ms"),
        Row("The same, beyond the `Detector` call on that file", api_ms - python_ms, "ms", at_most=5),
    ]


def batch_rate(file: Path, folder: Path, copies: int) -> float:
    """The command's pictures a second, without its start: the difference between a short run and a long."""
    folder.mkdir()
    seconds = []
    for numbers in (range(copies // 4), range(copies // 4, copies)):
        for number in numbers:
            os.link(file, folder / f"{number}.jpg")
        out = folder.with_name(f"batch-{numbers.stop}.csv")
        seconds.append(run_command(OVERFLIGHT, "detect", folder, "--out", out).seconds)
    return len(numbers) / (seconds[1] - seconds[0])


def load_rows(server: Server, file: Path, seconds: float, command_rate: float) -> list[Row]:
    start = time.perf_counter()

    def keep_calling(caller: Caller) -> Counter[int]:
        statuses: Counter[int] = Counter()
        while time.perf_counter() < start + seconds:
            statuses[caller()] += 1
        return statuses

    health, health_ms, resident_mb = Caller(server), [], []
    with ThreadPoolExecutor(CLIENTS) as clients:
        counts = clients.map(keep_calling, [Caller(server, file) for _ in range(CLIENTS)])
        while (asked := time.perf_counter()) < start + seconds:
            health()
            health_ms.append(1000 * (time.perf_counter() - asked))
            if len(health_ms) % 10 == 1:
                resident_mb.append(server.resident_mb())
            time.sleep(0.1)
        statuses = sum(counts, Counter())
    rate = statuses[200] / (time.perf_counter() - start)
    growth_mb = resident_mb[-1] - resident_mb[len(resident_mb) // 4]
    return [
        Row(f"{CLIENTS} clients posting that JPEG for {seconds:g} s", rate, "pictures/s"),
        Row(
            "The same, as a share of `overflight detect` on a folder",
            100 * rate / command_rate,
            "%",
            at_least=80,
        ),
        Row("The same, answers other than 200", statuses.total() - statuses[200], at_most=0),
        Row("The same, the slowest health check", max(health_ms), "ms", at_most=100),
        Row("The same, the server's memory at the end", resident_mb[-1], "MB"),
        Row("The same, its growth after the first quarter", growth_mb, "MB"),
    ]


def write_raster(path: Path, rgb: Rgb, side_px: int, layout: str) -> None:
    """`rgb` repeated over a GeoTIFF with deflate compression."""
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}
    stored = {"dtype": "uint8", "compress": "deflate", "zlevel": 1, "bigtiff": True, **LAYOUTS[layout]}
    band = np.tile(rgb.transpose(2, 0, 1), side_px // rgb.shape[1] + 1)[..., :side_px]
    with rasterio.open(path, "w", "GTiff", side_px, side_px, 3, **place, **stored) as raster:
        for top in range(0, side_px, len(rgb)):
            bottom = min(top + len(rgb), side_px)
            raster.write(band[:, : bottom - top], window=((top, bottom), (0, side_px)))
        if layout == "with overviews":
            raster.build_overviews([2, 4, 8, 16, 32, 64])


def view_rows(server: Server, folder: Path, rgb: Rgb, side_px: int) -> list[Row]:
    """From the click on a raster's name until every tile in a window of 1440×900 has arrived."""
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for layout in LAYOUTS:
            write_raster(raster := folder / f"{layout}.tif", rgb, side_px, layout)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(f"http://127.0.0.1:{server.port}/", wait_until="networkidle")
            start = time.perf_counter()
            page.get_by_role("link", name=raster.name).click()
            page.wait_for_function(_TILES_SHOWN)
            first_s = time.perf_counter() - start
            page.wait_for_selector("body.found", timeout=0)
            found_s = time.perf_counter() - start
            page.wait_for_selector("#preparing", state="hidden", timeout=0)
            page.close()
            raster.unlink()
            rows += [
                Row(
                    f"The page's first view of {side_px:,}×{side_px:,} px, {layout}", first_s, "s", at_most=2
                ),
                Row("The same, until its detections and scene map show", found_s, "s"),
            ]
    return rows


def main() -> None:
    options = option_parser(__doc__).parse_args()
    rounds, copies, load_s, side_px = (1, 40, 2, 1500) if options.quick else (8, 2000, 120, 20_000)
    busy = ground.busy_airport(options.data, 1024)[0]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        Image.fromarray(busy).save(file := root / "one.jpg", quality=90)
        command_rate = batch_rate(file, root / "batch", copies)
        (folder := root / "served").mkdir()
        with started(folder, root / "workspace") as server:
            rows = call_rows(server, file, rounds) + load_rows(server, file, load_s, command_rate)
            rows += view_rows(server, folder, busy, side_px)
    report("serving", rows, save=not options.quick)


if __name__ == "__main__":
    main()
