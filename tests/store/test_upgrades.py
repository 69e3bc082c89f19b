"""Older, newer and foreign files."""

import lzma
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import qpfdb
from qpfdb.store import schema, tables

from . import released
from .old_formats import FOLDER, make_new, make_old
from .stores import baskets, change, contents, files, query

FIRST, HEAD = schema.revisions()[0], schema.head_revision()
COLUMNS = f"""SELECT table_name, column_name, data_type, is_nullable, column_default FROM information_schema.columns
    WHERE table_schema = '{tables.SCHEMA}' AND table_name <> 'alembic_version'
        AND table_name IN (SELECT table_name FROM duckdb_tables()) ORDER BY table_name, ordinal_position"""
LAYOUT = "SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns ORDER BY ALL"
# Ends without a checkpoint, as a crash does.
LEAVE_LOG = "PRAGMA disable_checkpoint_on_shutdown;"


@pytest.mark.parametrize("revision", schema.revisions())
def test_each_format_upgrades_to_what_today_would_store(tmp_path, revision):
    old, new = tmp_path / "old.duckdb", tmp_path / "new.duckdb"
    make_old(old, revision)
    make_new(new, revision)
    for path in (old, new):
        with qpfdb.connect(path) as repository:
            assert repository.upgraded_from == (revision if path == old and revision != HEAD else None)
            live = repository.stream("next", window="landmark", window_size=10, pane_size=5, min_support=3)
            assert live.push(baskets(10))
    assert contents(old) == contents(new)
    assert query(old, LAYOUT) == query(new, LAYOUT)


def test_reading_an_older_store_says_to_upgrade_it(launch, tmp_path):
    make_old(tmp_path / "old.duckdb", FIRST)
    change("old.duckdb", f"CREATE VIEW runs AS SELECT name AS outdated FROM {tables.runs}")
    change("old.duckdb", "COMMENT ON VIEW runs IS 'One row per run.'")
    before = files(tmp_path)
    launch("patterns", "old.duckdb").fails(2, "qpfdb upgrade old.duckdb")
    assert files(tmp_path) == before
    assert f"from format {FIRST}" in launch("upgrade", "old.duckdb").succeeds().out
    assert query("old.duckdb", "SELECT run FROM runs") == [("batch",)]


@pytest.mark.parametrize("clash", ["TABLE rules AS SELECT 1", "VIEW Rules AS SELECT 1"])
def test_an_upgrade_that_fails_at_its_last_step_changes_nothing(tmp_path, clash):
    make_old(tmp_path / "old.duckdb", FIRST)
    change(tmp_path / "old.duckdb", f"CREATE {clash}")
    before = files(tmp_path)
    with pytest.raises(qpfdb.InputError, match=r"'rules'.*Rename yours"):
        qpfdb.connect(tmp_path / "old.duckdb")
    assert files(tmp_path) == before


def newer(path, prefix=""):
    make_old(path, HEAD)
    change(path, f"{prefix} UPDATE {tables.SCHEMA}.alembic_version SET version_num = '9999'")


def sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE mine (a)")


