"""Putting finished files in place, so that nobody ever sees half of one."""

from __future__ import annotations

import glob
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from qpfdb.core.errors import InputError, StoreError

PathLike = str | os.PathLike[str]

_SUFFIX = ".qpfdb-draft"
_LOCK_SUFFIX = ".qpfdb-lock"
_ABANDONED_SECONDS = 3600


def resolved(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def is_duckdb_file(path: Path) -> bool:
    """Check the first bytes. Never call this on a store that the process has open: that would drop its lock."""
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def wal_of(path: Path) -> Path:
    return path.with_name(path.name + ".wal")


def lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{_LOCK_SUFFIX}")


def is_side_file(path: Path) -> bool:
    """Whether it is named like some store's log or lock. Some file systems ignore case, and closing dots and spaces."""
    return path.name.lower().rstrip(". ").endswith((".wal", ".wal.checkpoint", ".wal.recovery", _LOCK_SUFFIX))


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A fresh name in a private folder beside `path`. It is removed afterwards, with any that a crash left."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Create it, or give another path.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the path of a file.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} is not writable. Give a path somewhere else.")
    for left in path.parent.glob(f".{glob.escape(path.name)}.*{_SUFFIX}"):
        with suppress(OSError), _claimed(left) as claimed:
            # An empty folder may be so new that its owner has yet to claim it.
            old = time.time() - left.stat().st_mtime > _ABANDONED_SECONDS
            if old or (claimed and any(left.iterdir())):
                shutil.rmtree(left)
    with ExitStack() as stack:
        try:
            folder = Path(tempfile.mkdtemp(_SUFFIX, f".{path.name}.", path.parent))
        except OSError as error:
            raise StoreError(f"{path} cannot be written: {error.strerror}. Check the free disk space.") from error
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(_claimed(folder, wait=True))
        yield folder / "draft"


@contextmanager
def _claimed(folder: Path, wait: bool = False) -> Iterator[bool]:
    """Lock a folder for as long as this process lives. Raises if another has it; False where there are no locks."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    handle, claimed = os.open(folder, os.O_RDONLY), True
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise
        except OSError:
            claimed = False
        yield claimed
    finally:
        os.close(handle)


def put_in_place(draft: Path, path: Path, mode_of: Path | None = None) -> None:
    """Rename durably. The file gets the owner and permissions of the one it replaces, or else of `mode_of`."""
    for model in (path, mode_of):
        if model and model.exists():
            info = model.stat()
            with suppress(OSError, AttributeError):
                os.chown(draft, -1, info.st_gid)
                os.chown(draft, info.st_uid, -1)
            draft.chmod(info.st_mode)
            break
    draft.replace(path)
    _sync(path.parent)


def _sync(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def put_if_absent(draft: Path, path: Path) -> bool:
    """Give the draft its name unless another process got there first."""
    try:
        os.link(draft, path)
    except OSError:
        if path.exists():
            return False
        draft.rename(path)  # This file system has no hard links.
    _sync(path.parent)
    return True
