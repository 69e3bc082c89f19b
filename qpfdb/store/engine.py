"""How every connection to a store is made."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
from sqlalchemy import URL, Engine, NullPool, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from qpfdb.core.errors import InputError
from qpfdb.store.tables import SCHEMA

# BI drivers lag behind DuckDB, so files are written in a format that old clients read.
STORAGE_VERSION = "v1.0.0"


def make_engine(path: str | None, read_only: bool = False) -> Engine:
    """An engine whose connections let go of the file when they close. No path: in memory."""
    config = {
        "storage_compatibility_version": STORAGE_VERSION,
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        # A large commit would skip the log, and then nothing would prove that its checkpoint was interrupted.
        "auto_checkpoint_skip_wal_threshold": 2**62,
    }
    engine = create_engine(
        URL.create("duckdb", database=path or ":memory:"),
        poolclass=NullPool,
        pool_reset_on_return=None,
        connect_args={"read_only": read_only, "config": config},
    )
    event.listen(engine, "handle_error", _keep_connection)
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


class BlockCache:
    """DuckDB keeps every block that it writes until memory runs short, so a long stream would grow and grow."""

    def __init__(self) -> None:
        self._limit = self._shown = ""

    def trim(self, driver: Any) -> None:
        """Evict blocks by lowering the memory limit for a moment."""
        read = "SELECT current_setting('memory_limit')"
        # The limit is shown rounded down, so restoring it from each new reading would shrink it.
        if (shown := driver.execute(read).fetchone()[0]) != self._shown:
            self._limit = shown
        with suppress(duckdb.OutOfMemoryException):
            driver.execute("SET memory_limit = '32MB'")
            driver.execute("SET memory_limit = ?", [self._limit])
            self._shown = driver.execute(read).fetchone()[0]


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
