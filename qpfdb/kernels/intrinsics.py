"""The machine code of `instructions.py`."""

from __future__ import annotations

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic


@cache
def type_of(name: str, lanes: int) -> Any:
    """The Numba type of an instruction, where a vector has so many lanes."""
    vector = ir.VectorType(ir.IntType(32), lanes)
    builders = {
        "popcount": lambda: _bit_instruction("ctpop"),
        "trailing_zeros": lambda: _bit_instruction("cttz", ir.IntType(1)(0)),
        "leading_zeros": lambda: _bit_instruction("ctlz", ir.IntType(1)(0)),
        "lanes_below": lambda: _lanes_below(vector),
        "copy_lanes": lambda: _copy_lanes(vector),
        "fill_lanes": lambda: _fill_lanes(vector),
    }
    # Numba keeps only a weak reference to an intrinsic.
    _built.append(intrinsic(builders[name]()))
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(_built[-1])


_built: list[Any] = []


def _bit_instruction(operation: str, *flags: Any) -> Any:
    def typed(_context: Any, word: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return getattr(builder, operation)(arguments[0], *flags)

        return types.int64(types.uint64), generate

    return typed


def _lanes_at(context: Any, builder: Any, vector: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, vector.as_pointer())


def _repeated(builder: Any, vector: Any, value: Any) -> Any:
    zeros = ir.Constant(vector, None)
    return builder.shuffle_vector(builder.insert_element(zeros, value, ir.IntType(32)(0)), zeros, zeros)


def _copy_lanes(vector: Any) -> Any:
    def typed(_context: Any, target: Any, _at: Any, source: Any, _start: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            lanes = builder.load(_lanes_at(context, builder, vector, source, *arguments[2:]), align=4)
            builder.store(lanes, _lanes_at(context, builder, vector, target, *arguments[:2]), align=4)

        return types.void(target, types.int64, source, types.int64), generate

    return typed


def _fill_lanes(vector: Any) -> Any:
    def typed(_context: Any, target: Any, _at: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
            place = _lanes_at(context, builder, vector, target, *arguments[:2])
            builder.store(_repeated(builder, vector, arguments[2]), place, align=4)

        return types.void(target, types.int64, types.int32), generate

    return typed


def _lanes_below(vector: Any) -> Any:
    def typed(_context: Any, source: Any, _start: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            lanes = builder.load(_lanes_at(context, builder, vector, source, *arguments[:2]), align=4)
            below = builder.icmp_signed("<", lanes, _repeated(builder, vector, arguments[2]))
            return builder.zext(builder.bitcast(below, ir.IntType(vector.count)), ir.IntType(64))

        return types.uint64(source, types.int64, types.int32), generate

    return typed
