"""Patterns in memory, as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qpfdb.core import compute as pc
from qpfdb.core.ragged import Longs, Mask, Ragged

# The rows of a measures array. Without a period it has only the first.
SUPPORT, INTERESTING, PERIODS, PERIODICITY, FIRST, LAST = range(6)
MEASURES = 6


@dataclass(frozen=True, eq=False)
class Patterns:
    """Itemsets of item ids, and a column of `measures` for each. FIRST and LAST are window positions."""

    items: Ragged
    measures: Longs

    @classmethod
    def none(cls, periodic: bool) -> Patterns:
        return cls(Ragged.of([]), np.zeros((MEASURES if periodic else 1, 0), np.int64))

    @classmethod
    def concat(cls, parts: Sequence[Patterns]) -> Patterns:
        if len(parts) == 1:
            return parts[0]
        return cls(Ragged.concat([part.items for part in parts]), np.hstack([part.measures for part in parts]))

    def __len__(self) -> int:
        return len(self.items)

    @property
    def support(self) -> Longs:
        return self.measures[SUPPORT]

    @property
    def is_periodic(self) -> bool:
        return len(self.measures) > 1

    def take(self, rows: NDArray[Any]) -> Patterns:
        return Patterns(self.items.take(rows), self.measures[:, rows])

    def meets(self, min_count: int, min_ratio: Fraction) -> Mask:
        """Which patterns meet the thresholds. The ratio's terms must fit in 31 bits."""
        meets = self.support >= min_count
        if self.is_periodic:
            top, bottom = min_ratio.as_integer_ratio()
            meets &= self.measures[INTERESTING] * bottom >= self.measures[PERIODS] * top
        return meets

    def to_arrow(self, names: pa.Array) -> pa.RecordBatch:
        """The columns that `qpfdb.mine` returns. Items are dictionary-encoded, so no text is copied."""
        items = pa.DictionaryArray.from_arrays(self.items.values, names, safe=False)
        columns = {
            "items": pa.ListArray.from_arrays(self.items.offsets.astype(np.int32), items),
            "support": self.support,
        }
        if self.is_periodic:
            columns |= {
                "interesting_periods": self.measures[INTERESTING],
                "periods": self.measures[PERIODS],
                "periodic_ratio": self.measures[INTERESTING] / self.measures[PERIODS],
                "periodicity": self.measures[PERIODICITY],
            }
        return pa.record_batch(columns)


def quoted_names(names: pa.Array) -> pa.Array:
    """Names as they stand in a pattern's text: quoted as CSV does if they hold a comma or a quote."""
    special = pc.or_(pc.match_substring(names, ","), pc.match_substring(names, '"'))
    if special.true_count:
        names = pc.if_else(
            special, pc.binary_join_element_wise('"', pc.replace_substring(names, '"', '""'), '"', ""), names
        )
    return names.cast(pa.large_string())


def pattern_texts(items: Ragged, quoted: pa.Array) -> pa.Array:
    """Each itemset's key. Its items must be in code-point order."""
    return pc.binary_join(items.to_arrow(quoted), pa.scalar(", ", pa.large_string()))
