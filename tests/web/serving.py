"""A real server on a free loopback port, with exact stand-in models, and pictures to send it."""

import io
import threading
from contextlib import contextmanager

import httpx
import numpy as np
import onnx
import rasterio
from PIL import Image

from overflight.jobs.served_models import ServedModels
from overflight.jobs.service import Service
from overflight.jobs.workspace import Workspace
from overflight.models.card import Card, ClassFacts, Classifying
from overflight.models.model_file import write_model
from overflight.web.app import service_app
from overflight.web.server import Listener

# Each square's box and grey level. The stand-in detector scores them 0.37, 0.61, 0.84 and 1.
SQUARES = {(20, 150, 52, 182): 215, (40, 30, 72, 62): 230, (140, 50, 172, 82): 245, (240, 120, 272, 152): 255}
FAINT, DOUBTFUL, LIKELY, CERTAIN = map(list, SQUARES)


def apron(width=320, height=200):
    rgb = np.zeros((height, width, 3), np.uint8)
    for (x_min, y_min, x_max, y_max), grey in SQUARES.items():
        rgb[y_min:y_max, x_min:x_max] = grey
    return rgb


def png(rgb=None):
    file = io.BytesIO()
    Image.fromarray(apron() if rgb is None else rgb).save(file, "PNG")
    return file.getvalue()


def geotiff(path, rgb=None, gsd_m=0.5, **layout):
    rgb = apron() if rgb is None else rgb
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(gsd_m, 0, 500_000, 0, -gsd_m, 5_000_000)}
    height, width, count = rgb.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="uint8", **place, **layout) as file:
        file.write(rgb.transpose(2, 0, 1))
    return path


def five_bands(path):
    """A raster that does not say which bands are its colours. They are 4, 3 and 2."""
    blank = np.full((200, 320, 1), 9, np.uint8)
    return geotiff(path, np.dstack([blank, apron(), blank]), photometric="minisblack")


def colour_namer(path, classes=("desert", "forest", "sea")):
    """Write a classifier that names a picture by its strongest channel."""
    graph = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["" : 17]>
        namer (uint8[N,32,32,3] pictures) => (float[N,3] scores) {
            floats = Cast<to=1>(pictures)
            means = ReduceMean<axes=[1,2], keepdims=0>(floats)
            scores = Softmax<axis=1>(means)
        }""")
    card = Card(
        architecture="colour-namer",
        classes=tuple(map(ClassFacts, classes)),
        min_score=0.2,
        classifying=Classifying(input_px=32, ground_m=150),
    )
    write_model(path, card, {"classifier": graph})
    return path


@contextmanager
def served(models, workspace, folder=None, *, host="127.0.0.1", port=0, max_upload_mb=5, bands=None):
    """A client of a running server, with the server's own state as `.service` and `.listener`."""
    if not isinstance(models, ServedModels):
        models = ServedModels(list(map(str, models)), threads=1)
    with (
        Listener(host, port) as listener,
        Service(models, Workspace(workspace, max_upload_mb), folder, bands=bands) as service,
        listener.running(service_app(service, listener.token)),
        httpx.Client(
            base_url=f"http://127.0.0.1:{listener.port}", timeout=60, trust_env=False, verify=False
        ) as client,
    ):
        client.service, client.listener = service, listener
        yield client


@contextmanager
def occupied(queue, places):
    """Fill `places` of a queue with work that lasts as long as the block."""
    release = threading.Event()
    jobs = [queue.submit(lambda progress: release.wait()) for _ in range(places)]
    try:
        yield
    finally:
        release.set()
        for job in jobs:
            job.future.result()


def corners_of(rows):
    return [[float(row[side]) for side in ("x_min", "y_min", "x_max", "y_max")] for row in rows]
