"""Open a raster with GDAL, which left to itself follows whatever a file names, onto the network too."""

import logging
import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import rasterio
from defusedxml import ElementTree
from rasterio._err import CPLE_BaseError
from rasterio.env import set_gdal_config
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from overflight.errors import InputError
from overflight.imagery.formats import format_of

MAX_VRT_BYTES = 200 << 20
MAX_VRT_DEPTH = 8
# GDAL's own default is a share of the machine's memory, which one pass over a scene fills to no use.
_CACHE_BYTES = 64 << 20

_DRIVERS = {
    "TIFF": "GTiff",
    "JPEG 2000": "JP2OpenJPEG",
    "NITF": "NITF",
    "Erdas Imagine": "HFA",
    "VRT": "VRT",
    "JPEG": "JPEG",
    "PNG": "PNG",
    "WebP": "WEBP",
    "BMP": "BMP",
    "GIF": "GIF",
    "Netpbm": "PNM",
}
_SELF_CONTAINED = ("TIFF", "JPEG 2000", "NITF")
# A second line of defence, behind the checks on what a file names: no /vsi path to a server is allowed,
# and every other request fails on a kind of proxy that does not exist, before any socket is opened.
_OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://offline",
    "GDAL_HTTPS_PROXY": "offline://offline",
}
_STRICT = {"GDAL_ERROR_ON_LIBJPEG_WARNING": "YES", "GTIFF_IGNORE_READ_ERRORS": "NO"}
_NO_SIDECARS = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
_PATIENT = {"GDAL_HTTP_CONNECTTIMEOUT": "20", "GDAL_HTTP_TIMEOUT": "300", "GDAL_HTTP_MAX_RETRY": "2"}
_PATH_FIELDS = ("sourcefilename", "sourcedataset", "dempath")
_PLAIN_VRTS = (
    "vrtwarpeddataset",
    "vrtpansharpeneddataset",
    "vrtsourcedrasterband",
    "vrtderivedrasterband",
    "vrtwarpedrasterband",
    "vrtpansharpenedrasterband",
)

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
if "GDAL_CACHEMAX" not in os.environ:
    set_gdal_config("GDAL_CACHEMAX", _CACHE_BYTES)


@dataclass(frozen=True)
class GdalFile:
    """A raster that has been checked, and how to open it. It holds no handle."""

    name: str
    location: Path | str
    drivers: tuple[str, ...]
    options: dict[str, str]
    files: tuple[Path, ...] = ()
    """Every local file that reading it may touch."""

    def open(self) -> DatasetReader:
        """Call this, and use what it returns, only inside `settings`."""
        return DatasetReader(os.fspath(self.location), driver=list(self.drivers), sharing=False)

    @contextmanager
    def settings(self, failure: str = "is truncated or damaged") -> Iterator[None]:
        try:
            with rasterio.Env(**_STRICT, **self.options):
                yield
        except (RasterioError, CPLE_BaseError, CRSError, UnicodeError) as error:
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            detail = " ".join(str(cause).replace(os.fspath(self.location), self.name).split())
            if isinstance(self.location, str):
                # GDAL quotes pieces of a URL, whose query may be a secret.
                detail = detail.replace(self.location.partition("?")[2] or "\0", "")
            raise InputError(self.name, f"{failure} ({detail})") from error


def local_file(path: Path, kind: str, name: str, *, alone: bool = False) -> GdalFile:
    """With `alone`, no file but this one is read."""
    if alone and kind not in _SELF_CONTAINED:
        raise InputError(name, f"{kind} files name other files, so they cannot be uploaded: send a GeoTIFF")
    if os.fsencode(path).decode(errors="replace") != str(path):
        raise InputError(name, "GDAL cannot open a file whose name is not UTF-8: rename it")
    options = _OFFLINE | (_NO_SIDECARS if alone else {})
    files: dict[Path, None] = {}
    _check(path, kind, name, options, files, depth=0)
    return GdalFile(name, path, (_DRIVERS[kind],), options, tuple(files))


