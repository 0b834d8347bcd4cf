"""`overflight serve` as a process of its own."""

import re
import signal
import subprocess
import sys

import httpx

from tests.web.serving import five_bands


def test_it_serves_its_folder_with_its_options_and_ends_cleanly(models, folder, tmp_path):
    raster = five_bands(folder / "a.tif").read_bytes()
    words = [sys.executable, "-c", "from overflight.cli.app import main; main()", "serve", folder]
    words += ["--port=0", f"--workspace={tmp_path / 'workspace'}", "--min-score=0.7", "--bands=4,3,2"]
    words += [f"--model={name}" for name in models.defaults.values()]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as client:
                assert len(client.post("api/detect", files={"file": raster}).json()["detections"]) == 2
                client.post("page/pictures", files={"file": ("b.tif", raster)}).raise_for_status()
                listed = client.get("page/pictures").json()["pictures"]
                assert [entry["name"] for entry in listed[:2]] == ["b.tif", "a.tif"]
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stderr.read().strip() == "Stopped."
    assert not [path for path in (tmp_path / "workspace").rglob("*") if path.is_file()]
