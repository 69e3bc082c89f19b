"""Opening a store, sharing it inside a process, and its transactions."""

from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from sqlalchemy import Connection, Engine, select
from sqlalchemy.exc import DBAPIError

from qpfdb.core import memory
from qpfdb.core.errors import InputError, QpfdbError, StoreError, StoreLockedError
from qpfdb.core.progress import note
from qpfdb.store import repair, schema, tables, torn
from qpfdb.store.engine import (
    MemoryLimit,
    abandon,
    check_name,
    first_line,
    full_message,
    is_interrupt,
    make_engine,
    spill_folder,
)
from qpfdb.store.files import PathLike, draft_of, is_duckdb_file, put_if_absent, resolved, wal_of
from qpfdb.store.interrupts import finished, uninterrupted
from qpfdb.store.locks import HeldElsewhere, WriterLock, check_no_writer, holder_in, is_open_twice_error
from qpfdb.store.repair import RESTORE, Verifier
from qpfdb.store.session import Memory, Session
from qpfdb.store.wal import read_log

LOCK_WAIT_SECONDS = 3.0
_STEP_FAILED = "A step of this transaction failed, so none of it was stored."


class _Link:
    """A process's one connection to a store. Sharing it keeps threads and repositories in step."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.process = os.getpid()
        self.engines: dict[bool, Engine] = {}
        self.connection: Connection | None = None
        self.writer_lock: WriterLock | None = None
        self.writable = self.doomed = self.changed = False
        self.session: Session | None = None
        self.memory: Memory = {}
        self.memory_limit = MemoryLimit()
        self.users: weakref.WeakSet[Database] = weakref.WeakSet()
        _all_links.add(self)

    def disconnect(self, untouched: bool = False) -> None:
        """With `untouched`, the file and its log stay as they are. DuckDB would otherwise merge them."""
        with uninterrupted():
            connection, self.connection, self.memory = self.connection, None, {}
            if connection is not None:
                with suppress(duckdb.Error, DBAPIError):
                    if untouched:
                        connection.rollback()
                        connection.exec_driver_sql("PRAGMA disable_checkpoint_on_shutdown")
                with suppress(duckdb.Error, DBAPIError):
                    connection.close()
            writer_lock, self.writer_lock = self.writer_lock, None
            if writer_lock is not None:
                writer_lock.release()

    def __del__(self) -> None:
        if self.process == os.getpid():
            self.disconnect()


_all_links: weakref.WeakSet[_Link] = weakref.WeakSet()
_links: weakref.WeakValueDictionary[Path, _Link] = weakref.WeakValueDictionary()
_links_lock = threading.RLock()
_inherited: list[_Link] = []


def _after_fork() -> None:
    """Were a child to close what it inherits, DuckDB would delete the log that the parent still writes to."""
    global _links_lock
    _links_lock = threading.RLock()
    for link in _all_links:
        if link.connection is not None:
            abandon(link.connection)
            abandon(link.writer_lock)
            _inherited.append(link)
    if "duckdb_sqlalchemy" in sys.modules:
        # The dialect opens DuckDB's default connection, which crashes a child that closes it on exit.
        abandon(duckdb.default_connection())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _open_as(path: Path) -> Path | None:
    """The name under which this process holds that file, if it does."""
    with _links_lock:
        for held, link in list(_links.items()):
            with suppress(OSError):
                if link.connection and held.samefile(path):
                    return held
    return None


def is_open_here(path: Path) -> bool:
    """Whether this process holds that store. Opening it as a plain file would silently drop the lock."""
    return _open_as(path) is not None


class Database:
    """A store, connected when first needed and again after `release`.

    A writer rebuilds the store if a crash has provably torn it, or with `rebuild`. `verify` lists the result's faults.
    """

    def __init__(
        self, path: PathLike | None, read_only: bool, create: bool, verify: Verifier, rebuild: bool = False
    ) -> None:
        self._verify, self._rebuild = verify, rebuild
        self.kept_original: Path | None = None
        self.path = None if path is None or str(path) == ":memory:" else resolved(path)
        self.name = "The in-memory store" if self.path is None else str(path)
        self.read_only, self.closed, self.created = read_only, False, False
        self.upgraded_from: str | None = None
        if self.path is None and read_only:
            raise InputError("An in-memory store starts empty, so it cannot be read-only. Give a store's path.")
        if self.path:
            check_name(self.path)
            if rebuild and is_open_here(self.path):
                raise StoreLockedError(f"{self.name} is open in this process. Close it before repairing it.")
            self.path = _open_as(self.path) or self.path
        with _links_lock:
            link = _Link() if self.path is None else _links.setdefault(self.path, _Link())
            if link.process != os.getpid() and link.connection is None and self.path:
                link = _links[self.path] = _Link()
        self._link = link
        if self.path and create and not read_only and not self.path.exists():
            with self._translated():
                self.created = _create(self.path)
        with self.transaction():
            link.users.add(self)

    @contextmanager
    def transaction(self, write: bool = False, patient: bool = False) -> Iterator[Session]:
        """Commit whole or not at all. One inside another joins it. If `patient`, wait out any lock."""
        link = self._link
        if self.closed:
            raise InputError("This repository is closed. Fetch results before closing it, or connect again.")
        if write and self.read_only:
            raise InputError(f"{self.name} is open read-only. Connect without read_only=True to change it.")
        if link.process != os.getpid():
            raise StoreLockedError(
                f"{self.name} was open when this process was forked from its parent. Close it before forking, "
                "and connect in the child."
            )
        with link.lock, self._translated():
            if link.session is not None:
                link.changed |= write
                try:
                    link.memory_limit.follow_cap(link.session.driver)
                    yield link.session
                except BaseException:
                    link.doomed |= write
                    raise
                return
            connection = self._connection(patient)
            session = Session(connection, self.path, link.memory)
            link.doomed, link.changed, committed = False, write, False
            try:
                with uninterrupted():
                    link.session = session
                    connection.begin()
                    link.memory_limit.follow_cap(session.driver)
                yield session
                if link.doomed:
                    raise StoreError(_STEP_FAILED)
                if link.changed or session.on_rollback:
                    # Even a failed query aborts the transaction, and DuckDB's COMMIT then rolls back without a word.
                    session.driver.execute("SELECT 1").fetchall()
                with uninterrupted():
                    link.session = None
                    self._commit(connection)
                    committed = True
                    finished["commit"] += link.changed
            except BaseException as error:
                if not committed:  # Else it is a Ctrl-C that waited for the commit.
                    with uninterrupted():
                        link.session = None
                        self._recover(connection, error)
                        for undo in session.on_rollback:
                            undo()
                raise

    def _commit(self, connection: Connection) -> None:
        try:
            connection.commit()
        except (duckdb.Error, DBAPIError) as error:
            if not _is_committed(error):
                raise
            self._recover(connection, error)

    def _recover(self, connection: Connection, error: BaseException) -> None:
        """Roll back, and let go of a connection that can do no more."""
        self._link.memory.clear()
        try:
            connection.rollback()
        except (duckdb.Error, DBAPIError):
            self.release()
        if _is_fatal(error):
            self.release()

    @property
    def in_transaction(self) -> bool:
        with self._link.lock:
            return self._link.session is not None

    @contextmanager
    def exclusively(self, patient: bool = False) -> Iterator[Connection]:
        """The connection, outside any transaction, with no other thread using it."""
        with self._link.lock, self._translated():
            if self._link.session is not None:
                raise InputError("This cannot be part of a larger transaction. Call it outside `atomic`.")
            self._link.memory.clear()
            yield self._connection(patient)

    def release(self, untouched: bool = False) -> None:
        """Let go of the file until it is next needed. With `untouched`, closing it writes and deletes nothing."""
        if self.path is not None and self._link.process == os.getpid():
            with self._link.lock:
                if self._link.session is None:
                    self._link.disconnect(untouched)

    def trim_cache(self) -> None:
        if self.path is not None and not self.in_transaction:
            with self.transaction(patient=True) as session, uninterrupted():
                self._link.memory_limit.trim(session.driver)

    def close(self) -> None:
        self.closed = True
        if self._link.process == os.getpid():
            with self._link.lock:
                self._link.users.discard(self)
                if self._link.session is None and all(user.read_only for user in self._link.users):
                    self._link.disconnect()

    def discard_if_empty(self) -> None:
        """Delete a store that holds no dataset, while still locking out anyone who might add one."""
        with suppress(QpfdbError, OSError), self.transaction() as session:
            if (
                self.path
                and session.scalar(select(tables.datasets)) is None
                and not schema.user_objects(session.connection)
            ):
                self.path.unlink()
                wal_of(self.path).unlink(missing_ok=True)

    def stamp(self) -> object:
        """A value that changes when any process writes to the store."""
        files = () if self.path is None else (self.path, wal_of(self.path))
        with suppress(FileNotFoundError):
            return [(info.st_mtime_ns, info.st_size) for info in (file.stat() for file in files if file.exists())]
        return None

    def _connection(self, patient: bool) -> Connection:
        link = self._link
        if link.connection is not None and (link.writable or self.read_only):
            return link.connection
        link.disconnect()
        try:
            connection = self._connect(patient)
            with connection.begin() as opening:
                if older := self._check_format(connection):
                    with uninterrupted():
                        opening.commit()
                        self.upgraded_from = older
                        finished["upgrade"] += 1
        except BaseException:
            link.disconnect(untouched=True)
            raise
        return connection

    def _connect(self, patient: bool) -> Connection:
        """Try until no other process is in the way."""
        deadline, told = time.monotonic() + LOCK_WAIT_SECONDS, False
        while True:
            try:
                return self._connect_once()
            except HeldElsewhere as held:
                self._link.disconnect(untouched=True)
                if not patient and time.monotonic() > deadline:
                    raise StoreLockedError(
                        f"{self.name} is in use by {held}. DuckDB admits one writer or several readers: stop that "
                        "process or wait for it, or let readers use a copy made by `qpfdb publish` or "
                        "`stream --publish`."
                    ) from None
                if patient and not told and time.monotonic() > deadline - LOCK_WAIT_SECONDS + 0.5:
                    note(f"Waiting: {self.name} is in use by {held}. Nothing is lost meanwhile.")
                    told = True
                time.sleep(0.05)

    def _connect_once(self) -> Connection:
        link, path = self._link, self.path
        if self.read_only not in link.engines:
            link.engines[self.read_only] = make_engine(str(path) if path else None, self.read_only)
        if path:
            self._prepare(path)
        inode = path and path.stat().st_ino
        try:
            with uninterrupted():
                link.connection, link.writable = link.engines[self.read_only].connect(), not self.read_only
                link.memory_limit = MemoryLimit()
        except (duckdb.Error, DBAPIError) as error:
            raise self._opening_error(error) from error
        if inode != (path and path.stat().st_ino):
            raise HeldElsewhere("a process that has just replaced it")
        return link.connection

    def _prepare(self, path: Path) -> None:
        """Take or respect the writer's lock, and deal with what a crash has left. Only a writer changes anything."""
        if not path.is_file():
            raise InputError(
                f"There is no store at {self.name}. Check the path, or make one with `qpfdb load` or `qpfdb mine`."
            )
        try:
            with uninterrupted():
                if self.read_only:
                    check_no_writer(path)
                else:
                    self._link.writer_lock = WriterLock(path)
            if (log := read_log(path)).is_broken:
                raise StoreError(
                    f"The log {wal_of(path)} is damaged. Restore a copy of the store, or move the log aside to go on "
                    "without the commits that it holds."
                )
            if self.read_only:
                if repair.is_half_swapped(path):
                    raise StoreError(f"A repair of {self.name} was cut short. Run `qpfdb repair {self.name}`.")
            elif kept := repair.mend(path, log, self._verify, self._rebuild):
                if not self._rebuild:
                    note(
                        f"A crash had torn {self.name}. It is rebuilt and checked, and the original is kept as {kept}."
                    )
                self.kept_original, self._rebuild = kept, False
        except OSError as error:
            raise StoreError(
                f"{self.name} cannot be opened ({error}). Check the free disk space, and the permissions of the "
                "store and its folder."
            ) from error

    def _opening_error(self, error: BaseException) -> Exception:
        message = first_line(error)
        if holder := holder_in(full_message(error)):
            return HeldElsewhere(holder)
        if is_open_twice_error(message):
            return StoreError(f"{self.name} is open in another DuckDB connection of this process. Close that first.")
        if "Cannot open file" in message:
            return InputError(f"{self.name} cannot be opened ({message}). Check its permissions.")
        if self.path and self.path.is_file() and not is_duckdb_file(self.path):
            return self._not_a_store()
        if torn.is_checksum_error(message):
            return self._damaged(message)
        return StoreError(f"{self.name} cannot be opened ({message}). Update DuckDB, or {RESTORE}.")

    def _damaged(self, message: str) -> StoreError:
        return StoreError(
            f"{self.name} is damaged, by a crash or on the disk ({message}). Run `qpfdb repair {self.name}`, which "
            f"keeps the original; or {RESTORE}."
        )

    def _not_a_store(self) -> InputError:
        return InputError(
            f"{self.name} is not a qpfdb store. The store comes first and a data file after it, "
            "as in `qpfdb load shop.duckdb orders.csv`; a new name makes a new store."
        )

    def _check_format(self, connection: Connection) -> str | None:
        """Upgrade the store if need be. Returns the format that it had, if so."""
        if self.path is None:
            schema.create(connection)
            return None
        if (revision := schema.stored_revision(connection)) == schema.head_revision():
            return None
        if revision is None:
            raise self._not_a_store()
        if revision not in schema.revisions():
            raise InputError(f"{self.name} was written by a newer qpfdb (format {revision}). Update qpfdb to open it.")
        if self.read_only:
            raise InputError(f"{self.name} has an older format ({revision}). Run `qpfdb upgrade {self.name}` first.")
        schema.upgrade(connection)
        return revision

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, DBAPIError, RuntimeError) as error:
            message = first_line(error)
            if is_interrupt(error):
                raise KeyboardInterrupt from error
            if isinstance(error, RuntimeError):
                raise
            if torn.is_checksum_error(message):
                raise self._damaged(message) from error
            if "transaction is aborted" in message:
                raise StoreError(_STEP_FAILED) from error
            if isinstance(getattr(error, "orig", error), duckdb.OutOfMemoryException) and (cap := memory.cap()):
                raise StoreError(
                    f"The work on {self.name} does not fit in --memory {memory.size_text(cap)} ({message}). Give "
                    f"more, or free some space in {spill_folder(self.path)}. What was committed before is intact."
                ) from error
            raise StoreError(
                f"{self.name} could not be read or written: {message}. Check the free disk space, memory and "
                "permissions. What was committed before is intact."
            ) from error


def _create(path: Path) -> bool:
    with draft_of(path) as draft:
        if wal_of(path).exists() and not path.exists():
            raise InputError(f"{wal_of(path)} is left from a store that is gone. Delete it, or choose another name.")
        with uninterrupted(), make_engine(str(draft)).connect() as connection:
            with connection.begin():
                schema.create(connection)
            connection.exec_driver_sql("CHECKPOINT")
        return put_if_absent(draft, path)


def _is_fatal(error: BaseException) -> bool:
    """Whether DuckDB will refuse all further work until the file is opened again."""
    return isinstance(getattr(error, "orig", error), duckdb.FatalException) or _is_committed(error)


def _is_committed(error: BaseException) -> bool:
    """Whether the commit is durable, and only moving it from the log into the file failed."""
    return isinstance(error, duckdb.Error | DBAPIError) and "COMMIT succeeded" in first_line(error)
