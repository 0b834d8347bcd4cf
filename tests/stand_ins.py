"""A model file whose network is exact: it finds white squares of known sides on black, at any position."""

import numpy as np
import onnx

from overflight.models.card import Card, ClassFacts, Detecting, Tiling
from overflight.models.model_file import write_model

SIDES_PX = (16, 32)


def squares(width, height, xyxy):
    """A black RGB picture with a white square at each box. Keep the squares some pixels apart."""
    rgb = np.zeros((height, width, 3), np.uint8)
    for x_min, y_min, x_max, y_max in xyxy:
        rgb[y_min:y_max, x_min:x_max] = 255
    return rgb


def square_finder(path, *, name="airplane", tile_px=256, fixed=False, size_px=(12, 40), size_m=None):
    """Write a detector that scores 1 on a whole square of side 16 or 32, and less on any other box."""
    tiling = Tiling(tile_px=tile_px, fixed=fixed, stride_px=8, margin_px=24, box_px=(5, 40))
    card = Card(
        architecture="square-finder",
        classes=(ClassFacts(name, size_px=size_px, size_m=size_m, nests=False),),
        min_score=0.5,
        detecting=Detecting(tiling, nms_iou=0.5),
    )
    write_model(path, card, {"first": _graph()})
    return path


def _graph():
    def sums(span):
        # Running sums, since engines take very long over convolutions of one channel.
        return f"""
            right{span} = Slice(summed, far{span}, far_end{span}, across_list)
            left{span} = Slice(summed, near{span}, near_end{span}, across_list)
            strip{span} = Sub(right{span}, left{span})
            low{span} = Slice(strip{span}, far{span}, far_end{span}, down_list)
            high{span} = Slice(strip{span}, near{span}, near_end{span}, down_list)
            s{span} = Sub(low{span}, high{span})"""

    def scores_of(side):
        # The mean inside the square, less what is white in a ring of 2 px around it.
        return f"""{sums(side)}{sums(side + 4)}
            twice{side} = Add(s{side}, s{side})
            net{side} = Sub(twice{side}, s{side + 4})
            fit{side} = Div(net{side}, area{side})
            over{side} = Sub(fit{side}, floor)
            steep{side} = Mul(over{side}, gain)
            kept{side} = Clip(steep{side}, zero, one)
            scores{side} = Reshape(kept{side}, one_wide)
            boxes{side} = Add(centres, reach{side})"""

    text = f"""<ir_version: 9, opset_import: ["" : 18]>
        finder (uint8[1,H,W,3] tile) => (float[1,N,1] scores, float[1,N,4] boxes) {{
            floats = Cast<to=1>(tile)
            planes = Transpose<perm=[0,3,1,2]>(floats)
            grey = Conv(planes, to_grey)
            framed = Pad(grey, frame)
            rows = CumSum<exclusive=1>(framed, across)
            summed = CumSum<exclusive=1>(rows, down)
            blank = Mul(grey, zero)
            ones = Add(blank, one)
            x = CumSum<exclusive=1>(ones, across)
            y = CumSum<exclusive=1>(ones, down)
            xs = Reshape(x, one_wide)
            ys = Reshape(y, one_wide)
            centres = Concat<axis=2>(xs, ys, xs, ys)
            {scores_of(16)}
            {scores_of(32)}
            scores = Concat<axis=1>(scores16, scores32)
            boxes = Concat<axis=1>(boxes16, boxes32)
        }}"""
    floats = {"zero": 0, "one": 1, "floor": 0.75, "gain": 4, "to_grey": np.full((1, 3, 1, 1), 1 / 765)}
    whole = {"across": 3, "down": 2, "across_list": [3], "down_list": [2], "one_wide": [1, -1, 1]}
    whole["frame"] = [0, 0, 18, 18, 0, 0, 19, 19]
    for side in SIDES_PX:
        floats |= {f"area{side}": side**2, f"reach{side}": np.array([-1, -1, 1, 1]) * side / 2}
        for span in (side, side + 4):
            for name, reach in (("far", span // 2), ("near", -span // 2)):
                whole |= {f"{name}{span}": [18 + reach], f"{name}_end{span}": [reach - 19]}
    constants = {name: np.array(value, np.float32) for name, value in floats.items()}
    constants |= {name: np.array(value, np.int64) for name, value in whole.items()}
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in constants.items())
    return model
