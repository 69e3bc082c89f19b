"""The machine code of `instructions.py`. LLVM picks the instructions that each processor has."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT, _LONG = ir.IntType(32), ir.IntType(64)
_LANES, _WORDS = ir.VectorType(_INT, 16), ir.VectorType(_LONG, 8)


class _VectorType(types.Type):
    """Numba finds a value's layout by the class of its type."""


_VECTOR = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))

# Each is given its arguments' types, and returns its signature and the function that writes its code.
_instructions: dict[str, Callable[..., Any]] = {}


@cache
def type_of(name: str) -> Any:
    """The Numba type of an instruction."""
    # Numba keeps only a weak reference to an intrinsic.
    _instructions[name] = intrinsic(_instructions[name])
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()
    return cpu_target.typing_context.resolve_value_type(_instructions[name])


def _instruction(typed: Callable[..., Any]) -> None:
    _instructions[typed.__name__] = typed


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def _address(context: Any, builder: Any, vector: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, vector.as_pointer())


def _repeated(builder: Any, vector: Any, value: Any) -> Any:
    zeros = ir.Constant(ir.VectorType(_INT, vector.count), None)
    first = builder.insert_element(ir.Constant(vector, None), value, _INT(0))
    return builder.shuffle_vector(first, first, zeros)


def _bits_of(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _LONG)


def _add_bit_count(name: str, operation: str, *flags: Any) -> None:
    def typed(_context: Any, word: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            suffix = "v8i64" if word == _VECTOR else "i64"
            return _llvm(builder, f"{operation}.{suffix}", arguments[0].type, arguments[0], *flags)

        return _VECTOR(_VECTOR) if word == _VECTOR else types.int64(types.uint64), generate

    _instructions[name] = typed


def _add_operator(symbol: Any, operation: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if signature.args[1] != _VECTOR:
            right = _repeated(builder, _WORDS, context.cast(builder, right, signature.args[1], types.uint64))
        return getattr(builder, operation)(left, right)

    type_callable(symbol)(lambda _context: lambda left, right: _VECTOR if left == _VECTOR else None)
    lower_builtin(symbol, _VectorType, types.Any)(generate)


_add_bit_count("popcount", "ctpop")
_add_bit_count("trailing_zeros", "cttz", ir.IntType(1)(0))
_add_bit_count("leading_zeros", "ctlz", ir.IntType(1)(0))
for _symbol, _operation in (
    (operator.and_, "and_"), (operator.or_, "or_"), (operator.xor, "xor"), (operator.add, "add"),
    (operator.lshift, "shl"), (operator.rshift, "lshr"),
):  # fmt: skip
    _add_operator(_symbol, _operation)


@_instruction
def copy_lanes(_context: Any, target: Any, _at: Any, source: Any, _start: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        lanes = builder.load(_address(context, builder, _LANES, source, *arguments[2:]), align=4)
        builder.store(lanes, _address(context, builder, _LANES, target, *arguments[:2]), align=4)

    return types.void(target, types.int64, source, types.int64), generate


@_instruction
def copy_lanes_with(_context: Any, target: Any, _at: Any, source: Any, _start: Any, _place: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        lanes = builder.load(_address(context, builder, _LANES, source, *arguments[2:4]), align=4)
        numbers, place = ir.Constant(_LANES, list(range(16))), _repeated(builder, _LANES, arguments[4])
        moved = builder.shuffle_vector(lanes, lanes, ir.Constant(_LANES, [0, *range(15)]))
        rest = builder.select(builder.icmp_signed(">", numbers, place), moved, _repeated(builder, _LANES, arguments[5]))
        lanes = builder.select(builder.icmp_signed("<", numbers, place), lanes, rest)
        builder.store(lanes, _address(context, builder, _LANES, target, *arguments[:2]), align=4)

    return types.void(target, types.int64, source, types.int64, types.int32, types.int32), generate


@_instruction
def fill_lanes(_context: Any, target: Any, _at: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        place = _address(context, builder, _LANES, target, *arguments[:2])
        builder.store(_repeated(builder, _LANES, arguments[2]), place, align=4)

    return types.void(target, types.int64, types.int32), generate


@_instruction
def lanes_below(_context: Any, source: Any, _start: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_address(context, builder, _LANES, source, *arguments[:2]), align=4)
        return _bits_of(builder, builder.icmp_signed("<", lanes, _repeated(builder, _LANES, arguments[2])))

    return types.uint64(source, types.int64, types.int32), generate


@_instruction
def load_vector(_context: Any, source: Any, _start: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, _WORDS, source, *arguments), align=8)

    return _VECTOR(source, types.int64), generate


@_instruction
def store_vector(_context: Any, target: Any, _at: Any, _vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, _WORDS, target, *arguments[:2]), align=8)

    return types.void(target, types.int64, _VECTOR), generate


@_instruction
def vector_of(_context: Any, _word: Any) -> Any:
    return _VECTOR(types.uint64), lambda _context, builder, _signature, arguments: _repeated(
        builder, _WORDS, *arguments
    )


@_instruction
def previous_words(_context: Any, _before: Any, _vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments, ir.Constant(ir.VectorType(_INT, 8), list(range(7, 15))))

    return _VECTOR(_VECTOR, _VECTOR), generate


@_instruction
def sum_of_words(_context: Any, _vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _llvm(builder, "vector.reduce.add.v8i64", _LONG, *arguments)

    return types.int64(_VECTOR), generate


@_instruction
def nonzero_words(_context: Any, _vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _bits_of(builder, builder.icmp_unsigned("!=", arguments[0], ir.Constant(_WORDS, None)))

    return types.uint64(_VECTOR), generate


@_instruction
def prefetch(_context: Any, source: Any, _at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        place = _address(context, builder, ir.IntType(8), source, *arguments)
        # To be read, into every level of the cache, as data.
        _llvm(builder, "prefetch.p0", ir.VoidType(), place, _INT(0), _INT(3), _INT(1))

    return types.void(source, types.int64), generate
