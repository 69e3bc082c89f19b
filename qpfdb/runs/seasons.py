"""Storing the seasons of a snapshot's patterns."""

from __future__ import annotations

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.runs.searching import Search
from qpfdb.store import tables
from qpfdb.store.patterns import RowBuffer
from qpfdb.store.session import Session


class SeasonWriter:
    def __init__(self, run: RunRecord) -> None:
        self._rows = RowBuffer(tables.seasons, run_id=run.run_id)

    def add(self, session: Session, snapshot: Snapshot, search: Search, patterns: PatternTable, ids: Longs) -> None:
        """Add the seasons of these patterns, as the search found them, under their stored ids."""

    def flush(self, session: Session) -> None:
        self._rows.flush(session)
