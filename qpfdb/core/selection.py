"""Which transactions count."""

from __future__ import annotations

from dataclasses import dataclass, replace

from qpfdb.core.fading import Fading
from qpfdb.core.ragged import Longs, Mask
from qpfdb.core.windows import Window


def is_null(lengths: Longs) -> Mask:
    """Which transactions of these lengths are null: they hold no pair, and so no association."""
    return lengths < 2


@dataclass(frozen=True)
class Selection:
    """The transactions of a window that count. The others keep their tids and ticks, but hold no items.

    With `by`, only transactions that have that attribute count, and with `segment` only those where it has
    that value. A selection is plain data, so any process that can read the dataset can apply it.
    """

    window: Window
    screen_nulls: bool = False
    where: str | None = None
    by: str | None = None
    segment: str | None = None
    # The weights of a damped window.
    fading: Fading | None = None

    def over(self, window: Window) -> Selection:
        return replace(self, window=window)
