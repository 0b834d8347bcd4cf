import os

import pytest

from overflight.errors import OverflightError
from overflight.jobs.workspace import Workspace


def test_a_start_removes_only_what_is_old_unreviewed_and_its_own(tmp_path):
    stays = {
        "scratch/overflight-old/upload": False,
        "uploads/overflight-old/picture.png": False,
        "tiles/overflight-old/2-0-0.jpg": False,
        "uploads/overflight-reviewed/picture.png.review.json": True,
        "uploads/holiday/picture.png": True,
        "uploads/overflight-new/picture.png": True,
    }
    for name in stays:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
        if "new" not in name:
            os.utime((tmp_path / name).parent, (0, 0))
    Workspace(tmp_path, 1)
    assert {name: (tmp_path / name).exists() for name in stays} == stays


def test_a_workspace_that_cannot_be_made_names_the_option(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OverflightError, match="--workspace"):
        Workspace(tmp_path / "file", 1)
