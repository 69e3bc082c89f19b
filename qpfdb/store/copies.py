"""Whole copies of a store: published ones for BI tools, and the one that compacting swaps in."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from qpfdb.model.errors import InputError, StoreLockedError
from qpfdb.store import tables
from qpfdb.store.database import Database, is_open_here
from qpfdb.store.engine import STORAGE_VERSION
from qpfdb.store.files import draft_of, put_in_place, wal_of

_COPY = "qpfdb_draft"


def publish(database: Database, target: Path, trusted: object = None, patient: bool = False) -> object:
    """Write a copy and rename it into place.

    Returns a mark of the file written. Given back as `trusted`, it spares the check of what is overwritten.
    """
    with draft_of(target) as draft, database.exclusively(patient) as connection:
        if trusted is None or _mark(target) != trusted:
            check_replaceable(database, target)
        _copy(connection.connection.driver_connection, draft, published=True)
        put_in_place(draft, target, database.path)
        return _mark(target)


def _mark(path: Path) -> object:
    return path.exists() and (path.stat().st_ino, path.stat().st_mtime_ns, wal_of(path).exists())


def check_replaceable(database: Database, target: Path) -> None:
    if database.path and target.exists() and target.samefile(database.path):
        raise InputError(f"{target} is the store itself. Publish to another file.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {target.parent}. Create it, or publish somewhere else.")
    if not target.exists() and not wal_of(target).exists():
        return
    try:
        if not wal_of(target).exists() and not is_open_here(target):
            with duckdb.connect(target, read_only=True, config={"autoinstall_known_extensions": False}) as copy:
                if copy.execute(f"SELECT * FROM {tables.published}").fetchall():
                    return
    except duckdb.Error as error:
        if "Could not set lock" in str(error) or "different configuration" in str(error):
            raise StoreLockedError(
                f"{target} is open for writing elsewhere, or in this process, so it cannot be replaced. "
                "Open copies read-only, from another process."
            ) from error
    raise InputError(
        f"{target} exists and is no untouched published copy, so it is left alone. Delete it, or use another name."
    )


def compact(database: Database) -> tuple[int, int]:
    """Swap a fresh copy in for the store, holding the lock throughout. Returns the sizes before and after."""
    path = database.path
    if path is None or database.read_only:
        raise InputError("Only a store in a file, opened for writing, can be compacted.")
    with draft_of(path) as draft, database.exclusively() as connection:
        driver: Any = connection.connection.driver_connection
        driver.execute("CHECKPOINT")
        before = path.stat().st_size
        _copy(driver, draft, published=False)
        if draft.stat().st_size >= before:
            return before, before
        # Otherwise closing the old file could remove the log of a process that has just opened the new one.
        driver.execute("PRAGMA disable_checkpoint_on_shutdown")
        try:
            if os.name == "nt":
                database.release()
            put_in_place(draft, path)
        finally:
            database.release()
        return before, path.stat().st_size


def _copy(driver: Any, draft: Path, published: bool) -> None:
    source = driver.execute("SELECT current_database()").fetchone()[0].replace('"', '""')
    literal = str(draft).replace("'", "''")
    driver.execute(f"ATTACH '{literal}' AS {_COPY} (READ_WRITE, STORAGE_VERSION '{STORAGE_VERSION}')")
    try:
        driver.execute(f'COPY FROM DATABASE "{source}" TO {_COPY}')
        if published:
            driver.execute(f"INSERT INTO {_COPY}.{tables.published} VALUES (make_timestamp(epoch_us(now())))")
            driver.execute(f"UPDATE {_COPY}.{tables.runs} SET publish = NULL")
        driver.execute(f"CHECKPOINT {_COPY}")
    finally:
        with suppress(duckdb.Error):
            driver.execute(f"DETACH {_COPY}")
