"""Every address here is that of a server which the test itself runs on loopback."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.vrt import WarpedVRT

from overflight.errors import InputError
from overflight.imagery.opening import open_picture, open_upload
from overflight.imagery.sources import files_of, stamp
from tests.file_server import served
from tests.rasters import write_raster

RGB = np.random.default_rng(0).integers(1, 256, (64, 64, 3), np.uint8)


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", RGB)


@pytest.fixture
def file_server(tmp_path):
    with served(tmp_path) as server:
        yield server


def vrt(path, source):
    path.write_text(
        f"""<VRTDataset rasterXSize="64" rasterYSize="64"><VRTRasterBand dataType="Byte" band="1">
        <SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource>
        </VRTRasterBand></VRTDataset>"""
    )
    return path


def test_a_url_that_the_user_names_is_read_and_its_secrets_are_not_shown(scene, file_server):
    url = file_server.url.replace("//", "//me:secret@")
    picture = open_picture(f"{url}/scene.tif?token=secret")
    assert picture.name == f"{file_server.url}/scene.tif"
    assert (picture.read().rgb == RGB).all()
    assert stamp(picture) is None
    with pytest.raises(InputError, match="cannot be fetched") as refusal:
        open_picture(f"{url}/gone.tif?token=secret")
    assert "secret" not in str(refusal.value)


def test_mosaics_and_warps_of_local_files_are_read(scene, tmp_path):
    picture = open_picture(vrt(tmp_path / "outer.vrt", vrt(tmp_path / "inner.vrt", "scene.tif").name))
    assert (picture.read().rgb == RGB[..., :1]).all()
    assert {path.name for path in files_of(picture)} == {"outer.vrt", "inner.vrt", "scene.tif"}
    with rasterio.open(scene) as source, WarpedVRT(source) as warped:
        rasterio.shutil.copy(warped, tmp_path / "warped.vrt", driver="VRT")
    assert (open_picture(tmp_path / "warped.vrt").read().rgb == RGB).all()


@pytest.mark.parametrize(
    ("source", "cause"), [("gone.tif", r"gone\.tif: no such file"), ("a.vrt", "names itself")]
)
def test_a_broken_mosaic_is_an_error_not_a_hole(tmp_path, source, cause):
    with pytest.raises(InputError, match=rf"a\.vrt: .*{cause}"):
        open_picture(vrt(tmp_path / "a.vrt", source))


@pytest.mark.parametrize("way", ["url", "vsicurl", "nested", "service", "overview", "mask", "tag"])
def test_a_local_file_never_makes_us_connect(scene, tmp_path, file_server, way):
    url, path = f"{file_server.url}/scene.tif", scene
    service = f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>"
    if way in ("url", "vsicurl"):
        path = vrt(tmp_path / "a.tif", url if way == "url" else f"/vsicurl/{url}")
    elif way == "nested":
        path = vrt(tmp_path / "a.vrt", vrt(tmp_path / "b.vrt", url).name)
    elif way == "service":
        (tmp_path / "b.tif").write_text(service)
        path = vrt(tmp_path / "a.vrt", "b.tif")
    elif way == "tag":
        with rasterio.open(scene, "r+") as file:
            file.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=url)
    else:
        (tmp_path / f"scene.tif.{'ovr' if way == 'overview' else 'msk'}").write_text(service)
    with pytest.raises(InputError):
        open_picture(path).read(size=(8, 8))
    assert file_server.requests == []


def test_an_upload_is_read_alone(scene, tmp_path):
    (tmp_path / "scene.tif.aux.xml").write_text(
        '<PAMDataset><Metadata><MDI key="DATE">2020-01-02</MDI></Metadata></PAMDataset>'
    )
    assert open_picture(scene).date == "2020-01-02"
    upload = open_upload(scene, "mine.tif")
    assert (upload.name, upload.date, files_of(upload)) == ("mine.tif", None, [scene])
    assert (upload.read().rgb == RGB).all()
    with pytest.raises(InputError, match=r"^mine\.tif: VRT files name other files"):
        open_upload(vrt(tmp_path / "a.tif", "scene.tif"), "mine.tif")
