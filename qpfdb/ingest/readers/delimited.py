"""Delimited lines -> rows of cells. Arrow's CSV reader parses tables, and whatever has quotes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ragged
from qpfdb.ingest.options import WHITESPACE
from qpfdb.ingest.readers.items import is_empty, mask_of, one_array
from qpfdb.ingest.readers.lines import check_line_length, count_lines
from qpfdb.ingest.readers.notes import first_true
from qpfdb.ingest.readers.rows import Rows

# What to replace, and with what. The text is UTF-8 without \0 or \r, so those and \xff are free to stand in.
Swaps = list[tuple[bytes, bytes]]
_ROW_END = b"\xff"
_MAX_TABLE_WIDTH = 256  # Arrow pays for each column, and one basket may have a million items.
_UNCLOSED = 'a quote opens a cell but doesn\'t close it. Close it at the end of the cell, and write one inside as "".'


def split_lines(texts: Iterable[bytes], separator: str, name: str, line: int = 1) -> Iterator[Rows]:
    """A quoted cell may span lines, and so chunks. An empty text gives no rows."""
    rest = b""
    for text in texts:
        if not text:
            yield split(b"", separator, line)[0]
            continue
        text = rest + text
        rows, rest, broken = split(text, separator, line)
        if len(rows):
            yield rows
        line += count_lines(text) - count_lines(rest) if b'"' in text else len(rows)
        if broken:
            break
        check_line_length(len(rest), f"{name}, line {line}")
    if rest:
        raise InputError(f"{name}, line {line}: {_UNCLOSED}")


def unwrapped(rows: Rows, separator: str, name: str) -> Rows:
    """For rows whose one cell is a whole line: that line's cells."""
    if (row := first_true(rows.filled().lengths > 1)) is not None:
        raise InputError(f"{name} {rows.lines[row]}: the earlier rows are each one cell, but this one is several.")
    text = "".join(re.sub("[\r\n]", " ", line) + "\n" for line in rows.column(0).to_pylist())
    inner = split(text.encode(), separator, 1)[0]
    if len(inner) < len(rows):
        row = int(np.argmax(np.diff(inner.lines, prepend=0, append=-1) != 1))
        raise InputError(f"{name} {rows.lines[max(row - 1, 0)]}: {_UNCLOSED}")
    return Rows(inner.pool, inner.cells, rows.lines)


def split(text: bytes, separator: str, line: int) -> tuple[Rows, bytes, bool]:
    """The complete rows, the text after them, and whether no further text could complete that."""
    sign = separator.encode()
    if len(sign) > 1:  # Arrow takes only a single byte.
        swaps = [(sign, b"\r"), (b",", b"\0"), (b"\r", b",")]
        rows, rest, broken = split(_swapped(text, swaps), ",", line)
        rest = _swapped(rest, [(new, old) for old, new in reversed(swaps)])
        return Rows(_restored(rows.pool, swaps), rows.cells, rows.lines), rest, broken
    signs = b" \t" if separator == WHITESPACE else sign
    text, rest, broken = _standardized(text, signs) if b'"' in text else (text, b"", False)
    quoted = b'"' in text
    table = _table_rows(text, sign, line) if text and (quoted or separator != WHITESPACE) else None
    rows = table or (_ragged_quoted_rows(text, sign, line) if quoted else _ragged_rows(text, signs, line))
    if quoted and len(rows) < count_lines(text):
        inner_lines = np.append(0, pc.count_substring(rows.texts(), "\n").to_numpy().cumsum())
        rows = replace(rows, lines=rows.lines + inner_lines[rows.cells.offsets[:-1]])
    return _without_empty_cells(rows) if separator == WHITESPACE else rows, rest, broken


def _table_rows(text: bytes, sign: bytes, line: int) -> Rows | None:
    """None if the rows differ in length."""
    width = re.sub(b'"[^"]*"', b"", text[: text.index(b"\n")]).count(sign) + 1
    if width > _MAX_TABLE_WIDTH:
        return None
    try:
        columns = _csv_columns(text, sign, width)
    except pa.ArrowInvalid:
        return None
    return Rows.of_columns(columns, np.arange(line, line + len(columns[0])))


