"""Values of any type -> item names and their codes. Text is cleaned once for each distinct value."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.limits import MAX_ITEMS
from qpfdb.core.ragged import Ints, Longs, Mask
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.readers.notes import shown

_STRIPPED = "".join(filter(str.isspace, map(chr, range(0x3001))))  # What str.strip removes.
_ASCII_STRIPPED = "".join(filter(str.isascii, _STRIPPED))


def mask_of(flags: pa.Array) -> Mask:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def is_empty(texts: pa.Array) -> Mask:
    return pc.binary_length(texts).to_numpy() == 0


def may_have_at_edge(texts: pa.Array, signs: bytes, end: bool) -> Mask:
    """True at least where a string starts, or ends, with one of these bytes. Far quicker than a search."""
    _, offsets, data = texts.buffers()
    if not data:
        return np.zeros(len(texts), np.bool_)
    edges = np.frombuffer(offsets, np.int32)[texts.offset + end :][: len(texts)] - end
    wanted = np.zeros(256, np.bool_)
    wanted[list(signs)] = True
    return wanted.take(np.frombuffer(data, np.uint8).take(edges, mode="clip"))


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_type")


def value_text(value: Any) -> str:
    """A Python value as text; empty for None and NaN."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, bytes | dict | list):
        raise InputError(f"{shown(value)} can't be an item. Items are text or numbers.")
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        # Padding with NaN turns whole numbers into floats.
        return "" if value != value else str(int(float(value)) if float(value).is_integer() else value)
    return str(value)


def as_text(values: pa.Array) -> pa.Array:
    """An Arrow array as strings; empty for null and NaN."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        values = as_text(values.dictionary).take(values.indices)
    elif pa.types.is_floating(kind) or pa.types.is_boolean(kind) or isinstance(kind, pa.BaseExtensionType):
        coded = getattr(values, "storage", values).dictionary_encode()
        distinct = coded.dictionary
        if isinstance(kind, pa.BaseExtensionType):
            scalars = pa.ExtensionArray.from_storage(kind, distinct).to_pylist()
        else:
            scalars = distinct.to_numpy(zero_copy_only=False)
        values = pa.array([value_text(value) for value in scalars], pa.string()).take(coded.indices)
    elif pa.types.is_timestamp(kind):
        text = (pc.local_timestamp(values) if kind.tz else values).cast(pa.string())
        values = pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$| 00:00:00$", "")
    elif pa.types.is_large_string(kind):
        # A slice far into a large array can be cast only once it is a copy of its own.
        values = pa.concat_arrays([values]).cast(pa.string())
    elif kind != pa.string():
        try:
            values = values.cast(pa.string())
        except pa.ArrowCapacityError:
            raise
        except pa.ArrowException:
            raise InputError(f"Values of type {kind} can't be read as text. Convert them first.") from None
    return values.fill_null("") if values.null_count else values


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return as_text(column) if pa.types.is_string_view(column.type) else column


def cleaned(texts: pa.Array) -> pa.Array:
    """`clean_item` of each string. Only text beyond ASCII needs Python."""
    data = texts.buffers()[2]
    if data is None or np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return pc.ascii_trim(texts, _ASCII_STRIPPED)
    texts = pc.utf8_trim(texts, _STRIPPED)
    foreign = pc.invert(pc.string_is_ascii(texts))
    coded = texts.filter(foreign).dictionary_encode()
    composed = pa.array(map(clean_item, coded.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(texts, foreign, composed.take(coded.indices))


def encoded(values: pa.Array) -> tuple[pa.Array, Ints]:
    """Texts, not yet cleaned, and the position of each value among them."""
    if pa.types.is_integer(values.type) and len(values) and not values.null_count:
        integers = values.to_numpy()
        # Seen as unsigned, negative values are huge, so one pass checks both bounds.
        largest = int(integers.view(f"u{integers.itemsize}").max())
        if largest < min(len(values) // 4 + 128, np.iinfo(integers.dtype).max, MAX_ITEMS):
            return as_text(pa.array(np.arange(largest + 1))), integers.astype(np.int32, copy=False)
    if not pa.types.is_dictionary(values.type):
        plain = pa.types.is_integer(values.type) or pa.types.is_large_string(values.type)
        values = (values if plain else as_text(values)).dictionary_encode()
    texts, codes = as_text(values.dictionary), values.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(texts))
        texts = pa.concat_arrays([texts, pa.array([""])])
    return texts, codes.to_numpy().astype(np.int32, copy=False)


def distinct_names(texts: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct clean texts, and the position of each text among them: -1 if it is empty."""
    texts = cleaned(texts)
    filled = ~is_empty(texts)
    coded = (texts if filled.all() else texts.filter(filled)).dictionary_encode()
    positions = np.full(len(texts), -1, np.int32)
    positions[filled] = coded.indices.to_numpy()
    return coded.dictionary, positions


def coded_text(values: pa.Array) -> pa.DictionaryArray:
    """Values as clean text, dictionary-encoded, and null where they are empty."""
    texts, codes = encoded(values)
    names, positions = distinct_names(texts)
    codes = positions.take(codes)
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), names, safe=False)


def first_valid(values: pa.Array, starts: Longs) -> pa.Array:
    """The first value that is not null in each stretch from one of `starts` to the next."""
    if not values.null_count:
        return values.take(starts)
    valid = np.append(np.flatnonzero(mask_of(values.is_valid())), len(values))
    last = np.append(starts[1:], len(values)) - 1
    return values.take(np.minimum(valid[np.searchsorted(valid, starts)], last))
