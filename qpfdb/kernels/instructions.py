"""Processor instructions that Numba has no names for. `intrinsics.py` builds them, once a kernel is compiled."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from qpfdb.kernels.jit import Ints, OutInts

# The lane instructions handle this many integers at once, whatever the length that is wanted, which
# spares a mispredicted branch for each short row. Their arrays need as many spare entries at the end.
LANES = 16


class _Instruction:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def _numba_type_(self) -> Any:
        return import_module("qpfdb.kernels.intrinsics").type_of(self._name, LANES)

    def __call__(self, *_: Any) -> Any:
        raise TypeError(f"only a compiled kernel can call {self._name}")


popcount: Callable[[Any], int] = _Instruction("popcount")
trailing_zeros: Callable[[Any], int] = _Instruction("trailing_zeros")
leading_zeros: Callable[[Any], int] = _Instruction("leading_zeros")
# (source, start, value): a bit for each lane that is below the value.
lanes_below: Callable[[Ints, int, int], Any] = _Instruction("lanes_below")
# (target, at, source, start)
copy_lanes: Callable[[OutInts, int, Ints, int], None] = _Instruction("copy_lanes")
# (target, at, value)
fill_lanes: Callable[[OutInts, int, int], None] = _Instruction("fill_lanes")
