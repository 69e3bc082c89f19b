"""Compiling kernels with Numba, and caching them on disk."""

from __future__ import annotations

import functools
import inspect
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core import caching, event
from numba.core.registry import cpu_target
from numba.core.typeconv.castgraph import Conversion
from numba.extending import register_jitable, typeof_impl

from qpfdb.core.progress import note

_ARRAYS = {
    "Ints": (types.int32, 1),
    "Longs": (types.int64, 1),
    "Table": (types.int64, 2),
    "Words": (types.uint64, 1),
    "Flags": (types.boolean, 1),
    "Reals": (types.float64, 1),
}
_SCALARS = {"int": types.int64, "bool": types.boolean, "float": types.float64}
# Reference counts are atomic, and threads that share an array would fight over them.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            note("Compiling the engine for this machine. This takes a few seconds, once.")

    def on_end(self, _: Any) -> None:
        pass


_announcer = _Announcer()


class _DisposableCache(caching.FunctionCache):
    """A cache whose faults cost only a compilation. A crash or a full disk can leave its files empty or cut short."""

    def __init__(self, function: Callable[..., Any], on_miss: Sequence[Callable[[Any], None]]) -> None:
        super().__init__(function)
        self._function, self._on_miss = function, on_miss

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            # Numba would first set up all that compiling needs, SciPy included. That takes longer than most commands.
            if (loaded := self._load_overload(signature, context)) is not None:
                return loaded
        for tell in self._on_miss:
            tell(self._function)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            # A kernel has one signature, so a new index loses nothing, and replaces a damaged one.
            self.flush()
            super().save_overload(signature, compiled)
        except OSError:
            pass


def add_helper(function: Callable[..., Any]) -> None:
    register_jitable(**_OPTIONS, forceinline=True)(function)


def compile_kernel(function: Callable[..., Any], on_miss: Sequence[Callable[[Any], None]]) -> Any:
    # The cache is named after this, and would otherwise miss edits to a helper or a constant in another file.
    function.__qualname__ = f"{function.__name__}_{_source_hash()}"
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_type(parameter.annotation, function.__globals__) for parameter in parameters)
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    try:
        dispatcher._cache = _DisposableCache(function, on_miss)
    except RuntimeError:
        note("No folder can hold the compiled engine, so each process compiles it. Name one in NUMBA_CACHE_DIR.")
    with event.install_listener("numba:compile", _announcer):
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


@functools.cache
def _source_hash() -> str:
    folder = Path(__file__).parent
    sources = [*sorted(folder.glob("*.py")), folder.parent / "core" / "patterns.py"]
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sources)):08x}"


def _type(annotation: str, names: Mapping[str, Any]) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if annotation.removeprefix("Out") not in _ARRAYS:
        return _group_type(names[annotation])
    element, dimensions = _ARRAYS[annotation.removeprefix("Out")]
    return types.Array(element, dimensions, "C", readonly=not annotation.startswith("Out"))


@functools.cache
def _group_type(group: Any) -> Any:
    """The type of a NamedTuple of arrays, which a value has if each of its fields safely converts."""
    names = vars(sys.modules[group.__module__])
    fields = [_type(annotation.__forward_arg__, names) for annotation in group.__annotations__.values()]
    declared = types.BaseTuple.from_types(fields, group)

    @typeof_impl.register(group)
    def _(value: Any, _context: Any) -> Any:
        convert = cpu_target.typing_context.can_convert
        found = [convert(numba.typeof(given), field) for given, field in zip(value, fields, strict=True)]
        return declared if all(each is not None and each <= Conversion.safe for each in found) else None

    return declared
