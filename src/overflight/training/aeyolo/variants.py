"""The nine networks of the paper's tables, as three choices each."""

from typing import Literal, NamedTuple


class Variant(NamedTuple):
    attention: Literal["none", "se", "eca", "cbam", "lcbam"] = "none"
    neck: Literal["fpn2", "fpn3", "panet", "bifpn"] = "fpn2"
    ghost: bool = False


VARIANTS = {
    "yolov4-tiny": Variant(),
    "yolov4-tiny-se": Variant("se"),
    "yolov4-tiny-eca": Variant("eca"),
    "yolov4-tiny-cbam": Variant("cbam"),
    "yolov4-tiny-lcbam": Variant("lcbam"),
    "yolov4-tiny-lcbam-fpn3": Variant("lcbam", "fpn3"),
    "yolov4-tiny-lcbam-panet": Variant("lcbam", "panet"),
    "yolov4-tiny-lcbam-bifpn": Variant("lcbam", "bifpn"),
    "ae-yolo": Variant("lcbam", "bifpn", ghost=True),
}
