"""Rows of cells, which may differ in length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.ragged import Longs, Mask, Ragged
from qpfdb.ingest.readers.items import cleaned


@dataclass(frozen=True, eq=False)
class Rows:
    """`cells` are positions in `pool`. Every row has a cell, and `lines` says where each row starts."""

    pool: pa.Array
    cells: Ragged
    lines: Longs
    _columns: dict[int, pa.Array] = field(default_factory=dict)

    @classmethod
    def of_columns(cls, columns: Sequence[pa.Array], lines: Longs) -> Rows:
        height, width = len(lines), len(columns)
        positions = np.arange(height * width, dtype=np.int32).reshape(width, height).T.ravel()
        pool = pa.concat_arrays(columns or [pa.array([], pa.string())])
        return cls(pool, Ragged(np.arange(height + 1) * width, positions), lines, dict(enumerate(columns)))

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Longs | Mask) -> Rows:
        return Rows(self.pool, self.cells.take(rows), self.lines[rows])

    def column(self, at: int) -> pa.Array:
        """Empty where a row is too short."""
        if at not in self._columns:
            self._columns[at] = self._column(at)
        return self._columns[at]

    def _column(self, at: int) -> pa.Array:
        cells = self.cells.offsets[:-1] + at
        missing = cells >= self.cells.offsets[1:]
        positions = self.cells.values.take(cells, mode="clip")
        if missing.any():
            return self.pool.take(pa.array(positions, mask=missing)).fill_null("")
        return self.pool.take(positions)

    def texts(self) -> pa.Array:
        return self.pool.take(self.cells.values)

    def to_lists(self) -> list[list[str]]:
        return pa.LargeListArray.from_arrays(self.cells.offsets, cleaned(self.texts())).to_pylist()

    def filled(self) -> Ragged:
        """For each row, the columns in which it isn't empty."""
        columns = np.arange(len(self.cells.values)) - np.repeat(self.cells.offsets[:-1], self.cells.lengths)
        rows = Ragged(self.cells.offsets, columns.astype(np.int32))
        return rows.keep_values(pc.binary_length(cleaned(self.texts())).to_numpy() > 0)
