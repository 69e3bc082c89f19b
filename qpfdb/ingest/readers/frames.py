"""Objects in memory -> batches."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ragged, offsets_of
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.pieces import check_item_count
from qpfdb.ingest.readers import headings
from qpfdb.ingest.readers.batches import Batch
from qpfdb.ingest.readers.checks import why_not_baskets
from qpfdb.ingest.readers.choices import table_choices
from qpfdb.ingest.readers.headings import folded, heads
from qpfdb.ingest.readers.items import as_text, cleaned, is_list, one_array, value_text
from qpfdb.ingest.readers.jobs import TRIED_ROWS, Job, Start, row_texts
from qpfdb.ingest.readers.notes import Doubt, located, shown
from qpfdb.ingest.readers.plans import Plan, find_plan
from qpfdb.ingest.readers.samples import EVIDENCE_ROWS, SAMPLE_ROWS, Row, Sample, are_flags, columns_of
from qpfdb.ingest.readers.tables import NOT_ITEMS, Block, converted, list_cells
from qpfdb.ingest.spill import Kept

_BLOCK_ROWS = 2**18
_BLOCK_BYTES = 2**25
NOT_BASKETS = "Baskets are lists of items, such as [['milk', 'bread'], ['tea']]."


class KeptRows:
    """A table's rows, which may be more than memory holds."""

    def __init__(self, parts: Iterable[pa.RecordBatch]) -> None:
        self._parts = list(map(Kept, parts))

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return (part.get() for part in self._parts)


def object_batches(data: Any, job: Job) -> Iterable[Batch]:
    if job.options.format in ("temporal", "spmf", "arff", "orange"):
        raise InputError(f"--format {job.options.format} is for text files. Leave it out.")
    pandas, sparse = sys.modules.get("pandas"), sys.modules.get("scipy.sparse")
    if type(data).__module__.startswith("polars."):
        data = data.collect() if hasattr(data, "collect") else data
        data = data.to_list() if str(getattr(data, "dtype", "")) == "Object" else data.to_arrow()
    elif pandas and isinstance(data, pandas.DataFrame):
        data = _from_pandas(data, job)
    elif sparse and sparse.issparse(data):
        data = _from_sparse(data)
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        return _matrix_batches(data, job)
    elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.ChunkedArray) and not hasattr(data, "dtype"):
        data = data if isinstance(data, pa.Table) else pa.RecordBatchReader.from_stream(data)
    if isinstance(data, pa.RecordBatchReader | KeptRows):
        return streamed_batches(iter(data), "The table", job)
    if isinstance(data, pa.Table):
        return table_batches(data, "The table", job)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return _list_batches(data, job)
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable) or hasattr(data, "read"):
        raise InputError(f"Can't read this {type(data).__name__}. Give a path, a data frame or baskets. {NOT_BASKETS}")
    return _row_batches(list(data), job)


def streamed_batches(parts: Iterator[pa.RecordBatch], name: str, job: Job) -> Iterator[Batch]:
    """For a table that arrives in parts of any size."""

    def tables() -> Iterator[pa.Table]:
        waiting, rows = [], 0
        for part in parts:
            waiting.append(part)
            if (rows := rows + len(part)) > TRIED_ROWS:
                yield pa.Table.from_batches(waiting)
                waiting, rows = [], 0
        yield from [pa.Table.from_batches(waiting)] if rows else []

    rest = tables()
    if (first := next(rest, None)) is not None:
        yield from table_batches(first, name, job, rest)


def table_batches(table: pa.Table, name: str, job: Job, rest: Iterable[pa.Table] = ()) -> Iterator[Batch]:
    def first_rows() -> list[str]:
        cells = [_sample(column) or ["[...]"] * len(column) for column in table.slice(0, EVIDENCE_ROWS).columns]
        return row_texts([table.column_names, *map(list, zip(*cells, strict=True))])

    if not table.num_rows:
        return
    job.begin(Start(partial(table_batches, table.slice(0, TRIED_ROWS), name), first_rows, len(table) <= TRIED_ROWS))
    plan = table_plan(table, name, job)
    job.notes.layouts.append(str(plan))
    start = 0
    for part in chain.from_iterable(_blocks(each.select(list(plan.used))) for each in chain([table], rest)):
        columns = dict(zip(plan.used, map(one_array, part.columns), strict=True))
        yield from converted(Block(columns, f"{name}, row", np.arange(len(part)) + start + 1), plan, job)
        start += len(part)


def table_plan(table: pa.Table, name: str, job: Job) -> Plan:
    samples = [_sample(column) for column in table.slice(0, SAMPLE_ROWS).columns]
    names, options = table.column_names, job.options
    with located(name):
        # Frames made from lists have their columns numbered, not named.
        if names in ([str(at) for at in range(len(names))], [f"column_{at}" for at in range(len(names))]):
            plain = [sample for sample in samples if sample is not None]
            unstated = not options.wants_table and not options.filter
            if len(plain) == len(samples) and unstated and (options.format or not are_flags(plain)):
                if not options.format:
                    _check_baskets([list(row) for row in zip(*plain, strict=True)], job, may_have_header=True)
                return Plan("baskets", tuple(names), tuple(range(len(names))))
        # A table's columns are apart already, so a separator can only be for the text within a cell.
        return find_plan(names, samples, options, within_cell=options.separator)


def _check_baskets(rows: list[Row], job: Job, may_have_header: bool) -> None:
    if problem := why_not_baskets(rows, spaced=False, may_have_header=may_have_header):
        width = len(rows[0])
        choices = table_choices([""] * width, columns_of(rows, width), job.options)
        raise Doubt(f"{problem}.", [*choices, {"format": "baskets"}])


