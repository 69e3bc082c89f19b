"""Declaring kernels. Numba is slow to import, so that waits until the first one is called."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.ragged import Ragged

# A kernel's annotations are its signature: these arrays, int, bool, or a NamedTuple of any of them.
# It may write only to the Out arrays. Their elements are typed loosely, since compiled integers all mix.
Ints = NDArray[Any]
Longs = NDArray[Any]
Table = NDArray[Any]
Words = NDArray[Any]
Flags = NDArray[Any]
Reals = NDArray[Any]
OutInts = NDArray[Any]
OutLongs = NDArray[Any]
OutTable = NDArray[Any]
OutWords = NDArray[Any]
OutFlags = NDArray[Any]
OutReals = NDArray[Any]

P = ParamSpec("P")
R = TypeVar("R")

ZERO, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
# An unsigned index spares the check for negative ones. It also keeps shifts and masks in 64 bits.
unsigned: Any = np.uint64
signed: Any = np.int64


class Rows(NamedTuple):
    """A `Ragged` as kernels take it: row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Longs
    values: Ints


class OutRows(NamedTuple):
    """Room for rows. The kernel writes each row's end to `offsets`."""

    offsets: OutLongs
    values: OutInts


class OutFamilies(NamedTuple):
    """Room for the families that a search finds. See `miners.families.Families`."""

    offsets: OutLongs
    items: OutInts
    fixed: OutInts
    counts: OutTable


def as_rows(ragged: Ragged) -> Rows:
    return Rows(ragged.offsets, ragged.values)


# Each of these is told of a kernel that is not in the disk cache yet, and will be.
before_compiling: list[Callable[[Callable[..., Any]], None]] = []
_compiling = threading.Lock()
_new_helpers: list[Callable[..., Any]] = []
_interpreting = ContextVar("interpreting", default=False)


@contextmanager
def interpreted() -> Iterator[None]:
    """Run kernels as plain Python, where that is quicker than starting Numba. They may use no instruction but hints."""
    token = _interpreting.set(True)
    try:
        yield
    finally:
        _interpreting.reset(token)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls, at its first call, through the disk cache."""
    compiled: Any = None

    def prepare() -> Any:
        nonlocal compiled
        from qpfdb.kernels import compiler

        with _compiling:
            while _new_helpers:
                compiler.add_helper(_new_helpers.pop())
            compiled = compiled or compiler.compile_kernel(function, before_compiling)
        return compiled

    @functools.wraps(function)
    def call(*args: P.args, **_: P.kwargs) -> R:
        if _interpreting.get():
            return function(*args)  # type: ignore[call-arg]
        return (prepare() if compiled is None else compiled)(*args)

    call.prepare = prepare  # type: ignore[attr-defined]
    return call


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call this function. It stays a plain function, so a formula can serve NumPy code as well."""
    _new_helpers.append(function)
    return function
