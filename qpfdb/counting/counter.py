"""Counting given itemsets from a source's tidlists."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import COUNT_NAMES, COUNTS, INTERESTING, LAST, PERIODS, SUPPORT, UNCOVERED, PatternTable
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged, offsets_of, pooled
from qpfdb.core.ticks import Timeline
from qpfdb.counting.source import Source, bitsets_of
from qpfdb.kernels.itemsets import Lookup, list_positions, recount
from qpfdb.kernels.jit import OutRows, as_rows
from qpfdb.kernels.periods import LAST_TICK, Thresholds, close_counts, count_periods, meets_ratio

_BITSET_BYTES = 128 * 2**20
_BATCH_POSITIONS = 2**22
NO_TICKS = np.empty(0, np.int64)


def thresholds_of(source: Source, criteria: ResolvedCriteria) -> Thresholds:
    if source.timeline is None or criteria.max_period is None:
        return Thresholds(criteria.min_count)
    span, (top, bottom) = source.timeline.span, criteria.min_ratio.as_integer_ratio()
    fewest_periods = min(source.timeline.fewest_ticks(criteria.min_count), source.size) + 1
    max_uncovered = span if criteria.max_uncovered is None else criteria.max_uncovered
    return Thresholds(criteria.min_count, criteria.max_period, span, top, bottom, fewest_periods, max_uncovered)


def meets(patterns: PatternTable, criteria: ResolvedCriteria) -> Mask:
    """Which patterns have the minimum support and ratio."""
    enough = patterns.support >= criteria.min_count
    if not patterns.is_periodic:
        return enough
    top, bottom = criteria.min_ratio.as_integer_ratio()
    ratio = Thresholds(criteria.min_count, ratio_top=top, ratio_bottom=bottom)
    return enough & meets_ratio(patterns["interesting_periods"], patterns["periods"], ratio)


def open_counts(count: int, periodic: bool) -> Longs:
    """Counts that have seen no occurrence yet. They lack the final period until they are closed."""
    return np.zeros((LAST_TICK + 1 if periodic else 1, count), np.int64)


def closed_counts(table: Longs, timeline: Timeline | None, max_period: int | None) -> Longs:
    """Open counts with their final period, which runs to the end of the window."""
    if timeline is None or max_period is None:
        return table
    closed = table.copy()
    close_counts(closed, Thresholds(1, max_period, timeline.span))
    return closed[:COUNTS]


def reopened_counts(patterns: PatternTable, timeline: Timeline | None, max_period: int | None) -> Longs:
    """Patterns' counts made open again. The final period may stay in the periodicity, since it can only grow."""
    if timeline is None or max_period is None:
        return patterns.support[None, :].copy()
    table, final = open_counts(len(patterns), True), open_counts(len(patterns), True)
    table[:COUNTS] = [patterns[name] for name in COUNT_NAMES]
    table[LAST_TICK] = final[LAST_TICK] = timeline.ticks[table[LAST]]
    sums = [INTERESTING, PERIODS, UNCOVERED]
    table[sums] -= closed_counts(final, timeline, max_period)[sums]
    return table


def count_tidlists(tidlists: Ragged, source: Source, thresholds: Thresholds) -> tuple[Longs, Mask]:
    """The counts of patterns with these positions and, if they are frequent, which of them are potential."""
    potential = np.ones(len(tidlists), np.bool_)
    if source.timeline is None or not thresholds.max_period:
        return tidlists.lengths[None, :], potential
    table = open_counts(len(tidlists), True)
    count_periods(as_rows(tidlists), source.timeline.ticks, thresholds, table, potential)
    return table[:COUNTS], potential


