"""Sharing a store between processes."""

import os
import shutil
from pathlib import Path

import pytest

import qpfdb
from qpfdb.store.locks import holder_in

from .stores import STREAM, change, contents, files, lines, query

HOLD = """
import qpfdb, sys
with qpfdb.connect("shop.duckdb", read_only=arguments[0] == "read"):
    print("holding", flush=True)
    sys.stdin.read()
"""
READING = [
    ["info", "--check"],
    ["patterns"],
    ["sql", "from rules"],
    ["changes"],
    ["explain", "007"],
    ["publish", "../copy.duckdb"],
]


def stream_calmly(launch, text):
    """Make calm.duckdb, with nothing in the way. It too reads a pipe, since transactions record their file's name."""
    stream = launch("stream", "calm.duckdb", "-", "--dataset", "shop", *STREAM, stdin=True)
    stream.send(text)
    stream.succeeds()


def test_reading_commands_share_the_store_and_change_nothing(launch, store, tmp_path):
    launch("read", code=HOLD, stdin=True).says("holding")
    (tmp_path / "in").mkdir()
    before = store.read_bytes()
    for command, *rest in READING:
        launch(command, store, *rest, cwd=tmp_path / "in").succeeds()
    assert store.read_bytes() == before
    assert sorted(files(tmp_path)) == ["copy.duckdb", "in", "shop.duckdb"]
    assert not files(tmp_path / "in")


def test_only_commands_that_bring_data_make_a_store(launch, tmp_path):
    others = [
        ["report", "--output", "r.html"],
        ["compact"],
        ["upgrade"],
        ["drop", "--run", "x"],
        ["mine", "--top", "1"],
    ]
    for command, *rest in READING + others:
        launch(command, "missing.duckdb", *rest).fails(2, "There is no store")
    launch("load", "missing.duckdb", "missing.txt").fails(2, "missing.txt")
    assert not files(tmp_path)


def test_an_idle_stream_lets_go_then_waits_out_a_lock_that_other_commands_report(launch):
    stream = launch("stream", "shop.duckdb", "-", "--dataset", "shop", *STREAM, stdin=True)
    stream.send(lines(400))
    stream.says("snapshot 1:")
    holder = launch("write", code=HOLD, stdin=True).says("holding")
    stream.send(lines(250, seed=1))
    stream.says(f"PID {holder.pid}").says("Waiting")
    blocked = [launch(command, "shop.duckdb") for command in ("info", "compact")]
    stream_calmly(launch, lines(400) + lines(250, seed=1))
    # Once these have given up, the stream has waited longer than they did.
    for process in blocked:
        process.fails(1, f"PID {holder.pid}", "stop that process", "qpfdb publish")
    holder.succeeds()
    stream.succeeds()
    assert contents("shop.duckdb") == contents("calm.duckdb")


def test_an_idle_stream_goes_on_in_the_compacted_file(launch):
    stream = launch("stream", "shop.duckdb", "-", "--dataset", "shop", *STREAM, stdin=True)
    stream.send(lines(400))
    stream.says("snapshot 1:")
    launch("sql", "shop.duckdb", "--write", "CREATE TABLE waste AS SELECT random() FROM range(300000)").succeeds()
    change("shop.duckdb", "DROP TABLE waste")
    inode = Path("shop.duckdb").stat().st_ino
    launch("compact", "shop.duckdb").succeeds()
    assert Path("shop.duckdb").stat().st_ino != inode
    stream.send(lines(100, seed=1))
    stream.succeeds()
    assert contents("shop.duckdb")["snapshots"][0] == 2


APPEND = """
import qpfdb
for number in range(5):
    while True:
        try:
            with qpfdb.connect("new.duckdb") as repository:
                repository.load([[f"{arguments[0]}{number}"]], "shop", append=True)
                repository.compact()
            break
        except qpfdb.StoreLockedError:
            pass
"""


def test_two_writers_that_make_append_to_and_compact_one_store_lose_nothing(launch, tmp_path):
    for writer in [launch(name, code=APPEND) for name in "ab"]:
        writer.succeeds()
    assert contents("new.duckdb")["transactions"][0] == 10
    assert query("new.duckdb", "SELECT count(*) FROM tidlists WHERE support = 1") == [(10,)]
    assert list(files(tmp_path)) == ["new.duckdb"]


def test_two_streams_can_feed_one_run(launch):
    streams = [launch("stream", "shop.duckdb", "-", "--dataset", "shop", *STREAM, stdin=True) for _ in range(2)]
    for turn in range(4):
        streams[turn % 2].send(lines(400, seed=turn))
        streams[turn % 2].says(f"snapshot {1 + 4 * turn}:")
    for stream in streams:
        stream.succeeds()
    stream_calmly(launch, "".join(lines(400, seed=turn) for turn in range(4)))
    assert contents("shop.duckdb") == contents("calm.duckdb")


IS_LOCKED = """
import fcntl
try:
    fcntl.lockf(open("shop.duckdb"), fcntl.LOCK_SH | fcntl.LOCK_NB)
except OSError:
    print("locked")
"""


def test_misusing_the_stores_own_path_keeps_the_lock(launch, store):
    Path("link.csv").hardlink_to(store)
    assert not launch(code=IS_LOCKED).succeeds().out
    with qpfdb.connect(store) as repository:
        qpfdb.connect("link.csv").close()
        assert launch(code=IS_LOCKED).succeeds().out
        for misuse in (repository.load, repository.publish, repository.run().patterns().write):
            with pytest.raises(qpfdb.QpfdbError):
                misuse("link.csv")
            assert launch(code=IS_LOCKED).succeeds().out, misuse


def test_a_careless_copy_lets_no_other_process_in(launch, store):
    Path("in.txt").write_text("a b\n")
    with qpfdb.connect(store) as repository:
        shutil.copy(store, "backup.duckdb")
        assert not launch(code=IS_LOCKED).succeeds().out
        for process in [launch("load", store, "in.txt"), launch("info", store)]:
            process.fails(1, f"PID {os.getpid()}")
        repository.dataset().append([["a"]])
        repository.release()
        launch("load", store, "in.txt").succeeds()
        repository.dataset("shop").append([["b"]])
    assert query(store, "SELECT dataset, transactions FROM datasets ORDER BY 1") == [("in", 1), ("shop", 14)]


@pytest.mark.parametrize(
    ("message", "holder"),
    [
        (
            'IO Error: Cannot open file "s.duckdb": Datei wird anderswo verwendet.\r\n\n'
            "File is already open in \nC:\\bi.exe (PID 7)",
            "C:\\bi.exe (PID 7)",
        ),
        ('IO Error: Could not set lock on file "s.duckdb": Ressource indisponible', "another process"),
        ('IO Error: Cannot open file "s.duckdb": Zugriff verweigert', None),
    ],
)
def test_a_lock_is_recognised_in_any_language(message, holder):
    assert holder_in(message) == holder