def _ragged_rows(text: bytes, signs: bytes, line: int) -> Rows:
    """Without quotes, every sign ends a cell. This is three times as fast as `_ragged_quoted_rows`."""
    data = np.frombuffer(text, np.uint8)
    is_end = data == ord("\n")
    for sign in signs:
        is_end |= data == sign
    ends = np.flatnonzero(is_end)
    # The pool shares the text's memory: its even strings are the cells, its odd ones what lies between.
    bounds = np.zeros(2 * len(ends) + 1, np.int32)
    bounds[1::2] = ends
    np.add(bounds[1::2], 1, out=bounds[2::2])
    pool = pa.StringArray.from_buffers(2 * len(ends), pa.py_buffer(bounds), pa.py_buffer(text))
    offsets = np.append(0, np.flatnonzero(data.take(ends) == ord("\n")) + 1)
    cells = Ragged(offsets, np.arange(0, len(pool), 2, dtype=np.int32))
    return Rows(pool, cells, np.arange(line, line + len(cells)))


def _ragged_quoted_rows(text: bytes, sign: bytes, line: int) -> Rows:
    """Arrow refuses rows of different lengths, so it is given each cell, and each row's end, as a line."""
    swaps = [(sign, b"\r"), (b"\n", b"\r" + _ROW_END + b"\r")]
    [pool] = _csv_columns(_swapped(text, swaps), sign, width=1)
    is_end = mask_of(pc.equal(pool.view(pa.binary()), _ROW_END))
    offsets = np.append(0, np.flatnonzero(is_end) + 1)
    cells = Ragged(offsets - np.arange(len(offsets)), np.flatnonzero(~is_end).astype(np.int32))
    return Rows(_restored(pool, swaps), cells, np.arange(line, line + len(cells)))


def _csv_columns(text: bytes, sign: bytes, width: int) -> list[pa.Array]:
    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, block_size=len(text) + 1, use_threads=False),
        csv.ParseOptions(delimiter=sign.decode(), newlines_in_values=b'"' in text, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return list(map(one_array, table.columns))


def _standardized(text: bytes, signs: bytes) -> tuple[bytes, bytes, bool]:
    """The complete rows as standard CSV, the text after them, and whether no further text could complete that.

    Arrow would let a stray quote swallow the next rows, and would drop the quotes of a cell such as: "Big" pizza
    """
    spaced, sign, stops = b" " in signs, re.escape(signs[:1]), re.escape(signs) + b"\n"
    # Between words, a quote that runs past its line is a stray one.
    inside, padding = (b'(?:[^"\n]|"")*', b"") if spaced else (b'(?:[^"]|"")*', b" *")
    bare = b'%b(?:[^" %b][^%b]*)?' % (padding, stops, stops)
    if pc.match_substring_regex(pa.scalar(text), b'^(?:(?:"%b"|%b)[%b\n])*$' % (inside, bare, sign)).as_py():
        return text, b"", False
    quoted = b'%b"%b+"%b(?=[%b])' % (padding, inside, padding, stops)
    partly_quoted = b'%b"(?:[^"%b]|"")*+"[^%b]*' % (padding, stops, stops)
    cell = b"(?>%b|%b|%b)" % (quoted, partly_quoted, bare)
    first_cells = b"(?:%b[%b])*+" % (cell, re.escape(signs))
    complete = re.match(b"(?:%b%b\n)*+" % (first_cells, cell), text)
    assert complete
    rest = text[complete.end() :]
    broken = bool(rest) and not re.fullmatch(b'%b%b"%b+' % (first_cells, padding, inside), rest)

    def standard(match: re.Match[bytes]) -> bytes:
        if match[1]:
            return match[1].strip(b" ")
        return b" " if match[0] == b"\t" else b'"%b"' % match[0].replace(b'"', b'""')

    unusual = b"(?<![^%b])(?:(%b)|%b)%b" % (stops, quoted, partly_quoted, b"|\t" if spaced else b"")
    return re.sub(unusual, standard, complete[0]), rest, broken


def _swapped(text: bytes, swaps: Swaps) -> bytes:
    for old, new in swaps:
        text = text.translate(bytes.maketrans(old, new)) if len(old + new) == 2 else text.replace(old, new)
    return text


def _restored(cells: pa.Array, swaps: Swaps) -> pa.Array:
    cells = cells.view(pa.binary())
    for old, new in reversed(swaps):
        if new in (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
            cells = pc.replace_substring(cells, new, old)
    return cells.view(pa.string())


def _without_empty_cells(rows: Rows) -> Rows:
    """A blank row keeps one."""
    keep, starts = ~is_empty(rows.pool).take(rows.cells.values), rows.cells.offsets[:-1]
    if keep.all():
        return rows
    keep[starts[~np.logical_or.reduceat(keep, starts)]] = True
    return Rows(rows.pool, rows.cells.keep_values(keep), rows.lines)
