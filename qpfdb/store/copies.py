"""Whole copies of a store: published ones for BI tools, and the one that compacting swaps in."""

from __future__ import annotations

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from qpfdb.core.errors import InputError, StoreLockedError
from qpfdb.store import tables
from qpfdb.store.database import Database, is_lock_error, is_open_here, is_open_twice_error, lock_holder
from qpfdb.store.engine import STORAGE_VERSION, check_name, uninterrupted
from qpfdb.store.files import draft_of, put_in_place, wal_of

# Some file systems round a file's time down by up to this much.
_COARSEST_MICROSECONDS = 2_000_000


def publish(database: Database, target: Path, trusted: object = None) -> object:
    """Write a copy and rename it into place.

    Returns a mark of the file written. Given back as `trusted`, it vouches for a copy that this process is reading.
    """
    check_replaceable(database, target, trusted)
    with draft_of(target) as draft, database.exclusively() as connection:
        now = time.time_ns() // 1000
        _copy(connection.connection.driver_connection, draft, (now, _name_of(database)))
        # The file's time matches the one stored in it until any client writes to it.
        os.utime(draft, ns=(now * 1000, now * 1000))
        check_replaceable(database, target, trusted)
        put_in_place(draft, target, database.path)
        return _mark(target)


def _name_of(database: Database) -> str:
    return database.path.name.encode(errors="replace").decode() if database.path else ""


def _mark(path: Path) -> object:
    return path.stat().st_ino, path.stat().st_mtime_ns


def check_replaceable(database: Database, target: Path, trusted: object = None) -> None:
    check_name(target)
    if database.path and target.exists() and target.samefile(database.path):
        raise InputError(f"{target} is the store itself. Publish to another file.")
    if target.suffix == ".wal":
        raise InputError(f"DuckDB would take {target.name} for a log, and delete it. Use another name.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {target.parent}. Create it, or publish somewhere else.")
    if wal_of(target).exists():
        raise InputError(
            f"{wal_of(target)} holds changes to {target.name}, so that is left alone. Delete both, or use another name."
        )
    if target.exists() and not (target.is_file() and _is_untouched_copy(database, target, trusted)):
        raise InputError(
            f"{target} exists and is no untouched published copy, so it is left alone. Delete it, or use another name."
        )


def _is_untouched_copy(database: Database, target: Path, trusted: object) -> bool:
    if not is_open_here(target):
        try:
            with duckdb.connect(target, read_only=True, config={"autoinstall_known_extensions": False}) as copy:
                rows = copy.execute(f"SELECT epoch_us(published_at), store FROM {tables.published}").fetchall()
            if rows and rows[0][1] != _name_of(database):
                raise InputError(
                    f"{target} is a copy of another store, {rows[0][1]!r}. Delete it, or use another name."
                )
            return any(0 <= at - target.stat().st_mtime_ns // 1000 < _COARSEST_MICROSECONDS for at, _ in rows)
        except duckdb.Error as error:
            if is_lock_error(str(error)):
                raise StoreLockedError(
                    f"{target} is open for writing in {lock_holder(str(error))}, so it cannot be replaced. "
                    "Open copies read-only."
                ) from error
            if not is_open_twice_error(str(error)):
                return False
    if _mark(target) != trusted:
        raise StoreLockedError(f"{target} is open in this process, so it cannot be checked. Close it first.")
    return True


def compact(database: Database) -> tuple[int, int]:
    """Swap a fresh copy in for the store, holding the lock throughout. Returns the sizes before and after."""
    path = database.path
    if path is None or database.read_only:
        raise InputError("Only a store in a file, opened for writing, can be compacted.")
    with draft_of(path) as draft, database.exclusively() as connection:
        driver: Any = connection.connection.driver_connection
        driver.execute("CHECKPOINT")
        before = path.stat().st_size
        _copy(driver, draft)
        if draft.stat().st_size >= before:
            return before, before
        with uninterrupted():
            try:
                if os.name == "nt":
                    database.release()
                put_in_place(draft, path)
            finally:
                # A plain close could remove the log of a process that has just opened the new file.
                database.release(untouched=True)
        return before, path.stat().st_size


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


def _copy(driver: Any, draft: Path, published: tuple[int, str] | None = None) -> None:
    source = driver.execute("SELECT current_database()").fetchall()[0][0]
    literal, copy = str(draft).replace("'", "''"), f"draft_{secrets.token_hex(4)}"
    try:
        driver.execute(f"ATTACH '{literal}' AS {copy} (READ_WRITE, STORAGE_VERSION '{STORAGE_VERSION}')")
        _copy_all(driver, source, copy)
        driver.execute(f"DELETE FROM {copy}.{tables.published}")
        if published:
            driver.execute(f"INSERT INTO {copy}.{tables.published} VALUES (make_timestamp(?::BIGINT), ?)", published)
            driver.execute(f"UPDATE {copy}.{tables.runs} SET publish = NULL")
        driver.execute(f"CHECKPOINT {copy}")
    finally:
        with uninterrupted(), suppress(duckdb.Error):
            driver.execute(f"DETACH {copy}")
