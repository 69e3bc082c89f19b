"""Significance: whether chance could explain a pattern, allowing for how many were tried."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from qpfdb.core.alpha import parse_alpha
from qpfdb.core.columns import Column
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.core.ragged import Mask
from qpfdb.counting import fisher
from qpfdb.counting.splits import Splits
from qpfdb.kernels.jit import Reals
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Values
from qpfdb.measures.splitting import SplitMeasure

# A p-value that equals its level passes, though rounding may put it this far above. A bound allows for more.
_ROUNDING, _BOUND_ROUNDING = 1e-9, 1e-3


class PValue(SplitMeasure):
    """Whether a pattern is more than chance, by Fisher's test of each way to split it in two.

    Each length gets a part of alpha, shared among all the itemsets of that length that could have been found.
    """

    columns = (Column("p_value", float, "the highest one-sided Fisher p-value over its splits into two parts"),)
    options = (
        Option("significant", "only patterns that are more than chance, allowing for how many could be tried"),
        Option(
            "alpha", "the risk of any false pattern (default: 0.05)", parse_alpha, metavar="A", default=Fraction(1, 20)
        ),
    )

    significant: bool
    alpha: Fraction

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        if "alpha" in given and not self.significant:
            raise InputError("--alpha needs --significant, whose level it sets.")

    @property
    def has_threshold(self) -> bool:
        return self.significant

    def of_splits(self, found: Occurrences, splits: Splits) -> Values:
        rows, highest = splits.rows, np.full(len(found), np.nan)
        enough = self._levels(found)[rows] if self.significant and found.drops_failures else 1
        tables = found.support[rows], splits.commoner, splits.rarer, found.transactions[rows]
        np.fmax.at(highest, rows, fisher.one_sided(*tables, exact_up_to=enough))
        return {"p_value": highest}

    def passes(self, found: Occurrences, values: Values) -> Mask:
        return values["p_value"] <= self._levels(found)

    def screen(self, found: Occurrences) -> Mask:
        # At best a superset keeps this support, and the rest of it never occurs without the commonest item.
        commonest = found.over_items(np.maximum, found.item_supports)
        best = fisher.exactly(found.support, commonest, found.support, found.transactions)
        return best <= self._levels(found) * (1 + _BOUND_ROUNDING)

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return self.screen(found)

    def _levels(self, found: Occurrences) -> Reals:
        """The highest p-value that is significant for each pattern. One item gets the level of a pair."""
        lengths = np.maximum(found.items.lengths, 2)
        item_counts = np.flatnonzero(np.bincount(found.items_present))
        tried = range(2, int(lengths.max()) + 1)
        levels = [
            [float(self.alpha / (2 ** (length - 1) * max(math.comb(items, length), 1))) for length in tried]
            for items in item_counts.tolist()
        ]
        lowest = np.minimum.accumulate(levels, axis=1) * (1 + _ROUNDING)
        return lowest[np.searchsorted(item_counts, found.items_present), lengths - 2]
