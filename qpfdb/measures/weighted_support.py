"""Weighted support: a pattern's share of a damped window, in which older transactions weigh less."""

from __future__ import annotations

import math

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.ragged import Mask
from qpfdb.core.ratios import Ratios
from qpfdb.core.thresholds import MinSupport
from qpfdb.counting.population import SHARE_UNITS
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
        weights, positions, starts = found.weighting, found.positions.values, found.positions.offsets[:-1]
        own = np.add.reduceat(weights.each.take(positions), starts)
        return {"weighted_support": Ratios(own, weights.totals[positions[starts]])}

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return self.passes(found, values)

    def weights(self, found: Occurrences, values: Values) -> Weights:
        # The shares are rounded as floats, which can lose less than one unit in all.
        least = max(math.floor((self.min_weighted_support or 0) * SHARE_UNITS) - 1, 0)
        return Weights(found.weighting.shares.take(found.positions.values), least, is_additive=False)
