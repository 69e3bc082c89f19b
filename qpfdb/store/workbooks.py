"""Rows as an Excel workbook, with a sheet that says where they came from."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from qpfdb.core.alpha import ALPHA
from qpfdb.core.errors import LimitError
from qpfdb.core.records import Snapshot
from qpfdb.core.spelling import flag_of
from qpfdb.core.thresholds import Number
from qpfdb.store import lookup, rules
from qpfdb.store.session import Session

Settings = list[tuple[str, object]]

# Excel's limits. The header takes a row, and a cell's length is in UTF-16 units.
MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_575, 16_384, 32_767
_MAX_DIGITS = 15
# Before this, Excel has no dates or is a day out.
_FIRST_DAY = date(1900, 3, 1)
_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
_NARROWEST, _WIDEST, _MEASURED_ROWS = 8, 60, 200
_OTHER_FORMATS = "write a .csv or .parquet file"


def settings_of(
    session: Session, snapshot: Snapshot, with_rules: bool = False, chosen_by: Sequence[tuple[str, object]] = ()
) -> Settings:
    """A snapshot's run, window and options, perhaps the options of its rules, and what chose these rows of it."""
    run = lookup.run_named(session, snapshot.run)
    settings: Settings = [("run", run.name), ("dataset", lookup.dataset_of(session, run).name)]
    settings += [("snapshot", snapshot.snapshot), ("window", snapshot.extent), ("transactions", snapshot.transactions)]
    settings += [] if snapshot.segment is None else [("segment", snapshot.segment)]
    stream = {"window": run.window_model, **run.window_options} if run.window_model else {}
    options = [("", run.written | stream | {"miner": run.miner})]
    for segment, written in rules.options_of(session, run, snapshot.snapshot) if with_rules else []:
        if segment is None or snapshot.segment in (None, segment):
            options.append(("rules " if segment is None else f"rules of {segment} ", written))
    for prefix, written in options:
        for name, given in written.items():
            settings += [(prefix + flag_of(name), each) for each in (given if isinstance(given, list) else [given])]
    return [*settings, *chosen_by]


def settings_of_changes(session: Session, before: Snapshot, after: Snapshot, alpha: Number | None) -> Settings:
    sides = (("now", after), ("before", before))
    settings = [(f"{word}: {name}", value) for word, side in sides for name, value in settings_of(session, side)]
    return [*settings, ("--alpha", float(ALPHA.parsed(alpha)))]


def write_workbook(rows: pa.RecordBatchReader, path: Path, main_columns: Sequence[str], settings: Settings) -> None:
    """Put the main columns first, if any are named. Excel's limits are checked before the file is begun."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    table = _whole(rows)
    if main_columns:
        table = table.select(list(dict.fromkeys([*main_columns, *table.column_names])))
    sheets: dict[str, tuple[list[str], list[list[Any]]]] = {
        "Rows": (table.column_names, _columns(table)),
        "Settings": (["setting", "value"], [[name for name, _ in settings], [_cell(each) for _, each in settings]]),
    }
    for header, columns in sheets.values():
        for name, cells in zip(header, columns, strict=True):
            _check_lengths(name, cells)
    try:
        with Workbook(path, {"constant_memory": True, "use_zip64": True}) as workbook:
            for title, (header, columns) in sheets.items():
                _write_sheet(workbook, title, header, columns)
    except FileCreateError as error:
        raise error.args[0] from error


def _whole(rows: pa.RecordBatchReader) -> pa.Table:
    if len(rows.schema) > MAX_COLUMNS:
        raise LimitError(f"An Excel sheet holds {MAX_COLUMNS:,} columns. Select fewer, or {_OTHER_FORMATS}.")
    batches, count = [], 0
    for batch in rows:
        if (count := count + len(batch)) > MAX_ROWS:
            raise LimitError(
                f"An Excel sheet holds {MAX_ROWS:,} rows under its header, and there are more. "
                f"Take the first rows with `--limit` (`head` in Python), or {_OTHER_FORMATS}."
            )
        batches.append(batch)
    return pa.Table.from_batches(batches, rows.schema)


def _columns(table: pa.Table) -> list[list[Any]]:
    """Each column's cells. What Excel has no type for is text, spelled as in a CSV file."""
    columns = []
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as scratch:

        def selected(column: pa.ChunkedArray, expression: str) -> list[Any]:
            return scratch.from_arrow(pa.table({"c": column})).select(expression).to_arrow_table()[0].to_pylist()

        for column in table.columns:
            kind = column.type
            if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.tz is None):
                typed = "c" if pa.types.is_date(kind) else "c::TIMESTAMP"
                dates = selected(column, f"if(c >= DATE '{_FIRST_DAY}' AND year(c) <= 9999, {typed}, NULL)")
                cells = [own or text for own, text in zip(dates, selected(column, "c::VARCHAR"), strict=True)]
            elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
                cells = [_cell(value) for value in column.to_pylist()]
            elif pa.types.is_boolean(kind) or pa.types.is_string(kind) or kind == pa.time64("us"):
                cells = column.to_pylist()
            else:
                cells = selected(column, "c::VARCHAR")
            columns.append(cells)
    return columns


def _cell(value: object) -> object:
    """The value, or its text if Excel would change it."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return value if abs(value) < 10**_MAX_DIGITS else str(value)
    if isinstance(value, Decimal):
        return float(value) if Decimal(f"{value:.{_MAX_DIGITS}g}") == value else str(value)
    return value if value is None else str(value)


def _check_lengths(name: str, cells: list[Any]) -> None:
    for row, cell in enumerate([name, *cells], 1):
        if isinstance(cell, str) and len(cell) > MAX_CELL // 2 and len(cell.encode("utf-16-le")) > 2 * MAX_CELL:
            raise LimitError(
                f"An Excel cell holds {MAX_CELL:,} characters, and the column {name[:80]!r} has more in row {row:,}. "
                f"Leave out or shorten that column with a query, or {_OTHER_FORMATS}."
            )


def _write_sheet(workbook: Any, title: str, header: Sequence[str], columns: list[list[Any]]) -> None:
    sheet, bold = workbook.add_worksheet(title), workbook.add_format({"bold": True})
    formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
    for place, (name, cells) in enumerate(zip(header, columns, strict=True)):
        longest = max(map(_width, [name + "   ", *cells[:_MEASURED_ROWS]]))
        sheet.set_column(place, place, min(max(longest + 1, _NARROWEST), _WIDEST))
        sheet.write_string(0, place, name, bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(columns[0]), len(header) - 1)
    for row, place, cell in _cells(columns):
        # Each type has its own call, because `write` would take some text for a formula or a link.
        if isinstance(cell, str):
            sheet.write_string(row, place, cell)
        elif isinstance(cell, bool):
            sheet.write_boolean(row, place, cell)
        elif type(cell) in formats:
            sheet.write_datetime(row, place, cell, formats[type(cell)])
        else:
            sheet.write_number(row, place, cell)


def _cells(columns: list[list[Any]]) -> Iterator[tuple[int, int, Any]]:
    for row, cells in enumerate(zip(*columns, strict=True), 1):
        yield from ((row, place, cell) for place, cell in enumerate(cells) if cell is not None)


def _width(cell: object) -> int:
    return 11 if isinstance(cell, float) else len(str(cell))
