"""Runs, their snapshots and their checkpoints."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Table, delete, func, select

from qpfdb.core.columns import TYPE_NAMES, Column
from qpfdb.core.criteria import Criteria
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.transactions import TimeKind
from qpfdb.core.windows import Window
from qpfdb.store import tables
from qpfdb.store.session import Session

# Each column of `snapshots` that holds a field of its window.
_WINDOW_FIELDS = {
    "first_tid": "first_tid", "last_tid": "last_tid", "start_moment": "start", "end_moment": "end",
    "idle_start": "idle_start", "idle_end": "idle_end",
}  # fmt: skip
_JSON_COLUMNS = ("criteria", "miner_options", "window_options", "inputs")
_TYPES = {name: kind for kind, name in TYPE_NAMES.items()}
_RESULTS = (tables.snapshots, tables.rules, tables.rule_sides, tables.seasons)
_PATTERN_ROWS = (tables.new_patterns, tables.later_supports, tables.later_measures)


class Checkpoint(NamedTuple):
    """How far a run has come. `snapshot` is 0 before a stream's first. `baseline` is its newest complete one, or 0."""

    snapshot: int
    next_pattern_id: int = 0
    selected_tid: int = 0
    baseline: int = 0


def find(session: Session, **wanted: object) -> list[RunRecord]:
    """The runs with these column values, oldest first."""
    found = []
    for row in sorted(session.records(tables.runs, **wanted), key=lambda row: row["run_id"]):
        row |= {name: json.loads(row[name]) for name in _JSON_COLUMNS}
        columns = zip(row.pop("column_names"), row.pop("column_types"), strict=True)
        listed = tuple(Column(name, _TYPES[kind]) for name, kind in columns)
        found.append(RunRecord(written=row.pop("criteria"), listed_columns=listed, **row))
    return found


def create(
    session: Session,
    name: str,
    dataset: DatasetRecord,
    criteria: Criteria,
    columns: Sequence[Column],
    miner: str,
    **details: Any,
) -> RunRecord:
    """Store a run that has no snapshot yet. `details` are the other fields of its record."""
    listed = tuple(Column(each.name, each.type) for each in columns if each.name not in tables.new_patterns.c)
    run_id, now = session.next_id(tables.runs.c.run_id), datetime.now(UTC).replace(tzinfo=None)
    run = RunRecord(run_id, name, dataset.dataset_id, miner, now, dict(criteria.written), listed, **details)
    row = {name: value for name, value in vars(run).items() if name in tables.runs.c} | {
        "criteria": run.written,
        "column_names": [column.name for column in listed],
        "column_types": [TYPE_NAMES[column.type] for column in listed],
    }
    session.add_records(tables.runs, [_encoded(row)])
    if run.window_model:
        start = {"first_tid": 1, "last_tid": 0, **Checkpoint(0)._asdict()}
        session.add_records(tables.checkpoints, [{"run_id": run_id, **start}])
    return run


def _encoded(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: json.dumps(value, sort_keys=True) if name in _JSON_COLUMNS else value for name, value in row.items()}


def amend(session: Session, run: RunRecord, changes: Mapping[str, Any]) -> None:
    session.update(tables.runs, _encoded(changes), run_id=run.run_id)


def drop(session: Session, run: RunRecord) -> None:
    for table in (
        tables.runs, tables.checkpoints, tables.left_out, tables.rule_sets, tables.past_snapshots, *_RESULTS,
        *_PATTERN_ROWS,
    ):  # fmt: skip
        session.execute(delete(table).filter_by(run_id=run.run_id))


def _snapshots(session: Session, run: RunRecord, time_kind: TimeKind, query: Any) -> list[Snapshot]:
    found = []
    for row in map(dict, session.rows(query.filter_by(run_id=run.run_id).order_by("snapshot", "segment"))):
        del row["run_id"]
        window = Window(**{field: row.pop(name) for name, field in _WINDOW_FIELDS.items()})
        found.append(Snapshot(run=run.name, window=window, time_kind=time_kind, **row))
    return found


def snapshots(session: Session, run: RunRecord, time_kind: TimeKind, **wanted: object) -> list[Snapshot]:
    """The run's kept snapshots with these column values, oldest first. Without a `segment`, the whole windows."""
    return _snapshots(session, run, time_kind, select(tables.snapshots).filter_by(**{"segment": None} | wanted))


def segments(session: Session, run: RunRecord, whole: Snapshot) -> list[Snapshot]:
    """The snapshot of each segment of this window, in code-point order."""
    if run.criteria.by is None:
        return []
    query = select(tables.snapshots).filter_by(snapshot=whole.snapshot).where(tables.snapshots.c.segment_id > 0)
    return _snapshots(session, run, whole.time_kind, query)


def outline(
    session: Session, run: RunRecord, time_kind: TimeKind, number: int, before_tid: int = 2**62
) -> Snapshot | None:
    """The newest whole window, kept or not, up to this snapshot that ends before this tid."""
    for table in (tables.snapshots, tables.past_snapshots) if number > 0 else ():
        own = select(func.max(table.c.snapshot)).filter_by(run_id=run.run_id)
        if newest := session.scalar(own.where(table.c.snapshot <= number, table.c.last_tid < before_tid)):
            return _snapshots(session, run, time_kind, select(table).filter_by(snapshot=newest, segment_id=0))[0]
    return None


def last_tids(session: Session, run: RunRecord, up_to: int) -> list[int]:
    """Where each snapshot up to this one ended, kept or not."""
    return session.arrow(
        f"""SELECT last_tid FROM (FROM {tables.snapshots} UNION ALL FROM {tables.past_snapshots})
        WHERE run_id = {run.run_id} AND segment_id = 0 AND snapshot <= {up_to} ORDER BY snapshot"""
    )[0].to_pylist()


