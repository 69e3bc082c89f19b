"""The queries behind a run's results. They leave out the columns that say nothing about that run."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.store.queries import Query
from qpfdb.store.tables import SCHEMA

_ALWAYS = """run, snapshot, pattern, items, length, support, relative_support, interesting_periods, periods,
    periodic_ratio, periodicity, first_tid, last_tid, first_time, last_time, first_step, last_step"""
# How to get a measure's value, by its type, from its place in the stored lists.
_VALUES: dict[type, str] = {
    float: "reals[{}]",
    int: "integers[{}]",
    Decimal: "(integers[{}]::DECIMAL(19, 0) * 0.0001)::DECIMAL(18, 4)",
    datetime: "make_timestamp(integers[{}])",
}


def _has_names(run: RunRecord, dataset: DatasetRecord) -> bool:
    return dataset.has_names and run.criteria.level == "item"


def _own_rows(snapshot: Snapshot) -> tuple[str, list[object]]:
    if snapshot.segment is None:
        return "run = ? AND snapshot = ?", [snapshot.run, snapshot.snapshot]
    return "run = ? AND snapshot = ? AND segment = ?", [snapshot.run, snapshot.snapshot, snapshot.segment]


def patterns_of(run: RunRecord, dataset: DatasetRecord, snapshot: Snapshot, contains: Sequence[str] = ()) -> Query:
    columns = [_ALWAYS, *["coverage"] * (run.criteria.max_period is not None)]
    columns += [
        f'{_VALUES[each.type].format(place)} AS "{each.name}"' for place, each in enumerate(run.listed_columns, 1)
    ]
    columns += ["names"] * _has_names(run, dataset) + ["segment"] * bool(run.criteria.by)
    condition, parameters = _own_rows(snapshot)
    condition += " AND list_contains(items, ?)" * len(contains)
    return Query(
        f"SELECT {', '.join(columns)} FROM {SCHEMA}.pattern_details WHERE {condition}",
        [*parameters, *contains],
        "support DESC, length, items" + ", segment" * bool(run.criteria.by),
    )


def main_columns(run: RunRecord, dataset: DatasetRecord, snapshot: Snapshot) -> list[str]:
    """Those of a run's pattern columns that a terminal has room for."""
    segment = ["segment"] if run.criteria.by and snapshot.segment is None else []
    periodic = ["periodic_ratio", "coverage", "periodicity"] if snapshot.tick_unit else []
    measured = [column.name for column in run.listed_columns]
    return [
        *segment,
        "pattern",
        "support",
        "relative_support",
        *periodic,
        *measured,
        *["names"] * _has_names(run, dataset),
    ]


def rules_of(run: RunRecord, dataset: DatasetRecord, snapshot: Snapshot) -> tuple[Query, list[str]]:
    """The snapshot's stored rules, and the columns that a terminal has room for."""
    names, segment = ["lhs_names", "rhs_names"], ["segment"]
    hidden = names * (not _has_names(run, dataset)) + segment * (not run.criteria.by)
    shown = [*segment * (snapshot.segment is None), "lhs", "rhs", "support", "confidence", "lift", *names]
    condition, parameters = _own_rows(snapshot)
    columns = f"* EXCLUDE ({', '.join(hidden)})" if hidden else "*"
    order = "lift DESC, confidence DESC, support DESC, lhs, rhs" + ", segment" * bool(run.criteria.by)
    query = Query(f"SELECT {columns} FROM rules WHERE {condition}", parameters, order)
    return query, [name for name in shown if name not in hidden]
