"""The commands of docs/tutorial.md, on a drawn airfield, with a few steps of training for its minutes."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from PIL import Image

from overflight.geometry import Window, centres, sizes
from overflight.imagery.airfield import draw_airfield
from overflight.models.model_file import open_model
from tests.commands import overflight
from tests.rasters import UTM, write_raster

pytest.importorskip("torch")

PAGE = Path(__file__).resolve().parents[1] / "docs" / "tutorial.md"
SIDE_PX = 160


def views(count):
    """Pictures around different airplanes, with their boxes."""
    airfield = draw_airfield()
    height, width = airfield.rgb.shape[:2]
    corners = (centres(airfield.xyxy) - SIDE_PX / 2).clip(0, (width - SIDE_PX, height - SIDE_PX)).astype(int)
    taken = []
    for left, top in corners.tolist():
        window = Window(left, top, left + SIDE_PX, top + SIDE_PX)
        if len(taken) < count and all(window.within(other).is_empty for other in taken):
            taken.append(window)
            xyxy = airfield.xyxy[window.holds(centres(airfield.xyxy))] - (left, top) * 2
            yield airfield.rgb[window.slices], xyxy.clip(0, SIDE_PX)


def correct_the_draft(boxes):
    """As a labelling tool would export it, with a class of the user's own."""
    shutil.copytree("draft/train", "labelled")
    Path("labelled/classes.txt").write_text("jet\n")
    for number, xyxy in enumerate(boxes):
        rows = np.hstack([centres(xyxy), sizes(xyxy)]) / SIDE_PX
        np.savetxt(f"labelled/labels/{number}.txt", rows, "0 %f %f %f %f")


def correct_the_map(xyxy):
    for layer, boxes in (("detections", xyxy), ("reviewed", np.array([[0, 0, SIDE_PX, SIDE_PX]]))):
        shapes = shapely.box(*(boxes * (0.5, -0.5, 0.5, -0.5) + (500_000, 5_000_000) * 2).T)
        fields = {"label": np.full(len(boxes), "jet", object)} if layer == "detections" else {}
        pyogrio.raw.write(
            "found.gpkg",
            shapely.to_wkb(shapes),
            list(fields.values()),
            list(fields),
            layer=layer,
            crs=UTM["crs"],
            geometry_type="Polygon",
        )


def test_the_tutorial_leads_from_pictures_to_a_model_on_a_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (scene, scene_boxes), *pictures = views(7)
    write_raster("scene.tif", scene)
    Path("pictures").mkdir()
    for number, (rgb, _) in enumerate(pictures):
        Image.fromarray(rgb).save(f"pictures/{number}.jpg")

    outputs = []
    for command in re.findall(r"^overflight (.*)$", PAGE.read_text(encoding="utf-8"), re.MULTILINE):
        words = shlex.split(re.sub(r"--minutes \d+", "--steps 2 --threads 1", command))
        outputs.append(overflight(*words).stdout)
        if words[-1] == "draft/data.yaml":
            correct_the_draft([xyxy for _, xyxy in pictures])
        elif words[-1] == "found.gpkg":
            assert pyogrio.read_info("found.gpkg", "detections")["crs"] == UTM["crs"]
            correct_the_map(scene_boxes)

    assert re.search(r"Format +YOLO, map layer\nPictures +7\n", outputs[-3])
    assert "labelled, test" in outputs[3]
    first, second = (open_model(Path(run)).card for run in ("run", "run2"))
    assert first.class_names == second.class_names == ("jet",)
    assert set(first.trained_on.fingerprints) <= set(second.trained_on.fingerprints)
    assert all(Path(page).stat().st_size for page in ("labelled.html", "scores.html", "run2/report.html"))
