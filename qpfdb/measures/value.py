"""Value: the revenue behind a pattern."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.errors import LimitError
from qpfdb.core.options import Option
from qpfdb.core.ragged import Mask, pooled
from qpfdb.core.thresholds import Number, parse_number
from qpfdb.core.transactions import AMOUNT_SCALE
from qpfdb.kernels.jit import Longs, OutInts, OutLongs, Rows, as_rows, kernel, unsigned
from qpfdb.kernels.prefetching import prefetch_rows
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values, Weights

# What a DECIMAL(18, 4) stays below, in ten-thousandths.
_LIMIT = 10**18
# A transaction with more items than this is long.
_LONG_BASKET = 48


def _parse_amount(value: Number) -> Fraction:
    if str(value).strip().endswith("%"):
        raise ValueError("Give an amount in the prices' own unit, such as 5000.")
    return parse_number(value)


class Value(Measure):
    """What a pattern's own items sold for when bought together, for high-utility itemsets.

    A superset can be worth more, but no more than the transactions that hold the pattern. The search also sums the
    values of just the items that it can still add.
    """

    columns = (Column("value", Decimal, "the sum of its own items' values in the transactions that hold it"),)
    options = (Option("min_value", "the least value; needs --price and no --min-support", _parse_amount, metavar="V"),)
    needs = ("prices",)

    min_value: Fraction | None

    def compute(self, found: Occurrences) -> Values:
        baskets, values = found.lines
        count, by_item = len(found.positions.values), np.full(found.item_count, -1, np.int64)
        sums = _Sums(np.empty(len(found), np.int64), np.empty(len(found), np.int64), pooled(count, np.int64))
        first = np.zeros(len(baskets), np.int64)
        waiting = _Waiting(pooled(count, np.int32), first, pooled(count, np.int64), pooled(count, np.int32))
        patterns = as_rows(found.items), as_rows(found.positions)
        if not _sum_values(*patterns, as_rows(baskets), values, by_item, waiting, sums):
            raise LimitError(
                f"The transactions that hold a pattern are worth {_LIMIT // AMOUNT_SCALE:,} or more, which is too much "
                "for the column value. Leave out the largest with --where, or load the prices in a larger unit."
            )
        return {"value": sums.own, "whole": sums.whole, "weights": sums.weights}

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return values["whole"] >= self._least

    def weights(self, found: Occurrences, values: Values) -> Weights:
        return Weights(values["weights"], self._least)

    def defaults(self) -> dict[str, Any]:
        return {"min_support": 1} if self.has_threshold else {}

    @property
    def _least(self) -> int:
        return min(math.ceil((self.min_value or 0) * AMOUNT_SCALE), _LIMIT)


class _Waiting(NamedTuple):
    """The occurrences in long transactions, as a linked list for each position. Links count from 1; 0 is none."""

    positions: OutInts
    first: OutLongs
    following: OutLongs
    rows: OutInts


class _Sums(NamedTuple):
    """For each itemset, the value of its own items and of its whole transactions; for each occurrence, the former."""

    own: OutLongs
    whole: OutLongs
    weights: OutLongs


@kernel
def _sum_values(
    itemsets: Rows, positions: Rows, baskets: Rows, values: Longs, by_item: OutLongs, waiting: _Waiting, sums: _Sums
) -> bool:
    """Fill in the sums. False if one reaches the limit. `by_item` has -1 for each item.

    A short transaction is read again for each itemset. A long one is read once, for all of its itemsets.
    """
    long_ones = 0
    for row in range(len(sums.own)):
        for item in itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]]:
            by_item[item] = row
        own = total = 0
        for occurrence in range(positions.offsets[row], positions.offsets[row + 1]):
            prefetch_rows(baskets.offsets, baskets.values, positions.values, occurrence)
            prefetch_rows(baskets.offsets, values, positions.values, occurrence)
            position, weight = positions.values[unsigned(occurrence)], 0
            start, stop = baskets.offsets[position], baskets.offsets[position + 1]
            if stop - start > _LONG_BASKET:
                if not waiting.first[position]:
                    waiting.positions[long_ones] = position
                    long_ones += 1
                waiting.following[occurrence], waiting.rows[occurrence] = waiting.first[position], row
                waiting.first[position] = occurrence + 1
                continue
            for at in range(start, stop):
                weight += values[unsigned(at)] * (by_item[unsigned(baskets.values[unsigned(at)])] == row)
                total += values[unsigned(at)]
                if total >= _LIMIT:
                    return False
            sums.weights[unsigned(occurrence)] = weight
            own += weight
        sums.own[row], sums.whole[row] = own, total
    for position in waiting.positions[:long_ones]:
        total = 0
        for at in range(baskets.offsets[position], baskets.offsets[position + 1]):
            by_item[baskets.values[at]] = values[at]
            total = min(total + values[at], _LIMIT)
        link = waiting.first[position]
        while link:
            row, weight = waiting.rows[link - 1], 0
            sums.whole[row] += total
            if sums.whole[row] >= _LIMIT:
                return False
            for at in range(itemsets.offsets[row], itemsets.offsets[row + 1]):
                weight += by_item[itemsets.values[at]]
            sums.own[row] += weight
            sums.weights[link - 1], link = weight, waiting.following[link - 1]
    return True
