"""Splitting patterns into two parts, within a limit on the work."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, Mask, pooled
from qpfdb.counting.counter import Counter
from qpfdb.kernels.jit import as_rows
from qpfdb.kernels.splits import Memo, Scratch, list_splits, remember

# Patterns up to this length have so few splits that they count against no limit.
SHORT_LENGTH = 6
LONGEST_SPLIT = 20
# How many splits of longer patterns one search may try.
MAX_SPLITS = 100_000_000
_MEMO_NODES = 2**21


class Splits(NamedTuple):
    """The supports of the two parts of each split, and the row of its pattern.

    A split is left out if another of the same pattern is at least as common in both parts.
    """

    rows: Longs
    commoner: Longs
    rarer: Longs


class SplitLimit:
    """Refuses once one search has asked for too many splits."""

    def __init__(self) -> None:
        self._tried = 0

    def check(self, lengths: Longs, thorough: Mask) -> None:
        longest = int(lengths[thorough].max(initial=1))
        self._tried += int((1 << np.minimum(lengths[thorough & (lengths > SHORT_LENGTH)], LONGEST_SPLIT)).sum()) // 2
        if longest > LONGEST_SPLIT or self._tried > MAX_SPLITS:
            raise LimitError(
                f"Lift and significance try every way to split a pattern in two, and patterns of up to {longest} items "
                f"have too many. Limit them with --max-length 3, or at most {SHORT_LENGTH}, or raise --min-support."
            )


class Splitter:
    """Lists splits for one search."""

    def __init__(self, counter: Counter) -> None:
        self._counter, self._limit = counter, SplitLimit()

    def splits(self, patterns: PatternTable, thorough: Mask) -> Splits:
        """Each pattern's splits: all of them where `thorough` is true, and elsewhere those with a single item."""
        lengths = patterns.items.lengths
        self._limit.check(lengths, thorough)
        longest = int(lengths[thorough].max(initial=1))
        # How many subsets each pattern can add to the memo.
        subsets = np.where(thorough, 1 << np.minimum(lengths, LONGEST_SPLIT), lengths**2)
        ranked, lookup = self._counter.prepared(patterns.items)
        itemsets, most = as_rows(ranked.sorted_sets()), int(subsets.max())
        nodes, supports = np.empty((2, 1 << longest), np.int32)
        scratch = Scratch(nodes, supports, np.empty(lengths.max(), np.int32), np.zeros(len(lookup.positions), np.int32))
        # The subsets of patterns are mostly patterns too. A small memo is quick, so it grows only once it is full.
        slots = 2 << max(min(len(patterns), _MEMO_NODES), 2 * most).bit_length()
        counts, out = np.empty(len(patterns), np.int64), pooled((2, most + 4 * len(patterns)), np.int64)
        row, parts, memo = 0, [], None
        while row < len(patterns):
            if memo is None or 4 * (memo.used[0] + most) > 3 * slots:
                slots *= 1 if memo is None or slots > _MEMO_NODES else 4
                memo = Memo(np.zeros(slots, np.int64), np.zeros(slots, np.int32), np.zeros(1, np.int64))
                remember(itemsets, np.ascontiguousarray(patterns.support), row, memo)
            row, written = list_splits(itemsets, thorough, row, lookup, memo, scratch, counts, out)
            parts.append(out[:, :written].copy())
        return Splits(np.arange(len(patterns)).repeat(counts), *np.concatenate(parts, axis=1))
