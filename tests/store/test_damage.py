"""A damaged store gives the right rows or a refusal, and changes only by a repair that keeps the original."""

import io
import random

import duckdb
import numpy as np
import pytest

import qpfdb
from qpfdb.store import repair, schema, torn
from qpfdb.store.files import wal_of
from qpfdb.store.wal import read_log

from .damage import UNCLEAN, flip, interrupt_checkpoint, leave_log, tear
from .old_formats import make_old
from .stores import change, contents, files, query

STATES = {"closed": lambda store: None, "with a log": leave_log, "in a checkpoint": interrupt_checkpoint}


def places_to_flip(content, chance, count):
    """Most of a small store is zeros, so choose among the other bytes: in headers, in metadata and anywhere."""
    used = np.flatnonzero(np.frombuffer(content, np.uint8))
    metadata = used[np.isin(used - (used - 12_288) % 262_144, list(torn.metadata_blocks(io.BytesIO(content))))]
    return [int(chance.choice(part)) for part in [used[used < 12_288], *[metadata, used] * count]]


@pytest.mark.parametrize("state", STATES)
def test_a_flipped_bit_gives_the_right_rows_or_a_refusal(store, tmp_path, state):
    STATES[state](store)
    expected, sound, chance, refusals = contents(store), files(tmp_path), random.Random(state), 0
    flips = [(store.name, place) for place in places_to_flip(sound[store.name], chance, 6)]
    if log := sound.get(wal_of(store).name):
        # The header, the first entry's size, and any other bytes.
        flips += [(wal_of(store).name, place) for place in [2, 4, 10, *chance.sample(range(len(log)), 4)]]
    for name, place in flips:
        damaged = sound | {name: flip(sound[name], place, chance.randrange(8))}
        for each, content in damaged.items():
            (tmp_path / each).write_bytes(content)
        try:
            assert contents(store) == expected, (name, place)
        except qpfdb.QpfdbError:
            refusals += 1
        assert files(tmp_path) == damaged
        try:
            qpfdb.connect(store).close()
            assert contents(store) == expected, (name, place)
        except qpfdb.QpfdbError:
            pass
        assert set(files(tmp_path)) <= set(sound), "a writer took the flip for a torn block"
    assert refusals > len(flips) / 2


def test_a_reader_refuses_a_torn_store_and_names_a_fix_that_works(cli, store, tmp_path):
    expected, before = tear(store), files(tmp_path)
    for command in (["info", "--check"], ["patterns"], ["sql", "from patterns, transactions"], ["publish", "c.duckdb"]):
        assert f"`qpfdb repair {store}`" in cli(command[0], store, *command[1:], status=1).err
    assert files(tmp_path) == before
    assert "before-repair-1" in cli("repair", store).out
    assert contents(store) == expected


def test_a_writer_mends_a_torn_store_and_keeps_the_original(cli, store, tmp_path):
    store.chmod(0o640)
    expected, before = tear(store), files(tmp_path)
    with pytest.raises(duckdb.Error, match="checksum"):
        query(store, "FROM patterns, transactions")
    assert "original is kept" in cli("upgrade", store).err
    assert contents(store) == expected and query(store, "FROM own") == [(1,)]
    kept = {name.replace(".duckdb", ".duckdb.before-repair-1"): content for name, content in before.items()}
    assert files(tmp_path) == kept | {store.name: store.read_bytes()}
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o640}


def test_a_log_alone_is_no_proof(store, tmp_path):
    leave_log(store)
    store.write_bytes(store.read_bytes().replace(b"relative_support", b"relative_sabotag"))
    before = files(tmp_path)
    for read_only in (True, False):
        with pytest.raises(qpfdb.StoreError, match="qpfdb repair"):
            qpfdb.connect(store, read_only=read_only)
    assert files(tmp_path) == before


LARGE_COMMIT = """
import qpfdb, os
repository = qpfdb.connect("shop.duckdb")
repository.sql("SET checkpoint_threshold = '1KB'; SET debug_checkpoint_abort = 'before_header'")
repository.load([[str(row), "a"] for row in range(20_000)], "large")
os._exit(0)
"""


