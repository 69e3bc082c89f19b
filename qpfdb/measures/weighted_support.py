"""Weighted support: a pattern's share of a damped window, in which older transactions weigh less."""

from __future__ import annotations

import math

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.ragged import Mask, pooled
from qpfdb.core.ratios import Ratios
from qpfdb.core.thresholds import MinSupport
from qpfdb.counting.population import SHARE_UNITS
from qpfdb.kernels.jit import Ints, Longs, OutLongs, Rows, as_rows, kernel, unsigned
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values, Weights


class WeightedSupport(Measure):
    """The weight of a pattern's transactions as a share of the weight of all.

    It comes with a damped window and not with an option, so it is not in the registry. A `min_support` that is a share
    is its threshold.
    """

    columns = (Column("weighted_support", float, "the weight of its transactions as a share of the weight of all"),)
    depends_on_items = False

    def __init__(self, min_support: MinSupport | None = None) -> None:
        self.min_weighted_support = min_support.value if min_support and min_support.is_share else None
        super().__init__(**({"min_support": min_support.text} if min_support else {}))

    def compute(self, found: Occurrences) -> Values:
        weights, positions, own = found.weighting, found.positions, np.empty(len(found), np.int64)
        _sum_weights(as_rows(positions), weights.each, own)
        return {"weighted_support": Ratios(own, weights.totals[positions.values[positions.offsets[:-1]]])}

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return self.passes(found, values)

    def weights(self, found: Occurrences, values: Values) -> Weights:
        # The shares are rounded as floats, which can lose less than one unit in all.
        least = max(math.floor((self.min_weighted_support or 0) * SHARE_UNITS) - 1, 0)
        each = pooled(len(found.positions.values), np.int64)
        _look_up(found.positions.values, found.weighting.shares, each)
        return Weights(each, least, is_additive=False)


@kernel
def _sum_weights(positions: Rows, weights: Longs, sums: OutLongs) -> None:
    for row in range(len(sums)):
        total = 0
        for at in range(positions.offsets[row], positions.offsets[row + 1]):
            total += weights[unsigned(positions.values[unsigned(at)])]
        sums[row] = total


@kernel
def _look_up(positions: Ints, weights: Longs, found: OutLongs) -> None:
    """NumPy would first copy the positions to 64 bits."""
    for at in range(len(positions)):
        found[at] = weights[unsigned(positions[at])]
