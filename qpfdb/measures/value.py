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
from qpfdb.kernels.jit import Ints, Longs, OutInts, OutLongs, OutTable, Rows, as_rows, kernel, unsigned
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

    A superset can be worth more, but no more than the transactions that hold the pattern, or than their part
    that a branch of the search can still add.
    """

    columns = (Column("value", Decimal, "the sum of its own items' values in the transactions that hold it"),)
    options = (Option("min_value", "the least value; needs --price and no --min-support", _parse_amount, metavar="V"),)
    needs = ("prices",)

    min_value: Fraction | None

    def compute(self, found: Occurrences) -> Values:
        baskets, values = found.lines
        sums, weights = np.empty((3, len(found)), np.int64), pooled(len(found.positions.values), np.int64)
        marks = np.full(len(found.item_ranks), -1, np.int32)
        patterns = as_rows(found.items), as_rows(found.positions)
        if not _sum_values(*patterns, as_rows(baskets), values, found.item_ranks, marks, sums, weights):
            raise LimitError(
                f"The transactions that hold a pattern are worth {_LIMIT // AMOUNT_SCALE:,} or more, which is too much "
                "for the column value. Leave out the largest with --where, or load the prices in a larger unit."
            )
        return {"value": sums[0], "in_branch": sums[1], "whole": sums[2], "weights": weights}

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return values["whole"] >= self._least

    def branch_bound(self, found: Occurrences, values: Values) -> Mask:
        return values["in_branch"] >= self._least

    def branch_weights(self, found: Occurrences, values: Values) -> Weights:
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
    ranks: Ints,
    marks: OutInts,
    sums: OutTable,
    weights: OutLongs,
) -> bool:
    """Fill a column of `sums` for each itemset, or return False if one reaches the limit.

    The sums are of its own items, of those and the items ranked before them, and of all the items in its
    transactions. `weights` gets the second for each occurrence. `marks` has -1 for each item.
    """
    for row in range(sums.shape[1]):
        first_rank = len(ranks)
        for item in itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]]:
            marks[item], first_rank = row, min(first_rank, ranks[item])
        own = before = whole = 0
        for occurrence in range(positions.offsets[row], positions.offsets[row + 1]):
            position, so_far = unsigned(positions.values[occurrence]), own + before
            for at in range(baskets.offsets[position], baskets.offsets[position + unsigned(1)]):
                item, value = unsigned(baskets.values[unsigned(at)]), values[unsigned(at)]
                own += value * (marks[item] == row)
                before += value * (ranks[item] < first_rank)
                whole += value
                if whole >= _LIMIT:
                    return False
            weights[occurrence] = own + before - so_far
        sums[0, row], sums[1, row], sums[2, row] = own, own + before, whole
    return True
