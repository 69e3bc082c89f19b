"""Which files an export, a copy or a user's SQL must leave alone."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from qpfdb.core.errors import InputError
from qpfdb.store.database import Database, is_open_here
from qpfdb.store.files import is_duckdb_file, is_side_file, lock_of, wal_of
from qpfdb.store.tables import datasets, sources


def check_not_store(database: Database, target: Path) -> None:
    """Refuse this store under any name, and any store's log or lock. The target's links are already resolved."""
    if store := database.path:
        for own, what in ((store, "store itself"), (wal_of(store), "store's log"), (lock_of(store), "store's lock")):
            with suppress(OSError):
                if target.samefile(own):
                    raise InputError(f"{target} is the {what}. Write to another file.")
    if is_side_file(target):
        raise InputError(f"{target} is named like a store's log or lock, so it is left alone. Use another name.")


def check_overwritable(database: Database, target: Path) -> None:
    """Also refuse any other database, and a file that a dataset was loaded from."""
    check_not_store(database, target)
    if not target.is_file():
        return
    if is_open_here(target) or is_duckdb_file(target):
        raise InputError(f"{target} is a database, so it is left alone. Write to another file.")
    is_source = sources.c.location.regexp_match("|".join(map(location_of, _spellings(target))))
    if database.path and target.parent == database.path.parent:
        # The folder may have been moved or copied since, with the store and its sources in it.
        is_source |= sources.c.name == target.name.encode(errors="replace").decode()
    with database.transaction() as session:
        found = session.rows(
            select(datasets.c.name).join(sources, sources.c.dataset_id == datasets.c.dataset_id).where(is_source)
        )
    if found:
        raise InputError(
            f"The dataset {found[0]['name']!r} was loaded from a file named {target.name}, so {target} is left alone. "
            "Write to another file."
        )


def location_of(path: Path) -> str:
    """How a source records its file's path: hashed, so that a shared store gives none away."""
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def _spellings(file: Path) -> list[Path]:
    """On a file system that ignores case, the folder may spell the name otherwise."""
    with suppress(OSError):
        alike = [other for other in file.parent.iterdir() if other.name.casefold() == file.name.casefold()]
        return [file, *filter(file.samefile, alike)]
    return [file]
