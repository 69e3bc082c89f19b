"""Compacting, checking, and what users keep in a store."""

import signal
import stat
from pathlib import Path

import pytest

import qpfdb
from qpfdb.store import checks, schema
from qpfdb.store import tables as t

from .old_formats import make_old
from .stores import change, contents, files, query

WASTE = "CREATE TABLE waste AS SELECT random() FROM range(600000)"
OWN = """
    CREATE TYPE aisle AS ENUM ('dairy', 'bakery');
    CREATE SEQUENCE ids;
    CREATE TABLE products (id INT PRIMARY KEY DEFAULT nextval('ids'), name TEXT, aisle aisle, loud AS (upper(name)));
    CREATE TABLE prices (id INT REFERENCES products (id), price DECIMAL(6, 2));
    CREATE TABLE audits (id INT REFERENCES products (id));
    CREATE INDEX by_price ON prices (price);
    INSERT INTO products (name, aisle) VALUES ('milk', 'dairy');
    INSERT INTO prices VALUES (1, 1.10);
    INSERT INTO audits VALUES (1);
    COMMENT ON TABLE products IS 'Mine.';
    CREATE MACRO doubled(x) AS 2 * x;
    CREATE SCHEMA reports;
    CREATE VIEW reports.priced AS SELECT loud, doubled(price)::TEXT FROM products JOIN prices USING (id);
    CREATE TABLE gone (a INT); CREATE VIEW reports.dangling AS FROM gone; DROP TABLE gone;
"""
OWN_LAYOUT = """
    SELECT sql, comment FROM duckdb_tables() WHERE schema_name = 'main'
    UNION ALL SELECT sql, comment FROM duckdb_indexes()
    UNION ALL SELECT sql, comment FROM duckdb_views() WHERE schema_name = 'reports' ORDER BY ALL"""


def waste(store):
    change(store, WASTE)
    change(store, "DROP TABLE waste")


def test_compact_shrinks_the_file_and_keeps_the_rest(store, tmp_path):
    waste(store)
    store.chmod(0o640)
    before, size = contents(store), store.stat().st_size
    with qpfdb.connect(store) as repository:
        assert repository.compact() == (size, store.stat().st_size)
        assert store.stat().st_size < size
        assert contents(store) == before
        repository.dataset().append([["later"]])
    assert contents(store)["transactions"][0] == 13
    assert stat.S_IMODE(store.stat().st_mode) == 0o640
    assert list(files(tmp_path)) == [store.name]


def test_own_objects_survive_upgrade_drop_compact_and_publish(tmp_path):
    store, copy = tmp_path / "old.duckdb", tmp_path / "copy.duckdb"
    make_old(store, schema.revisions()[0])
    change(store, OWN)
    layout = query(store, OWN_LAYOUT)
    waste(store)
    with qpfdb.connect(store) as repository:
        repository.sql("CREATE VIEW best AS SELECT pattern FROM patterns")
        repository.drop_dataset("shop", drop_runs=True)
        before, after = repository.compact()
        assert after < before
        repository.publish(copy)
    for path in (store, copy):
        assert query(path, OWN_LAYOUT) == layout
        assert query(path, "FROM reports.priced") == [("MILK", "2.20")]
        assert query(path, "FROM best") == []
    change(store, "INSERT INTO products (name) VALUES ('tea')")
    assert query(store, "SELECT id FROM products ORDER BY id") == [(1,), (2,)]


DRAFT = """
import pathlib, sys
from qpfdb.store.files import draft_of
with draft_of(pathlib.Path("shop.duckdb")) as draft:
    draft.write_text("half")
    print(draft, flush=True)
    sys.stdin.read()
"""


def test_a_draft_is_private_and_is_cleared_once_its_process_has_died(launch, store, tmp_path):
    writer = launch(code=DRAFT, stdin=True).says("qpfdb-draft")
    draft = tmp_path / writer.out.strip()
    assert stat.S_IMODE(draft.parent.stat().st_mode) & 0o077 == 0
    launch("compact", store).succeeds()
    assert draft.exists()
    writer.signal(signal.SIGKILL).wait()
    launch("compact", store).succeeds()
    assert list(files(tmp_path)) == [store.name]


