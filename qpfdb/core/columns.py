"""The typed columns that measures add to patterns."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

# Stands for "no value" in a column of whole numbers, as NaN does in a column of floats.
MISSING = np.iinfo(np.int64).min
TYPE_NAMES: dict[type, str] = {int: "integer", float: "real", Decimal: "amount", datetime: "time"}
AMOUNT_TYPE = pa.decimal128(18, 4)


@dataclass(frozen=True)
class Column:
    """A number that a measure gives each pattern.

    Args:
        name: What results, SQL and `--measure` call it.
        type: `float` or `int`. A `Decimal` column holds whole ten-thousandths, and a `datetime` column holds
            microseconds since 1970.
        help: One line for `qpfdb measures`.
    """

    name: str
    type: type = float
    help: str = ""

    @property
    def dtype(self) -> Any:
        return np.float64 if self.type is float else np.int64

    def to_arrow(self, values: NDArray[Any]) -> pa.Array:
        """The values in the column's own type, null where there is none."""
        array = with_nulls(values)
        if self.type is Decimal:
            whole = array.cast(pa.decimal128(19, 0))
            return pa.Array.from_buffers(AMOUNT_TYPE, len(whole), whole.buffers())
        return array.cast(pa.timestamp("us")) if self.type is datetime else array


def with_nulls(values: NDArray[Any]) -> pa.Array:
    """A column's plain numbers, null where there is no value."""
    lowest = values.min(initial=0)
    if lowest == MISSING or np.isnan(lowest):
        return pa.array(values, mask=np.isnan(values) if values.dtype.kind == "f" else values == MISSING)
    return pa.array(values)
