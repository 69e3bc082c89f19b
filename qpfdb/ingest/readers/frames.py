"""Objects in memory -> batches."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ragged, offsets_of
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.readers.batches import Batch
from qpfdb.ingest.readers.columns import Plan, Sample, find_plan, folded, heads_key_or_item
from qpfdb.ingest.readers.items import as_text, check_item_count, cleaned, is_list, named, value_text
from qpfdb.ingest.readers.layout import SAMPLE_ROWS, note_unused_dates
from qpfdb.ingest.readers.marks import EVIDENCE_ROWS, check_baskets
from qpfdb.ingest.readers.notes import shown
from qpfdb.ingest.readers.tables import NOT_ITEMS, Block, Job, converted, list_cells

_BLOCK_ROWS = 2**20
NOT_BASKETS = "Baskets are lists of items, such as [['milk', 'bread'], ['tea']]."


def object_batches(data: Any, job: Job) -> Iterable[Batch]:
    if job.options.format in ("temporal", "spmf"):
        raise InputError(f"--format {job.options.format} is for text files. Leave it out.")
    pandas = sys.modules.get("pandas")
    if type(data).__module__.startswith("polars."):
        data = data.collect() if hasattr(data, "collect") else data
        data = data.to_list() if str(getattr(data, "dtype", "")) == "Object" else data.to_arrow()
    elif pandas and isinstance(data, pandas.DataFrame):
        data = _from_pandas(data, job)
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        return _matrix_batches(data, job)
    elif isinstance(data, pa.RecordBatchReader):
        data = data.read_all()
    elif isinstance(data, pa.RecordBatch):
        data = pa.Table.from_batches([data])
    if isinstance(data, pa.Table):
        return table_batches(data, "The table", job)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return _list_batches(data, job)
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable) or hasattr(data, "read"):
        raise InputError(f"Can't read this {type(data).__name__}. Give a path, a data frame or baskets. {NOT_BASKETS}")
    return _row_batches(list(data), job)


def table_batches(table: pa.Table, name: str, job: Job) -> Iterator[Batch]:
    if not table.num_rows:
        return
    plan = table_plan(table, name, job)
    job.notes.layouts.append(str(plan))
    for start in range(0, table.num_rows, _BLOCK_ROWS):
        part = table.slice(start, _BLOCK_ROWS)
        columns = {at: _one_array(part.column(at)) for at in plan.used}
        yield from converted(Block(columns, f"{name}, row", np.arange(len(part)) + start + 1), plan, job)


def table_plan(table: pa.Table, name: str, job: Job) -> Plan:
    samples = [_sample(column) for column in table.slice(0, SAMPLE_ROWS).columns]
    names = table.column_names
    try:
        # Frames made from lists have their columns numbered, not named.
        if names in ([str(at) for at in range(len(names))], [f"column_{at}" for at in range(len(names))]):
            plain = [sample for sample in samples if sample is not None]
            flags = {value for sample in plain for value in sample} <= {"0", "1", "True", "False"}
            if len(plain) == len(samples) and not job.options.wants_table and (job.options.format or not flags):
                if not job.options.format:
                    check_baskets([list(row) for row in zip(*plain, strict=True)], ",")
                return Plan("baskets", tuple(names), tuple(range(len(names))))
        plan = find_plan(names, samples, job.options)
        if plan.shape == "baskets" and len(plan.items) == 1 and samples[plan.items[0]] is not None:
            raise InputError(
                f"Column {plan.heading(plan.items)} holds no lists. Split its text into lists of items, "
                "or, for a row per item, add --transaction COL --item COL."
            )
    except InputError as error:
        raise InputError(f"{name}: {error.message}") from None
    note_unused_dates(plan, samples, job.notes)
    return plan


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python values as an Arrow column of text, or of lists of text."""
    collections = (list, tuple, set, frozenset, np.ndarray)
    if not any(isinstance(value, collections) for value in values):
        return pa.array([str(value) if isinstance(value, dict) else value_text(value) for value in values], pa.string())
    lists = [value if isinstance(value, collections) else [value] * bool(value_text(value)) for value in values]
    return pa.array([[value_text(item) for item in items] for items in lists], pa.list_(pa.string()))


def _one_array(column: pa.ChunkedArray) -> pa.Array:
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return as_text(array) if pa.types.is_string_view(array.type) else array


def _sample(column: pa.ChunkedArray) -> Sample:
    if is_list(column.type):
        return None
    try:
        return cleaned(as_text(_one_array(column))).to_pylist()
    except InputError:  # It matters only if the column is used.
        return ["?"] * len(column)


