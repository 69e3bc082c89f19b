"""Dividing a search into partitions.

Items are ranked by falling support, and each is the *root* of the patterns in which it is the rarest. A partition has
a range of roots and every transaction with one of them, so it alone can find and count their patterns.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged, pooled, ranges_of
from qpfdb.counting.source import tidlists_in
from qpfdb.kernels.jit import OutRows, as_rows
from qpfdb.kernels.partitions import Census, Cut, cut_baskets, look_up, take_census
from qpfdb.partitions import budget
from qpfdb.partitions.rows import Rows
from qpfdb.partitions.stretches import Spilled
from qpfdb.partitions.workspace import Workspace

# Pairs are counted among at most so many items. A pair with a rarer item is taken to be frequent.
_PAIRED_ITEMS = 2048
# There is room for so many tables of pairs, since each thread and each waiting result has one.
_PAIR_TABLES = 16
_PARTITIONS_PER_THREAD = 8


@dataclass(frozen=True, eq=False)
class Ranking:
    """The items that a search can use, the required ones first. All other ids have the rank `len(items)`."""

    items: Ints
    ranks: Ints
    required: int

    @classmethod
    def of(cls, supports: Longs, criteria: ResolvedCriteria) -> Ranking:
        usable = supports >= criteria.min_count
        usable[list(criteria.exclude)] = False
        items = np.flatnonzero(usable & usable[list(criteria.require)].all()).astype(np.int32)
        items = items[np.lexsort((-supports[items], ~np.isin(items, criteria.require)))]
        ranks = np.full(len(supports), len(items), np.int32)
        ranks[items] = np.arange(len(items))
        return cls(items, ranks, len(criteria.require))

    def ranked(self, rows: Rows) -> Rows:
        """The rows that hold the required items, with ranks in their baskets."""
        rows = replace(rows, baskets=_mapped(rows.baskets, self.ranks))
        if not self.required:
            return rows
        held = rows.baskets.keep_values(rows.baskets.values < self.required).lengths
        return rows.take(np.flatnonzero(held == self.required))


@dataclass(frozen=True, eq=False)
class Plan:
    """Each partition's range of roots. With a `head`, the first one is too large to load, and is scanned instead."""

    ranking: Ranking
    ranges: list[tuple[int, int]]
    head: bool
    # The bytes that the largest root needs.
    largest: int
    # Which pairs of ranks are frequent. The last row and column stand for all later ranks.
    frequent: Mask
    # Whether a partition also has the items that are rarer than its roots, to tell what is closed or maximal.
    keeps_rarer: bool

    def divide(self, rows: Rows) -> Iterator[Rows]:
        """Each partition's share of a stretch."""
        rows, items, count = self.ranking.ranked(rows), self.ranking.items, len(self.ranges)
        owners, ids = np.full(len(items) + 1, count, np.int32), np.append(items, np.int32(0))
        for number, (first, stop) in enumerate(self.ranges):
            owners[first:stop] = number
        members = tidlists_in(_mapped(rows.baskets, owners), count + 1, 1).read(np.arange(count, dtype=np.int32))
        roots = np.empty(rows.baskets.lengths.max(initial=0) + 1, np.int32)
        out = OutRows(pooled(len(rows) + 1, np.int64), pooled(len(rows.baskets.values) + 1, np.int32))
        for number, ((first, stop), own) in enumerate(zip(self.ranges, members, strict=True)):
            limit = len(items) if self.keeps_rarer and not (self.head and number == 0) else stop
            cut = Cut(first, stop, limit, self.frequent.ravel(), len(self.frequent) - 1, ids)
            cut_baskets(as_rows(rows.baskets), own, cut, roots, out)
            # The buffers are used again, once this share has been written.
            yield rows.take(own, Ragged(out.offsets[: len(own) + 1], out.values[: out.offsets[len(own)]]))


def plan(stretches: Spilled, space: Workspace, ranking: Ranking, criteria: ResolvedCriteria, with_lines: bool) -> Plan:
    count, room, keeps_rarer = len(ranking.items), space.room, criteria.closed or criteria.maximal
    width = min(count, _PAIRED_ITEMS, math.isqrt(min(room, budget.room()) // (4 * _PAIR_TABLES)))
    supports, reach, cells, _ = total = _empty_census(count, width)
    for census in stretches.scan("Counting pairs", _census, ranking, width):
        for summed, more in zip(total[:3], census[:3], strict=True):
            summed += more
    pairs = cells.reshape(width, width) + cells.reshape(width, width).T
    frequent = np.ones((width + 1, width + 1), np.bool_)
    frequent[:width, :width] = pairs >= criteria.min_count
    entries = reach.copy()
    if keeps_rarer:
        entries[:width] -= pairs.sum(axis=1, where=~frequent[:width, :width])
    else:
        entries[:width] = supports[:width] + pairs.sum(axis=1, where=np.tril(frequent[:width, :width]))
    first = max(ranking.required - 1, 0)
    costs = budget.bytes_to_mine(supports, entries, reach * with_lines)[first:count]
    head = int(np.flatnonzero(costs > room).max(initial=-1)) + 1
    ranges = [(0, head)] * (head > 0) + [(head + low, head + high) for low, high in packed(costs[head:], space)]
    ranges = [(first + low, first + high) for low, high in ranges]
    return Plan(ranking, ranges, head > 0, int(costs.max()), frequent, keeps_rarer)


def packed(costs: Longs, space: Workspace) -> list[tuple[int, int]]:
    """Ranges of neighbours that fit in memory together, and on a cluster are enough to keep every worker busy."""
    shares = _PARTITIONS_PER_THREAD * space.cluster.threads if space.cluster else 1
    return ranges_of(costs, min(space.room, int(costs.sum()) // shares))


def _mapped(baskets: Ragged, table: Ints) -> Ragged:
    look_up(baskets.values, table, values := pooled(len(baskets.values), np.int32))
    return Ragged(baskets.offsets, values)


def _empty_census(count: int, width: int) -> Census:
    return Census(np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64), np.zeros(width**2, np.int32), width)


def _census(stretches: Spilled, ranking: Ranking, width: int) -> Census:
    census = _empty_census(len(ranking.items), width)
    for _, rows in stretches.numbered():
        baskets = ranking.ranked(rows).baskets
        take_census(as_rows(baskets), census, np.empty(baskets.lengths.max(initial=0) + 1, np.int32))
    return census
