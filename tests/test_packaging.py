"""The wheel, as a user without any extra has it."""

import csv
import importlib.metadata
import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from overflight.models.model_file import bundled_names

CHECKOUT = Path(__file__).resolve().parents[1]
COMMAND = "from overflight.cli.app import main; main()"
RASPBERRY_PI = {"platform_machine": "aarch64", "platform_release": "6.6.51+rpt-rpi-2712"}
JETSON = {"platform_machine": "aarch64", "platform_release": "5.15.148-tegra", "python_version": "3.10"}


def requirements(distribution, **machine):
    """What a plain install of it brings along on that machine."""
    wanted = map(Requirement, distribution.requires or [])
    return [one for one in wanted if not one.marker or one.marker.evaluate({"extra": "", **machine})]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=CHECKOUT, check=True
    )
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    """A folder of the wheel's files, and links to only those packages that it declares."""
    folder = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    pending, seen = requirements(overflight_in(folder)), set()
    while pending:
        distribution = importlib.metadata.distribution(pending.pop().name)
        if distribution.name not in seen:
            seen.add(distribution.name)
            pending += requirements(distribution)
            for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (folder / top).exists():
                    (folder / top).symlink_to(distribution.locate_file(top))
    return folder


def overflight_in(site):
    return importlib.metadata.Distribution.at(next(site.glob("overflight-*.dist-info")))


def run_plain(site, folder, *words, before=(), code=COMMAND, **variables):
    """Neither CI nor pytest shows in the environment, since some libraries go quiet when they see them."""
    environment = {"PATH": os.defpath, "PYTHONPATH": str(site), "HOME": str(folder / "home"), **variables}
    (folder / "home").mkdir(exist_ok=True)
    command = [*before, sys.executable, "-S", "-c", code, *words]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def watched():
    """The start of a command that has no route out, and logs each address that it tries to trace.log."""
    unshare, strace = shutil.which("unshare"), shutil.which("strace")
    if not (unshare and strace):
        pytest.skip("needs unshare and strace")
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    tracing = [strace, "--follow-forks", "--seccomp-bpf", "-qq", "-e", calls, "-o"]
    if subprocess.run(
        [unshare, "--map-root-user", "--net", *tracing, os.devnull, "true"], check=False
    ).returncode:
        pytest.skip("this user may not make a network namespace, or trace a process")
    return {"offline": [unshare, "--map-root-user", "--net"], "traced": [*tracing, "trace.log"]}


def addresses_tried(folder):
    return re.findall(r"sa_family=AF_INET.*?\}", (folder / "trace.log").read_text())


def test_the_wheel_is_small_and_holds_every_file_of_the_package(wheel):
    source = CHECKOUT / "src"
    files = {path for path in source.glob("overflight/**/*") if path.is_file() and path.suffix != ".pyc"}

    with zipfile.ZipFile(wheel) as archive:
        assert {source / name for name in archive.namelist() if name.startswith("overflight/")} == files
    assert wheel.stat().st_size < 40e6


def test_every_bundled_model_comes_with_weights_to_train_on(site):
    weights = site.glob("overflight/models/bundled/*.safetensors")

    assert {path.stem for path in weights} == set(bundled_names()) >= {"airplanes", "scenes"}


@pytest.mark.parametrize("engine", ["openvino", "onnxruntime"])
def test_the_demo_runs_without_pytorch_and_tells_nobody(site, watched, tmp_path, engine):
    if not (site / engine).exists():
        pytest.skip(f"{engine} is not installed on this kind of machine")

    done = run_plain(
        site, tmp_path, "demo", before=watched["offline"] + watched["traced"], OVERFLIGHT_ENGINE=engine
    )

    assert done.returncode == 0, done.stderr
    assert not (site / "torch").exists()
    with (tmp_path / "overflight-demo" / "airplanes.csv").open(encoding="utf-8-sig") as table:
        assert {row["label"] for row in csv.DictReader(table)} == {"airplane"}
    assert addresses_tried(tmp_path) == []
    # The engines keep their telemetry's identifier and queue under the home folder.
    assert list((tmp_path / "home").rglob("*")) == []


def test_the_watch_for_telemetry_sees_a_connection(site, watched, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        run_plain(site, tmp_path, before=watched["traced"], code=code)

    assert "127.0.0.1" in addresses_tried(tmp_path)[0]


@pytest.mark.parametrize(
    ("words", "extra"),
    [(["train", ".", "--out", "run"], "train"), (["serve"], "serve"), (["watch", "flight.mp4"], "video")],
)
def test_a_missing_extra_gets_one_line(site, tmp_path, words, extra):
    (tmp_path / "flight.mp4").touch()

    done = run_plain(site, tmp_path, *words)

    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert f'pip install ".[{extra}]"' in done.stderr


def test_a_raspberry_pi_gets_an_engine(site):
    names = {one.name for one in requirements(overflight_in(site), **RASPBERRY_PI)}

    assert names & {"onnxruntime", "openvino"} == {"onnxruntime"}


def test_a_jetson_keeps_its_own_engine_and_the_numpy_that_it_was_built_for(site):
    wanted = requirements(overflight_in(site), **JETSON)

    assert not {one.name for one in wanted} & {"onnxruntime", "openvino"}
    numpy = [one.specifier for one in wanted if one.name == "numpy"]
    assert [all(version in each for each in numpy) for version in ("1.26.4", "2.2.6")] == [True, False]
