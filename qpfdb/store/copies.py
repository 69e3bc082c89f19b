"""Whole copies of a store: published ones for BI tools, and the one that compacting swaps in."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

import duckdb

from qpfdb.core.errors import InputError, StoreLockedError
from qpfdb.store import tables
from qpfdb.store.copying import copy_store
from qpfdb.store.database import Database, is_open_here
from qpfdb.store.engine import check_name
from qpfdb.store.files import draft_of, put_in_place, wal_of
from qpfdb.store.interrupts import finished, uninterrupted
from qpfdb.store.locks import holder_in, is_open_twice_error
from qpfdb.store.targets import check_not_store

# Some file systems round a file's time down by up to this much.
_COARSEST_MICROSECONDS = 2_000_000


def publish(database: Database, target: Path, trusted: object = None) -> object:
    """Write a copy and rename it into place.

    Returns a stamp of the new file. Pass it as `trusted` next time, to replace a copy that this process has open.
    """
    check_replaceable(database, target, trusted)
    with draft_of(target) as draft, database.exclusively() as connection:
        now = time.time_ns() // 1000
        copy_store(connection.connection.driver_connection, draft, (now, _name_of(database)))
        # The file's time matches the one stored in it until any client writes to it.
        os.utime(draft, ns=(now * 1000, now * 1000))
        check_replaceable(database, target, trusted)
        with uninterrupted():
            put_in_place(draft, target, database.path)
            finished["publish"] += 1
        return _mark(target)


def _name_of(database: Database) -> str:
    return database.path.name.encode(errors="replace").decode() if database.path else ""


def _mark(path: Path) -> object:
    return path.stat().st_ino, path.stat().st_mtime_ns


def check_replaceable(database: Database, target: Path, trusted: object = None) -> None:
    check_name(target)
    check_not_store(database, target)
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
            if holder := holder_in(str(error)):
                raise StoreLockedError(
                    f"{target} is open for writing in {holder}, so it cannot be replaced. Open copies read-only."
                ) from error
            if not is_open_twice_error(str(error)):
                return False
    if _mark(target) != trusted:
        raise StoreLockedError(f"{target} is open in this process, so it cannot be checked. Close it first.")
    return True


def compact(database: Database, always: bool = False) -> tuple[int, int]:
    """Swap a fresh copy in for the store, holding the lock throughout. Returns the sizes before and after.

    A copy that is no smaller is swapped in only with `always`.
    """
    path = database.path
    if path is None or database.read_only:
        raise InputError("Only a store in a file, opened for writing, can be compacted.")
    with draft_of(path) as draft, database.exclusively() as connection:
        driver: Any = connection.connection.driver_connection
        driver.execute("CHECKPOINT")
        before = path.stat().st_size
        copy_store(driver, draft)
        if draft.stat().st_size >= before and not always:
            return before, before
        with uninterrupted():
            try:
                if os.name == "nt":
                    database.release()
                put_in_place(draft, path)
                finished["compact"] += 1
            finally:
                # A plain close could remove the log of a process that has just opened the new file.
                database.release(untouched=True)
        return before, path.stat().st_size
