"""Processor instructions that Numba has no names for. `intrinsics.py` builds them, once a kernel is compiled."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from qpfdb.kernels.jit import Ints, OutInts, OutWords, Words

# The lane instructions handle this many integers at once, whatever the length that is wanted, which
# spares a mispredicted branch for each short row. Their arrays need as many spare entries at the end.
LANES = 16
# A *vector* is this many 64-bit words, in as few registers as the processor allows. The operators & | ^ + << >>
# act on each word, and their right side may be one number for all.
VECTOR = 8
Vector = Any


class _Instruction:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def _numba_type_(self) -> Any:
        return import_module("qpfdb.kernels.intrinsics").type_of(self._name)

    def __call__(self, *_: Any) -> Any:
        raise TypeError(f"only a compiled kernel can call {self._name}")


# These three take a word or a vector. Counting the zeros of 0 gives 64.
popcount: Callable[[Any], Any] = _Instruction("popcount")
trailing_zeros: Callable[[Any], Any] = _Instruction("trailing_zeros")
leading_zeros: Callable[[Any], Any] = _Instruction("leading_zeros")
# (source, start, value): a bit for each lane that is below the value.
lanes_below: Callable[[Ints, int, int], Any] = _Instruction("lanes_below")
# (target, at, source, start)
copy_lanes: Callable[[OutInts, int, Ints, int], None] = _Instruction("copy_lanes")
# (target, at, source, start, place, value): copy, with the value put in at that place and the last lane left out.
copy_lanes_with: Callable[[OutInts, int, Ints, int, int, int], None] = _Instruction("copy_lanes_with")
# (target, at, value)
fill_lanes: Callable[[OutInts, int, int], None] = _Instruction("fill_lanes")
# (array, at): start fetching an entry that will soon be read.
prefetch: Callable[[Any, int], None] = _Instruction("prefetch")

# (source, start)
load_vector: Callable[[Words, int], Vector] = _Instruction("load_vector")
# (target, at, vector)
store_vector: Callable[[OutWords, int, Vector], None] = _Instruction("store_vector")
# (word): a vector with it in every place.
vector_of: Callable[[Any], Vector] = _Instruction("vector_of")
# (before, vector): for each word of the vector, the one before it. The first gets the last of `before`.
previous_words: Callable[[Vector, Vector], Vector] = _Instruction("previous_words")
sum_of_words: Callable[[Vector], int] = _Instruction("sum_of_words")
# (vector): a bit for each word that is not 0.
nonzero_words: Callable[[Vector], Any] = _Instruction("nonzero_words")