def test_a_large_commit_leaves_proof_of_its_checkpoint_too(launch, store):
    launch(code=LARGE_COMMIT).succeeds()
    assert read_log(store).checkpoint is not None


def falsify(store, old, new):
    """Change metadata, and give it a fitting checksum."""
    file = io.BytesIO(store.read_bytes().replace(old, new))
    assert file.getvalue() != store.read_bytes()
    torn.reseal(file)
    store.write_bytes(file.getvalue())


def test_repair_rebuilds_views_and_statistics(store):
    change(store, "CREATE TABLE own AS SELECT 'aaa-' || range AS word FROM range(3)")
    change(store, "INSERT INTO own VALUES ('zzzzzzzzzzzzzzzz'); CHECKPOINT")
    expected, sought = contents(store), "SELECT count(*) FROM own WHERE word > 'c'"
    falsify(store, b"relative_support", b"relative_sabotag")
    metadata, content = torn.metadata_blocks(io.BytesIO(store.read_bytes())), bytearray(store.read_bytes())
    for place in metadata:
        content[place : place + 262_144] = content[place : place + 262_144].replace(b"zzzzzzzz", b"bbbbbbbb")
    store.write_bytes(content)
    with store.open("r+b") as file:
        torn.reseal(file)
    assert query(store, sought) == [(0,)]
    assert qpfdb.repair(store).read_bytes() != store.read_bytes()
    assert query(store, sought) == [(1,)]
    assert contents(store) == expected
    assert qpfdb.repair(store).name == "shop.duckdb.before-repair-2"


def damage_rows(store):
    content = store.read_bytes()
    for place in set(range(12_288, len(content), 262_144)) - set(torn.metadata_blocks(io.BytesIO(content))):
        content = flip(content, place + 100)
    store.write_bytes(content)


HOPELESS = {
    "a block of rows": damage_rows,
    "tables that disagree": lambda store: change(store, "DELETE FROM qpfdb_private.transactions WHERE tid = 5"),
    "a column's name": lambda store: falsify(store, b"dataset_id", b"dataset_ie"),
    "no store": lambda store: store.write_text("a,b\n"),
}


@pytest.mark.parametrize("damage", HOPELESS)
def test_repair_changes_nothing_unless_the_result_is_sound(cli, store, tmp_path, damage):
    HOPELESS[damage](store)
    before = files(tmp_path)
    assert "cannot be repaired" in cli("repair", store, status=1).err
    assert files(tmp_path) == before


def test_repair_upgrades_an_old_store(tmp_path):
    make_old(store := tmp_path / "old.duckdb", schema.revisions()[0])
    kept = qpfdb.repair(store)
    qpfdb.connect(kept).close()
    assert contents(store) == contents(kept) != {}


def test_repair_leaves_an_open_store_alone(store):
    with qpfdb.connect(store), pytest.raises(qpfdb.StoreLockedError, match="Close it"):
        qpfdb.repair(store)


@pytest.mark.parametrize("log_deleted", [False, True])
def test_a_repair_that_is_cut_short_is_finished_by_the_next_writer(store, monkeypatch, log_deleted):
    def die(path, original):
        if log_deleted:
            wal_of(path).unlink()
        raise SystemExit

    expected = tear(store)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(repair, "_swap", die)
        qpfdb.repair(store)
    with pytest.raises(qpfdb.StoreError, match="cut short"):
        contents(store)
    qpfdb.connect(store).close()
    assert contents(store) == expected


def test_a_log_that_a_kill_cut_short_is_not_called_damaged(store):
    leave_log(store)
    expected, first = contents(store), wal_of(store).stat().st_size
    change(store, f"{UNCLEAN}; UPDATE qpfdb_private.datasets SET name = 'unacknowledged'")
    log = wal_of(store).read_bytes()
    for size in range(len(log)):
        wal_of(store).write_bytes(log[:size])
        assert not read_log(store).is_broken
    wal_of(store).write_bytes(log[: first + 20])
    assert contents(store) == expected
