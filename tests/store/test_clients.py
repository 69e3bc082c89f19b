"""Any DuckDB client reads stores and copies, with no Python and no extension."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import qpfdb
from qpfdb.core.ragged import Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.store import datasets

from .stores import AWKWARD, VIEWS, baskets, change, query


@pytest.fixture(scope="module")
def sample(sample, tmp_path_factory):
    """The usual sample, a dataset of order lines, and a run with measures."""
    (path := tmp_path_factory.mktemp("lines") / "shop.duckdb").write_bytes(sample.read_bytes())
    lines = {"quantity": [15_000, 1], "value": [2**63 - 1, 0], "name": pa.array(["Tea", None]).dictionary_encode()}
    added = Transactions(
        pa.array(["a", "b"]),
        Ragged.of([[0, 1]]),
        attributes={"Country": pa.array(["France"])},
        lines={kind: pa.array(column) for kind, column in lines.items()},
    )
    with qpfdb.connect(path) as repository, repository._database.transaction(write=True) as session:
        datasets.append(
            session, datasets.create(session, "lines"), datasets.NO_NAMES, added.names, [(added, None)], len(added)
        )
    with qpfdb.connect(path) as repository:
        repository.dataset("shop").mine(max_period=3, season_length=3, measure=["lift", "typical_gap"])
    return path


@pytest.fixture(scope="module")
def paths(sample, tmp_path_factory):
    """A store, a compacted store and a published copy."""
    compacted, copy = (tmp_path_factory.mktemp("clients") / name for name in ("compacted.duckdb", "copy.duckdb"))
    compacted.write_bytes(sample.read_bytes())
    change(compacted, "CREATE TABLE waste AS SELECT random() FROM range(600000)")
    with qpfdb.connect(compacted) as repository:
        repository.sql("DROP TABLE waste")
        before, after = repository.compact()
        assert after < before
        repository.publish(copy)
    return [sample, compacted, copy]


def read(paths, **environment):
    command = [sys.executable, "-P", Path(__file__).with_name("plain_client.py"), *paths]
    return json.loads(subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout)


@pytest.fixture(scope="module")
def seen(paths):
    return read(paths)["seen"]


def test_every_view_reads_alike_in_stores_and_copies(seen, sample):
    assert sorted(view for view, rows in seen[0]["views"].items() if rows) == [row[0] for row in query(sample, VIEWS)]
    assert all(other == seen[0] for other in seen[1:])


def test_awkward_items_come_back_exactly(seen, sample):
    stored = baskets(12, items=AWKWARD)
    found = query(sample, "SELECT items FROM transactions WHERE dataset = 'shop' ORDER BY tid")
    assert found == [(sorted(basket),) for basket in stored]
    windows = {row[:2]: row[2:] for row in query(sample, "SELECT run, snapshot, first_tid, last_tid FROM snapshots")}
    assert {"a, b", 'say "hi"', '"', "x,"} <= {item for _, _, items, _ in seen[0]["tids"] for item in items}
    for run, snapshot, items, tids in seen[0]["tids"]:
        first, last = windows[run, snapshot]
        assert tids == [[tid] for tid in range(first, last + 1) if set(items) <= set(stored[tid - 1])] != []


def test_every_view_column_has_a_comment(seen):
    assert [column for column in seen[0]["columns"] if not column[2]] == []


def test_an_old_client_sees_the_same(paths, seen):
    if not (folder := os.environ.get("QPFDB_OLD_DUCKDB")):
        pytest.skip("set QPFDB_OLD_DUCKDB to a folder made by `pip install --target FOLDER duckdb==1.1.3`")
    old = read(paths, PYTHONPATH=folder)
    assert old["version"] != duckdb.__version__
    assert old["seen"] == seen
