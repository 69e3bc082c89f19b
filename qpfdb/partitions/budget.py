"""How much memory mining takes, and how much of the cap it may have."""

from __future__ import annotations

import math
import sys
from typing import Any

from qpfdb.core import memory
from qpfdb.core.errors import InputError

_OWN_SHARE = 1 - memory.DUCKDB_SHARE
_LIBRARY_BYTES = 300 * 10**6
# What a search holds for each transaction, for each item in one, and for each line that a measure reads.
_TRANSACTION_BYTES, _ENTRY_BYTES, _LINE_BYTES = 40, 20, 32
# A pass holds a stretch in each thread, with copies. Smaller stretches make many small reads, and larger gain nothing.
_STRETCH_COPIES, _SMALL_STRETCH, _LARGE_STRETCH = 2, 64 * 10**6, 256 * 10**6


def room() -> int:
    """The bytes that transactions may take under the present cap."""
    cap = memory.cap()
    return sys.maxsize if cap is None else max(int(cap * _OWN_SHARE) - _LIBRARY_BYTES, cap // 8)


def bytes_to_mine(transactions: Any, entries: Any, lines: Any = 0) -> Any:
    """For numbers or arrays. `entries` counts the items in all of the transactions."""
    return _TRANSACTION_BYTES * transactions + _ENTRY_BYTES * entries + _LINE_BYTES * lines


def pass_threads(threads: int) -> int:
    """How many stretches this process may work on at once."""
    return max(min(threads, room() // (_STRETCH_COPIES * _SMALL_STRETCH)), 1)


def stretch_bytes(room_of_thread: int) -> int:
    """The size of a stretch, in the terms of `bytes_to_mine`."""
    return min(room_of_thread // _STRETCH_COPIES, _LARGE_STRETCH)


def is_possible(needed: int) -> bool:
    """Whether there is memory for a step that cannot be divided. It may have all that DuckDB does not."""
    cap = memory.cap()
    return cap is None or needed <= cap * _OWN_SHARE


def too_little_memory(cause: str, needed: int, other_fix: str) -> InputError:
    """The refusal of work that would need `needed` bytes of room. It is no LimitError, which a stream would go past."""
    enough = (needed + _LIBRARY_BYTES) / _OWN_SHARE
    step = 10 ** (int(math.log10(enough)) - 1)
    return InputError(
        f"{cause}. Give --memory {memory.size_text(math.ceil(enough / step) * step)} or more, or {other_fix}."
    )