def remote_file(url: str, name: str) -> GdalFile:
    if not url.startswith(("http://", "https://")):
        raise InputError(name, "a raster's URL starts with http:// or https://")
    drivers = tuple(_DRIVERS[kind] for kind in _SELF_CONTAINED)
    file = GdalFile(name, f"/vsicurl/{url}", drivers, _NO_SIDECARS | _PATIENT)
    failure = "cannot be fetched as a GeoTIFF, JPEG 2000 or NITF file"
    with file.settings(failure), _every_tag_read(name), file.open() as dataset:
        _refuse_outside_overviews(dataset, name)
    return file


def _check(
    path: Path, kind: str, name: str, options: dict[str, str], files: dict[Path, None], depth: int
) -> None:
    """Add to `files` all that `path` leads GDAL to, each of which must be a local raster."""
    if depth > MAX_VRT_DEPTH:
        raise InputError(name, f"names itself, or files nested more than {MAX_VRT_DEPTH} deep")
    named = _vrt_sources(path, name) if kind == "VRT" else []
    if "GDAL_PAM_ENABLED" not in options:
        beside = (Path(f"{path}{ending}") for ending in (".ovr", ".OVR", ".msk", ".MSK"))
        named += filter(os.path.exists, beside)
    for other in named:
        if other not in files:
            try:
                _check(other, format_of(other, str(other)), str(other), options, files, depth + 1)
            except InputError as error:
                raise (error if depth else InputError(name, f"needs {error}")) from error
    file = GdalFile(name, path, (_DRIVERS[kind],), options)
    with file.settings(), _every_tag_read(name), file.open() as dataset:
        _refuse_outside_overviews(dataset, name)
        files.update(dict.fromkeys([path, *map(Path, dataset.files)]))


@contextmanager
def _every_tag_read(name: str) -> Iterator[None]:
    """GDAL only logs a tag that is cut off, and goes on without the raster's position, date or nodata."""
    lost, thread = [], threading.get_ident()

    def watch(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            lost.extend(re.findall('IO error during reading of "(.*?)"', record.getMessage()))
        return True

    log = logging.getLogger("rasterio._env")
    log.addFilter(watch)
    try:
        yield
    finally:
        log.removeFilter(watch)
    if lost:
        raise InputError(name, f"is truncated or damaged (its tag {lost[0]} cannot be read)")


def _refuse_outside_overviews(dataset: DatasetReader, name: str) -> None:
    if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
        raise InputError(
            name, "its OVERVIEW_FILE tag names another file, which is not followed: remove the tag"
        )


def _vrt_sources(path: Path, name: str) -> list[Path]:
    if path.stat().st_size > MAX_VRT_BYTES:
        raise InputError(name, f"is over the limit of {MAX_VRT_BYTES >> 20} MiB for a VRT")
    try:
        tree = ElementTree.parse(path, forbid_dtd=True)
    except (SyntaxError, ValueError, LookupError) as error:
        raise InputError(name, f"is not a valid VRT ({error})") from error
    sources = []
    for element in tree.iter():
        # GDAL ignores case and namespaces, and takes an attribute for an element.
        fields = {key.lower(): value for key, value in element.attrib.items()}
        tag = element.tag.rpartition("}")[2].lower()
        if fields.get("subclass", _PLAIN_VRTS[0]).lower() not in _PLAIN_VRTS or tag == "geoloctransformer":
            raise InputError(
                name, f"a VRT with {fields.get('subclass', tag)} is not read: convert it to GeoTIFF"
            )
        if (
            fields.keys() & _PATH_FIELDS
            or fields.get("key", "").lower() == "root_path"
            or fields.get("relativetovrt", "0") not in ("0", "1")
        ):
            raise InputError(name, "names a source in an unusual way: rebuild it with gdalbuildvrt")
        if tag in _PATH_FIELDS:
            source = element.text or ""
            if (
                source.startswith("/vsi")
                or ":" in os.path.splitdrive(source)[1].split("/")[0]
                or "://" in source
            ):
                raise InputError(name, "names a URL or a virtual file; a VRT may only name local rasters")
            is_relative = fields.get("relativetovrt", "0") != "0"
            sources.append(path.resolve().parent / source if is_relative else Path(source).absolute())
    return sources