def _from_pandas(frame: Any, job: Job) -> pa.Table:
    named_series = list(frame.items())
    # An index is never an item, so it is read only as a key, a time or what an option names.
    wanted = {folded(str(column)) for column in job.options.columns}
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        useful = index.dtype.kind == "M" or folded(str(name)) in wanted or heads_key_or_item(str(name))
        if useful and name not in frame.columns:
            named_series.append((name, index.to_series()))
    columns = []
    for _, series in named_series:
        dense = series.sparse.to_dense() if hasattr(series, "sparse") else series
        if str(dense.dtype).startswith("period"):
            dense = dense.dt.start_time
        try:
            columns.append(pa.array(dense, from_pandas=True))
        except (pa.ArrowException, OverflowError, TypeError):  # Mixed types.
            columns.append(column_of(dense.tolist()))
    return pa.table(columns, names=[value_text(name) for name, _ in named_series])


def _matrix_batches(matrix: Any, job: Job) -> Iterable[Batch]:
    matrix = np.asarray(matrix)
    if matrix.dtype.kind not in "biuf" or not matrix.size:
        return _row_batches(matrix.tolist(), job)
    flags = matrix.dtype.kind == "b" or (matrix.shape[1] > 2 and np.isin(matrix, (0, 1)).all())
    if job.options.wants_table or (flags and not job.options.format):
        columns = {str(at): np.ascontiguousarray(column) for at, column in enumerate(matrix.T)}
        return table_batches(pa.table(columns), "The array", job)
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return _list_batches(pa.LargeListArray.from_arrays(offsets, matrix.ravel()), job)


def _list_batches(lists: pa.Array | pa.ChunkedArray, job: Job) -> Iterator[Batch]:
    if not len(lists):
        return
    if not is_list(lists.type):
        raise InputError(f"The array holds {lists.type}, not lists. {NOT_BASKETS}")
    if job.options.wants_table:
        yield from _row_batches(lists.to_pylist(), job)
        return
    job.notes.layouts.append("baskets: lists of items")
    for chunk in getattr(lists, "chunks", [lists]):
        if len(chunk):
            yield Batch(*named(*list_cells(chunk), job.options.ignore_item, job.notes))


def _row_batches(rows: list[Any], job: Job) -> Iterable[Batch]:
    if rows and all(isinstance(row, Mapping) for row in rows):
        fields = dict.fromkeys(chain.from_iterable(rows))
        columns = [column_of([row.get(field) for row in rows]) for field in fields]
        return table_batches(pa.table(columns, names=list(map(str, fields))), "The records", job)
    if not set(map(type, rows)) <= {list, tuple, set, frozenset}:
        rows = [_basket(row, number) for number, row in enumerate(rows, 1)]
    if job.options.wants_table:
        padded = zip_longest(*rows)
        table = pa.table({str(at): column_of(column) for at, column in enumerate(padded)})
        return table_batches(table, "The rows", job)
    if not job.options.format and _are_records(rows[:SAMPLE_ROWS]):
        check_baskets([list(map(str, row)) for row in rows[:SAMPLE_ROWS]], ",", no_header=True)
    job.notes.layouts.append("baskets: lists of items")
    return [_python_baskets(rows, job)]


def _are_records(rows: list[Any]) -> bool:
    """Whether these may be a table's rows, as from fetchall(): of one length, with text beside ids or dates."""
    if len(rows) < EVIDENCE_ROWS or len(set(map(len, rows))) > 1 or isinstance(rows[-1], set | frozenset):
        return False
    return all(any(isinstance(cell, kind) for cell in rows[-1]) for kind in (str, int | date))


def _basket(row: Any, number: int) -> list[Any]:
    if isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping):
        return row.tolist() if isinstance(row, np.ndarray) else list(row)
    if not isinstance(row, str | bytes | Mapping) and not value_text(row):
        return []
    raise InputError(f"Basket {number} is the {type(row).__name__} {shown(row)}. {NOT_BASKETS}")


def _python_baskets(rows: list[Any], job: Job) -> Batch:
    cells = list(chain.from_iterable(rows))
    try:
        codes = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise InputError(f"A basket holds a list or a mapping as an item. {NOT_BASKETS}") from None
    if (0 in codes or 1 in codes) and not {bool, np.bool_}.isdisjoint(map(type, cells)):
        raise InputError(NOT_ITEMS)
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
    baskets = Ragged(offsets, np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)))
    texts = [clean_item(value_text(value)) for value in codes]
    check_item_count(len(texts))
    try:
        names = pa.array(texts, pa.string())
    except UnicodeError as error:
        raise InputError(f"An item is not valid text: {error}. Decode it with the right encoding.") from None
    # Usually there is nothing to merge or drop, and Arrow's kernels would cost more than a small input.
    if len(set(texts).difference(("", *job.options.ignore_item))) < len(texts):
        names, baskets = named(names, baskets, job.options.ignore_item, job.notes)
    return Batch(names, baskets)
