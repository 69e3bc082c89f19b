"""The lock that keeps other processes away from a store's writer, and recognising DuckDB's own."""

from __future__ import annotations

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path

from qpfdb.store.files import lock_of


class HeldElsewhere(Exception):
    """Another process holds the store. The argument describes that process."""


class WriterLock:
    """A lock on a file beside the store, which exists only while it is held or after a crash.

    DuckDB's lock is not enough: on POSIX a process loses it by closing any other handle to the store, as a copy does.
    """

    def __init__(self, store: Path) -> None:
        from filelock import FileLock, Timeout  # Slow to import, and readers seldom need it.

        self._path = lock_of(store)
        self._lock = FileLock(self._path, timeout=0, thread_local=False)
        with self._path.open("ab", buffering=0) as file, ExitStack() as on_failure:
            try:
                self._lock.acquire()
            except Timeout:
                raise HeldElsewhere(self._holder()) from None
            on_failure.callback(self._lock.release)
            # The last holder may have deleted the file meanwhile, and a lock on that one keeps nobody out.
            if not (self._path.exists() and os.path.samestat(os.fstat(file.fileno()), self._path.stat())):
                raise HeldElsewhere(self._holder())
            on_failure.pop_all()
            with suppress(OSError):
                file.truncate(0)
                file.write(b"%d" % os.getpid())
                # Whoever may write to the store must be able to take over a lock that a crash left.
                self._path.chmod(store.stat().st_mode | 0o600)

    def _holder(self) -> str:
        with suppress(OSError, ValueError):
            return f"another process (PID {int(self._path.read_bytes())})"
        return "another process"

    def release(self) -> None:
        with suppress(OSError):  # Windows cannot delete an open file.
            self._path.unlink()
        self._lock.release()


def check_no_writer(store: Path) -> None:
    """Refuse a reader while a writer holds the lock. Without access to the lock file, rely on DuckDB's lock."""
    if lock_of(store).exists():
        with suppress(OSError):
            WriterLock(store).release()


def holder_in(message: str) -> str | None:
    """Who holds the file, if DuckDB's whole message says that someone does.

    Only DuckDB's own words count. The operating system's, which it quotes, are in the user's language.
    """
    if found := re.search(r"(?:lock is held in|File is already open in)\s+(.*?\(PID \d+\))", message):
        return found[1]
    return "another process" if re.search("Could not set lock|File is already open in", message) else None


def is_open_twice_error(message: str) -> bool:
    return "different configuration" in message or "already attached" in message