def _blocks(data: Any) -> Iterator[Any]:
    """Slices of a table or an array that are each of a modest size."""
    if len(data) > _BLOCK_ROWS:
        for start in range(0, len(data), _BLOCK_ROWS):
            yield from _blocks(data.slice(start, _BLOCK_ROWS))
    elif len(data) > SAMPLE_ROWS and data.nbytes > _BLOCK_BYTES:
        yield from chain(_blocks(data.slice(0, len(data) // 2)), _blocks(data.slice(len(data) // 2)))
    elif len(data):
        yield data


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python values as an Arrow column of text, or of lists of text."""
    collections = (list, tuple, set, frozenset, np.ndarray)
    if not any(isinstance(value, collections) for value in values):
        return pa.array([str(value) if isinstance(value, dict) else value_text(value) for value in values], pa.string())
    lists = [value if isinstance(value, collections) else [value] * bool(value_text(value)) for value in values]
    return pa.array([[value_text(item) for item in items] for items in lists], pa.list_(pa.string()))


def _sample(column: pa.ChunkedArray) -> Sample:
    if is_list(column.type):
        return None
    try:
        return cleaned(as_text(one_array(column))).to_pylist()
    except InputError:  # It matters only if the column is used.
        return ["?"] * len(column)


def _from_pandas(frame: Any, job: Job) -> pa.Table:
    named_series = list(frame.items())
    # An index is never an item, so it is read only as a key, a time or what an option names.
    wanted = {folded(str(column)) for column in job.options.columns}
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        useful = index.dtype.kind == "M" or folded(str(name)) in wanted or _heads_key_or_item(str(name))
        if useful and name not in frame.columns:
            named_series.append((name, index.to_series()))
    return pa.table([_from_series(series) for _, series in named_series], [value_text(n) for n, _ in named_series])


def _heads_key_or_item(name: str) -> bool:
    return heads(headings.KEY, name) or heads(headings.ITEM, name)


def _from_series(series: Any) -> pa.Array:
    series = series.sparse.to_dense() if hasattr(series, "sparse") else series
    if str(series.dtype).startswith("period"):
        series = series.dt.start_time
    if str(getattr(series.dtype, "categories", series).dtype).startswith("interval"):
        series = series.astype("category").cat.rename_categories(str)
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # Mixed types.
        return column_of(series.tolist())
    # Arrow would move times that each have their own offset to the first one's zone.
    return column_of(series.tolist()) if series.dtype == object and getattr(column.type, "tz", None) else column


def _from_sparse(matrix: Any) -> pa.Array:
    """As for a boolean array, the items are the column numbers, from 0."""
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    if rows.ndim != 2 or rows.dtype.kind not in "biuf" or (rows.data < 0).any():
        raise InputError("A sparse matrix needs a row per transaction, with true, false or quantities of 0 or more.")
    return Ragged(rows.indptr.astype(np.int64), rows.indices).keep_values(rows.data > 0).to_arrow()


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
    job.options.refuse_columns("A list of baskets")
    job.notes.layouts.append("baskets: lists of items")
    for chunk in getattr(lists, "chunks", [lists]):
        # Numbers need no copy, however many they are.
        for part in [chunk] if pa.types.is_integer(lists.type.value_type) else _blocks(chunk):
            if len(part):
                yield Batch(*list_cells(part)).named(job.notes)


def _row_batches(rows: list[Any], job: Job) -> Iterable[Batch]:
    if rows and all(isinstance(row, Mapping) for row in rows):
        fields = dict.fromkeys(chain.from_iterable(rows))
        columns = [column_of([row.get(field) for row in rows]) for field in fields]
        return table_batches(pa.table(columns, names=list(map(str, fields))), "The records", job)
    if not set(map(type, rows)) <= {list, tuple, set, frozenset}:
        rows = [_basket(row, number) for number, row in enumerate(rows, 1)]
    if not job.options.format and _are_flags(rows):
        return _matrix_batches(np.array(rows), job)
    if job.options.wants_table:
        padded = zip_longest(*rows)
        table = pa.table({str(at): column_of(column) for at, column in enumerate(padded)})
        return table_batches(table, "The rows", job)
    job.options.refuse_columns("A list of baskets")
    if not job.options.format and _are_records(rows[:SAMPLE_ROWS]):
        sample = [list(map(str, row)) for row in rows[:SAMPLE_ROWS]]
        job.begin(Start(partial(_row_batches, rows[:TRIED_ROWS]), lambda: row_texts(sample), len(rows) <= TRIED_ROWS))
        _check_baskets(sample, job, may_have_header=False)
    job.notes.layouts.append("baskets: lists of items")
    return [_python_baskets(rows, job)]


def _are_flags(rows: list[Any]) -> bool:
    """Whether these are the rows of a matrix of 0 and 1."""
    if not rows or not all(isinstance(row, list | tuple) and 0 < len(row) == len(rows[0]) for row in rows):
        return False
    return all(isinstance(cell, int | float | np.number | np.bool_) and cell in (0, 1) for row in rows for cell in row)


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
        names = pa.array(texts, pa.large_string()).cast(pa.string())
    except UnicodeError as error:
        raise InputError(f"An item is not valid text: {error}. Decode it with the right encoding.") from None
    # Usually there is nothing to merge or drop, and Arrow's kernels would cost more than a small input.
    batch = Batch(names, baskets)
    return batch.named(job.notes) if len(set(texts) - {""}) < len(texts) else batch
