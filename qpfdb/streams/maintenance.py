"""Keeping a stream's pattern tree (FPT-LW or FPT-SW) up to date without mining the whole window again.

The tree tracks the frequent patterns and a margin of nearly frequent ones. Their counts follow the arriving
and the leaving pane. Any other pattern had at most `ceiling` occurrences before the current *block* of
arrivals, so it can qualify only if it is common within the block. Mining just the block finds those, and
they are verified against the window's tidlists.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import LAST, SUPPORT, PatternTable
from qpfdb.core.ragged import Ragged
from qpfdb.core.ticks import Timeline
from qpfdb.core.windows import Window
from qpfdb.counting.counter import Counter, closed_counts, meets, open_counts, reopened_counts
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.counting.population import Population
from qpfdb.counting.source import Source
from qpfdb.kernels.periods import LAST_TICK
from qpfdb.miners.engine import Method
from qpfdb.streams.tracked import frequent_itemsets, items_in, reported

# Patterns are tracked from this share of the minimum support.
TRACKED_SHARE = 0.85
# A block closes once a barely frequent pattern would occur this often in it.
BLOCK_SUPPORT = 20

# Gives a window's source, with its timeline only if asked.
Sources = Callable[[Window, bool], Source]


class PatternTree:
    """The tracked patterns of `window`. More than `capacity` of them raises LimitError."""

    def __init__(self, sources: Sources, window: Window, criteria: ResolvedCriteria, capacity: int) -> None:
        self._sources, self._capacity = sources, capacity
        self.window, self.block_start = window, window.last_tid + 1
        source = sources(window, True)
        self._ceiling = math.ceil(criteria.min_count * TRACKED_SHARE) - 1
        found = frequent_itemsets(source, criteria, self._ceiling + 1, criteria.max_period, capacity)
        self._items = found.items
        self._table = reopened_counts(found, source.timeline, criteria.max_period)
        # Where `_exact` is false, the support is an upper bound that is still below the minimum.
        self._exact = np.ones(len(found), np.bool_)
        self._timeline = source.timeline and Timeline(source.timeline.ticks[-1:].copy(), source.timeline.span)

    def __len__(self) -> int:
        return len(self._items)

    def can_reach(self, window: Window, criteria: ResolvedCriteria) -> bool:
        """Whether enough margin is left to move to this window. Periods can be extended, but not cut."""
        margin, block = criteria.min_count - self._ceiling, window.last_tid - self.block_start + 1
        moves = (window.first_tid, window.start) != (self.window.first_tid, self.window.start)
        return (
            margin * len(window) >= max(TRACKED_SHARE * criteria.min_count * block, 1)
            and window.first_tid <= self.block_start
            and not (moves and criteria.max_period is not None)
        )

    def advance(self, window: Window, criteria: ResolvedCriteria, capacity: int) -> None:
        """Pane insertion and tree maintenance."""
        self._capacity = capacity
        self._count_arriving(window, criteria)
        if window.first_tid > self.window.first_tid:
            leaving = self._sources(Window(self.window.first_tid, window.first_tid - 1), False)
            self._table[SUPPORT] -= Counter(leaving, self._items.values, None).supports(self._items)
        self.window = window
        self._add_candidates(criteria)
        self._verify(criteria)

    def patterns(self, method: Method, population: Population, criteria: ResolvedCriteria) -> Iterable[PatternTable]:
        tracked = PatternTable.counted(self._items, closed_counts(self._table, self._timeline, criteria.max_period))
        population = population.of_items(items_in(self._items), self._timeline.span if self._timeline else 0)
        return reported(tracked.take(meets(tracked, criteria)), method, population, criteria)

    def _count_arriving(self, window: Window, criteria: ResolvedCriteria) -> None:
        last = self.window.last_tid
        source = self._sources(Window(last + 1, window.last_tid), False)
        if self._timeline is not None:
            # Overlapping by one transaction ties the pane's ticks to the window's.
            overlap = self._sources(replace(window, first_tid=last, start=None), True).timeline
            assert overlap is not None
            shift = int(self._timeline.ticks[-1] - overlap.ticks[0])
            self._timeline = Timeline(overlap.ticks + shift, overlap.span + shift)
            source = replace(source, timeline=Timeline(self._timeline.ticks[1:], self._timeline.span))
        before = self._table[SUPPORT].copy()
        Counter(source, self._items.values, criteria.max_period).add(self._items, self._table)
        if self._timeline is not None:
            self._table[LAST, self._table[SUPPORT] > before] += len(self.window)

    def _add_candidates(self, criteria: ResolvedCriteria) -> None:
        block = Window(self.block_start, self.window.last_tid)
        expected = criteria.min_count * len(block) / len(self.window)
        closing = expected >= BLOCK_SUPPORT
        min_count = criteria.min_count - self._ceiling
        if closing:
            min_count = min(min_count, math.ceil(expected * TRACKED_SHARE))
        found = frequent_itemsets(self._sources(block, False), criteria, min_count, None, self._capacity)
        if len(found):
            found = found.take(ItemsetIndex(self._items).find(found.items) < 0)
            table = open_counts(len(found), len(self._table) > LAST_TICK)
            table[SUPPORT] = found.support + self._ceiling
            self._items, self._table = (
                Ragged.concat([self._items, found.items]),
                np.hstack([self._table, table]),
            )
            self._exact = np.concatenate([self._exact, np.zeros(len(found), np.bool_)])
        if closing:
            self._ceiling += min_count - 1
            self.block_start = block.last_tid + 1
            keep = self._table[SUPPORT] > self._ceiling
            self._items, self._exact = self._items.take(keep), self._exact[keep]
            self._table = np.ascontiguousarray(self._table[:, keep])

    def _verify(self, criteria: ResolvedCriteria) -> None:
        rows = np.flatnonzero(~self._exact & (self._table[SUPPORT] >= criteria.min_count))
        if len(rows):
            itemsets = self._items.take(rows)
            counter = Counter(self._sources(self.window, True), itemsets.values, criteria.max_period)
            self._table[:, rows] = counter.add(itemsets, open_counts(len(rows), len(self._table) > LAST_TICK))
            self._exact[rows] = True
