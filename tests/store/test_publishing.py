"""Published copies: always whole, and never at the cost of another file."""

import json
import shutil
import stat
from pathlib import Path

import duckdb
import pytest

import qpfdb

from .processes import until
from .stores import STREAM, baskets, change, contents, files, lines, query

POLL = """
import duckdb, json, pathlib
print(flush=True)
while not pathlib.Path("stop").exists():
    with duckdb.connect("copy.duckdb", read_only=True) as copy:
        print(json.dumps(copy.execute('''
            SELECT snapshot, (SELECT max(snapshot) FROM snapshots), (SELECT arg_max(patterns, snapshot) FROM snapshots),
                (SELECT count(*) FROM latest_patterns), (SELECT sum(support) FROM latest_patterns)
            FROM checkpoints''').fetchone()), flush=True)
"""
HOLD = """
import duckdb, sys
with duckdb.connect("copy.duckdb", read_only=arguments[0] == "read"):
    print("holding", flush=True)
    sys.stdin.read()
"""


def test_a_polling_reader_sees_only_whole_snapshots(launch):
    stream = launch("stream", "shop.duckdb", "-", "--dataset", "shop", *STREAM, "--publish", "copy.duckdb", stdin=True)
    stream.send(lines(400))
    stream.says("snapshot 1:")
    until(Path("copy.duckdb").exists)
    until(lambda: query("copy.duckdb", "FROM snapshots"))
    reader = launch(code=POLL).says("[1, ")
    for round in range(1, 4):
        stream.send(lines(300, seed=round))
        reader.says(f"[{1 + 3 * round}, ")
    stream.succeeds()
    Path("stop").touch()
    whole = query(
        "shop.duckdb", "SELECT snapshot, snapshot, count(*), count(*), sum(support) FROM patterns GROUP BY snapshot"
    )
    seen = [tuple(json.loads(line)) for line in reader.succeeds().out.strip().splitlines()]
    assert set(seen) <= set(whole)
    assert seen == sorted(seen)
    assert contents("copy.duckdb") == contents("shop.duckdb")


def test_a_copy_is_replaced_under_a_reader(launch, store):
    launch("publish", store, "copy.duckdb").succeeds()
    launch("read", code=HOLD, stdin=True).says("holding")
    launch("drop", store, "--run", "live").succeeds()
    launch("publish", store, "copy.duckdb").succeeds()
    assert query("copy.duckdb", "SELECT run FROM runs") == [("batch",)]


def publish(store, target):
    with qpfdb.connect(store, read_only=True) as repository:
        repository.publish(target)


def loaded_into(store, target):
    publish(store, target)
    with qpfdb.connect(target) as repository:
        repository.load([["a"]], "mine")


OCCUPANTS = {
    "text": lambda store, target: target.write_text("a,b\n"),
    "empty": lambda store, target: target.touch(),
    "folder": lambda store, target: target.mkdir(),
    "database": lambda store, target: change(target, "CREATE TABLE mine AS SELECT 1"),
    "store": shutil.copy,
    "link to the store": lambda store, target: target.symlink_to(store),
    "hard link to the store": lambda store, target: target.hardlink_to(store),
    "copy that was loaded into": loaded_into,
    "copy with a row changed": lambda store, target: (
        publish(store, target),
        change(target, "UPDATE qpfdb_private.datasets SET name = 'mine'"),
    ),
    "copy with a table added": lambda store, target: (
        publish(store, target),
        change(target, "CREATE TABLE mine AS SELECT 1"),
    ),
}


@pytest.mark.parametrize("occupant", OCCUPANTS)
def test_publish_overwrites_nothing_else(store, tmp_path, occupant):
    OCCUPANTS[occupant](store, tmp_path / "target.duckdb")
    before = files(tmp_path)
    with pytest.raises(qpfdb.InputError, match=r"left alone|store itself|is a folder"):
        publish(store, tmp_path / "target.duckdb")
    assert files(tmp_path) == before


def test_a_stream_refuses_such_a_target_before_storing_anything(launch, tmp_path):
    Path("in.txt").write_text(lines(500))
    before = files(tmp_path)
    launch("stream", "new.duckdb", "in.txt", *STREAM, "--publish", "in.txt").fails(2, "left alone")
    assert files(tmp_path) == before


def test_a_stream_outlasts_a_client_that_opens_the_copy_for_writing(launch):
    stream = launch("stream", "shop.duckdb", "-", "--dataset", "shop", *STREAM, "--publish", "copy.duckdb", stdin=True)
    stream.send(lines(400))
    until(lambda: Path("copy.duckdb").exists() and query("copy.duckdb", "FROM snapshots"))
    client = launch("write", code=HOLD, stdin=True).says("holding")
    stream.send(lines(100, seed=1))
    stream.says("snapshot 2:").says("open for writing")
    client.succeeds()
    until(lambda: len(query("copy.duckdb", "FROM snapshots")) == 2)
    stream.succeeds()


def test_a_push_that_was_stored_does_not_fail_because_its_copy_did(store, tmp_path):
    with qpfdb.connect(store) as repository:
        live = repository.stream("live", publish=tmp_path / "copy.duckdb")
        (tmp_path / "copy.duckdb").write_text("mine")
        assert len(live.push(baskets(3))) == 1
        with pytest.raises(qpfdb.InputError, match="left alone"):
            live.flush()


@pytest.mark.parametrize("connect", [duckdb.connect, qpfdb.connect])
def test_a_stream_publishes_under_a_reader_in_its_own_process(store, tmp_path, connect):
    copy = tmp_path / "copy.duckdb"
    with qpfdb.connect(store) as repository:
        live = repository.dataset().stream(run="live", publish=copy)
        with connect(copy, read_only=True):
            live.push(baskets(3))
            live.flush()
    assert contents(copy) == contents(store)


def test_a_private_store_stays_private(store, tmp_path):
    store.chmod(0o600)
    publish(store, tmp_path / "copy.duckdb")
    assert stat.S_IMODE((tmp_path / "copy.duckdb").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["qpfdb_private.db", "what?.db"])
def test_a_name_that_duckdb_would_misread_is_refused(tmp_path, name):
    with qpfdb.connect() as repository:
        for use in (qpfdb.connect, repository.publish):
            with pytest.raises(qpfdb.InputError, match="another name"):
                use(tmp_path / name)
    assert not files(tmp_path)


@pytest.mark.parametrize("name", ["draft", "main.db", 'it\'s "a" #%20 [*] ☃.db', "store.csv"])
def test_other_names_work(tmp_path, name):
    for folder in ("stores", "copies"):
        (tmp_path / folder).mkdir()
    store, copy = tmp_path / "stores" / name, tmp_path / "copies" / name
    with qpfdb.connect(store) as repository:
        repository.load([["a"]], "shop")
        repository.publish(copy)
        repository.publish(copy)
    assert query(copy, "SELECT basket FROM transactions") == [("a",)]
