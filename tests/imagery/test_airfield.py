import numpy as np
import pytest

from overflight.geometry import ious
from overflight.imagery.airfield import draw_airfield
from overflight.imagery.drawn_airplane import draw_airplane


def test_the_seed_decides_the_picture_and_no_airplanes_overlap():
    first, again, other = draw_airfield(1), draw_airfield(1), draw_airfield(2)
    assert np.array_equal(first.rgb, again.rgb)
    assert not np.array_equal(first.xyxy, other.xyxy)
    for xyxy in (first.xyxy, other.xyxy):
        assert np.count_nonzero(ious(xyxy, xyxy)) == len(xyxy) > 10


@pytest.mark.parametrize("heading_deg", [0, 35, 200])
def test_the_box_fits_the_airplane(heading_deg):
    rgb = np.zeros((200, 200, 3), np.uint8)
    box = draw_airplane(rgb, (90, 110), 80, heading_deg, (200, 200, 200))
    y, x = np.nonzero(rgb[..., 0] > 30)
    assert box == pytest.approx([x.min(), y.min(), x.max() + 1, y.max() + 1], abs=1)
