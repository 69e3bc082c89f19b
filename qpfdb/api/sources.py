"""Making data ready to load within a cap on memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qpfdb import ingest, partitions
from qpfdb.api.results import Result
from qpfdb.store import queries
from qpfdb.store.database import Database
from qpfdb.store.engine import spill_folder, within_memory
from qpfdb.store.session import Session


@contextmanager
def loading_within(database: Database, memory: Any) -> Iterator[None]:
    """Cap the memory of the calls inside. What they read beyond that waits on disk until this ends."""
    folder = spill_folder(database.path)
    with within_memory(memory) as cap, ingest.spill.spilling(folder, cap), partitions.workspace.working_in(folder):
        yield


def fetched(session: Session, data: Any) -> Any:
    """The rows of a query, with zoned times in UTC. Other data stays as it is."""
    if not isinstance(data, Result):
        return data
    with queries.in_utc(session), data._batches() as rows:
        return ingest.readers.KeptRows(queries.parts_of(rows))
