"""How every connection to a store is made."""

from __future__ import annotations

import ctypes
import secrets
import tempfile
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from sqlalchemy import URL, Engine, NullPool, create_engine, event
from sqlalchemy.dialects import registry
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from qpfdb.core import memory
from qpfdb.core.errors import InputError
from qpfdb.store.tables import SCHEMA

# BI drivers lag behind DuckDB, so files are written in a format that old clients read.
STORAGE_VERSION = "v1.0.0"

_machine_bytes = 0


@cache
def import_dialect() -> None:
    """SQLAlchemy would do this itself, but only after reading the entry points of every installed package."""
    import duckdb_sqlalchemy

    registry.register("duckdb", duckdb_sqlalchemy.__name__, "Dialect")


def make_engine(path: str | None, read_only: bool = False) -> Engine:
    """An engine whose connections let go of the file when they close. No path: in memory."""
    import_dialect()
    config = {
        "storage_compatibility_version": STORAGE_VERSION,
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        # A large commit would skip the log, and then nothing would prove that its checkpoint was interrupted.
        "auto_checkpoint_skip_wal_threshold": 2**62,
    }
    if path is None:
        # DuckDB spills beside a store's file, but for a store in memory it would use the working folder.
        config["temp_directory"] = str(spill_folder(None) / f"qpfdb-{secrets.token_hex(8)}.tmp")
    engine = create_engine(
        URL.create("duckdb", database=path or ":memory:"),
        poolclass=NullPool,
        pool_reset_on_return=None,
        connect_args={"read_only": read_only, "config": config},
    )
    event.listen(engine, "handle_error", _keep_connection)
    event.listen(engine, "connect", lambda driver, _: _machine_memory(driver))
    return engine


def _keep_connection(context: ExceptionContext) -> None:
    """After Ctrl-C SQLAlchemy would reconnect by itself, which empties an in-memory store and drops a file's lock."""
    context.is_disconnect = False


def check_name(path: Path) -> None:
    """Refuse what DuckDB would misread. It names a database after its file, and confuses that with a schema."""
    if "?" in str(path).removeprefix("\\\\?\\"):
        raise InputError(f"{path} holds a '?', which DuckDB takes for part of a URL. Give it another name.")
    if path.name.lstrip(".").partition(".")[0].lower() == SCHEMA:
        raise InputError(f"{path.name} clashes with the schema {SCHEMA}. Give the file another name.")


def spill_folder(path: Path | None) -> Path:
    """Where the work on a store puts what does not fit in memory: beside its file, or else in the temporary folder."""
    return Path(tempfile.gettempdir()) if path is None else path.parent


def within_memory(given: Any) -> AbstractContextManager[int]:
    """Cap the memory of the calls inside, and give the cap in bytes. None keeps an outer cap, or takes the default."""
    size = memory.MEMORY_OPTION.parsed(given) or memory.cap()
    return memory.capped(size or max(int(_machine_memory() * memory.DEFAULT_SHARE), memory.MIN_MEMORY))


def _machine_memory(fresh: Any = None) -> int:
    """What the machine or its container has. DuckDB reads the cgroup's limit, and takes 80% of the lower one.

    A store's `fresh` connection shows that, which saves opening another.
    """
    global _machine_bytes
    if not _machine_bytes:
        with nullcontext(fresh) if fresh else duckdb.connect(config={"threads": 1}) as driver:
            _machine_bytes = int(memory.size_in_bytes(_shown_limit(driver)) / 0.8)
    return _machine_bytes


def _shown_limit(driver: Any) -> str:
    return driver.execute("SELECT current_setting('memory_limit')").fetchall()[0][0]


class MemoryLimit:
    """One connection's `memory_limit`."""

    def __init__(self) -> None:
        self._cap: int | None = None
        self._uncapped = self._limit = self._shown = ""

    def follow_cap(self, driver: Any) -> None:
        """Give DuckDB its share of the present cap, if that is below the limit that it has without one."""
        if (cap := memory.cap()) != self._cap:
            if self._cap is None:
                self._uncapped = self._read(driver)
            share = cap and round(cap * memory.DUCKDB_SHARE)
            is_lower = share and share < memory.size_in_bytes(self._uncapped)
            self._set(driver, f"{share}B" if is_lower else self._uncapped)
            self._cap = cap

    def trim(self, driver: Any) -> None:
        """DuckDB keeps every block that it writes until memory runs short, so a long stream would grow and grow."""
        limit = self._read(driver)
        with suppress(duckdb.OutOfMemoryException):
            driver.execute("SET memory_limit = '32MB'")
            self._set(driver, limit)

    def _read(self, driver: Any) -> str:
        # The limit is shown rounded down, so restoring it from each new reading would shrink it.
        return self._limit if (shown := _shown_limit(driver)) == self._shown else shown

    def _set(self, driver: Any, limit: str) -> None:
        driver.execute(f"SET memory_limit = '{limit}'")
        self._limit, self._shown = limit, _shown_limit(driver)


def abandon(connection: object) -> None:
    """Keep a connection from ever closing, even as Python exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))


def full_message(error: BaseException) -> str:
    return str(error.orig if isinstance(error, DBAPIError) else error).strip()


def first_line(error: BaseException) -> str:
    return full_message(error).partition("\n")[0].rstrip(".")


def is_interrupt(error: BaseException) -> bool:
    """Whether DuckDB turned Ctrl-C into this error."""
    return any(words in first_line(error) for words in ("Query interrupted", "INTERRUPT", "KeyboardInterrupt"))
