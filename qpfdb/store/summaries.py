"""Summaries of many patterns, computed in the database, for charts."""

from __future__ import annotations

import math
from typing import Any

from qpfdb.core.records import Snapshot
from qpfdb.store.queries import Query
from qpfdb.store.session import Session
from qpfdb.store.tables import SCHEMA

# Patterns share a spot where they fall in one cell of a grid this fine.
_SUPPORT_CELLS, _RATIO_CELLS = 100, 50


def spots(session: Session, snapshot: Snapshot, patterns: Query) -> list[dict[str, Any]]:
    """For each cell of support and ratio (or length), its leading pattern and how many it holds."""
    rows = patterns.text if patterns.limit is None else patterns.sql
    extremes = f"SELECT min(support), max(support), coalesce(min(periodic_ratio), 1) FROM ({rows})"
    low, high, ratio = (column[0].as_py() for column in session.arrow(extremes, patterns.parameters).columns)
    cells_per_log = _SUPPORT_CELLS / math.log((high + 1) / low)
    # Strictly periodic patterns get a row of cells to themselves.
    level = f"ceil((1 - periodic_ratio) * {_RATIO_CELLS / (1 - ratio or 1)})" if snapshot.tick_unit else "length"
    coverage = "coverage" if snapshot.tick_unit else "NULL"
    # Of patterns with equal support the longest leads, since it tells the most.
    return session.arrow(
        f"""SELECT unnest(leader), patterns FROM (
            SELECT count(*) AS patterns, min(struct_pack(
                rank := -support, tie := -length, items, length, support, relative_support, periodic_ratio,
                coverage := {coverage})) AS leader
            FROM ({rows})
            GROUP BY floor(ln(support) * {cells_per_log}), {level}
        ) ORDER BY leader""",
        patterns.parameters,
    ).to_pylist()


def leading_histories(
    session: Session, newest: Snapshot, limit: int
) -> tuple[int, dict[tuple[str, ...], dict[int, int]]]:
    """How many patterns a stream has had so far, and the support by snapshot of those with the highest peaks."""
    so_far, parameters = (
        "FROM patterns WHERE run = ? AND snapshot <= ? AND segment IS NOT DISTINCT FROM ?",
        [newest.run, newest.snapshot, newest.segment],
    )
    peaks = session.arrow(
        f"""SELECT pattern, any_value(items) AS items, count(*) OVER () AS total {so_far} GROUP BY pattern
        ORDER BY max(relative_support) DESC, min(length), pattern LIMIT {limit}""",
        parameters,
    ).to_pylist()
    if not peaks:
        return 0, {}
    supports: dict[str, dict[int, int]] = {peak["pattern"]: {} for peak in peaks}
    query = f"SELECT pattern, snapshot, support {so_far} AND pattern IN ({', '.join('?' * len(peaks))})"
    for row in session.arrow(query, [*parameters, *supports]).to_pylist():
        supports[row["pattern"]][row["snapshot"]] = row["support"]
    return peaks[0]["total"], {tuple(peak["items"]): supports[peak["pattern"]] for peak in peaks}


def new_and_lost(session: Session, snapshot: Snapshot, limit: int) -> list[dict[str, Any]]:
    """The most frequent changes, as far as they are known without the snapshot before."""
    return session.arrow(
        f"""SELECT *, NULL AS trend FROM pattern_changes
        JOIN (SELECT DISTINCT run, pattern, items FROM {SCHEMA}.named_patterns) USING (run, pattern)
        WHERE run = ? AND snapshot = ? AND segment IS NOT DISTINCT FROM ? AND status != 'continuing'
        ORDER BY coalesce(support, previous_support) DESC, pattern LIMIT {limit}""",
        [snapshot.run, snapshot.snapshot, snapshot.segment],
    ).to_pylist()
