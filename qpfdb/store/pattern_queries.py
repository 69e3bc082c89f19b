"""The queries behind a run's results. They leave out the columns that say nothing about that run."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.ticks import is_calendar, natural_unit
from qpfdb.store import tables
from qpfdb.store.queries import Query
from qpfdb.store.tables import SCHEMA

# A run's patterns are read from the tables, since the views must allow for every run at once and are slower for it.
# These are the first columns of the view `patterns`, and a test holds the two equal.
_ALWAYS = {
    "run": "$1",
    "snapshot": "snapshot",
    "pattern": f"{SCHEMA}.spelled(term_ids, spellings)",
    "items": "list_select(texts, term_ids)",
    "length": "length",
    "support": "support::BIGINT",
    "relative_support": "support / transactions",
}
_PERIODIC = {
    "interesting_periods": "interesting_periods::BIGINT",
    "periods": "periods::BIGINT",
    "periodic_ratio": "interesting_periods / periods",
    "periodicity": "periodicity",
    "first_tid": "first_tid::BIGINT",
    "last_tid": "last_tid::BIGINT",
}
_FEW_PATTERNS = 10_000
# These sort upwards, since they are text or their lowest values matter most. The others sort downwards.
_ASCENDING = {"pattern", "items", "names", "segment", "p_value", "periodicity", "lability", "typical_gap"}
_ASCENDING |= {"next_due", "next_due_step"}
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
    dated, stepped = (dataset.time_kind == kind for kind in ("timestamp", "integer"))
    periodic = _PERIODIC | {
        f"{end}_time": f"make_timestamp({end}_moment)" if dated else "NULL::TIMESTAMP" for end in ("first", "last")
    }
    periodic |= {f"{end}_step": f"{end}_moment" if stepped else "NULL::BIGINT" for end in ("first", "last")}
    values = _ALWAYS | periodic | ({"coverage": "coverage"} if run.criteria.max_period else {})
    values |= {each.name: _VALUES[each.type].format(place) for place, each in enumerate(run.listed_columns, 1)}
    if _has_names(run, dataset):
        values["names"] = f"{SCHEMA}.spelled(term_ids, coalesce(name_spellings, spellings))"
    values |= {"segment": "segment"} if run.criteria.by else {}
    order = ["support DESC", "length", "items", *["segment"] * bool(run.criteria.by)]
    if sort is not None:
        empty = ["run", "snapshot", *([] if run.criteria.max_period else periodic)]
        order.insert(0, _sort_key(sort, [name for name in values if name not in empty]))
    columns = ", ".join(f'{value} AS "{name}"' for name, value in values.items())
    rows = _rows(run, snapshot, len(contains))

    def leading(count: int) -> str:
        # Spelling patterns costs more than reading their numbers twice, so only those that can lead are spelled.
        least = f"SELECT min(support) FROM (SELECT support FROM ({rows}) ORDER BY support DESC LIMIT {count})"
        return f"SELECT {columns} FROM (FROM ({rows}) WHERE support >= ({least})), {SCHEMA}.term_lists"

    return Query(
        f"SELECT {columns} FROM ({rows}), {SCHEMA}.term_lists",
        [run.name, *contains],
        ", ".join(order),
        leading=leading if sort is None and snapshot.patterns > _FEW_PATTERNS else None,
    )


def _rows(run: RunRecord, snapshot: Snapshot, held_items: int) -> str:
    """The stored rows of a snapshot's patterns that hold the items in the parameters from $2 on."""
    own = f"run_id = {run.run_id}"
    naming = f"FROM {tables.new_patterns} WHERE {own}"
    naming += f" AND segment_id = {snapshot.segment_id}" if snapshot.segment is not None else ""
    terms = f"FROM {tables.terms} WHERE dataset_id = {run.dataset_id} AND level = '{run.criteria.level}'"
    for number in range(2, 2 + held_items):
        naming += f" AND list_contains(term_ids, (SELECT min(term_id) {terms} AND text = ${number}))"
    rows = f"{naming} AND snapshot = {snapshot.snapshot}"
    if snapshot.snapshot > 1:
        rows += f""" UNION ALL BY NAME FROM {tables.later_rows_of(run)}
            JOIN (SELECT pattern_id, segment_id, term_ids, length {naming}) USING (pattern_id)
            WHERE {own} AND snapshot = {snapshot.snapshot} AND support IS NOT NULL"""
    if run.criteria.by is None:
        return f"SELECT *, {snapshot.transactions} AS transactions FROM ({rows})"
    chosen = f"{own} AND snapshot = {snapshot.snapshot}"
    sizes = f"SELECT segment_id, segment, transactions FROM {tables.snapshots} WHERE {chosen}"
    return f"FROM ({rows}) JOIN ({sizes}) USING (segment_id)"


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
    empty = "next_due_step" if is_calendar(snapshot.tick_unit or natural_unit(dataset.time_kind)) else "next_due"
    shown += [column.name for column in run.listed_columns if column.name != empty]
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
