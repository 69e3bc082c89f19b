"""Lift: how much commoner a pattern is than its parts would make it."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.options import Option
from qpfdb.core.ragged import Mask
from qpfdb.core.ratios import Ratios
from qpfdb.core.thresholds import parse_number
from qpfdb.counting.splits import Splits
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Values
from qpfdb.measures.splitting import SplitMeasure


class Lift(SplitMeasure):
    """How many times commoner a pattern is than chance, however it is split in two."""

    columns = (Column("lift", float, "the lowest lift over its splits into two parts"),)
    options = (Option("min_lift", "the least multiple of what chance would give", parse_number, metavar="L"),)

    min_lift: Fraction | None

    def screen(self, found: Occurrences) -> Mask:
        # At best, the rest of it never occurs without its commonest item.
        return Ratios(found.transactions, found.over_items(np.maximum, found.item_supports)) >= (self.min_lift or 0)

    def of_splits(self, found: Occurrences, splits: Splits) -> Values:
        highest_product = np.zeros(len(found), np.int64)
        np.maximum.at(highest_product, splits.rows, splits.commoner * splits.rarer)
        return {"lift": Ratios(found.transactions * found.support, highest_product)}
