import cv2
import numpy as np
import pytest

from overflight.errors import InputError, UsageError
from overflight.outputs import pictures
from overflight.outputs.drawing import colour_of, drawn
from overflight.outputs.writers import open_writers
from overflight.result import Result
from overflight.scene import SceneMap
from tests.made_results import CLASSES, DegreeGrid, blank, classified, detected, run_of, written

WHOLE_FILES = [".csv", ".json", ".geojson", ".gpkg", ".html"]


@pytest.mark.parametrize("suffix", WHOLE_FILES)
def test_a_stopped_run_leaves_the_earlier_file(tmp_path, suffix):
    path, result = tmp_path / f"out{suffix}", detected("a.tif", placement=DegreeGrid())
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), open_writers([path], run_of(result)) as writers:
        writers.write(result)
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("suffix", [*WHOLE_FILES, ".png"])
def test_a_run_with_no_result_leaves_the_earlier_file(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    path.write_text("earlier")
    with open_writers([path], run_of(detected("broken.jpg"))):
        pass
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_other_outputs_get_a_result_that_one_cannot_hold(tmp_path):
    result = detected("a.jpg")
    with (
        open_writers([tmp_path / "out.geojson", tmp_path / "out.csv"], run_of(result)) as writers,
        pytest.raises(InputError, match=r"a\.jpg: .* no position"),
    ):
        writers.write(result)
    assert [file.name for file in tmp_path.iterdir()] == ["out.csv"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["out.xlsx"], r"end in \.csv"),
        (["out.tif"], r"end in \.csv"),
        (["folder.csv"], "is a folder"),
        (["in.png/out.csv"], "not a folder"),
        (["out.csv", "folder.csv/../out.csv"], "twice"),
        (["in.png"], "is an input"),
        (["soft.png"], "is an input"),
        (["hard.png"], "is an input"),
        (["x" * 300 + ".csv"], "too long"),
    ],
)
def test_a_bad_output_is_refused_on_opening(tmp_path, names, cause):
    source = tmp_path / "in.png"
    source.touch()
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "soft.png").symlink_to(source)
    (tmp_path / "hard.png").hardlink_to(source)
    with (
        pytest.raises(UsageError, match=cause),
        open_writers([tmp_path / name for name in names], run_of(detected(str(source)))),
    ):
        pass


def test_many_pictures_go_to_a_folder_laid_out_as_they_are(tmp_path):
    written(tmp_path / "marked.JPG", detected("in/a/1.png"), detected("in/b/1.png"))
    files = sorted(file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.JPG"))
    assert files == ["marked/a/1.JPG", "marked/b/1.JPG"]


def test_that_folder_may_not_be_the_inputs_own(tmp_path):
    sources = [tmp_path / "photos" / name for name in ("a.jpg", "b.jpg")]
    sources[0].parent.mkdir()
    for source in sources:
        source.touch()
    with pytest.raises(UsageError, match="is an input"):
        written(tmp_path / "photos.jpg", *(detected(str(source)) for source in sources))


def test_a_huge_scene_becomes_an_overview_with_its_boxes_in_place(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "FULL_SIZE_PIXELS", 10_000)
    monkeypatch.setattr(pictures, "OVERVIEW_SIDE_PX", 100)
    rgb = cv2.imread(written(tmp_path / "out.png", detected("a.tif", [(100, 20, 130, 60)])))[..., ::-1]
    assert rgb.shape == (50, 100, 3)
    assert cv2.boundingRect((rgb == colour_of("airplane", CLASSES)).all(axis=2).astype(np.uint8)) == (
        50,
        10,
        15,
        20,
    )


def test_the_scene_is_named_in_the_top_left_corner_of_a_copy():
    result = classified("a.jpg")
    original = result.picture.read().rgb
    canvas = drawn(original, result)
    assert tuple(canvas[0, 0]) == colour_of("airplane", CLASSES)
    assert not canvas[40:].any() and not original.any()


def test_a_scene_map_tints_each_cell_that_has_data():
    cells = SceneMap(np.array([[-1, 1]]), np.ones((1, 2)), (*CLASSES, "unknown"), (120, 120))
    canvas = drawn(blank("a.tif").read().rgb, Result(blank("a.tif"), scene_map=cells))
    assert not canvas[-1, :120].any()
    assert np.allclose(canvas[-1, 120:], np.multiply(colour_of("ship", CLASSES), 0.4), atol=1)
