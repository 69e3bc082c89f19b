"""Transactions in memory, as every reader produces them."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from qpfdb.model import compute as pc
from qpfdb.model.ragged import Ints, Longs, Ragged

TimeKind = Literal["none", "integer", "timestamp"]


def clean_item(item: object) -> str:
    """An item that a caller names, spelled as the readers would have stored it."""
    return unicodedata.normalize("NFC", str(item).strip())


def code_point_ranks(names: pa.Array) -> Ints:
    """The position that each name would have if they were sorted."""
    ranks = np.empty(len(names), np.int32)
    ranks[pc.sort_indices(names).to_numpy()] = np.arange(len(names), dtype=np.int32)
    return ranks


@dataclass(frozen=True, eq=False)
class Transactions:
    """A sequence of baskets whose values are positions in `names`.

    `names` is an Arrow string array without repeats or nulls. So that Arrow input needs no copy, a basket
    may repeat an item and a name may be unused; `canonical` removes both. `times` never decrease, and are
    the user's integers or wall-clock microseconds since 1970.
    """

    names: pa.Array
    baskets: Ragged
    labels: pa.Array | None = None
    times: Longs | None = None
    time_kind: TimeKind = "none"

    def __len__(self) -> int:
        return len(self.baskets)

    def slice(self, start: int, stop: int) -> Transactions:
        return replace(
            self,
            baskets=self.baskets.slice(start, stop),
            labels=None if self.labels is None else self.labels[start:stop],
            times=None if self.times is None else self.times[start:stop],
        )

    def canonical(self) -> Transactions:
        """The same transactions with only the used names, in code-point order, and sorted baskets."""
        used = np.zeros(len(self.names), np.bool_)
        used[self.baskets.values] = True
        names = self.names.filter(used)
        renumbered = np.zeros(len(used), np.int32)
        renumbered[used] = code_point_ranks(names)
        return replace(self, names=names.sort(), baskets=self.baskets.mapped(renumbered).sorted_sets())
