"""A file of any kind -> batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.progress import progress
from qpfdb.ingest.readers.batches import Batch
from qpfdb.ingest.readers.delimited import unwrapped
from qpfdb.ingest.readers.files import PARQUET, WORKBOOK, data_members, open_file, unpacking
from qpfdb.ingest.readers.frames import streamed_batches
from qpfdb.ingest.readers.grids import first_rows, grid_batches
from qpfdb.ingest.readers.headings import folded
from qpfdb.ingest.readers.items import as_text
from qpfdb.ingest.readers.jobs import TRIED_ROWS, Job, Start, row_texts
from qpfdb.ingest.readers.layout import Layout, find_layout
from qpfdb.ingest.readers.lines import file_chunks, member_chunks
from qpfdb.ingest.readers.notes import Doubt, located, shown
from qpfdb.ingest.readers.rows import Rows
from qpfdb.ingest.readers.separators import inner_separator
from qpfdb.ingest.readers.texts import text_batches

_PARQUET_ROWS = 2**17


def file_batches(path: Path, job: Job, follow: bool = False, live: bool = False) -> Iterator[Batch]:
    suffix = path.suffix.lower()
    if follow and suffix in (*PARQUET, *WORKBOOK, ".gz", ".zip"):
        raise InputError(f"{path}: --follow needs plain text that grows by lines. Leave it out.")
    if suffix == ".zip":
        return _zip_batches(path, job)
    if suffix in (*PARQUET, *WORKBOOK):
        return _binary_file_batches(path, job)
    return text_batches(file_chunks(path, follow), str(path), job, live)


def _zip_batches(path: Path, job: Job) -> Iterator[Batch]:
    with open_file(path) as file:
        with unpacking(path):
            archive = ZipFile(file)
        members, more_files = data_members(archive, path), job.has_unread_files
        for member in members:
            job.has_unread_files = more_files or member != members[-1]
            name = f"{path}/{member}"
            chunks = member_chunks(archive, member, name)
            if Path(member).suffix.lower() in (*PARQUET, *WORKBOOK):
                yield from _binary_batches(BytesIO(b"".join(chunks)), name, job)
            else:
                yield from text_batches(chunks, name, job, live=False)


def _binary_file_batches(path: Path, job: Job) -> Iterator[Batch]:
    with open_file(path) as file:
        yield from _binary_batches(file if file.seekable() else BytesIO(file.read()), str(path), job)


def _binary_batches(file: BinaryIO, name: str, job: Job) -> Iterator[Batch]:
    if Path(name).suffix.lower() in PARQUET:
        return streamed_batches(_parquet_parts(file, name), name, job)
    sheets = _sheets(file.read(), name)
    starts = {sheet: rows.take(np.arange(min(len(rows), TRIED_ROWS))) for sheet, rows in sheets.items()}
    is_whole = all(len(rows) <= TRIED_ROWS for rows in sheets.values())
    start = job.begin(Start(partial(_sheet_batches, starts, name), list, is_whole))

    def show(rows: Rows) -> None:
        start.first_rows = lambda: row_texts(first_rows(rows))

    return _sheet_batches(sheets, name, job, show)


def _parquet_parts(file: BinaryIO, name: str) -> Iterator[pa.RecordBatch]:
    import pyarrow.parquet as pq

    try:
        # In nanoseconds, Arrow's default for Spark's INT96 times, a year after 2262 would wrap around.
        # With a buffer, a row group of any size is read a page at a time.
        table = pq.ParquetFile(file, coerce_int96_timestamp_unit="us", buffer_size=2**18, pre_buffer=False)
        # As in a frame, an index without a name is read only if it holds times.
        unnamed = [field for field in table.schema_arrow if field.name.startswith("__index_level_")]
        dropped, done = [field.name for field in unnamed if not pa.types.is_temporal(field.type)], 0
        for part in table.iter_batches(_PARQUET_ROWS):
            if done:
                progress(f"Reading {Path(name).name}", done / table.metadata.num_rows)
            done += len(part)
            yield part.drop_columns(dropped)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} can't be read as Parquet: {error} Export it again.") from None


def _sheet_batches(
    sheets: dict[str, Rows], name: str, job: Job, show: Callable[[Rows], None] = lambda _: None
) -> Iterator[Batch]:
    """The baskets of the sheet that --sheet names, or else of the only one with a table."""
    candidates = [_named_sheet(list(sheets), name, job.options.sheet)] if job.options.sheet else list(sheets)
    candidates = [sheet for sheet in candidates if first_rows(sheets[sheet])]
    readable: dict[str, tuple[Rows, Layout]] = {}
    for sheet in candidates:
        rows = sheets[sheet]
        try:
            with located(f"{name}, sheet {shown(sheet)}"):
                if inner := inner_separator([row for row in first_rows(rows) if row], job.options):
                    rows = unwrapped(rows, inner, "row")
                readable[sheet] = rows, find_layout(first_rows(rows), False, False, job.options)
        except InputError:
            if len(candidates) == 1:
                show(rows)
                raise
    # Any text passes for baskets, so beside other sheets only a table counts.
    chosen = [sheet for sheet, (_, layout) in readable.items() if layout.header or len(candidates) == 1]
    if not candidates:
        return
    if len(chosen) != 1:
        largest_first = sorted(chosen or candidates, key=lambda sheet: -len(sheets[sheet]))
        raise Doubt(
            f"{name}: the data could be on the sheets {', '.join(map(shown, chosen or candidates))}, "
            "so it needs a --sheet.",
            [{"sheet": sheet} for sheet in largest_first],
        )
    rows, layout = readable[chosen[0]]
    show(rows)
    job.notes.layouts.append(f"{layout} (sheet {shown(chosen[0])})")
    job.notes.count(len(candidates) - 1, "skipped {n} other sheet{s} without such a table")
    yield from grid_batches([rows], layout, f"{name}, sheet {shown(chosen[0])}, row", job)


def _named_sheet(sheets: list[str], name: str, wanted: str) -> str:
    found = [sheet for sheet in sheets if sheet == wanted] or [s for s in sheets if folded(s) == folded(wanted)]
    if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        found = [sheets[int(wanted) - 1]]
    if not found:
        raise InputError(f"--sheet {wanted!r} is not in {name}. Its sheets are {', '.join(map(shown, sheets))}.")
    return found[0]


def _sheets(content: bytes, name: str) -> dict[str, Rows]:
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        return {
            sheet: _rows(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_arrow())
            for sheet in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name} can't be read as a workbook: {reason}. Save it again as xlsx.") from None


def _rows(grid: pa.RecordBatch) -> Rows:
    columns = []
    for column in map(as_text, grid.columns):
        # A sheet keeps a time of day as a moment on its day zero, and a date as its midnight.
        column = pc.replace_substring_regex(column, r"^(?:1899-12-3[01]|1904-01-01) (\d\d:\d\d:\d\d)", r"\1")
        columns.append(pc.replace_substring_regex(column, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1"))
    return Rows.of_columns(columns, np.arange(1, 1 + (len(grid) if columns else 0)))
