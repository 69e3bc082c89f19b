"""Deciding which of many p-values are significant."""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.ragged import Mask


def benjamini_hochberg(p_values: NDArray[np.float64], alpha: Fraction) -> Mask:
    """Which tests are significant, if on average at most `alpha` of those may be false discoveries."""
    ordered = np.sort(p_values)
    passing = ordered[ordered * len(ordered) <= float(alpha) * np.arange(1, len(ordered) + 1)]
    return p_values <= passing.max(initial=-1)
