"""Work that fails part of the way leaves the store as it was, and usable."""

import signal
from pathlib import Path

import pytest

import qpfdb
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.protocol import PatternBatch

from .stores import baskets, contents, query

PUSH_UNTIL_FULL = """
import qpfdb
with qpfdb.connect("shop.duckdb") as repository:
    live = repository.stream("live")
    for number in range(200):
        try:
            live.push([[f"{number}-{row}-" * 20, "007"] for row in range(9)])
        except qpfdb.StoreError as error:
            print(number, live.stored, error)
            break
"""
COMMIT_THEN_FAIL = """
import qpfdb
with qpfdb.connect("shop.duckdb") as repository:
    repository.sql("SET checkpoint_threshold = '1KB'")
    repository.dataset().append([["a", "b"]] * 100)
    print(len(repository.dataset()))
"""
LONG_MINE = """
import random, sys
from qpfdb.cli import Terminal, main
chance = random.Random(0)
with open("dense.txt", "w") as file:
    for _ in range(4000):
        print(*chance.sample(range(90), 80), file=file)
Terminal.progress = lambda self, text, share: print(text, flush=True)
# No itemset is this long, and finding that out would take years.
endless = ["--min-support", "20", "--min-length", "60", "--max-work", "9" * 18, "--max-patterns", "9" * 18]
if status := main(["mine", "shop.duckdb", "dense.txt", *endless]):
    print("status", status)
"""
INTERRUPT_OFTEN = """
import qpfdb, random, signal
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
chance, done = random.Random(0), 0
with qpfdb.connect(arguments[0]) as repository:
    dataset = repository.load([["a"]], "shop")
    dataset.append([["a"]])
    for _ in range(60):
        before = len(dataset)
        try:
            signal.setitimer(signal.ITIMER_REAL, chance.uniform(0.0005, 0.03))
            dataset.append([["a", "b"], ["c"]])
            signal.setitimer(signal.ITIMER_REAL, 0)
            assert len(dataset) == before + 2
        except KeyboardInterrupt:
            done += 1
        assert len(dataset) in (before, before + 2)
    assert repository.check() == [] and done
    print(len(dataset))
"""


def test_a_stream_that_fills_the_disk_keeps_each_push_that_returned(launch, store):
    pushes, stored, error = launch(code=PUSH_UNTIL_FULL, file_limit=30_000).succeeds().out.split(maxsplit=2)
    assert int(pushes) > 0 and "disk space" in error
    assert contents(store)["transactions"][0] == int(stored) == 12 + 9 * int(pushes)


def test_a_commit_that_raises_after_succeeding_counts_as_done(launch, store):
    """The log has room for the commit, but the file has none for the checkpoint that the commit starts."""
    assert launch(code=COMMIT_THEN_FAIL, file_limit=100_000).succeeds().out == "112\n"
    assert Path(f"{store}.wal").stat().st_size
    assert contents(store)["transactions"][0] == 112


def test_ctrl_c_stops_an_endless_mine(launch, store):
    before = contents(store)
    mine = launch(code=LONG_MINE).says("Mining").signal(signal.SIGINT).succeeds()
    assert mine.out.endswith("status 1\n")
    assert mine.err.splitlines()[-1].startswith("qpfdb: Interrupted") and "Traceback" not in mine.err
    assert contents(store) == before


@pytest.mark.parametrize("path", [":memory:", "new.duckdb"])
def test_a_repository_is_usable_after_ctrl_c(launch, path):
    process = launch(path, code=INTERRUPT_OFTEN).succeeds()
    if path != ":memory:":
        assert query(path, "SELECT transactions FROM datasets") == [(int(process.out),)]


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_repository_is_usable_after_an_export_fails_half_way(tmp_path, in_memory):
    with qpfdb.connect(None if in_memory else tmp_path / "new.duckdb") as repository:
        repository.load([["a"]], "shop")
        chunks = repository.sql("FROM range(2000000)").text_chunks("csv")
        next(chunks), next(chunks)
        chunks.close()
        with pytest.raises(qpfdb.QpfdbError):
            repository.sql("SELECT if(range < 1e6, 1, error('no')) FROM range(2000000)").write(tmp_path / "out.csv")
        repository.dataset().append([["b"]])
        assert len(repository.dataset()) == 2


def raises(source, criteria):
    yield from Eclat().mine(source, criteria)
    raise ZeroDivisionError


def exits(source, criteria):
    raise SystemExit(0)


FAULTY = {
    "raises after yielding": raises,
    "exits": exits,
    "returns nothing": lambda source, criteria: None,
    "yields text": lambda source, criteria: ["milk"],
    "yields an unknown item": lambda source, criteria: [PatternBatch.of([([999], 5)])],
    "yields a wrong support": lambda source, criteria: [PatternBatch.of([([0], 999)])],
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_plugin_stores_nothing(store, fault):
    plugin = type("Plugin", (), {"mine": staticmethod(FAULTY[fault])})
    before = contents(store)
    with qpfdb.connect(store) as repository:
        with pytest.raises(qpfdb.MinerError, match="Plugin"):
            repository.dataset().mine(run="batch", replace=True, min_support=2, miner=plugin)
        with pytest.raises(qpfdb.MinerError, match="Plugin"):
            repository.stream("live", miner=plugin).push(baskets(30))
    assert contents(store) == before


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_transaction_that_a_caught_query_error_aborted_is_not_acknowledged(repo, goes_on):
    with pytest.raises(qpfdb.StoreError, match="none of it was stored"), repo.atomic():
        repo.load([["a"]], "first")
        with pytest.raises(qpfdb.InputError):
            repo.sql("select item::int from items").to_arrow()
        if goes_on:
            repo.load([["b"]], "second")
    assert repo.datasets() == []
