import io
import struct
import subprocess
import sys
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from overflight.errors import InputError, UsageError
from overflight.geometry import Window
from overflight.imagery import plain
from overflight.imagery.opening import open_picture

CLEAN = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8), (96, 64))


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def pixels_of(tmp_path, content, name="picture.jpg"):
    (tmp_path / name).write_bytes(content)
    with open_picture(tmp_path / name) as picture:
        pixels = picture.read()
        assert pixels.rgb.shape == (picture.height, picture.width, 3)
        return pixels


def error_of(rgb, expected=CLEAN):
    return np.abs(rgb.astype(int) - expected).mean()


@pytest.mark.parametrize(
    ("kind", "mode", "options", "tolerance"),
    [
        ("JPEG", "RGB", {"quality": 95}, 3),
        ("JPEG", "RGB", {"quality": 95, "progressive": True}, 3),
        ("JPEG", "CMYK", {"quality": 95}, 3),
        ("PNG", "RGB", {}, 0),
        ("PNG", "RGBA", {}, 0),
        ("PNG", "P", {}, 7),
        ("WEBP", "RGB", {"lossless": True}, 0),
        ("BMP", "RGB", {}, 0),
        ("GIF", "P", {}, 7),
        ("PPM", "RGB", {}, 0),
        ("TIFF", "RGB", {}, 0),
        ("TIFF", "CMYK", {}, 1),
        ("TIFF", "P", {}, 7),
    ],
)
def test_every_way_of_saving_gives_the_clean_pixels(tmp_path, kind, mode, options, tolerance):
    image = Image.fromarray(CLEAN).convert(mode, palette=Image.Palette.ADAPTIVE)
    rgb, valid = pixels_of(tmp_path, encoded(image, kind, **options), "机场 [1] {a} 'é' #!.JPG")
    assert error_of(rgb) <= tolerance
    assert valid is None


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_grey_fills_all_three_channels(tmp_path, kind):
    grey = Image.fromarray(CLEAN).convert("L")
    assert error_of(pixels_of(tmp_path, encoded(grey, kind)).rgb, np.asarray(grey.convert("RGB"))) < 1.5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, kind, orientation):
    stored = Image.fromarray(CLEAN)
    exif = stored.getexif()
    exif[274] = orientation
    content = encoded(stored, kind, exif=exif.tobytes(), quality=95) if kind != "TIFF" else None
    content = content or encoded(Image.fromarray(CLEAN), kind, tiffinfo={274: orientation})
    assert error_of(pixels_of(tmp_path, content).rgb, np.asarray(ImageOps.exif_transpose(stored))) < 3