def potential_items(source: Source, thresholds: Thresholds) -> tuple[Ints, Ragged, Longs]:
    """The paper's QPF-list: the items that can be part of a result, most frequent first, with tidlists and counts."""
    items, tidlists = source.tidlists(thresholds.min_count)
    if source.roots is None or not (roots := np.flatnonzero(source.is_root(items))).size:
        counts, potential = count_tidlists(tidlists, source, thresholds)
    else:
        # A partition's other items only extend patterns, so their periods are of no use.
        own, hopeful = count_tidlists(tidlists.slice(roots[0], roots[-1] + 1), source, thresholds)
        counts, potential = np.zeros((len(own), len(items)), np.int64), np.ones(len(items), np.bool_)
        counts[SUPPORT], counts[:, roots], potential[roots] = tidlists.lengths, own, hopeful
    if not potential.all():
        items, tidlists, counts = items[potential], tidlists.take(potential), counts[:, potential]
    return items, tidlists, np.ascontiguousarray(counts)


def position_batches(patterns: PatternTable) -> Iterator[PatternTable]:
    """The patterns in batches whose positions can be listed in bounded memory."""
    totals = offsets_of(patterns.support)
    cuts = np.searchsorted(totals[1:], np.arange(_BATCH_POSITIONS, totals[-1], _BATCH_POSITIONS))
    return (patterns.slice(start, stop) for start, stop in pairwise(sorted({0, len(patterns), *cuts.tolist()})))


class Counter:
    """Counts any non-empty itemsets of the given items, whose tidlists it reads once. Threads may share it."""

    def __init__(self, source: Source, items: Ints, max_period: int | None) -> None:
        self._source, self._max_period = source, max_period
        items = np.flatnonzero(np.bincount(items, minlength=1)).astype(np.int32)
        items = items[np.argsort(-source.reader.support_bounds()[items], kind="stable")]
        self._ranks = np.full(len(source.names), -1, np.int32)
        self._ranks[items] = np.arange(len(items))
        self._tidlists = source.tidlists_of(items)
        self._words = max(1, (source.size + 63) // 64)
        # A bitset pays only for an item that is in more transactions than an eighth of its words.
        dense = min(int(np.count_nonzero(8 * self._tidlists.lengths > self._words)), _BITSET_BYTES // (8 * self._words))
        self._bitsets = bitsets_of(self._tidlists.slice(0, dense), source.size, 1)

    def prepared(self, itemsets: Ragged) -> tuple[Ragged, Lookup]:
        """The itemsets as ranks, and what a kernel needs to count them."""
        ranked = itemsets.mapped(self._ranks)
        if min(itemsets.values.min(initial=0), ranked.values.min(initial=0)) < 0 or ranked.lengths.min(initial=1) < 1:
            raise ValueError("an itemset is empty, or holds an item that is in none of the patterns")
        room = np.empty(self._words, np.uint64), pooled(self._source.size + 1, np.int32)
        return ranked, Lookup(as_rows(self._tidlists), self._bitsets, *room)

    def _recount(self, itemsets: Ragged, max_period: int | None, table: Longs) -> Longs:
        (ranked, lookup), timeline = self.prepared(itemsets), self._source.timeline
        ticks, row = NO_TICKS if timeline is None else timeline.ticks, 0
        while row < len(itemsets):
            row = recount(as_rows(ranked), row, lookup, ticks, max_period or 0, table)
        return table

    def add(self, itemsets: Ragged, table: Longs) -> Longs:
        """Add the source's occurrences to open counts, in place."""
        return self._recount(itemsets, self._max_period, table)

    def count(self, itemsets: Ragged) -> PatternTable:
        table = self.add(itemsets, open_counts(len(itemsets), self._max_period is not None))
        return PatternTable.counted(itemsets, closed_counts(table, self._source.timeline, self._max_period))

    def supports(self, itemsets: Ragged) -> Longs:
        return self._recount(itemsets, None, open_counts(len(itemsets), False))[0]

    def positions(self, patterns: PatternTable) -> Ragged:
        """The positions that hold each pattern, ascending."""
        (ranked, lookup), offsets = self.prepared(patterns.items), offsets_of(patterns.support)
        positions = pooled(int(offsets[-1]), np.int32)
        list_positions(as_rows(ranked), lookup, OutRows(offsets, positions))
        return Ragged(offsets, positions)
