"""The cap on memory that a load, a search or a replay works within. It changes no result, so no run stores it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from typing import Any

from qpfdb.core.options import Option

# Python and the libraries alone take about 200 MB.
MIN_MEMORY = 256 * 10**6
# Without --memory, the cap is this share of what the machine or container has.
DEFAULT_SHARE = 0.5
# DuckDB's buffers get this share of the cap, and qpfdb's own arrays the rest.
DUCKDB_SHARE = 0.35

_SIZE = re.compile(r"(\d+(?:\.\d+)?) *(?:([kmgtp])(i?))?(?:b|bytes?)?")
_cap: ContextVar[int | None] = ContextVar("memory_cap", default=None)


def size_in_bytes(given: Any) -> int:
    """A size such as 1GB, 1.5 GiB, 512M or a number of bytes. A GB is 10^9 bytes, and a GiB 2^30."""
    found = _SIZE.fullmatch(str(given).strip().lower())
    if not found:
        raise ValueError("Give a size such as 1GB or 512MiB.")
    number, prefix, binary = found.groups()
    return int(Fraction(number) * (1024 if binary else 1000) ** ("kmgtp".index(prefix) + 1 if prefix else 0))


def size_text(size: int) -> str:
    """A size as it would be typed."""
    return f"{size / 10**9:.3g}GB" if size >= 999_500_000 else f"{size / 10**6:.3g}MB"


def _workable(given: Any) -> int:
    if (size := size_in_bytes(given)) < MIN_MEMORY:
        raise ValueError(f"That is too little to work in. Give at least {size_text(MIN_MEMORY)}.")
    return size


MEMORY_OPTION = Option(
    "memory",
    "work within about this much memory, such as 1GB (default: half of the machine's or container's)",
    _workable,
    metavar="SIZE",
)


def cap() -> int | None:
    """The cap in bytes that the present call works within. None outside `capped`."""
    return _cap.get()


@contextmanager
def capped(size: int) -> Iterator[int]:
    """Set the cap for the calls inside. `store.engine.within_memory` does it for what a user gave."""
    token = _cap.set(size)
    try:
        yield size
    finally:
        _cap.reset(token)