def kept_numbers(session: Session, run: RunRecord, up_to: int = 2**31 - 1) -> tuple[int, int]:
    """Among the kept snapshots up to this one: the oldest, and the newest that is complete. 0 stands for none."""
    rows = session.arrow(
        f"""SELECT min(snapshot), max(snapshot) FILTER (status = 'complete') FROM {tables.snapshots}
        WHERE run_id = {run.run_id} AND snapshot <= {up_to}"""
    )
    return rows[0][0].as_py() or 0, rows[1][0].as_py() or 0


def add_snapshots(session: Session, run: RunRecord, added: Sequence[Snapshot], kept: bool = True) -> None:
    own = [name for name in tables.snapshots.c.keys() if name != "run_id" and name not in _WINDOW_FIELDS]  # noqa: SIM118
    records = [
        {"run_id": run.run_id}
        | {name: getattr(each, name) for name in own}
        | {name: getattr(each.window, field) for name, field in _WINDOW_FIELDS.items()}
        for each in added
    ]
    session.add_records(tables.snapshots if kept else tables.past_snapshots, records)


def checkpoint(session: Session, run: RunRecord) -> Checkpoint:
    if run.window_model is None:
        return Checkpoint(1)
    row = session.records(tables.checkpoints, run_id=run.run_id)[0]
    return Checkpoint(*(row[name] for name in Checkpoint._fields))


def version(session: Session, snapshot: Snapshot, with_rules: bool = False) -> object:
    """A value that changes if the snapshot, or also its rules, are replaced or dropped."""
    rules = f"(SELECT bit_xor(hash(lhs, rhs, support)) FROM {tables.rules} WHERE run_id = r.run_id AND snapshot = $2)"
    return session.arrow(
        f"""SELECT created_at, revised_at, {rules if with_rules else "NULL"}
        FROM {tables.runs} r JOIN {tables.snapshots} USING (run_id)
        WHERE name = $1 AND snapshot = $2 AND segment_id = 0""",
        [snapshot.run, snapshot.snapshot],
    )


def pending_transactions(session: Session, name: str) -> int:
    return sum(session.arrow("SELECT pending_transactions FROM checkpoints WHERE run = ?", [name])[0].to_pylist())


def move_checkpoint(session: Session, run: RunRecord, newest: Snapshot | None, **others: int) -> None:
    window = newest.window if newest else Window(1, 0)
    changes = {"snapshot": newest.snapshot if newest else 0, "first_tid": window.first_tid, "last_tid": window.last_tid}
    session.update(tables.checkpoints, changes | others, run_id=run.run_id)


def mark_selected(session: Session, run: RunRecord, last_tid: int) -> None:
    session.update(tables.checkpoints, {"selected_tid": last_tid}, run_id=run.run_id)


def unselect(session: Session, run: RunRecord, first_tid: int) -> None:
    """Forget which transactions count, from this one on."""
    _delete(session, run, f"tid >= {first_tid}", tables.left_out)
    mark_selected(session, run, min(checkpoint(session, run).selected_tid, first_tid - 1))


def _delete(session: Session, run: RunRecord, condition: str, *of: Table) -> None:
    for table in of:
        session.driver.execute(f"DELETE FROM {table} WHERE run_id = {run.run_id} AND {condition}")


def forget_snapshots(session: Session, run: RunRecord, before: int, baseline: int) -> None:
    """Delete the older snapshots, and the patterns that only they had. Those of the `baseline` stay to be compared."""
    session.driver.execute(
        f"""INSERT INTO {tables.past_snapshots}
        FROM {tables.snapshots} WHERE run_id = {run.run_id} AND snapshot < {before} AND segment_id = 0"""
    )
    _delete(session, run, f"snapshot < {before}", tables.rule_sets, *_RESULTS)
    later, unneeded = tables.later_rows_of(run), f"snapshot < {min(before, baseline)}"
    _delete(session, run, unneeded, later)
    unused = f"pattern_id NOT IN (SELECT pattern_id FROM {later} WHERE run_id = {run.run_id})"
    _delete(session, run, f"{unneeded} AND {unused}", tables.new_patterns)


def rewind(session: Session, run: RunRecord, to: Snapshot | None, with_patterns: bool = True) -> None:
    """Delete the snapshots after this one, and without `with_patterns` keep only the windows of the others.

    The options of rules stay, so that they can be found again.
    """
    number = to.snapshot if to else 0
    _delete(session, run, f"snapshot > {number}", tables.past_snapshots)
    _delete(session, run, f"snapshot > {number or -1}", *_RESULTS, *_PATTERN_ROWS)
    if not with_patterns:
        forget_snapshots(session, run, number + 1, number + 1)
    if run.window_model:
        move_checkpoint(session, run, to, baseline=kept_numbers(session, run)[1])


def snapshots_with_rules(session: Session, run: RunRecord, after: int) -> list[int]:
    """Those of the later snapshots whose rules were stored. The options for any that are gone are deleted."""
    gone = f"""NOT EXISTS (FROM {tables.snapshots} s WHERE s.run_id = {run.run_id} AND s.snapshot = rule_sets.snapshot
        AND s.segment IS NOT DISTINCT FROM rule_sets.segment)"""
    _delete(session, run, gone, tables.rule_sets)
    query = f"SELECT DISTINCT snapshot FROM {tables.rule_sets} WHERE run_id = {run.run_id} AND snapshot > {after}"
    return sorted(session.arrow(query)[0].to_pylist())
