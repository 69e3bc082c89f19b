"""The weights of a damped window's transactions, which fade from one snapshot to the next."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from qpfdb.core.options import number_text
from qpfdb.core.ragged import Longs
from qpfdb.core.thresholds import Number, exact_share
from qpfdb.core.windows import Window

FULL_WEIGHT = 2**20
# Powers are carried with so many more bits, since exact ones grow with every snapshot.
_SPARE_BITS = 80


def parse_decay(value: Number) -> Fraction:
    decay = exact_share(number_text(value))
    if decay is None or not 0 < decay < 1:
        raise ValueError("Give a number above 0 and below 1, such as 0.9. For no fading, use --window landmark.")
    return decay


class Decay:
    """The weight `floor(2^20 x factor^age)` of each age, worked out as far as it is needed."""

    def __init__(self, factor: Fraction) -> None:
        self._factor, self._power, self._weights = factor, FULL_WEIGHT << _SPARE_BITS, [FULL_WEIGHT]

    def weights(self, ages: int) -> list[int]:
        """Those of the first so many ages that are above 0, from the age 0."""
        while (age := len(self._weights)) < ages and self._weights[-1]:
            self._power = self._power * self._factor.numerator // self._factor.denominator
            # Each step has rounded down by less than 1.
            low, high = self._power >> _SPARE_BITS, (self._power + age) >> _SPARE_BITS
            self._weights.append(low if low == high else math.floor(FULL_WEIGHT * self._factor**age))
        return list(filter(None, self._weights[:ages]))

    def fading(self, last_tids: Sequence[int]) -> Fading:
        """At the newest of the snapshots that end at these tids."""
        weights = self.weights(len(last_tids))
        return Fading(tuple(last_tids[-len(weights) :]), tuple(reversed(weights)))


@dataclass(frozen=True)
class Fading:
    """Where each snapshot that still has weight ended, oldest first, and what its newly counted transactions weigh."""

    last_tids: tuple[int, ...]
    weights: tuple[int, ...]

    def weights_in(self, window: Window) -> Longs:
        """The weight of each tid of the snapshot's window, or of a part of that."""
        ends = np.clip(self.last_tids, window.first_tid - 1, window.last_tid)
        return np.repeat(np.array(self.weights, np.int64), np.diff(ends, prepend=window.first_tid - 1))
