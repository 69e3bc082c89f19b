"""Writing and reading the rows of patterns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from sqlalchemy import Table

from qpfdb.core.patterns import POSITION_NAMES, PatternTable
from qpfdb.core.ragged import Ragged
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.store import tables
from qpfdb.store.session import ROW_GROUP, Session

_FLUSH_ROWS = 4 * ROW_GROUP
_PERIOD_COUNTS = ("interesting_periods", "periods", "periodicity")


class RowBuffer:
    """Gathers rows for one table, because DuckDB writes large inserts in parallel and small ones to its log."""

    def __init__(self, table: Table, **constants: int) -> None:
        self._table, self._constants = table, constants
        self._parts: list[pa.Table] = []
        self.rows = 0

    def add(self, session: Session, columns: dict[str, Any]) -> None:
        self._parts.append(pa.table({name: column for name, column in columns.items() if column is not None}))
        self.rows += len(self._parts[-1])
        if self.rows >= _FLUSH_ROWS:
            self._write(session, self.rows - self.rows % ROW_GROUP)

    def flush(self, session: Session) -> None:
        self._write(session, self.rows)

    def _write(self, session: Session, count: int) -> None:
        if count:
            rows = pa.concat_tables(self._parts, promote_options="default")
            session.insert(self._table, rows.slice(0, count), **self._constants)
            self._parts, self.rows = [rows.slice(count)] if count < self.rows else [], self.rows - count


def _read(session: Session, run: RunRecord, number: int, columns: Sequence[str], condition: str) -> PatternTable:
    listed, own = (
        ", ".join(name if name == "coverage" else f"{name}::BIGINT AS {name}" for name in columns),
        f"run_id = {run.run_id}",
    )
    rows = f"SELECT * FROM {tables.new_patterns} WHERE {own} AND snapshot = {number}"
    if number > 1:
        rows += f""" UNION ALL BY NAME SELECT * FROM {tables.later_rows_of(run)}
            JOIN (SELECT pattern_id, segment_id, term_ids FROM {tables.new_patterns} WHERE {own}) USING (pattern_id)
            WHERE {own} AND snapshot = {number} AND support IS NOT NULL"""
    found = session.arrow(f"SELECT term_ids, {listed} FROM ({rows}) WHERE {condition}")
    return PatternTable(Ragged.from_arrow(found["term_ids"]), {name: found[name].to_numpy() for name in columns})


def read_terms(session: Session, run: RunRecord, number: int) -> PatternTable:
    """A snapshot's patterns in every segment, as term ids, with what the next snapshot needs of them."""
    periodic = _PERIOD_COUNTS[:2] if run.criteria.max_period else ()
    return _read(session, run, number, ("pattern_id", "segment_id", "support", *periodic), "true")


def read_counts(session: Session, run: RunRecord, snapshot: Snapshot, one_in: int = 1) -> PatternTable:
    """One in so many of the snapshot's patterns, as term ids, with their ids, their segments and their counts."""
    periodic = (*_PERIOD_COUNTS, "coverage", "first_tid", "last_tid") if run.criteria.max_period else ()
    own = f"segment_id = {snapshot.segment_id}" if snapshot.segment_id else "true"
    columns = ("pattern_id", "segment_id", "support", *periodic)
    found = _read(session, run, snapshot.snapshot, columns, f"{own} AND hash(pattern_id) % {one_in} = 0")
    tids = dict(zip(POSITION_NAMES, periodic[-2:], strict=False))
    positions = {name: found[tid] - snapshot.window.first_tid for name, tid in tids.items()}
    return found.with_columns(positions).without(tids.values())


def set_coverage(session: Session, run: RunRecord, rows: pa.Table) -> None:
    """Set `coverage` in the rows with each `snapshot` and `pattern_id`."""
    with session.holding(rows) as given:
        for table in (tables.new_patterns, tables.later_measures):
            session.driver.execute(
                f"""UPDATE {table} t SET coverage = g.coverage FROM {given} g
                WHERE t.run_id = {run.run_id} AND t.snapshot = g.snapshot AND t.pattern_id = g.pattern_id"""
            )
