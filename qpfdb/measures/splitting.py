"""What lift and significance share: a pattern is only as strong as its weakest split into two parts."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from qpfdb.counting.splits import SHORT_LENGTH, Splits
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.protocol import Measure, Values

# Looking up so many subsets of long patterns takes no longer than sorting those patterns out first.
_FEW_SUBSETS = 2**21


class SplitMeasure(Measure):
    """A measure of each pattern's worst split, where a split gets worse as either part gets commoner."""

    reads_positions = False

    @abstractmethod
    def of_splits(self, found: Occurrences, splits: Splits) -> Values:
        """The columns, judged by these splits."""

    def compute(self, found: Occurrences) -> Values:
        thorough = np.ones(len(found), np.bool_)
        lengths = found.items.lengths
        if (
            found.drops_failures
            and self.has_threshold
            and np.exp2(lengths[lengths > SHORT_LENGTH].clip(max=64)).sum() > _FEW_SUBSETS
        ):
            # Most long patterns fail when one item is split off, which spares trying all of their splits.
            thorough = self.passes(found, self.of_splits(found, found.splits(~thorough)))
        return self.of_splits(found, found.splits(thorough))
