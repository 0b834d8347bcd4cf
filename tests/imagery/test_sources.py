from pathlib import Path

from overflight.imagery.sources import find_sources


def test_folders_are_walked_in_natural_order_without_litter_or_sidecars(tmp_path):
    kept = ["a/2.JPG", "a/10.png", "b [x]/2.JPG", "flight.MP4", "scene.tif"]
    litter = [".DS_Store", "a/._2.JPG", "__MACOSX/a/2.JPG", "Thumbs.db", "a/2.JPG:Zone.Identifier"]
    for name in [*litter, *kept[::-1], "flight.SRT", "flight.LRF", "scene.tif.ovr", "scene.tfw"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = find_sources([tmp_path, tmp_path / "a/../scene.tif"])
    assert [Path(path).relative_to(tmp_path).as_posix() for path in found] == kept


def test_what_is_named_is_never_dropped(tmp_path):
    missing, url, empty = find_sources(["gone.txt", "https://localhost//a.tif", tmp_path])
    assert (missing, url) == ("gone.txt", "https://localhost//a.tif")
    assert str(empty) == f"{tmp_path}: the folder holds no picture or video"
