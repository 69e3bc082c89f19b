"""A small store in each format. `python -m tests.store.old_formats REVISION` writes that format's rows."""

import sys
from pathlib import Path

import duckdb

import qpfdb
from qpfdb.store import schema
from qpfdb.store.engine import make_engine
from qpfdb.store.tables import SCHEMA

from .stores import add_batch_run, add_stream_and_rules

FOLDER = Path(__file__).with_name("formats")
# What a format's sample holds beyond the one before.
ADDITIONS = {"0001": add_batch_run, "0002": add_stream_and_rules}


def make_old(path, revision, rows=True):
    """A store as the qpfdb of that format left it."""
    with make_engine(str(path)).begin() as connection:
        schema.upgrade(connection, revision)
        if rows:
            connection.connection.driver_connection.execute((FOLDER / f"{revision}.sql").read_text("utf-8"))


def make_new(path, revision):
    """The same sample, made by today's qpfdb."""
    with qpfdb.connect(path) as repository:
        for since, add in ADDITIONS.items():
            if since <= revision:
                add(repository)


def _literal(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    # A float is quoted, or DuckDB 1.5 would read it as a decimal and round it.
    if value is None or isinstance(value, int):
        return "NULL" if value is None else str(value)
    return "'{}'".format(str(value).replace("'", "''"))


def _dump(revision, folder):
    make_old(folder / "old.duckdb", revision, rows=False)
    make_new(folder / "new.duckdb", revision)
    yield f"-- Written by `python -m tests.store.old_formats {revision}`. Frozen once the format is released.\n"
    with duckdb.connect(folder / "old.duckdb") as old, duckdb.connect(folder / "new.duckdb") as new:
        for table, columns in old.execute(
            f"""SELECT table_name, string_agg('"' || column_name || '"', ', ' ORDER BY column_index)
            FROM duckdb_columns() JOIN duckdb_tables() t USING (table_oid, table_name)
            WHERE t.schema_name = '{SCHEMA}' AND table_name <> 'alembic_version' GROUP BY 1 ORDER BY 1"""
        ).fetchall():
            if rows := new.execute(f"SELECT {columns} FROM {SCHEMA}.{table} ORDER BY ALL").fetchall():
                values = ",\n".join(f"({', '.join(map(_literal, row))})" for row in rows)
                yield f"INSERT INTO {SCHEMA}.{table} ({columns}) VALUES\n{values};\n"


if __name__ == "__main__":
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        (FOLDER / f"{sys.argv[1]}.sql").write_text("".join(_dump(sys.argv[1], Path(scratch))), "utf-8")
