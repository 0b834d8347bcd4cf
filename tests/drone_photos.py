"""Photos with a drone's tags, made by code."""

from PIL import ExifTags, Image

AIMED_DOWN = {"RelativeAltitude": "+100.0", "GimbalPitchDegree": "-90.0", "GimbalYawDegree": "+0.0"}


def write_photo(path, rgb, xmp, *, as_elements=False, gps=None, shot=None, orientation=1):
    """`xmp` are tags of the drone-dji namespace, `gps` and `shot` those of two EXIF directories, by name."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in (shot or {}).items()}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS[name]: value for name, value in (gps or {}).items()}
    attributes = "".join(f' drone-dji:{name}="{value}"' for name, value in xmp.items() if not as_elements)
    elements = "".join(
        f"<drone-dji:{name}>{value}</drone-dji:{name}>" for name, value in xmp.items() if as_elements
    )
    packet = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"{attributes}>{elements}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    segment = b"http://ns.adobe.com/xap/1.0/\0" + packet.encode()
    extra = b"\xff\xe1" + (len(segment) + 2).to_bytes(2, "big") + segment
    Image.fromarray(rgb).save(path, "JPEG", quality=95, exif=exif, extra=extra)
    return path
