"""Fetching rows from memory shortly before they are read."""

from __future__ import annotations

from typing import Any

from qpfdb.kernels.instructions import LANES, prefetch
from qpfdb.kernels.jit import Ints, Longs, helper, unsigned

_AHEAD = 12


@helper
def prefetch_rows(offsets: Longs, values: Any, rows: Ints, at: int) -> None:
    """For a loop that has reached `rows[at]`. Rows lie far apart, so waiting for memory would take most of its time."""
    last = len(rows) - 1
    prefetch(offsets, rows[unsigned(min(at + 2 * _AHEAD, last))])
    start = offsets[unsigned(rows[unsigned(min(at + _AHEAD, last))])]
    prefetch(values, start)
    prefetch(values, start + LANES // 2)
    prefetch(values, start + LANES - 1)
