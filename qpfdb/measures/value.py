"""Value: the revenue behind a pattern."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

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
        own, whole = np.empty((2, len(found)), np.int64)
        weights, marks = pooled(len(found.positions.values), np.int64), np.full(found.item_count, -1, np.int32)
        patterns = as_rows(found.items), as_rows(found.positions)
        if not _sum_values(*patterns, as_rows(baskets), values, marks, own, whole, weights):
            raise LimitError(
                f"The transactions that hold a pattern are worth {_LIMIT // AMOUNT_SCALE:,} or more, which is too much "
                "for the column value. Leave out the largest with --where, or load the prices in a larger unit."
            )
        return {"value": own, "whole": whole, "weights": weights}

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return values["whole"] >= self._least

    def weights(self, found: Occurrences, values: Values) -> Weights:
        return Weights(values["weights"], self._least)

    def defaults(self) -> dict[str, Any]:
        return {"min_support": 1} if self.has_threshold else {}

    @property
    def _least(self) -> int:
        return min(math.ceil((self.min_value or 0) * AMOUNT_SCALE), _LIMIT)


@kernel
def _sum_values(
    itemsets: Rows,
    positions: Rows,
    baskets: Rows,
    values: Longs,
    marks: OutInts,
    own: OutLongs,
    whole: OutLongs,
    weights: OutLongs,
) -> bool:
    """Sum the values of each itemset's own items and of its whole transactions. False if a sum reaches the limit.

    `weights` gets its own items' value in each occurrence. `marks` has -1 for each item.
    """
    for row in range(len(own)):
        for item in itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]]:
            marks[item] = row
        own[row] = total = 0
        for occurrence in range(positions.offsets[row], positions.offsets[row + 1]):
            prefetch_rows(baskets.offsets, baskets.values, positions.values, occurrence)
            prefetch_rows(baskets.offsets, values, positions.values, occurrence)
            position, weight = positions.values[unsigned(occurrence)], 0
            for at in range(baskets.offsets[position], baskets.offsets[position + 1]):
                weight += values[unsigned(at)] * (marks[unsigned(baskets.values[unsigned(at)])] == row)
                total += values[unsigned(at)]
                if total >= _LIMIT:
                    return False
            weights[unsigned(occurrence)] = weight
            own[row] += weight
        whole[row] = total
    return True
