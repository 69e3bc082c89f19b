"""Rows as CSV, JSON, Parquet or SPMF text. DuckDB spells the values, so every type is covered."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.store.database import Database
from qpfdb.store.files import draft_of, put_in_place
from qpfdb.store.targets import check_overwritable

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".parquet": "parquet"}
FORMATS |= {".spmf": "spmf", ".txt": "spmf", ".xlsx": "xlsx"}
# What a spreadsheet would run as a formula.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"The format of {path.name} is unknown. End its name in one of: {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def write_file(database: Database, path: Path, write: Callable[[Path], object]) -> None:
    """Have `write` fill a draft, which then replaces `path`, unless that is part of a store or one of its sources."""
    try:
        check_overwritable(database, path)
        with draft_of(path) as draft:
            write(draft)
            put_in_place(draft, path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from error


def write_rows(rows: pa.RecordBatchReader, path: Path, form: str, raw: bool) -> None:
    if form == "parquet":
        import pyarrow.parquet as pq

        with pq.ParquetWriter(path, rows.schema) as writer:
            for batch in rows:
                writer.write(batch)
    else:
        with path.open("wb") as file:
            file.writelines(text_chunks(rows, form, raw))


def text_chunks(rows: pa.RecordBatchReader, form: str, raw: bool) -> Iterator[bytes]:
    """The rows as UTF-8 in one of the text formats, a batch at a time."""
    if form not in ("csv", "spmf", "jsonl", "json"):
        raise InputError(f"There is no text format {form!r}. Choose csv, json, jsonl or spmf.")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as scratch:
        if form == "csv":
            yield from _csv(scratch, rows, raw)
        elif form == "spmf":
            yield from (_joined(_spmf_lines(scratch, batch), "\n") + b"\n" for batch in rows if len(batch))
        elif form == "jsonl":
            yield from (_joined(_json_lines(scratch, batch), "\n") + b"\n" for batch in rows if len(batch))
        else:
            opening = b"["
            for batch in filter(len, rows):
                yield opening + _joined(_json_lines(scratch, batch), ",\n ")
                opening = b",\n "
            yield b"[]\n" if opening == b"[" else b"]\n"


def _joined(lines: pa.Array, separator: str) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), separator)[0].as_buffer().to_pybytes()


def _select(scratch: duckdb.DuckDBPyConnection, batch: pa.RecordBatch, expressions: list[str]) -> list[pa.Array]:
    """Evaluate expressions over the columns, which are named c0, c1 and so on."""
    table = pa.Table.from_batches([batch]).rename_columns([f"c{number}" for number in range(batch.num_columns)])
    return [
        column.combine_chunks() for column in scratch.from_arrow(table).select(", ".join(expressions)).to_arrow_table()
    ]


def _csv(scratch: duckdb.DuckDBPyConnection, rows: pa.RecordBatchReader, raw: bool) -> Iterator[bytes]:
    guarded = 0

    def cells(texts: pa.Array, is_text: bool) -> pa.Array:
        nonlocal guarded
        if is_text and not raw and (risky := pc.match_substring_regex(texts, _FORMULA)).true_count:
            guarded += risky.true_count
            texts = pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)
        if is_text and (special := pc.match_substring_regex(texts, r'[",;\t\r\n]|^$')).true_count:
            texts = pc.if_else(
                special, pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', ""), texts
            )
        return texts.fill_null("")

    yield _joined(cells(pa.array(rows.schema.names), True), ",") + b"\n"
    numeric = [pa.types.is_primitive(kind) or pa.types.is_decimal(kind) for kind in rows.schema.types]
    for batch in filter(len, rows):
        columns = _select(scratch, batch, [f"c{number}::VARCHAR" for number in range(batch.num_columns)])
        texts = [cells(column, not is_number) for column, is_number in zip(columns, numeric, strict=True)]
        yield _joined(pc.binary_join_element_wise(*texts, ","), "\n") + b"\n"
    if guarded:
        note(
            f"{counted(guarded, 'cell')} that a spreadsheet would run as a formula got a leading apostrophe. "
            "For the exact text, use --raw, JSON Lines or Parquet."
        )


def _json_lines(scratch: duckdb.DuckDBPyConnection, batch: pa.RecordBatch) -> pa.Array:
    fields = []
    for number, field in enumerate(batch.schema):
        # JSON has no infinity or NaN.
        value = f"if(isfinite(c{number}), c{number}, NULL)" if pa.types.is_floating(field.type) else f"c{number}"
        fields += ["'" + field.name.replace("'", "''") + "'", value]
    return _select(scratch, batch, [f"json_object({', '.join(fields)})::VARCHAR"])[0]


def _spmf_lines(scratch: duckdb.DuckDBPyConnection, batch: pa.RecordBatch) -> pa.Array:
    column = {name: f"c{number}" for number, name in enumerate(batch.schema.names)}

    def items(name: str) -> str:
        # Backslashes are doubled only between quotes, so an item with one is always quoted.
        escaped = r"""replace(replace(replace(replace(x, '"', '""'), '\', '\\'), chr(10), '\n'), chr(13), '\r')"""
        quoted = rf"""if(regexp_matches(x, '[\s"\\]|^#|^==>$'), '"' || {escaped} || '"', x)"""
        return f"array_to_string(list_transform({column[name]}, lambda x: {quoted}), ' ')"

    tags = {"support": "SUP", "periodicity": "MAXPER", "periodic_ratio": "RATIO", "confidence": "CONF", "lift": "LIFT"}
    measures = [f"' #{tag}: ' || {column[name]}" for name, tag in tags.items() if name in column]
    if {"lhs_items", "rhs_items"} <= column.keys():
        body = f"{items('lhs_items')} || ' ==> ' || {items('rhs_items')}"
    elif {"items", "support"} <= column.keys() and "status" not in column:
        body = items("items")
    else:
        raise InputError("SPMF text holds only patterns or rules. Write these rows as .csv, .jsonl or .parquet.")
    return _select(scratch, batch, [f"concat({', '.join([body, *measures])})"])[0]
