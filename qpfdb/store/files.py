"""Putting finished files in place, so that nobody ever sees half of one."""

from __future__ import annotations

import glob
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qpfdb.model.errors import InputError

PathLike = str | os.PathLike[str]

_ABANDONED_SECONDS = 3600


def resolved(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def wal_of(path: Path) -> Path:
    return path.with_name(path.name + ".wal")


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A fresh name beside `path`. Whatever is left under it afterwards is removed."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Create it, or give another path.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the path of a file.")
    for left in path.parent.glob(f".{glob.escape(path.name)}.*.qpfdb-draft*"):
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                left.unlink()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.qpfdb-draft")
    try:
        yield draft
    finally:
        for left in (draft, wal_of(draft)):
            with suppress(OSError):
                left.unlink()


def put_in_place(draft: Path, path: Path, mode_of: Path | None = None) -> None:
    """Rename durably. The file keeps the permissions of the one it replaces, or else gets those of `mode_of`."""
    for model in (path, mode_of):
        if model and model.exists():
            draft.chmod(model.stat().st_mode)
            break
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def put_if_absent(draft: Path, path: Path) -> bool:
    """Give the draft its name unless another process got there first."""
    try:
        os.link(draft, path)
    except OSError:
        if path.exists():
            return False
        draft.rename(path)  # This file system has no hard links.
    return True
