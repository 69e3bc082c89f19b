"""Summaries of many patterns, computed in the database, for charts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.store.queries import Query
from qpfdb.store.session import Session
from qpfdb.store.tables import SCHEMA

# Patterns share a spot where they fall in one cell of a grid this fine.
_SUPPORT_CELLS, _RATIO_CELLS = 100, 50
# A favoured segment gets this many patterns listed for each one of another segment.
_FAVOUR = 20


def spots(session: Session, run: RunRecord, snapshot: Snapshot, patterns: Query) -> list[dict[str, Any]]:
    """For each cell of support and ratio (or length), its leading pattern and how many it holds."""
    rows = patterns.text if patterns.limit is None else patterns.sql
    extremes = f"SELECT min(support), max(support), coalesce(min(periodic_ratio), 1) FROM ({rows})"
    low, high, ratio = (column[0].as_py() for column in session.arrow(extremes, patterns.parameters).columns)
    cells_per_log = _SUPPORT_CELLS / math.log((high + 1) / low)
    # Strictly periodic patterns get a row of cells to themselves.
    level = f"ceil((1 - periodic_ratio) * {_RATIO_CELLS / (1 - ratio or 1)})" if snapshot.tick_unit else "length"
    coverage = "coverage" if snapshot.tick_unit else "NULL"
    segment = "segment" if run.criteria.by and snapshot.segment is None else "NULL"
    # Of patterns with equal support the longest leads, since it tells the most.
    return session.arrow(
        f"""SELECT unnest(leader), patterns FROM (
            SELECT count(*) AS patterns, min(struct_pack(
                rank := -support, tie := -length, items, length, support, relative_support, periodic_ratio,
                coverage := {coverage}, segment := {segment})) AS leader
            FROM ({rows})
            GROUP BY floor(ln(support) * {cells_per_log}), {level}
        ) ORDER BY leader""",
        patterns.parameters,
    ).to_pylist()


def shortest_patterns(
    session: Session, run: RunRecord, patterns: Query, limit: int, favoured: Sequence[Snapshot]
) -> list[dict[str, Any]]:
    """The most frequent single items and pairs, then triples, and so on. Segments take turns."""
    columns = ["items", "length", "support", "relative_support", *["segment"] * bool(run.criteria.by)]
    columns += ["periodic_ratio", "periodicity"] * bool(run.criteria.max_period)
    for name in (column.name for column in run.columns):
        # The report knows three measures. The others get a prefix, so that no plugin's name meets one of its own.
        columns.append(name if name in ("coverage", "lift", "value") else f'"{name}" AS measured_{name}')
    listed = ", ".join(columns)
    rows, order = f"({patterns.text})", "greatest(length, 2), support DESC, length, items"
    if favoured:
        turn = f"row_number() OVER (PARTITION BY segment ORDER BY {order})"
        parameters = [*(patterns.parameters or ()), [part.segment for part in favoured]]
        weight = f"if(list_contains(${len(parameters)}, segment), 1, {_FAVOUR})"
        query = f"SELECT {listed} FROM {rows} ORDER BY {turn} * {weight}, segment"
        return session.arrow(f"{query} LIMIT {limit}", parameters).to_pylist()
    # Finding the longest length that is needed spares spelling out all the longer patterns.
    longest = session.arrow(
        f"""SELECT coalesce(min(length) FILTER (so_far >= {limit}), max(length)) FROM (
            SELECT length, sum(count(*)) OVER (ORDER BY length) AS so_far FROM {rows} GROUP BY length)""",
        patterns.parameters,
    )[0][0].as_py()
    query = f"SELECT {listed} FROM {rows} WHERE length <= {max(longest or 0, 2)} ORDER BY {order} LIMIT {limit}"
    return session.arrow(query, patterns.parameters).to_pylist()


def patterns_by_item(session: Session, patterns: Query) -> dict[str, int]:
    """How many of the patterns hold each item."""
    query = f"SELECT item, count(*) FROM (SELECT unnest(items) AS item FROM ({patterns.text})) GROUP BY item"
    return dict(zip(*(column.to_pylist() for column in session.arrow(query, patterns.parameters).columns), strict=True))


def leading_trends(session: Session, run: RunRecord, newest: Snapshot, limit: int) -> tuple[int, list[dict[str, Any]]]:
    """How many patterns a stream has had so far, and the share by snapshot of those with the highest peaks."""
    so_far = "FROM patterns WHERE run = $1 AND snapshot <= $2 AND ($3::VARCHAR IS NULL OR segment = $3)"
    parameters = [newest.run, newest.snapshot, newest.segment]
    # Across segments, the highest shares would all be in the smallest.
    peak = "support" if run.criteria.by and newest.segment is None else "relative_support"
    peaks = session.arrow(
        f"""SELECT pattern, segment, any_value(items) AS items, count(*) OVER () AS total {so_far}
        GROUP BY pattern, segment ORDER BY max({peak}) DESC, min(length), pattern, segment LIMIT {limit}""",
        parameters,
    ).to_pylist()
    if not peaks:
        return 0, []
    trends = {
        (row["pattern"], row["segment"]): {"items": row["items"], "segment": row["segment"], "shares": {}}
        for row in peaks
    }
    query = f"SELECT pattern, segment, snapshot, relative_support {so_far} AND list_contains($4, pattern)"
    for row in session.arrow(query, [*parameters, [row["pattern"] for row in peaks]]).to_pylist():
        if trend := trends.get((row["pattern"], row["segment"])):
            trend["shares"][row["snapshot"]] = row["relative_support"]
    return peaks[0]["total"], list(trends.values())


def new_and_lost(session: Session, snapshot: Snapshot, limit: int) -> list[dict[str, Any]]:
    """The most frequent changes, as far as they are known without the snapshot before."""
    return session.arrow(
        f"""SELECT *, NULL AS trend, false AS significant FROM pattern_changes
        JOIN (SELECT DISTINCT run, pattern, items FROM {SCHEMA}.stream_patterns) USING (run, pattern)
        WHERE run = $1 AND snapshot = $2 AND ($3::VARCHAR IS NULL OR segment = $3) AND status != 'continuing'
        ORDER BY coalesce(support, previous_support) DESC, pattern, segment LIMIT {limit}""",
        [snapshot.run, snapshot.snapshot, snapshot.segment],
    ).to_pylist()
