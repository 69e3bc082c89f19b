"""Runs, their snapshots and their checkpoints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, astuple
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from sqlalchemy import delete, insert, select, update

from qpfdb.core.criteria import CriteriaOptions
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.transactions import TimeKind
from qpfdb.core.windows import Window
from qpfdb.store import tables
from qpfdb.store.session import Session

_WINDOW_COLUMNS = ("first_tid", "last_tid", "start_moment", "end_moment", "idle_start", "idle_end")
_OF_A_SNAPSHOT = (tables.snapshots, tables.tree_counts, tables.tree_measures, tables.rules, tables.rule_sides)


def find(session: Session, **wanted: object) -> list[RunRecord]:
    """The runs with these column values, oldest first."""
    found = []
    for row in map(dict, session.rows(select(tables.runs).filter_by(**wanted).order_by("run_id"))):
        written = {name: row.pop(name) for name in CriteriaOptions.__annotations__}
        found.append(RunRecord(**row, written={name: value for name, value in written.items() if value is not None}))
    return found


def create(
    session: Session, name: str, dataset_id: int, miner: str, written: dict[str, Any], **stream: Any
) -> RunRecord:
    now = datetime.now(UTC).replace(tzinfo=None)
    run = RunRecord(session.next_id(tables.runs.c.run_id), name, dataset_id, miner, now, written, **stream)
    row = asdict(run)
    session.execute(insert(tables.runs).values(row.pop("written") | row))
    if run.window_model:
        session.execute(
            insert(tables.checkpoints).values(run_id=run.run_id, snapshot=0, first_tid=1, last_tid=0, next_node=0)
        )
    return run


def amend(session: Session, run: RunRecord, changes: dict[str, Any]) -> None:
    session.execute(update(tables.runs).filter_by(run_id=run.run_id).values(changes))


def drop(session: Session, run: RunRecord) -> None:
    for table in (tables.runs, tables.patterns, tables.checkpoints, tables.tree_nodes, *_OF_A_SNAPSHOT):
        session.execute(delete(table).filter_by(run_id=run.run_id))


def snapshots(session: Session, run: RunRecord, time_kind: TimeKind, **wanted: int) -> list[Snapshot]:
    """The run's kept snapshots with these column values, oldest first."""
    found = []
    for row in map(
        dict, session.rows(select(tables.snapshots).filter_by(run_id=run.run_id, **wanted).order_by("snapshot"))
    ):
        del row["run_id"]
        window = Window(*(row.pop(name) for name in _WINDOW_COLUMNS))
        found.append(Snapshot(run=run.name, window=window, time_kind=time_kind, **row))
    return found


def add_snapshots(session: Session, run: RunRecord, added: Sequence[Snapshot]) -> None:
    names = [column.name for column in tables.snapshots.c if column.name not in ("run_id", *_WINDOW_COLUMNS)]
    rows = [
        dict(zip(_WINDOW_COLUMNS, astuple(snapshot.window), strict=True))
        | {name: getattr(snapshot, name) for name in names}
        for snapshot in added
    ]
    session.insert(tables.snapshots, pa.Table.from_pylist(rows), run_id=run.run_id)


def checkpoint(session: Session, run: RunRecord) -> tuple[int, int]:
    """The number of the run's newest snapshot, 0 if there is none yet; and a stream's next free node."""
    if run.window_model is None:
        return 1, 0
    row = session.rows(select(tables.checkpoints).filter_by(run_id=run.run_id))[0]
    return row["snapshot"], row["next_node"]


def version(session: Session, snapshot: Snapshot, with_rules: bool = False) -> object:
    """A value that changes if the snapshot, or also its rules, are replaced or dropped."""
    rules = f"(SELECT bit_xor(hash(lhs, rhs, support)) FROM {tables.rules} WHERE run_id = r.run_id AND snapshot = $2)"
    return session.arrow(
        f"""SELECT created_at, {rules if with_rules else "NULL"}
        FROM {tables.runs} r JOIN {tables.snapshots} USING (run_id)
        WHERE name = $1 AND snapshot = $2""",
        [snapshot.run, snapshot.snapshot],
    )


def pending_transactions(session: Session, name: str) -> int:
    return sum(session.arrow("SELECT pending_transactions FROM checkpoints WHERE run = ?", [name])[0].to_pylist())


def move_checkpoint(session: Session, run: RunRecord, newest: Snapshot, next_node: int) -> None:
    tids = {"first_tid": newest.window.first_tid, "last_tid": newest.window.last_tid}
    own = update(tables.checkpoints).filter_by(run_id=run.run_id)
    session.execute(own.values(snapshot=newest.snapshot, next_node=next_node, **tids))


def forget_snapshots(session: Session, run: RunRecord, before: int) -> None:
    """Delete the older snapshots, and the nodes that only they used."""
    for table in _OF_A_SNAPSHOT:
        session.execute(delete(table).filter_by(run_id=run.run_id).where(table.c.snapshot < before))
    used = select(tables.counts_of(run).c.node).filter_by(run_id=run.run_id)
    session.execute(delete(tables.tree_nodes).filter_by(run_id=run.run_id).where(tables.tree_nodes.c.node.not_in(used)))
