import itertools
import math

import cv2
import numpy as np
import pytest
import simplejpeg

from overflight.geometry import Window
from overflight.imagery import view_tiles
from overflight.imagery.array import ArrayPicture
from overflight.imagery.view_tiles import CROP_PX, ViewTiles

WIDTH, HEIGHT, TILE_PX = 1100, 530, 64
RGB = cv2.resize(np.random.default_rng(0).integers(0, 255, (3, 5, 3), np.uint8), (WIDTH, HEIGHT))


class Counted(ArrayPicture):
    pixels_read = 0

    def read(self, window=None, size=None):
        self.pixels_read += (self.width if self.in_strips else window.width) * window.height
        return super().read(window, size)


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(view_tiles, "TILE_PX", TILE_PX)
    monkeypatch.setattr(view_tiles, "_QUICK_PIXELS", 100_000)


def picture_with(**facts):
    picture = Counted(RGB)
    vars(picture).update(facts)
    return picture


def whole_level(tiles, level):
    def row_of(row):
        jpegs = itertools.takewhile(bool, (tiles.tile(level, column, row) for column in itertools.count()))
        return list(map(simplejpeg.decode_jpeg, jpegs))

    return np.vstack([np.hstack(row) for row in itertools.takewhile(bool, map(row_of, itertools.count()))])


@pytest.mark.parametrize("facts", [{}, {"in_strips": True}, {"overviews": (2, 4)}])
def test_every_level_shows_the_whole_picture(tmp_path, facts):
    tiles = ViewTiles(picture_with(**facts), tmp_path)
    assert tiles.is_whole == ("overviews" in facts)
    if not tiles.is_whole:
        assert (bool(tiles.tile(0, 3, 3)), tiles.tile(tiles.levels - 1, 0, 0)) == (True, None)
        tiles.build(lambda done, total: None)
    for level in range(tiles.levels):
        size = math.ceil(WIDTH / 2**level), math.ceil(HEIGHT / 2**level)
        expected = cv2.resize(RGB, size, interpolation=cv2.INTER_AREA)
        assert cv2.absdiff(whole_level(tiles, level), expected).mean() < 4
    assert TILE_PX / 2 < max(size) <= TILE_PX
    assert [tiles.tile(*place) for place in [(-1, 0, 0), (tiles.levels, 0, 0), (0, -1, 0)]] == [None] * 3


@pytest.mark.parametrize("in_strips", [False, True])
def test_the_pyramid_reads_each_pixel_once_though_it_is_stopped(tmp_path, in_strips):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    picture = picture_with(in_strips=in_strips)
    with pytest.raises(KeyboardInterrupt):
        ViewTiles(picture, tmp_path).build(stop)
    assert not ViewTiles(picture, tmp_path).is_whole
    ViewTiles(picture, tmp_path).build(lambda done, total: None)
    assert ViewTiles(picture, tmp_path).is_whole
    assert picture.pixels_read == WIDTH * HEIGHT


def test_a_crop_past_the_edge_keeps_its_place(tmp_path):
    tiles = ViewTiles(ArrayPicture(np.full((50, 50, 3), 200, np.uint8)), tmp_path)
    bright = simplejpeg.decode_jpeg(tiles.crop(Window(-10, 30, 30, 70)))[..., 0] > 100
    assert cv2.boundingRect(bright.view(np.uint8)) == (CROP_PX // 4, 0, CROP_PX * 3 // 4, CROP_PX // 2)
