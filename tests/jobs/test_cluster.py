"""Against a real Ray of two nodes on this machine."""

import shutil
import socket
import threading
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from overflight.inference import search
from overflight.jobs.cluster import Cluster
from tests.commands import boxes, overflight, rows
from tests.rasters import write_raster
from tests.scene_sets import colour_namer, painted
from tests.stand_ins import square_finder, squares

BOXES = [(x, y, x + 32, y + 32) for x in range(10, 1500, 103) for y in (20, 300, 560)]


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Ray's own switch for staying on loopback, read as it is imported.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        cluster = pytest.importorskip("ray.cluster_utils").Cluster()
        # The head's API server asks cloud metadata services where it runs, even with usage reports off.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        small = {"num_cpus": 1, "object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
        bare = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
        try:
            cluster.add_node(**small, **bare, _system_config=quick)
            cluster.add_node(**small)
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture
def detect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(search, "_PART_PX", 256)
    model = square_finder(Path("finder.onnx"))
    write_raster("a.tif", np.maximum(squares(1560, 620, BOXES), 1).astype(np.uint16) * 8, tiled=True)
    return lambda *words, status=0: overflight(
        "detect", "--model", model, "--threads", 1, *words, status=status
    )


def test_a_node_that_is_stopped_halfway_changes_no_result(nodes, detect, monkeypatch):
    shutil.copy("a.tif", "b.tif")
    detect("a.tif", "b.tif", "--out", "alone.csv")
    answer, answered, counting = Cluster.answer, [], threading.Lock()

    def stopping_a_node(*arguments):
        arrays = answer(*arguments)
        with counting:
            answered.append(arrays)
            if len(answered) == 10:
                nodes.remove_node(next(iter(nodes.worker_nodes)), allow_graceful=False)
        return arrays

    monkeypatch.setattr(Cluster, "answer", stopping_a_node)
    detect("a.tif", "b.tif", "--cluster", nodes.address, "--out", "spread.csv")
    assert len(answered) >= 20 and not nodes.worker_nodes
    assert boxes("spread.csv") == sorted(BOXES * 2)
    assert rows("spread.csv") == rows("alone.csv")


def test_a_node_that_cannot_see_a_file_says_so_and_the_rest_are_done(nodes, detect, monkeypatch):
    shutil.copy("a.tif", "local.tif")
    answer = Cluster.answer

    def hiding(self, answering, picture, part):
        if picture.name == "local.tif":
            picture.stretch()
            Path("local.tif").unlink(missing_ok=True)
        return answer(self, answering, picture, part)

    monkeypatch.setattr(Cluster, "answer", hiding)
    result = detect("local.tif", "a.tif", "--cluster", nodes.address, "--out", "a.csv", status=1)
    assert f"error: local.tif: node {socket.gethostname()} cannot see " in result.stderr
    assert boxes("a.csv") == sorted(BOXES)


def test_scenes_are_classified_on_the_cluster(nodes, tmp_path):
    sources = [write_raster(tmp_path / f"{name}.tif", painted(name)) for name in ("red", "blue")]
    model = colour_namer(tmp_path / "colours.onnx")
    overflight("classify", *sources, "--model", model, "--cluster", nodes.address, "-o", tmp_path / "a.csv")
    assert [row["label"] for row in rows(tmp_path / "a.csv")] == ["red", "blue"]


@pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
def test_a_wrong_address_is_refused_at_once(detect):
    assert "HOST:PORT" in detect("a.tif", "--cluster", "head", status=2).stderr
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        assert "no Ray cluster answers" in detect("a.tif", "--cluster", address, status=1).stderr
