"""Writing and reading the rows of patterns and rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Table, delete

from qpfdb.core import compute as pc
from qpfdb.core.patterns import FIRST, INTERESTING, LAST, PERIODICITY, PERIODS, Patterns, pattern_texts
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.store import tables
from qpfdb.store.session import Session

# The times of the transactions with these tids; None in a dataset without times.
Moments = Callable[[Longs], Longs | None]

_FLUSH_ROWS = 600_000
_MEASURES = ("support", "interesting_periods", "periods", "periodicity", "first_tid", "last_tid")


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
            self.flush(session)

    def flush(self, session: Session) -> None:
        if self.rows:
            session.insert(self._table, pa.concat_tables(self._parts, promote_options="default"), **self._constants)
        self._parts, self.rows = [], 0


def measure_columns(patterns: Patterns, first_tid: int, moments: Moments) -> dict[str, Any]:
    if not patterns.is_periodic:
        return {"support": patterns.support}
    tids = patterns.measures[FIRST : LAST + 1] + first_tid
    columns = dict(zip(_MEASURES, [*patterns.measures[: PERIODICITY + 1], *tids], strict=True))
    times = moments(tids.ravel())
    return (
        columns
        if times is None
        else columns | {"first_moment": times[: len(patterns)], "last_moment": times[len(patterns) :]}
    )


def text_columns(items: Ragged, quoted: pa.Array) -> dict[str, Any]:
    return {"pattern": pattern_texts(items, quoted), "length": items.lengths}


def previous_columns(previous: Longs, absent: np.ndarray | None = None) -> dict[str, Any]:
    """The measures that `pattern_changes` shows for the snapshot before; NULL where `absent`."""
    rows = (0, INTERESTING, PERIODS) if len(previous) > 1 else (0,)
    return {f"previous_{_MEASURES[row]}": pa.array(previous[row], mask=absent) for row in rows}


def read_patterns(
    session: Session, run: RunRecord, snapshot: Snapshot, names: pa.Array, one_in: int = 1
) -> tuple[Patterns, pa.Table]:
    """A snapshot's patterns as ids into `names`, which must hold their items; and their `pattern` and `node`."""
    measures = _MEASURES if run.criteria.max_period else _MEASURES[:1]
    rows = session.arrow(
        f"""SELECT pattern, node, items, {", ".join(measures)} FROM {tables.SCHEMA}.pattern_rows
        WHERE run_id = {run.run_id} AND snapshot = {snapshot.snapshot} AND support IS NOT NULL
            AND hash(pattern) % {one_in} = 0"""
    )
    table = np.array([rows[name].to_numpy() for name in measures], np.int64)
    table[FIRST : LAST + 1] -= snapshot.window.first_tid
    return Patterns(as_ids(rows["items"], names), table), rows.select(["pattern", "node"])


def as_ids(items: pa.ChunkedArray, names: pa.Array) -> Ragged:
    offsets = np.zeros(len(items) + 1, np.int64)
    np.cumsum(pc.list_value_length(items).to_numpy(), out=offsets[1:])
    return Ragged(offsets, pc.index_in(pc.list_flatten(items), names).to_numpy())


def replace_rules(
    session: Session, run: RunRecord, snapshot: Snapshot, sides: Patterns, quoted: pa.Array, rules: Ints
) -> None:
    """Store a snapshot's rules: the rows of `rules` are lhs and rhs, as positions in `sides`, and support."""
    own = {"run_id": run.run_id, "snapshot": snapshot.snapshot}
    for table in (tables.rules, tables.rule_sides):
        session.execute(delete(table).filter_by(**own))
    columns = {"side": np.arange(len(sides)), "pattern": pattern_texts(sides.items, quoted), "support": sides.support}
    session.insert(tables.rule_sides, columns, **own)
    session.insert(tables.rules, dict(zip(("lhs", "rhs", "support"), rules, strict=True)), **own)
