"""A file of any kind -> batches."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ragged
from qpfdb.ingest.readers.batches import Batch
from qpfdb.ingest.readers.files import PARQUET, WORKBOOK, open_file
from qpfdb.ingest.readers.frames import table_batches
from qpfdb.ingest.readers.grids import first_rows, grid_batches
from qpfdb.ingest.readers.items import as_text
from qpfdb.ingest.readers.layout import Layout, find_layout
from qpfdb.ingest.readers.lines import file_chunks
from qpfdb.ingest.readers.notes import shown
from qpfdb.ingest.readers.rows import Rows
from qpfdb.ingest.readers.tables import Job
from qpfdb.ingest.readers.texts import text_batches


def file_batches(path: Path, job: Job, follow: bool = False, live: bool = False) -> Iterator[Batch]:
    suffix = path.suffix.lower()
    if follow and suffix in (*PARQUET, *WORKBOOK, ".gz"):
        raise InputError(f"{path}: --follow needs plain text that grows by lines. Leave it out.")
    if suffix in PARQUET:
        return _parquet_batches(path, job)
    if suffix in WORKBOOK:
        return _workbook_batches(path, job)
    return text_batches(file_chunks(path, follow), str(path), job, live)


def _parquet_batches(path: Path, job: Job) -> Iterator[Batch]:
    import pyarrow.parquet as pq

    with open_file(path) as file:
        try:
            table = pq.ParquetFile(file).read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path} can't be read as Parquet: {error} Export it again.") from None
    unnamed_index = [name for name in table.column_names if name.startswith("__index_level_")]
    return table_batches(table.drop_columns(unnamed_index), str(path), job)


def _workbook_batches(path: Path, job: Job) -> Iterator[Batch]:
    readable: dict[str, tuple[Rows, Layout]] = {}
    errors = []
    sheets = _sheets(path)
    for sheet, rows in sheets.items():
        try:
            readable[sheet] = rows, find_layout(first_rows(rows), ",", job.options, job.notes)
        except InputError as error:
            errors.append(InputError(f"{path}, sheet {shown(sheet)}: {error.message}"))
    # Any text passes for baskets, so beside other sheets only a table counts.
    chosen = [sheet for sheet, (_, layout) in readable.items() if layout.header or len(sheets) == 1]
    if not chosen and errors:
        raise errors[0]
    if not sheets:
        return
    if len(chosen) != 1:
        raise InputError(
            f"{path}: the data could be on the sheets {', '.join(map(shown, chosen or sheets))}. "
            "Save each that you want as a file of its own."
        )
    rows, layout = readable[chosen[0]]
    job.notes.layouts.append(f"{layout} (sheet {shown(chosen[0])})")
    job.notes.count(len(sheets) - 1, "skipped {n} other sheet{s} without such a table")
    yield from grid_batches([rows], layout, f"{path}, sheet {shown(chosen[0])}, row", job)


def _sheets(path: Path) -> dict[str, Rows]:
    import fastexcel

    with open_file(path) as file:
        try:
            book = fastexcel.read_excel(file.read())
            grids = {
                name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
                for name in book.sheet_names
            }
        except fastexcel.FastExcelError as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{path} can't be read as a workbook: {reason}. Save it again as xlsx.") from None
    sheets = {name: _rows(grid) for name, grid in grids.items() if grid.num_rows and grid.num_columns}
    return {name: rows for name, rows in sheets.items() if first_rows(rows)}


def _rows(grid: pa.RecordBatch) -> Rows:
    height, width = grid.shape
    pool = pa.concat_arrays([as_text(column) for column in grid.columns])
    # A sheet keeps a time of day as a moment on its day zero, and a date as its midnight.
    pool = pc.replace_substring_regex(pool, r"^(?:1899-12-3[01]|1904-01-01) (\d\d:\d\d:\d\d)", r"\1")
    pool = pc.replace_substring_regex(pool, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
    positions = np.arange(height * width, dtype=np.int32).reshape(width, height).T.ravel()
    return Rows(pool, Ragged(np.arange(height + 1) * width, positions), np.arange(1, height + 1))
