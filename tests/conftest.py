from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# The same few examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real imagery beside the checkout. Its terms keep it out of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("no real imagery in ../shared/data")
    return SHARED_DATA
