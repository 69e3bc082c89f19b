"""Measuring given itemsets from a source's tidlists."""

from __future__ import annotations

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import INTERESTING, LAST, MEASURES, PERIODICITY, PERIODS
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.core.ticks import Timeline
from qpfdb.kernels.itemsets import recount
from qpfdb.kernels.periods import LAST_TICK, mark_potential, measure_tidlists
from qpfdb.miners.source import Source, bitsets_of

_BITSET_BYTES = 128 * 2**20


def open_measures(count: int, periodic: bool) -> Longs:
    """Measures that have seen no occurrence yet. They lack the final period until they are closed."""
    return np.zeros((LAST_TICK + 1 if periodic else 1, count), np.int64)


def closed_measures(table: Longs, timeline: Timeline | None, max_period: int | None) -> Longs:
    """Open measures with their final period, which runs to the end of the window."""
    if timeline is None or max_period is None:
        return table
    final = timeline.span - table[LAST_TICK]
    closed = table[:MEASURES].copy()
    closed[INTERESTING] += final <= max_period
    closed[PERIODS] += 1
    np.maximum(closed[PERIODICITY], final, out=closed[PERIODICITY])
    return closed


def reopened_measures(closed: Longs, timeline: Timeline | None, max_period: int | None) -> Longs:
    """Closed measures made open again. The final period may stay in PERIODICITY, since it can only grow."""
    if timeline is None or max_period is None:
        return closed.copy()
    table = np.vstack([closed, timeline.ticks[closed[LAST]]])
    table[INTERESTING] -= timeline.span - table[LAST_TICK] <= max_period
    table[PERIODS] -= 1
    return np.ascontiguousarray(table)


def potential_items(source: Source, criteria: ResolvedCriteria) -> tuple[Ints, Ragged, Longs, int]:
    """The paper's QPF-list: the items that can be part of a result, most frequent first.

    Returns them, their tidlists, their measures, and the fewest periods that a frequent pattern can have.
    """
    items, tidlists = source.tidlists(criteria.min_count)
    if source.timeline is None or criteria.max_period is None:
        return items, tidlists, tidlists.lengths[None, :], 0
    table = open_measures(len(items), True)
    measure_tidlists(tidlists.offsets, tidlists.values, source.timeline.ticks, criteria.max_period, table)
    measures = closed_measures(table, source.timeline, criteria.max_period)
    fewest_periods = min(source.timeline.fewest_ticks(criteria.min_count), source.size) + 1
    potential = np.empty(len(items), np.bool_)
    mark_potential(measures, fewest_periods, *criteria.min_ratio.as_integer_ratio(), potential)
    if not potential.all():
        items, tidlists, measures = items[potential], tidlists.take(potential), measures[:, potential]
    return items, tidlists, np.ascontiguousarray(measures), fewest_periods


class Counter:
    """Measures any itemsets over the given items, whose tidlists it reads once."""

    def __init__(self, source: Source, items: Ints, max_period: int | None) -> None:
        self._source, self._max_period = source, max_period
        items = np.flatnonzero(np.bincount(items, minlength=1)).astype(np.int32)
        items = items[np.argsort(-source.reader.support_bounds()[items], kind="stable")]
        self._ranks = np.zeros(len(source.names), np.int32)
        self._ranks[items] = np.arange(len(items))
        self._tidlists = source.tidlists_of(items)
        self._words = max(1, (source.size + 63) // 64)
        self._bitsets = bitsets_of(self._tidlists.slice(0, _BITSET_BYTES // (8 * self._words)), source.size, 1)

    def add(self, itemsets: Ragged, table: Longs) -> Longs:
        """Add the source's occurrences to open measures, in place."""
        ranked, timeline = itemsets.mapped(self._ranks), self._source.timeline
        ticks = np.empty(0, np.int64) if timeline is None else timeline.ticks
        common, positions = np.empty(self._words, np.uint64), np.empty(self._source.size + 1, np.int32)
        row = 0
        while row < len(itemsets):
            row = recount(
                ranked.offsets, ranked.values, row, self._tidlists.offsets, self._tidlists.values, self._bitsets,
                ticks, self._max_period or 0, common, positions, table,
            )  # fmt: skip
        return table

    def measure(self, itemsets: Ragged) -> Longs:
        table = self.add(itemsets, open_measures(len(itemsets), self._max_period is not None))
        return closed_measures(table, self._source.timeline, self._max_period)


def measure(source: Source, itemsets: Ragged, max_period: int | None) -> Longs:
    """The measures of these non-empty itemsets, frequent or not."""
    return Counter(source, itemsets.values, max_period).measure(itemsets)
