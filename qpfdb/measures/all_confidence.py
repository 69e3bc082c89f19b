"""All-confidence: whether every item of a pattern leads to the rest."""

from __future__ import annotations

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.options import Option
from qpfdb.core.ragged import Mask
from qpfdb.core.ratios import Ratios
from qpfdb.core.thresholds import parse_share
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values


class AllConfidence(Measure):
    """The lowest confidence of any rule within a pattern, for items that belong together."""

    columns = (Column("all_confidence", float, "its support as a share of its commonest item's"),)
    options = (
        Option("min_all_confidence", "the least share of its commonest item's support", parse_share, metavar="C"),
    )
    reads_positions = False

    def compute(self, found: Occurrences) -> Values:
        return {"all_confidence": Ratios(found.support, found.over_items(np.maximum, found.item_supports))}

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return self.passes(found, values)