REFUSED = {
    "newer.duckdb": (newer, "newer qpfdb"),
    "newer-with-log.duckdb": (lambda path: newer(path, LEAVE_LOG), "newer qpfdb"),
    "other.duckdb": (lambda path: change(path, "CREATE TABLE mine (a INT)"), "not a qpfdb store"),
    "other-with-log.duckdb": (lambda path: change(path, f"{LEAVE_LOG} CREATE TABLE mine (a INT)"), "not a qpfdb store"),
    "orders.csv": (lambda path: path.write_text("a,b\n1,2\n"), "not a qpfdb store"),
    "orders.txt": (lambda path: path.write_text("a b\n" * 5000), "not a qpfdb store"),
    "empty.duckdb": (Path.touch, "not a qpfdb store"),
    "lite.db": (sqlite, "not a qpfdb store"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_newer_store_or_another_file_is_refused_untouched(tmp_path, name):
    make, message = REFUSED[name]
    make(tmp_path / name)
    before = files(tmp_path)
    for read_only in (True, False):
        with pytest.raises(qpfdb.InputError, match=message):
            qpfdb.connect(tmp_path / name, read_only=read_only)
    assert files(tmp_path) == before


def test_alembic_upgrades_from_the_checkout(tmp_path, sample):
    path = tmp_path / "new.duckdb"
    command = [sys.executable, "-m", "alembic", "-x", f"store={path}", "upgrade", "head"]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    assert query(path, LAYOUT) == query(sample, LAYOUT)
    assert contents(path) == {}


def test_the_migrations_make_the_tables_that_the_code_declares(tmp_path, sample):
    make_old(tmp_path / "migrated.duckdb", HEAD, rows=False)
    assert query(sample, COLUMNS) == query(tmp_path / "migrated.duckdb", COLUMNS) != []


def view_rows(path, columns=None):
    """Each view's columns, or the given ones, and its rows."""
    columns = columns or dict(
        query(
            path,
            """SELECT view_name, string_agg('"' || column_name || '"', ', ' ORDER BY column_index)
            FROM duckdb_views() v JOIN duckdb_columns() c ON c.table_oid = v.view_oid
            WHERE v.schema_name = 'main' AND NOT v.internal GROUP BY 1""",
        )
    )
    return columns, {view: query(path, f"SELECT {own} FROM {view} ORDER BY ALL") for view, own in columns.items()}


def test_a_released_store_keeps_every_row_and_its_streams_go_on(tmp_path):
    old, new = tmp_path / "old.duckdb", tmp_path / "new.duckdb"
    old.write_bytes(lzma.decompress((FOLDER / "0002.duckdb.xz").read_bytes()))
    columns, before = view_rows(old)
    assert all(before.values()) and len(before) == 14
    with qpfdb.connect(old) as repository:
        assert repository.upgraded_from == "0002"
    assert view_rows(old, columns)[1] == before
    assert all(now.startswith(columns[view]) for view, now in view_rows(old)[0].items() if view in columns)
    with qpfdb.connect(new) as repository:
        released.fill(repository)
    assert contents(old) == contents(new)
    for path in (old, new):
        with qpfdb.connect(path) as repository:
            released.go_on(repository)
    assert contents(old) == contents(new)


def test_an_upgraded_stream_reads_order_lines_as_it_did(tmp_path):
    make_old(path := tmp_path / "old.duckdb", "0002")
    change(path, f"UPDATE {tables.transactions} SET label = 'T' || tid")
    change(path, f"""UPDATE {tables.runs} SET inputs = '{{"transaction": ["order"], "item": "item"}}'""")
    for name, key in (("a.csv", "A1"), ("b.csv", "B1")):
        (tmp_path / name).write_text(f"order,item,qty,date\n{key},tea,-1,2026-01-02\n{key}2,jam,1,2026-01-01\n")
    with qpfdb.connect(path) as repository:
        live = repository.stream("live")
        list(live.feed(tmp_path / "a.csv"))
        list(live.feed(tmp_path / "b.csv", quantity="qty"))
        added = repository.sql("SELECT label FROM transactions WHERE tid > 12 ORDER BY tid")
        assert [row["label"] for row in added] == ["A1", "A12", "B12"]


def test_an_export_that_overlaps_files_loaded_together_in_an_older_format_is_not_doubled(tmp_path):
    make_old(path := tmp_path / "old.duckdb", "0002")
    columns = "dataset_id, source_id, name, location, digest, first_tid, last_tid"
    change(path, f"INSERT INTO {tables.sources} ({columns}) SELECT 1, n, n, n, n, 1, 12 FROM range(101, 103) t(n)")
    with qpfdb.connect(path) as repository:
        stored = repository.sql("SELECT items FROM transactions WHERE tid > 6 ORDER BY tid").to_arrow()
        pq.write_table(stored, export := tmp_path / "export.parquet")
        with pytest.raises(qpfdb.InputError, match="6 transactions in a row"):
            repository.dataset().append(export)
        assert repository.dataset().append(export, on_conflict="merge").transactions == 0
