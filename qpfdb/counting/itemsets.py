"""Comparing itemsets with each other."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from qpfdb.core.picked import Picked
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged, offsets_of
from qpfdb.kernels.itemsets import ItemLists, find_rows, index_rows, mark_uncovered
from qpfdb.kernels.jit import as_rows


class ItemsetIndex:
    """Finds itemsets by content. Indexed and wanted rows must order their items alike."""

    def __init__(self, itemsets: Ragged) -> None:
        self._itemsets = itemsets

    @cached_property
    def _slots(self) -> Ints:
        slots = np.full(2 << len(self._itemsets).bit_length(), -1, np.int32)
        index_rows(self._itemsets.offsets, self._itemsets.values, slots)
        return slots

    def find(self, wanted: Ragged) -> Ints:
        """The first row that equals each wanted itemset, or -1."""
        own = self._itemsets
        if isinstance(own, Picked) and isinstance(wanted, Picked) and own.base is wanted.base:
            rows = np.full(len(own.base), -1, np.int32)
            rows[own.rows] = np.arange(len(own), dtype=np.int32)
            return rows.take(wanted.rows)
        rows = np.empty(len(wanted), np.int32)
        find_rows(own.offsets, own.values, self._slots, wanted.offsets, wanted.values, rows)
        return rows


def uncovered(itemsets: Ragged, groups: Longs) -> Mask:
    """Which of these distinct itemsets have no proper superset in their own group."""
    order = np.lexsort((-itemsets.lengths, groups))
    rows = itemsets.take(order)
    group_starts = np.diff(groups[order], prepend=-1) != 0
    # Ranks by use give the commonest items signature bits of their own.
    uses = np.bincount(rows.values)
    by_use = np.argsort(-uses, kind="stable")
    rows = rows.mapped(np.argsort(by_use))
    list_starts = offsets_of(uses[by_use])
    list_groups, marks = np.full((2, len(uses)), -1, np.int64)
    entries = np.empty(len(rows.values), np.int32), np.empty(len(rows.values), np.uint64)
    lists = ItemLists(list_starts, list_starts.copy(), *entries, list_groups)
    keep = np.empty(len(rows), np.bool_)
    row = 0
    while row < len(rows):
        row = mark_uncovered(as_rows(rows), group_starts, row, lists, marks, keep)
    result = np.empty_like(keep)
    result[order] = keep
    return result
