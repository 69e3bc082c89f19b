"""Some rows of a `Ragged`, which are copied, read-only, if their values are needed."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from qpfdb.core.ragged import Ints, Longs, Ragged


class Picked(Ragged):
    """The distinct `rows` of `base`, whose own rows all differ. Two picks of one base compare by row number alone."""

    def __init__(self, base: Ragged, rows: Longs) -> None:
        self.base, self.rows = base, rows

    @cached_property
    def _copied(self) -> Ragged:
        copied = self.base.take(self.rows)
        copied.offsets.flags.writeable = copied.values.flags.writeable = False
        return copied

    @property
    def offsets(self) -> Longs:
        return self._copied.offsets

    @property
    def values(self) -> Ints:
        return self._copied.values

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: NDArray[Any]) -> Ragged:
        return self.base.take(self.rows[rows])
