"""Rare share: a minimum support that follows a pattern's rarest item."""

from __future__ import annotations

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.options import Option
from qpfdb.core.ragged import Mask
from qpfdb.core.ratios import Ratios
from qpfdb.core.thresholds import parse_share
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values


class RareShare(Measure):
    """How much of its rarest item's support a pattern has, for multiple minimum supports.

    Adding a rarer item can raise the share, so it prunes only where commoner items are added.
    """

    columns = (Column("rare_share", float, "its support as a share of its rarest item's"),)
    options = (Option("min_rare_share", "the least share of its rarest item's support", parse_share, metavar="B"),)
    reads_positions = False

    def compute(self, found: Occurrences) -> Values:
        return {"rare_share": Ratios(found.support, found.over_items(np.minimum, found.item_supports))}

    def branch_bound(self, found: Occurrences, values: Values) -> Mask:
        return self.passes(found, values)
