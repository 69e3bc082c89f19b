"""Arrays of fractions, which compare exactly."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.ragged import Mask


@dataclass(frozen=True, eq=False)
class Ratios:
    """Whole numbers `top / bottom`, row by row. A bottom of 0 means that there is no value.

    `>=` and `<=` compare with a threshold exactly, and are false where there is no value.
    """

    top: Any
    bottom: Any

    def to_floats(self) -> NDArray[np.float64]:
        """The nearest floats, with NaN where there is no value."""
        if np.all(self.bottom):
            return np.true_divide(self.top, self.bottom)
        return np.true_divide(self.top, np.where(self.bottom, self.bottom, np.nan))

    def __ge__(self, threshold: Fraction | int) -> Mask:
        return self._excess(Fraction(threshold)) >= 0

    def __le__(self, threshold: Fraction | int) -> Mask:
        return self._excess(Fraction(threshold)) <= 0

    def _excess(self, threshold: Fraction) -> NDArray[np.float64]:
        """The sign of `ratio - threshold` for each row. Near ties are compared exactly, and the rest as floats."""
        excess = self.to_floats() - float(threshold)
        near = np.flatnonzero(np.abs(excess) <= 1e-12 * abs(float(threshold)))
        top, bottom = (np.broadcast_to(terms, excess.shape)[near].astype(object) for terms in (self.top, self.bottom))
        excess[near] = np.sign(top * threshold.denominator - bottom * threshold.numerator)
        return excess
