"""Writing and reading the rows of rules, and the options that found them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import delete, insert, select

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.store import tables
from qpfdb.store.patterns import RowBuffer
from qpfdb.store.session import Session


def record_options(session: Session, run: RunRecord, snapshot: Snapshot, written: Mapping[str, Any]) -> None:
    """The options of a whole window replace those of its segments. A segment's own take precedence over them."""
    own: dict[str, Any] = {"run_id": run.run_id, "snapshot": snapshot.snapshot}
    own |= {} if snapshot.segment is None else {"segment": snapshot.segment}
    session.execute(delete(tables.rule_sets).filter_by(**own))
    session.execute(insert(tables.rule_sets).values(**own, options=json.dumps(written, sort_keys=True)))


def options_of(session: Session, run: RunRecord, number: int) -> list[tuple[str | None, dict[str, Any]]]:
    """The segment and the options of each of a snapshot's sets of rules. That of the whole window is first."""
    query = select(tables.rule_sets).filter_by(run_id=run.run_id, snapshot=number)
    rows = session.rows(query.order_by(tables.rule_sets.c.segment.nulls_first()))
    return [(row["segment"], json.loads(row["options"])) for row in rows]


def delete_rules(session: Session, run: RunRecord, number: int, segment_id: int = 0) -> None:
    """Delete the rules of one segment of a snapshot or, with the id 0, all of the snapshot's."""
    segment = {"segment_id": segment_id} if segment_id else {}
    for table in (tables.rules, tables.rule_sides):
        session.execute(delete(table).filter_by(run_id=run.run_id, snapshot=number, **segment))


def snapshots_with_rules(session: Session, run: RunRecord) -> list[int]:
    query = select(tables.rules.c.snapshot).filter_by(run_id=run.run_id).distinct().order_by("snapshot")
    return [row["snapshot"] for row in session.rows(query)]


class Extremes(NamedTuple):
    """How many rules there are, and the tightest thresholds that all of them meet."""

    rules: int
    confidence: Fraction
    lift: Fraction
    rhs_length: int


def extremes(session: Session, run: RunRecord, snapshot: Snapshot) -> Extremes:
    [row] = session.arrow(
        """SELECT count(*) AS rules, max(len(rhs_items)) AS rhs_length,
            arg_min([support, lhs_support], confidence) AS confidence,
            arg_min([support, lhs_support * rhs_support], lift) AS lift
        FROM rules WHERE run = ? AND snapshot = ?""",
        [run.name, snapshot.snapshot],
    ).to_pylist()
    lift = Fraction(*row["lift"]) * snapshot.transactions
    return Extremes(row["rules"], Fraction(*row["confidence"]), lift, row["rhs_length"])


class RuleWriter:
    """Adds rules to a snapshot."""

    def __init__(self, session: Session, run: RunRecord, snapshot: Snapshot) -> None:
        own = {"run_id": run.run_id, "snapshot": snapshot.snapshot}
        self._session = session
        self._sides, self._rules = RowBuffer(tables.rule_sides, **own), RowBuffer(tables.rules, **own)

    def add(self, segment_id: int, sides: PatternTable, rules: Ints, p_values: np.ndarray) -> None:
        """The sides are term ids. The rows of `rules` are lhs and rhs, as positions in `sides`, and support."""
        columns = {"side": np.arange(len(sides)), "term_ids": sides.items.to_arrow(), "support": sides.support}
        self._sides.add(self._session, columns | {"segment_id": np.full(len(sides), segment_id, np.int32)})
        columns = dict(zip(("lhs", "rhs", "support"), rules, strict=True)) | {"p_value": p_values}
        self._rules.add(self._session, columns | {"segment_id": np.full(rules.shape[1], segment_id, np.int32)})

    def flush(self) -> None:
        self._sides.flush(self._session)
        self._rules.flush(self._session)
