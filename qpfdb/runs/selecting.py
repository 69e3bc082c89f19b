"""Choosing transactions by `--where`, and dividing them by an attribute."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ints, Longs, Mask
from qpfdb.core.transactions import TimeKind, code_point_ranks
from qpfdb.core.windows import Window

BUILT_IN_COLUMNS = ("label", "time", "step", "length", "items", "source")
# A condition sees so many transactions at once, which bounds the memory that `items` takes as text.
_CHUNK = 250_000


class Columns(Protocol):
    """What selecting needs of a ledger."""

    time_kind: TimeKind

    @property
    def attribute_names(self) -> Sequence[str]: ...

    def times(self, window: Window) -> Longs | None: ...

    def column(self, window: Window, name: str) -> pa.Array: ...

    def attribute_text(self, window: Window, name: str) -> pa.Array: ...


def passing(ledger: Columns, window: Window, where: str) -> Mask:
    """Which of the window's transactions make the expression true. Only the columns that it uses are read."""
    # Mining in memory needs no DuckDB until there is a condition.
    from qpfdb.store.expressions import columns_used, evaluate_condition

    attributes = {name.lower() for name in ledger.attribute_names}
    shared = [name for name in BUILT_IN_COLUMNS if name in attributes]
    readers: list[tuple[str, Callable[[Window], pa.Array]]] = [
        (f"transaction_{name}" if name in shared else name, partial(_built_in, ledger, name=name))
        for name in BUILT_IN_COLUMNS
    ]
    readers += [
        (f"attribute_{name}" if name.lower() in shared else name, partial(ledger.attribute_text, name=name))
        for name in ledger.attribute_names
    ]
    columns = [name for name, _ in readers]
    used = columns_used(where, columns + shared, "--where")
    if ambiguous := next((name for name in shared if name in used), None):
        raise InputError(
            f"--where {where!r} names {ambiguous!r}, which is both a built-in column and an attribute. Write "
            f"transaction_{ambiguous} for the built-in one, or attribute_{ambiguous} for yours."
        )
    masks = []
    # An empty window is evaluated too, so that a wrong expression is always refused.
    for first in range(window.first_tid, window.first_tid + max(len(window), 1), _CHUNK):
        chunk = Window(first, min(first + _CHUNK - 1, window.last_tid))
        rows = pa.table({name: read(chunk) for name, read in readers if name in used} or {"": pa.nulls(len(chunk))})
        masks.append(evaluate_condition(where, rows, "--where", columns))
    return np.concatenate(masks)


def _built_in(ledger: Columns, window: Window, name: str) -> pa.Array:
    if name not in ("time", "step"):
        return ledger.column(window, name)
    time_kind, arrow_type = ("timestamp", pa.timestamp("us")) if name == "time" else ("integer", pa.int64())
    times = ledger.times(window) if ledger.time_kind == time_kind else None
    return pa.nulls(len(window), arrow_type) if times is None else pa.array(times).cast(arrow_type)


def attribute_named(names: Sequence[str], name: str) -> str:
    """The attribute as its dataset spells it."""
    for own in names:
        if own.lower() == name.lower():
            return own
    known = f"The attributes are {', '.join(map(repr, names))}" if names else "The data has no attributes"
    raise InputError(f"--by {name!r} is no attribute. {known}. To make a column one, load it with --attribute.")


def segments(ledger: Columns, window: Window, name: str) -> tuple[pa.Array, Ints]:
    """The attribute's distinct values in code-point order, and each transaction's position among them, or -1."""
    coded = ledger.attribute_text(window, attribute_named(ledger.attribute_names, name)).dictionary_encode()
    ranks = np.append(code_point_ranks(coded.dictionary), np.int32(-1))
    return coded.dictionary.sort(), ranks[coded.indices.fill_null(-1).to_numpy()]
