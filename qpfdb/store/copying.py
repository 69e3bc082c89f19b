"""Copying all that a store holds into a fresh file."""

from __future__ import annotations

import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from qpfdb.core.errors import InputError
from qpfdb.store import tables
from qpfdb.store.engine import STORAGE_VERSION
from qpfdb.store.interrupts import uninterrupted


def _quoted(*names: str) -> str:
    return ".".join('"{}"'.format(name.replace('"', '""')) for name in names)


def _copy_all(driver: Any, source: str, copy: str) -> None:
    whole = f"COPY FROM DATABASE {_quoted(source)} TO {copy}"
    if not driver.execute("FROM duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY'").fetchall():
        driver.execute(whole)
        return
    # DuckDB 1.5 fills tables in any order. A user's foreign keys need the order in which they were made.
    driver.execute(f"{whole} (SCHEMA)")
    for schema, name, columns in driver.execute(
        """SELECT t.schema_name, t.table_name, list((c.column_name, c.column_default IS NULL))
        FROM duckdb_tables() t JOIN duckdb_columns() c USING (database_oid, table_oid)
        WHERE t.database_name = ? GROUP BY t.schema_name, t.table_name, table_oid ORDER BY table_oid""",
        [copy],
    ).fetchall():
        into = _quoted(copy, schema, name)
        stored = ", ".join(_quoted(column) for column, plain in columns if plain or _is_stored(driver, into, column))
        try:
            driver.execute(f"INSERT INTO {into} ({stored}) SELECT {stored} FROM {_quoted(source, schema, name)}")
        except duckdb.ConstraintException as error:
            raise InputError(
                f"DuckDB cannot copy your table {name!r}, whose foreign key refers to itself. Remake it without that."
            ) from error


def _is_stored(driver: Any, table: str, column: str) -> bool:
    """The catalog shows a generated column just like one with a default."""
    try:
        driver.execute(f"EXPLAIN INSERT INTO {table} ({_quoted(column)}) VALUES (NULL)").fetchall()
    except duckdb.BinderException as error:
        if "generated column" not in str(error):
            raise
        return False
    return True


def copy_store(driver: Any, draft: Path, published: tuple[int, str] | None = None) -> None:
    """`published` marks the copy as one for BI tools, with its time and the name of its store."""
    source = driver.execute("SELECT current_database()").fetchall()[0][0]
    literal, copy = str(draft).replace("'", "''"), f"draft_{secrets.token_hex(4)}"
    try:
        driver.execute(f"ATTACH '{literal}' AS {copy} (READ_WRITE, STORAGE_VERSION '{STORAGE_VERSION}')")
        _copy_all(driver, source, copy)
        if _has_marks(driver, copy):
            driver.execute(f"DELETE FROM {copy}.{tables.published}")
        if published:
            driver.execute(f"INSERT INTO {copy}.{tables.published} VALUES (make_timestamp(?::BIGINT), ?)", published)
            driver.execute(f"UPDATE {copy}.{tables.runs} SET publish = NULL")
        driver.execute(f"CHECKPOINT {copy}")
    finally:
        with uninterrupted(), suppress(duckdb.Error):
            driver.execute(f"DETACH {copy}")


def _has_marks(driver: Any, copy: str) -> bool:
    """A store of the first format, which `repair` may copy, has no table for the mark."""
    found = "FROM duckdb_tables() WHERE database_name = ? AND schema_name = ? AND table_name = ?"
    return bool(driver.execute(found, [copy, tables.SCHEMA, tables.published.name]).fetchall())
