import pytest

from overflight.jobs.served_models import ServedModels
from tests.stand_ins import square_finder
from tests.web.serving import colour_namer, served


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("OVERFLIGHT_TOKEN", raising=False)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    files = square_finder(folder / "squares.onnx"), colour_namer(folder / "colours.onnx")
    return ServedModels(list(map(str, files)))


@pytest.fixture(scope="module")
def client(models, tmp_path_factory):
    with served(models, tmp_path_factory.mktemp("workspace")) as client:
        yield client


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pictures").mkdir()
    return tmp_path / "pictures"


@pytest.fixture
def start(models, tmp_path, folder):
    """Starts a server on `folder`; a second start finds the first one's workspace."""
    return lambda **settings: served(models, tmp_path / "workspace", folder, **settings)
