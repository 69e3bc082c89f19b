"""Splitting patterns in two where each support that is not known costs a pass."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, Mask, Ragged, offsets_of, ranges_of
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.counting.splits import SplitLimit, Splits

# The parts that are counted together, and those that are remembered, have about so many items.
_BLOCK_ENTRIES = 2**22


class PassSplitter:
    def __init__(self, count: Callable[[Ragged], Longs]) -> None:
        self._count, self._limit = count, SplitLimit()
        self._remembered = PatternTable.none(False)

    def splits(self, patterns: PatternTable, thorough: Mask) -> Splits:
        """As `Splitter.splits`."""
        lengths = patterns.items.lengths
        self._limit.check(lengths, thorough)
        known = PatternTable(patterns.items.sorted_sets(), {"support": patterns.support})
        entries = lengths * np.where(thorough, 1 << np.where(thorough, lengths - 1, 0), lengths)
        found = [np.empty((3, 0), np.int64)]
        for start, stop in ranges_of(entries, _BLOCK_ENTRIES):
            rows, ones, others = _parts(known.items.slice(start, stop), thorough[start:stop])
            rarer, commoner = np.sort(self._supports(Ragged.concat([ones, others]), known).reshape(2, -1), axis=0)
            found.append(_not_outdone(rows + start, commoner, rarer))
        return Splits(*np.concatenate(found, axis=1))

    def _supports(self, wanted: Ragged, patterns: PatternTable) -> Longs:
        known = PatternTable.concat([patterns, self._remembered])
        both = Ragged.concat([known.items, wanted])
        # Each wanted itemset's first row: among the known, or else where it is first wanted.
        firsts = ItemsetIndex(both).find(wanted)
        supports = np.append(known.support, np.zeros(len(wanted), np.int64))
        if len(new := np.unique(firsts[firsts >= len(known)])):
            supports[new] = self._count(itemsets := both.take(new))
            counted = PatternTable(itemsets, {"support": supports[new]})
            has_room = len(self._remembered.items.values) < _BLOCK_ENTRIES
            self._remembered = PatternTable.concat([self._remembered, counted]) if has_room else counted
        return supports[firsts]


def _parts(itemsets: Ragged, thorough: Mask) -> tuple[Longs, Ragged, Ragged]:
    """For each split, its itemset's row and its two parts."""
    rows, ones, others = [np.empty(0, np.int64)], [], []
    for length, every in sorted(set(zip(itemsets.lengths.tolist(), thorough.tolist(), strict=True))):
        if length == 1:
            continue
        own = np.flatnonzero((itemsets.lengths == length) & (thorough == every))
        # A row for each split, true for the items of one part.
        sides = (
            np.arange(1, 2 ** (length - 1), dtype=np.int32)[:, None] >> np.arange(length, dtype=np.int32) & 1 == 1
            if every
            else np.eye(length, dtype=np.bool_)
        )
        repeated, chosen = (
            itemsets.take(own).values.reshape(-1, length).repeat(len(sides), 0),
            np.tile(sides, (len(own), 1)),
        )
        rows.append(own.repeat(len(sides)))
        ones.append(Ragged(offsets_of(chosen.sum(axis=1)), repeated[chosen]))
        others.append(Ragged(offsets_of((~chosen).sum(axis=1)), repeated[~chosen]))
    return np.concatenate(rows), Ragged.concat(ones), Ragged.concat(others)


def _not_outdone(rows: Longs, commoner: Longs, rarer: Longs) -> Longs:
    """The splits, by row, less those where another of the same row is at least as common in both parts."""
    table = np.stack([rows, commoner, rarer])[:, np.lexsort((-rarer, -commoner, rows))]
    keys = table[0] << 32 | table[2]
    return table[:, np.diff(np.maximum.accumulate(keys), prepend=-1) > 0]
