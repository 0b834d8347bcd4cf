import numpy as np
import pytest
from PIL import Image
from rasterio import Affine

from overflight.imagery.opening import open_picture
from overflight.inference.description import describe_picture
from overflight.models.model_file import open_model
from tests.rasters import UTM, write_raster
from tests.scene_sets import colour_namer
from tests.stand_ins import square_finder


@pytest.fixture
def describe(tmp_path):
    finder = square_finder(tmp_path / "finder.onnx", size_m=(10, 20))

    def facts(path, model=finder, **options):
        with open_picture(path, **options) as picture:
            return dict(describe_picture(picture, open_model(model).card))

    return facts


def test_a_raster_shows_its_bands_scale_position_and_plan(describe, tmp_path):
    values = np.random.default_rng(0).integers(100, 2000, (60, 80, 4), np.uint16)
    names, tags = ["Blue", "Green", "Red", "NIR"], {"ACQUISITION_DATE": "2024-03-31"}
    facts = describe(write_raster(tmp_path / "a.tif", values, names=names, tags=tags))
    assert facts["Shown"] == "3, 2, 1 as red, green and blue, chosen by their descriptions"
    assert (facts["Scale"], facts["Date"]) == ("0.5 m a pixel", "2024-03-31")
    assert facts["Position"].startswith("centre at longitude 3.000254, latitude 45.1533")
    assert facts["Map system"] == "WGS 84 / UTM zone 31N"
    assert "(7 to 26 m)" in facts["Detect"]


def test_a_coarse_raster_shows_the_refusal(describe, tmp_path):
    place = UTM | {"transform": Affine(30, 0, 500_000, 0, -30, 5_000_000)}
    facts = describe(write_raster(tmp_path / "a.tif", np.ones((8, 8), np.uint8), place=place))
    assert facts["Detect"].startswith("refuses it: too coarse")


def test_a_plain_picture_shows_what_is_unknown_and_how_it_would_be_classified(describe, tmp_path):
    Image.new("RGB", (2100, 300)).save(tmp_path / "a.png")
    namer = colour_namer(tmp_path / "colours.onnx")
    facts = describe(tmp_path / "a.png", namer)
    assert all(facts[heading].startswith("unknown") for heading in ("Scale", "Position", "Date"))
    assert facts["Classify"] == "names it as one scene"
    assert (
        describe(tmp_path / "a.png", namer, gsd_m=1)["Classify"] == "maps it in 9 × 2 cells of 256 × 256 px"
    )
