"""The queries behind a run's results. They leave out the columns that say nothing about that run."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.store.queries import Query
from qpfdb.store.tables import SCHEMA

_ALWAYS = (
    "run", "snapshot", "pattern", "items", "length", "support", "relative_support", "interesting_periods", "periods",
    "periodic_ratio", "periodicity", "first_tid", "last_tid", "first_time", "last_time", "first_step", "last_step",
)  # fmt: skip
# The columns from this one on have values only in a run with a period.
_FIRST_PERIODIC = _ALWAYS.index("interesting_periods")
# These sort upwards, since they are text or their lowest values matter most. The others sort downwards.
_ASCENDING = {"pattern", "items", "names", "segment", "p_value", "periodicity", "lability", "typical_gap", "next_due"}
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


def patterns_of(
    run: RunRecord, dataset: DatasetRecord, snapshot: Snapshot, contains: Sequence[str] = (), sort: str | None = None
) -> Query:
    """`sort` is a column, with ":asc" or ":desc" after it to choose the direction."""
    values = {name: name for name in (*_ALWAYS, *["coverage"] * (run.criteria.max_period is not None))}
    values |= {each.name: _VALUES[each.type].format(place) for place, each in enumerate(run.listed_columns, 1)}
    values |= {name: name for name in ["names"] * _has_names(run, dataset) + ["segment"] * bool(run.criteria.by)}
    columns = ", ".join(f'{value} AS "{name}"' for name, value in values.items())
    condition, parameters = _own_rows(snapshot)
    condition += " AND list_contains(items, ?)" * len(contains)
    order = ["support DESC", "length", "items", *["segment"] * bool(run.criteria.by)]
    if sort is not None:
        empty = _ALWAYS[:2] + (() if run.criteria.max_period else _ALWAYS[_FIRST_PERIODIC:])
        order.insert(0, _sort_key(sort, [name for name in values if name not in empty]))
    return Query(
        f"SELECT {columns} FROM {SCHEMA}.pattern_details WHERE {condition}", [*parameters, *contains], ", ".join(order)
    )


def _sort_key(sort: str, columns: Sequence[str]) -> str:
    name, _, direction = str(sort).partition(":")
    if name not in columns:
        raise InputError(
            f"--sort {name!r} is no column of this run. Choose from {', '.join(columns)}. "
            "To get another measure's column, mine with --measure."
        )
    if direction not in ("", "asc", "desc"):
        raise InputError(f"--sort {sort!r} has an unknown direction. Write '{name}:asc' or '{name}:desc'.")
    return f'"{name}" {direction or ("asc" if name in _ASCENDING else "desc")} NULLS LAST'


def main_columns(run: RunRecord, dataset: DatasetRecord, snapshot: Snapshot, sort: str | None = None) -> list[str]:
    """Those of a run's pattern columns that a terminal has room for, and the one that they are sorted by."""
    shown = ["segment"] if run.criteria.by and snapshot.segment is None else []
    shown += ["pattern", "support", "relative_support"]
    shown += ["periodic_ratio", "coverage", "periodicity"] if snapshot.tick_unit else []
    shown += [column.name for column in run.listed_columns]
    shown += [sort.partition(":")[0]] if sort else []
    return list(dict.fromkeys(shown + ["names"] * _has_names(run, dataset)))


def rules_of(run: RunRecord, dataset: DatasetRecord, snapshot: Snapshot) -> tuple[Query, list[str]]:
    """The snapshot's stored rules, and the columns that a terminal has room for."""
    names, segment = ["lhs_names", "rhs_names"], ["segment"]
    hidden = names * (not _has_names(run, dataset)) + segment * (not run.criteria.by)
    shown = [*segment * (snapshot.segment is None), "lhs", "rhs", "support", "confidence", "lift", "p_value", *names]
    condition, parameters = _own_rows(snapshot)
    columns = f"* EXCLUDE ({', '.join(hidden)})" if hidden else "*"
    order = "lift DESC, confidence DESC, support DESC, lhs, rhs" + ", segment" * bool(run.criteria.by)
    query = Query(f"SELECT {columns} FROM rules WHERE {condition}", parameters, order)
    return query, [name for name in shown if name not in hidden]


def recommendations(
    run: RunRecord, dataset: DatasetRecord, snapshot: Snapshot, basket: Sequence[str]
) -> tuple[Query, list[str]]:
    """What the macro `recommend` offers with a basket, and the columns that a terminal has room for."""
    hidden = ["name", "lhs_names"] * (not _has_names(run, dataset)) + ["segment"] * (not run.criteria.by)
    shown = [*["segment"] * (snapshot.segment is None), "item", "name", "confidence", "lift", "support"]
    columns = f"* EXCLUDE ({', '.join(hidden)})" if hidden else "*"
    query = Query(
        f"SELECT {columns} FROM recommend($1, $2, $3, segment := $4)",
        [snapshot.run, snapshot.snapshot, list(basket), snapshot.segment],
        "confidence DESC, lift DESC, item" + ", segment" * bool(run.criteria.by),
    )
    return query, [name for name in (*shown, "lhs", "lhs_names") if name not in hidden]