def test_sixteen_bits_made_for_a_screen_give_the_clean_pixels(tmp_path):
    content = cv2.imencode(".png", CLEAN[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
    assert error_of(pixels_of(tmp_path, content).rgb) == 0


@pytest.mark.parametrize("channels", [slice(None), slice(1, 2)])
def test_eleven_bits_in_a_png_are_not_black(tmp_path, channels):
    content = cv2.imencode(".png", CLEAN[..., ::-1][..., channels].astype(np.uint16) * 8)[1].tobytes()
    assert error_of(pixels_of(tmp_path, content).rgb, CLEAN[..., channels]) < 20


def test_transparent_pixels_are_not_valid_in_any_block(tmp_path, monkeypatch):
    monkeypatch.setattr(plain, "_BLOCK_PIXELS", 1000)
    alpha = np.full((64, 96), 200, np.uint8)
    alpha[40:, :30] = 0
    rgb, valid = pixels_of(tmp_path, encoded(Image.fromarray(np.dstack([CLEAN, alpha])), "PNG"))
    assert (valid == (alpha > 0)).all()
    assert (rgb == CLEAN).all()


JPEG = encoded(Image.fromarray(CLEAN), "JPEG", quality=95)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"image,label\n", "not a picture"),
        (b"\0\0\0\x18ftypheic", "convert it to JPEG"),
        (JPEG[:20], "truncated"),
        (JPEG[:-500], "truncated"),
        (JPEG[:-500] + b"\xff\xd9", "truncated"),
        (JPEG[:-500] + bytes(500), "truncated"),
        *(
            (encoded(Image.fromarray(CLEAN), kind)[:-200], "truncated")
            for kind in ("PNG", "WEBP", "BMP", "TIFF")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, capfd, content, cause):
    with pytest.raises(InputError, match=rf"picture\.jpg: .*{cause}"):
        pixels_of(tmp_path, content)
    assert capfd.readouterr().err == ""


def test_padding_that_cameras_write_is_harmless(tmp_path):
    assert error_of(pixels_of(tmp_path, JPEG[:-2] + b"\1" * 40 + b"\xff\xd9").rgb) < 3


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        open_picture(tmp_path / "gone.jpg")
    with pytest.raises(InputError, match="is a folder"):
        open_picture(tmp_path)


def png_claiming(path, side):
    content = encoded(Image.fromarray(CLEAN), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    return path


def test_limits_are_judged_from_the_header(tmp_path):
    assert open_picture(png_claiming(tmp_path / "large.png", 20_000)).width == 20_000
    with pytest.raises(InputError, match="limit of 500 megapixels"):
        open_picture(png_claiming(tmp_path / "huge.png", 30_000))
    with (tmp_path / "sparse.jpg").open("wb") as file:
        file.write(JPEG)
        file.truncate(plain.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        open_picture(tmp_path / "sparse.jpg")


def test_threads_share_one_decoding(tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    picture = open_picture(tmp_path / "a.jpg")
    with ThreadPoolExecutor(4) as pool:
        reads = list(pool.map(picture.read, [Window(8, 8, 40, 30)] * 4))
    assert all(np.shares_memory(read.rgb, reads[0].rgb) for read in reads)


def test_a_jpeg_does_not_load_gdal(tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    code = (
        "import sys, overflight.imagery.opening as o; o.open_picture(sys.argv[1]).read(); print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code, tmp_path / "a.jpg"], capture_output=True, check=True)
    assert b"rasterio" not in run.stdout


def test_an_array_is_read_without_a_copy_and_resampled_on_request():
    picture = open_picture(CLEAN)
    assert np.shares_memory(picture.read(Window(4, 2, 20, 10)).rgb, CLEAN)
    halved = picture.read(Window(4, 2, 20, 10), (8, 4)).rgb
    assert error_of(halved, CLEAN[2:10, 4:20].reshape(4, 2, 8, 2, 3).mean(axis=(1, 3))) < 0.5


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CLEAN[..., 0], r"shape \(64, 96\)"),
        (CLEAN.transpose(2, 0, 1), r"shape \(3, 64, 96\)"),
        (CLEAN[:0], r"shape \(0, 96, 3\)"),
        (CLEAN / 255, "float64"),
        (None, "not a path"),
    ],
)
def test_a_wrong_array_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        open_picture(source)


@pytest.mark.parametrize(
    "option",
    [{"gsd_m": 0}, {"gsd_m": float("nan")}, {"bands": (1, 2)}, {"bands": (0,)}, {"date": "01/02/2024"}],
)
def test_a_wrong_option_is_a_wrong_call(option):
    with pytest.raises(UsageError):
        open_picture(CLEAN, **option)


def test_options_leave_the_callers_picture_alone():
    picture = open_picture(CLEAN)
    told = open_picture(picture, gsd_m=0.5, date="2024-03-31")
    assert (told.gsd_m, told.date, picture.gsd_m, picture.date) == ((0.5, 0.5), "2024-03-31", None, None)


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("side", [20, 50, 100, 300])
def test_a_jpeg_read_small_shows_what_shrinking_all_its_pixels_shows(tmp_path, orientation, side):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(cv2.resize(CLEAN, (1001, 803))).save(tmp_path / "large.jpg", quality=95, exif=exif)
    window = Window(203, 150, 803, 750)
    with open_picture(tmp_path / "large.jpg") as picture:
        small, whole = picture.read(window, (side, side)).rgb, picture.read().rgb
        assert whole.shape == (picture.height, picture.width, 3)
    assert error_of(small, cv2.resize(whole[window.slices], (side, side), interpolation=cv2.INTER_AREA)) < 3


def test_a_jpeg_read_small_is_never_decoded_at_full_size(tmp_path):
    Image.new("RGB", (4000, 3000)).save(tmp_path / "large.jpg")
    tracemalloc.start()
    open_picture(tmp_path / "large.jpg").read(size=(200, 150))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 4000 * 3000
