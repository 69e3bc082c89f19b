from dataclasses import dataclass
from pathlib import Path

import pytest

import qpfdb
from qpfdb.cli import main
from qpfdb.testing import oracle

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets in ../shared are absent")
    return SHARED


@pytest.fixture
def repo():
    with qpfdb.connect() as repository:
        yield repository


@pytest.fixture(scope="session")
def stored():
    """Reads a run through the `patterns` view, as {snapshot: what the oracle would give}."""

    def read(repository, run):
        found = {}
        for row in repository.sql("select * from patterns where run = ?", [run]):
            patterns = found.setdefault(row["snapshot"], {})
            assert tuple(row["items"]) not in patterns
            patterns[tuple(row["items"])] = oracle.Measures(*(row[name] for name in oracle.Measures._fields))
        return found

    return read


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        outcome = Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run
