import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from overflight.geometry import Window, sizes
from overflight.tracking.acquisitions import first_sightings
from tests.made_results import DegreeGrid, blank, detected

# Wing to wing in pairs, so that a cut box has a neighbour to be mistaken for.
AIRPLANES = np.array([(x, y, x + 30, y + 30) for x in (20, 52, 120, 152) for y in (20, 52, 130)], float)


def part(window, date="2024-03-31", west=10.0):
    """What a detector finds in a window: every airplane that shows, as far as it shows."""
    clipped = np.clip(AIRPLANES, window[:2] * 2, window[2:] * 2)
    shows = (sizes(clipped) > 4).all(axis=1)
    placement = DegreeGrid(west + window.x_min * 1e-5, -window.y_min * 1e-5)
    found = detected("a", clipped[shows] - window[:2] * 2, placement=placement, which=np.flatnonzero(shows))
    return blank("a", placement, date, (window.width, window.height)), found.detections


def kept(parts):
    return [found[mask] for (_, found), mask in zip(parts, first_sightings(parts), strict=True)]


def quarters(x, y, overlap_px):
    cores = [(0, 0, x, y), (x, 0, 200, y), (0, y, x, 200), (x, y, 200, 200)]
    return [Window(*core).grown(overlap_px) for core in cores]


# Four parts that meet between two wingtips see what one larger airplane, cut in four, would show.
SEAMS = st.integers(10, 190).filter(lambda px: not 49 <= px % 100 <= 53)


@given(SEAMS, SEAMS, st.sampled_from([0, 3, 10, 40]), st.sampled_from([10, 179.999]))
@example(10, 50, 0, 10)
@example(51, 100, 0, 10)
@example(51, 51, 10, 10)
def test_each_airplane_is_kept_once_wherever_the_parts_meet(x, y, overlap_px, west):
    parts = [part(window, west=west) for window in quarters(x, y, overlap_px)]
    assert sorted(which for found in kept(parts) for which in found.columns["which"]) == list(range(12))


def test_a_whole_sighting_wins_over_a_cut_one():
    for found in kept([part(window) for window in quarters(60, 60, 20)]):
        assert (sizes(found.xyxy) == 30).all()


def test_other_dates_are_never_merged():
    whole = Window(0, 0, 200, 200)
    assert list(map(len, kept([part(whole), part(whole, "2024-04-01"), part(whole)]))) == [12, 12, 0]
