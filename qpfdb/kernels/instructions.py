"""Processor instructions that Numba has no names for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from qpfdb.kernels.jit import Ints, OutInts


def _bit_instruction(emit: Callable[[Any, Any, Any], Any]) -> Callable[[Any], int]:
    def typed(_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0], context.get_constant(types.boolean, False))

        return types.int64(types.uint64), generate

    return cast(Callable[[Any], int], intrinsic(typed))


popcount = _bit_instruction(lambda builder, word, _: builder.ctpop(word))
trailing_zeros = _bit_instruction(lambda builder, word, defined: builder.cttz(word, defined))
leading_zeros = _bit_instruction(lambda builder, word, defined: builder.ctlz(word, defined))


# The lane instructions handle this many integers at once, whatever the length that is wanted, which
# spares a mispredicted branch for each short row. Their arrays need as many spare entries at the end.
LANES = 16


def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, ir.VectorType(ir.IntType(32), LANES).as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    return builder.shuffle_vector(builder.insert_element(zeros, value, ir.IntType(32)(0)), zeros, zeros)


def _copy_lanes(_context: Any, target: Any, _at: Any, source: Any, _start: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        lanes = builder.load(_lanes_at(context, builder, source, *arguments[2:]), align=4)
        builder.store(lanes, _lanes_at(context, builder, target, *arguments[:2]), align=4)

    return types.void(target, types.int64, source, types.int64), generate


def _fill_lanes(_context: Any, target: Any, _at: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(_repeated(builder, arguments[2]), _lanes_at(context, builder, target, *arguments[:2]), align=4)

    return types.void(target, types.int64, types.int32), generate


def _lanes_below(_context: Any, source: Any, _start: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_lanes_at(context, builder, source, *arguments[:2]), align=4)
        below = builder.icmp_signed("<", lanes, _repeated(builder, arguments[2]))
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(source, types.int64, types.int32), generate


# A bit for each lane that is below the value.
lanes_below = cast(Callable[[Ints, int, int], Any], intrinsic(_lanes_below))
copy_lanes = cast(Callable[[OutInts, int, Ints, int], None], intrinsic(_copy_lanes))
fill_lanes = cast(Callable[[OutInts, int, int], None], intrinsic(_fill_lanes))
