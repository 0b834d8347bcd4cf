"""What a file is, by its first bytes: extensions are often wrong."""

import re
import stat
from pathlib import Path

from overflight.errors import InputError

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WebP": rb"RIFF....WEBP",
    "BMP": rb"BM....\0\0\0\0",
    "GIF": rb"GIF8[79]a",
    "Netpbm": rb"P[1-6]\s",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "NITF": rb"NITF0|NSIF0",
    "Erdas Imagine": rb"EHFA_HEADER_TAG",
    "VRT": rb"[^\0]*<VRTDataset",
}
_TO_CONVERT = {
    "HEIC or AVIF": (rb"....ftyp(hei|hev|mif1|msf1|avi[fs])", "JPEG"),
    "ECW": (rb"e[\x02\x03]", "GeoTIFF"),
    "MrSID": (rb"msid", "GeoTIFF"),
    "PDF": (rb"%PDF", "GeoTIFF or PNG"),
}


def format_of(path: Path, name: str) -> str:
    """The name of a picture's or a raster's format. Errors call the file `name`."""
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise InputError(name, "is a folder, not a picture" if stat.S_ISDIR(mode) else "is not a file")
        with path.open("rb") as file:
            head = file.read(1024)
    except (FileNotFoundError, ValueError):
        raise InputError(name, "no such file") from None
    except OSError as error:
        raise InputError(name, f"cannot be read: {error.strerror}") from error
    if not head:
        raise InputError(name, "the file is empty")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    for kind, (signature, remedy) in _TO_CONVERT.items():
        if re.match(signature, head, re.DOTALL):
            raise InputError(name, f"is {kind}, which Overflight cannot read: convert it to {remedy}")
    raise InputError(name, f"is not a picture in a format that Overflight reads ({', '.join(_SIGNATURES)})")