BATCH = "run_id = 1"
DAMAGE = [
    (f"DELETE FROM {t.transactions} WHERE tid = 5", "its tids are not 1 to"),
    (f"UPDATE {t.transactions} SET tid = 4 WHERE tid = 5", "its tids are not 1 to"),
    (f"DELETE FROM {t.datasets}", "'#1': its tids are not 1 to"),
    (f"UPDATE {t.items} SET item = 'same' WHERE item_id < 2", "ids and names"),
    (f"UPDATE {t.items} SET item_id = -1 WHERE item_id = 0", "ids and names"),
    (f"UPDATE {t.transactions} SET size = size + 1 WHERE tid = 5", "size or time"),
    (f"UPDATE {t.transactions} SET size = NULL WHERE tid = 5", "size or time"),
    (f"UPDATE {t.transactions} SET moment = -tid", "size or time"),
    (f"DELETE FROM {t.tidlists} WHERE item_id = 1", "tidlists and its transactions"),
    (f"UPDATE {t.tidlists} SET support = support + 1", "tidlists and its transactions"),
    (f"UPDATE {t.tidlists} SET tids = list_reverse(tids)", "tidlists and its transactions"),
    (f"UPDATE {t.transactions} SET item_ids = list_transform(item_ids, lambda i: 9 - i)", "tidlists and its"),
    (f"INSERT INTO {t.marks} VALUES (1, 7, 0, 0)", "what was read from a file"),
    (f"UPDATE {t.transactions} SET source_id = 7 WHERE tid = 5", "from a source that is not stored"),
    (f"UPDATE {t.datasets} SET first_offset = 60", "first or last offset"),
    (f"UPDATE {t.transactions} SET moment = 0, utc_offset = tid", "size or time"),
    (f"INSERT INTO {t.lines} (dataset_id, tid) VALUES (1, 13)", "order lines do not fit"),
    (f"INSERT INTO {t.lines} (dataset_id, tid, quantity) VALUES (1, 1, [])", "order lines do not fit"),
    (f"INSERT INTO {t.lines} (dataset_id, tid, name) VALUES (1, 1, [1])", "counts of names and categories"),
    (f"INSERT INTO {t.descriptions} VALUES (1, 1, 0, 'name', 'Milk', 1)", "counts of names and categories"),
    (f"UPDATE {t.items} SET category = 'dairy' WHERE item_id = 0", "not its commonest"),
    (f"INSERT INTO {t.attributes} VALUES (1, 0, 1, 'France')", "an attribute is repeated, or lacks"),
    (f"UPDATE {t.checkpoints} SET snapshot = 1", "'live': its checkpoint"),
    (f"UPDATE {t.checkpoints} SET last_tid = 12", "'live': its checkpoint"),
    (f"DELETE FROM {t.checkpoints}", "'live': its checkpoint"),
    (f"UPDATE {t.checkpoints} SET next_pattern_id = 1", "'live': its checkpoint"),
    (f"DELETE FROM {t.snapshots} WHERE {BATCH}", "'batch': its checkpoint"),
    (f"UPDATE {t.snapshots} SET last_tid = 13 WHERE {BATCH}", "'batch': a snapshot covers"),
    (f"DELETE FROM {t.new_patterns} WHERE length = 2 AND {BATCH}", "'batch': a snapshot's pattern count"),
    (f"DELETE FROM {t.new_patterns} WHERE pattern_id = 0 AND NOT {BATCH}", "'live': a snapshot's pattern count"),
    (f"DELETE FROM {t.rule_sides} WHERE side = 0", "'batch': a rule"),
    (f"UPDATE {t.new_patterns} SET support = support + 1", "'batch': its newest patterns disagree"),
    (f"UPDATE {t.later_measures} SET periodicity = periodicity + 1", "'live': its newest patterns disagree"),
    (f"UPDATE {t.terms} SET text = 'unknown' WHERE term_id = 1", "a pattern holds an item"),
    (f"INSERT INTO {t.terms} (term_id) VALUES (99)", "list of terms has a gap"),
]


@pytest.fixture(scope="module")
def damageable(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("damage") / "shop.duckdb"
    path.write_bytes(sample.read_bytes())
    with qpfdb.connect(path) as repository:
        assert repository.check() == []
        yield repository


@pytest.mark.parametrize(("damage", "report"), DAMAGE, ids=[damage.replace(f"{t.SCHEMA}.", "") for damage, _ in DAMAGE])
def test_check_finds(damageable, damage, report):
    with pytest.raises(InterruptedError), damageable.atomic():
        damageable.sql(damage)
        found = damageable.check()
        raise InterruptedError
    assert any(report in fault for fault in found), found


def test_each_kind_of_fault_has_a_case():
    for fault in checks._DATASET_FAULTS | checks._RUN_FAULTS:
        assert any(report.rpartition(": ")[2] in fault for _, report in DAMAGE), fault


def test_the_command_reports_damage(launch, store):
    assert "Check passed" in launch("info", store, "--check").succeeds().out
    change(store, DAMAGE[0][0])
    launch("info", store, "--check").fails(1, "damaged", "Dataset 'shop'")


def test_a_dropped_view_is_noticed_and_restored(cli, store):
    cli("sql", store, "DROP VIEW pattern_tree", "--write")
    assert "pattern_tree is missing" in cli("info", store, "--check", status=1).err
    cli("upgrade", store)
    cli("info", store, "--check")


def test_a_copy_of_another_store_is_not_overwritten(cli, store):
    cli("publish", store, "backup.duckdb")
    Path("other.duckdb").write_bytes(store.read_bytes())
    assert "another store" in cli("publish", "other.duckdb", "backup.duckdb", status=2).err
