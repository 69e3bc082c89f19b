"""Leaving no trace of deleted rows in the store's files."""

from __future__ import annotations

from qpfdb.core.errors import QpfdbError, StoreError
from qpfdb.core.progress import note, progress
from qpfdb.store import copies, runs
from qpfdb.store.database import Database
from qpfdb.store.files import resolved


def scrub(database: Database) -> None:
    """Write the store and its streams' published copies afresh. DuckDB leaves deleted rows in its file and its log."""
    store = database.path
    with database.transaction() as session:
        published = {run.publish for run in runs.find(session) if run.publish}
    progress("Rewriting the store")
    problems = []
    if store:
        try:
            copies.compact(database, always=True)
        except (QpfdbError, OSError) as error:
            problems.append(f"{store}: {getattr(error, 'message', error)}")
        for kept in sorted(store.parent.glob("*.before-repair-*")):
            if kept.name.startswith(f"{store.name}.before-repair-"):
                note(f"{kept}, which a repair kept, may still hold the deleted transactions.")
    for target in sorted({resolved(store.parent / path if store else path) for path in published}):
        try:
            if target.exists():
                copies.publish(database, target)
        except (QpfdbError, OSError) as error:
            problems.append(f"{target}: {getattr(error, 'message', error)}")
    if problems:
        raise StoreError(
            "\n".join(["The transactions are deleted, but these files may still hold their text:", *problems])
            + "\nMend that, and run the same deletion again."
        )
