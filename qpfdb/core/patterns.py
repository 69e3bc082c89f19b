"""Patterns in memory: item ids and named columns."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qpfdb.core import compute as pc
from qpfdb.core.ragged import Longs, Ragged

# What every search counts, in the order of the rows of the tables that kernels fill. Without a period there is
# only the support. A tick is uncovered if no occurrence is within the period before it.
COUNT_NAMES = (
    "support", "interesting_periods", "periods", "periodicity", "uncovered_ticks", "first_position", "last_position",
)  # fmt: skip
COUNTS = len(COUNT_NAMES)
SUPPORT, INTERESTING, PERIODS, PERIODICITY, UNCOVERED, FIRST, LAST = range(COUNTS)
POSITION_NAMES = COUNT_NAMES[FIRST:]


@dataclass(frozen=True, eq=False)
class PatternTable:
    """Itemsets of item ids, and columns of 64-bit numbers with a row for each."""

    items: Ragged
    columns: Mapping[str, NDArray[Any]]

    @classmethod
    def counted(cls, items: Ragged, counts: Longs) -> PatternTable:
        """From a kernel's table of counts."""
        return cls(items, dict(zip(COUNT_NAMES, counts, strict=False)))

    @classmethod
    def none(cls, periodic: bool) -> PatternTable:
        return cls.counted(Ragged.of([]), np.zeros((COUNTS if periodic else 1, 0), np.int64))

    @classmethod
    def concat(cls, parts: Sequence[PatternTable]) -> PatternTable:
        if len(parts) == 1:
            return parts[0]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns}
        return cls(Ragged.concat([part.items for part in parts]), columns)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]

    @property
    def support(self) -> Longs:
        return self.columns["support"]

    @property
    def is_periodic(self) -> bool:
        return "periods" in self.columns

    @property
    def nbytes(self) -> int:
        return self.items.values.nbytes + 8 * len(self) * (len(self.columns) + 1)

    def take(self, rows: NDArray[Any]) -> PatternTable:
        """The rows at these positions, or where this mask is true."""
        rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return PatternTable(self.items.take(rows), {name: column[rows] for name, column in self.columns.items()})

    def slice(self, start: int, stop: int) -> PatternTable:
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        return PatternTable(self.items.slice(start, stop), columns)

    def without(self, names: Collection[str]) -> PatternTable:
        return PatternTable(self.items, {name: column for name, column in self.columns.items() if name not in names})

    def with_columns(self, columns: Mapping[str, NDArray[Any]]) -> PatternTable:
        return PatternTable(self.items, {**self.columns, **columns})


def quoted_names(names: pa.Array) -> pa.Array:
    """Names as they stand in a pattern's text: quoted as CSV does if they hold a comma or a quote."""
    names = names.cast(pa.string())
    special = pc.or_(pc.match_substring(names, ","), pc.match_substring(names, '"'))
    if special.true_count:
        names = pc.if_else(
            special, pc.binary_join_element_wise('"', pc.replace_substring(names, '"', '""'), '"', ""), names
        )
    return names.cast(pa.large_string())


def pattern_texts(items: Ragged, quoted: pa.Array) -> pa.Array:
    """Each itemset's key. Its items must be in code-point order."""
    return pc.binary_join(items.to_arrow(quoted), pa.scalar(", ", pa.large_string()))
