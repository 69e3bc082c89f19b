"""Rebuilding a damaged store. The work is done on copies, and only one that passes every check replaces it."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

import duckdb
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from qpfdb.core.errors import QpfdbError, StoreError
from qpfdb.core.progress import progress
from qpfdb.store import schema, tables, torn
from qpfdb.store.copying import copy_store
from qpfdb.store.engine import first_line, is_interrupt, make_engine
from qpfdb.store.files import draft_of, put_in_place, wal_of
from qpfdb.store.interrupts import finished, uninterrupted
from qpfdb.store.locks import HeldElsewhere
from qpfdb.store.session import Session
from qpfdb.store.wal import Log

Verifier = Callable[[Session], list[str]]
RESTORE = "move it and any .wal file aside and restore a copy"


def mend(path: Path, log: Log, verify: Verifier, forced: bool) -> Path | None:
    """Rebuild the store if it is provably torn, or if `forced`. Returns where the original is kept, if it did.

    The caller holds the writer's lock, and has no connection to the store.
    """
    if not (forced or log.checkpoint is not None or is_half_swapped(path)):
        return None
    with _alone(path) as original:
        if is_half_swapped(path):
            _swap(path, original)
            original.close()
            return mend(path, Log(), verify, forced)
        if not (forced or torn.is_torn(original, log)):
            return None
        progress("Repairing")
        with draft_of(path) as rebuilt:
            _rebuild(path, original, rebuilt, verify)
            kept = next(name for number in count(1) if not (name := _kept_name(path, number)).exists())
            with uninterrupted():
                _copy_files(path, original, kept)
                put_in_place(rebuilt, _replacement_of(path), path)
                _swap(path, original)
                finished["repair"] += 1
    return kept


def is_half_swapped(path: Path) -> bool:
    """Whether a kill stopped a repair between deleting the log and renaming the rebuilt store."""
    return _replacement_of(path).exists()


def _replacement_of(path: Path) -> Path:
    """The name holds the store's time, so that a store restored meanwhile is never replaced."""
    return path.with_name(f".{path.name}.{path.stat().st_mtime_ns}.repaired")


def _kept_name(path: Path, number: int) -> Path:
    return path.with_name(f"{path.name}.before-repair-{number}")


def _swap(path: Path, original: BinaryIO) -> None:
    """The log goes first: the replacement has its commits already, and DuckDB would replay them."""
    wal_of(path).unlink(missing_ok=True)
    if sys.platform == "win32":
        original.close()
    put_in_place(_replacement_of(path), path)


@contextmanager
def _alone(path: Path) -> Iterator[BinaryIO]:
    """The store's file, locked as DuckDB locks it. Another client's checkpoint would look torn while it runs."""
    with path.open("r+b") as file:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise HeldElsewhere("another process") from None
        yield file


def _copy_files(path: Path, original: BinaryIO, target: Path) -> None:
    """Copy the store and its log. Opening the store a second time would drop the lock."""
    with draft_of(target) as draft:
        if wal_of(path).exists():
            shutil.copyfile(wal_of(path), draft)
            put_in_place(draft, wal_of(target), path)
        else:
            wal_of(target).unlink(missing_ok=True)
        original.seek(0)
        with draft.open("wb") as file:
            shutil.copyfileobj(original, file)
        put_in_place(draft, target, path)


def _rebuild(path: Path, original: BinaryIO, rebuilt: Path, verify: Verifier) -> None:
    """Metadata holds statistics and views. Copying the rows computes the first anew, and the second are reinstalled."""
    resealed = rebuilt.with_name("resealed")
    _copy_files(path, original, resealed)
    with resealed.open("r+b") as file:
        torn.reseal(file)
    try:
        with make_engine(str(resealed)).connect() as connection:
            connection.exec_driver_sql("PRAGMA disable_checkpoint_on_shutdown")
            if schema.stored_revision(connection) not in schema.revisions():
                raise StoreError("It is no store of a format that this qpfdb knows")
            connection.commit()
            copy_store(connection.connection.driver_connection, rebuilt)
        resealed.unlink()
        faults = _verified(rebuilt, verify)
    except Exception as error:  # Damaged values can break any code that reads them.
        if is_interrupt(error):
            raise KeyboardInterrupt from error
        if not isinstance(error, QpfdbError | duckdb.Error | DBAPIError):
            faults = [f"{type(error).__name__}: {error}"]
        else:
            faults = [error.message if isinstance(error, QpfdbError) else first_line(error)]
    if faults:
        raise StoreError(
            "\n".join([f"{path} cannot be repaired, and is left as it was: {RESTORE}. What went wrong:", *faults])
        )


def _verified(rebuilt: Path, verify: Verifier) -> list[str]:
    with make_engine(str(rebuilt)).connect() as connection:
        with connection.begin():
            if schema.stored_revision(connection) != schema.head_revision():
                schema.upgrade(connection)
            for table in tables.metadata.tables.values():
                connection.execute(select(table).limit(0)).all()  # This fails if damage has changed a name.
            schema.install_views(connection)
            faults = verify(Session(connection))
        connection.exec_driver_sql("CHECKPOINT")
    return faults
