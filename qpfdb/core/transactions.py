"""Transactions in memory, as every reader produces them."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.ragged import Ints, Longs, Ragged

TimeKind = Literal["none", "integer", "timestamp"]
# Quantities and values are exact to four decimal places.
AMOUNT_SCALE = 10_000
_NO_BREAK_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")


def clean_item(item: object) -> str:
    """An item that a caller names, spelled as the readers would have stored it."""
    text = str(item).strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_NO_BREAK_SPACES))


def code_point_ranks(names: pa.Array) -> Ints:
    """The position that each name would have if they were sorted."""
    ranks = np.empty(len(names), np.int32)
    ranks[pc.sort_indices(names).to_numpy()] = np.arange(len(names), dtype=np.int32)
    return ranks


def basket_order(baskets: Ragged) -> Longs | None:
    """The order of the values that sorts each basket, stably. None if each already rises, without repeats."""
    rising = np.ones(len(baskets.values) + 1, np.bool_)
    np.greater(baskets.values[1:], baskets.values[:-1], out=rising[1:-1])
    rising[baskets.offsets] = True
    if rising.all():
        return None
    lengths = baskets.lengths
    starts = np.repeat(baskets.offsets[:-1], lengths)
    item_bits, place_bits = int(baskets.values.max()).bit_length(), int(lengths.max()).bit_length()
    keys = starts << item_bits
    keys |= baskets.values
    if len(keys).bit_length() + item_bits + place_bits > 63:
        return np.argsort(keys, kind="stable")
    # Sorting keys that carry their place in the basket is several times faster than argsort.
    keys <<= place_bits
    keys += np.arange(len(keys))
    keys -= starts
    keys.sort()
    keys &= (1 << place_bits) - 1
    keys += starts
    return keys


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
    # Where times had an offset or a zone: how many seconds each wall clock was ahead of UTC. Then it is the
    # instants that never decrease, and `times` may go back.
    utc_offsets: Ints | None = None
    # Text for each transaction, null where it has none.
    attributes: Mapping[str, pa.Array] = field(default_factory=dict)
    # Columns with a row for each of `baskets.values`. With any of them, no basket repeats an item.
    # "quantity" and "value" are int64 in units of 1 / AMOUNT_SCALE; "name" and "category" are
    # dictionary-encoded text, null where the transaction's rows for that item gave none.
    lines: Mapping[str, pa.Array] = field(default_factory=dict)
    # The name of each transaction's file, as text or dictionary-encoded text.
    sources: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.baskets)

    def slice(self, start: int, stop: int) -> Transactions:
        baskets = self.baskets.slice(start, stop)
        first = int(self.baskets.offsets[start])
        return replace(
            self,
            baskets=baskets,
            utc_offsets=None if self.utc_offsets is None else self.utc_offsets[start:stop],
            attributes={name: column[start:stop] for name, column in self.attributes.items()},
            lines={name: column.slice(first, len(baskets.values)) for name, column in self.lines.items()},
            sources=None if self.sources is None else self.sources[start:stop],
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
        baskets = self.baskets.mapped(renumbered)
        if not self.lines:
            return replace(self, names=names.sort(), baskets=baskets.sorted_sets())
        if (order := basket_order(baskets)) is None:
            return replace(self, names=names.sort(), baskets=baskets)
        lines = {name: column.take(order) for name, column in self.lines.items()}
        return replace(self, names=names.sort(), baskets=Ragged(baskets.offsets, baskets.values[order]), lines=lines)
