"""Compiling kernels."""

from __future__ import annotations

import functools
import inspect
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import event
from numpy.typing import NDArray

from qpfdb.core.progress import note

# A kernel's annotations are its signature, so read-only and writable arguments share one compilation.
# It may write only to the Out arrays. Their elements are typed loosely, since compiled integers all mix.
Ints = NDArray[Any]
Longs = NDArray[Any]
Table = NDArray[Any]
Words = NDArray[Any]
Flags = NDArray[Any]
OutInts = NDArray[Any]
OutLongs = NDArray[Any]
OutTable = NDArray[Any]
OutWords = NDArray[Any]
OutFlags = NDArray[Any]

_ARRAYS = {
    "Ints": (types.int32, 1),
    "Longs": (types.int64, 1),
    "Table": (types.int64, 2),
    "Words": (types.uint64, 1),
    "Flags": (types.boolean, 1),
}
_SCALARS = {"int": types.int64, "bool": types.boolean}
# Reference counts are atomic, and threads that share an array would fight over them.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}

P = ParamSpec("P")
R = TypeVar("R")

ZERO, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
# An unsigned index spares the check for negative ones. It also keeps shifts and masks in 64 bits.
unsigned: Any = np.uint64
signed: Any = np.int64


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            note("Compiling the engine for this machine. This takes a few seconds, once.")

    def on_end(self, _: Any) -> None:
        pass


_announcer = _Announcer()
_compiling = threading.Lock()


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls, at its first call, through the disk cache."""
    compiled: Any = None

    @functools.wraps(function)
    def call(*args: P.args, **_: P.kwargs) -> R:
        nonlocal compiled
        if compiled is None:
            with _compiling, event.install_listener("numba:compile", _announcer):
                compiled = compiled or _compile(function)
        return compiled(*args)

    return call


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call."""
    return cast(Callable[P, R], numba.njit(**_HELPER_OPTIONS)(function))


@functools.cache
def _source_hash() -> str:
    folder = Path(__file__).parent
    sources = [*sorted(folder.glob("*.py")), folder.parent / "core" / "patterns.py"]
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sources)):08x}"


def _compile(function: Callable[..., Any]) -> Any:
    # The cache is named after this, and would otherwise miss edits to a helper or a constant in another file.
    function.__qualname__ = f"{function.__name__}_{_source_hash()}"
    signature = tuple(_type(p.annotation) for p in inspect.signature(function).parameters.values())
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
        dispatcher.compile(signature)
    except (RuntimeError, OSError):  # No folder can hold the cache.
        dispatcher = numba.njit(**_OPTIONS)(function)
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _type(annotation: str) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    element, dimensions = _ARRAYS[annotation.removeprefix("Out")]
    return types.Array(element, dimensions, "C", readonly=not annotation.startswith("Out"))
