import shutil

import pytest

from qpfdb.store import schema

from .old_formats import make_new
from .processes import Launcher


@pytest.fixture(scope="session")
def launcher(tmp_path_factory):
    with Launcher(tmp_path_factory.mktemp("output")) as started:
        yield started


@pytest.fixture
def launch(launcher, tmp_path, monkeypatch):
    """Starts a qpfdb process in the test's folder."""
    monkeypatch.chdir(tmp_path)
    yield launcher
    launcher.stop_all()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A store with the runs `batch` and `live`, rules and awkward item names. Tests only read it."""
    path = tmp_path_factory.mktemp("sample") / "shop.duckdb"
    make_new(path, schema.head_revision())
    return path


@pytest.fixture
def store(sample, tmp_path):
    """The test's own copy of the sample."""
    return shutil.copy(sample, tmp_path / "shop.duckdb")
