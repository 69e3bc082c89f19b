"""Lines of text -> rows of cells. Unlike in Arrow's and DuckDB's CSV readers, rows may be ragged."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Mask, Ragged
from qpfdb.ingest.options import WHITESPACE
from qpfdb.ingest.readers.items import cleaned
from qpfdb.ingest.readers.lines import check_line_length, count_lines
from qpfdb.ingest.readers.notes import first_true

_NEWLINE, _QUOTE = b'\n"'


@dataclass(frozen=True, eq=False)
class Rows:
    """`cells` are positions in `pool`. Every row has a cell, and `lines` says where each row starts."""

    pool: pa.Array
    cells: Ragged
    lines: Longs
    _columns: dict[int, pa.Array] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Longs | Mask) -> Rows:
        return Rows(self.pool, self.cells.take(rows), self.lines[rows])

    def column(self, at: int) -> pa.Array:
        """Empty where a row is too short."""
        if at not in self._columns:
            self._columns[at] = self._column(at)
        return self._columns[at]

    def _column(self, at: int) -> pa.Array:
        cells = self.cells.offsets[:-1] + at
        missing = cells >= self.cells.offsets[1:]
        positions = self.cells.values.take(cells, mode="clip")
        if missing.any():
            return self.pool.take(pa.array(positions, mask=missing)).fill_null("")
        return self.pool.take(positions)

    def texts(self) -> pa.Array:
        return self.pool.take(self.cells.values)

    def to_lists(self) -> list[list[str]]:
        return pa.LargeListArray.from_arrays(self.cells.offsets, cleaned(self.texts())).to_pylist()

    def filled(self) -> Ragged:
        """For each row, the columns in which it isn't empty."""
        columns = np.arange(len(self.cells.values)) - np.repeat(self.cells.offsets[:-1], self.cells.lengths)
        rows = Ragged(self.cells.offsets, columns.astype(np.int32))
        return rows.keep_values(pc.binary_length(cleaned(self.texts())).to_numpy() > 0)


def split_lines(texts: Iterable[bytes], separator: str, name: str, line: int = 1) -> Iterator[Rows]:
    """A quoted cell may span lines, and so chunks. An empty text gives no rows."""
    rest = b""
    for text in texts:
        if not text:
            yield split(b"", separator, line)[0]
            continue
        text = rest + text
        rows, used, broken = split(text, separator, line)
        if separator == WHITESPACE and count_lines(text[:used]) > len(rows):
            # Between words, a quote that runs on is a stray one, and would swallow the baskets after it.
            stray = int(np.argmax(np.diff(rows.lines, append=-1) != 1))
            rows, used, broken = rows.take(np.arange(stray)), _line_start(text, stray), True
        if len(rows):
            yield rows
        rest = text[used:]
        line += count_lines(text) - count_lines(rest)
        if broken:
            break
        check_line_length(len(rest), f"{name}, line {line}")
    if rest:
        raise InputError(
            f"{name}, line {line}: a quote opens a cell but doesn't close it. "
            'Close it at the end of the cell, and write a quote inside as "".'
        )


def unwrapped(rows: Rows, separator: str, name: str) -> Rows:
    """For rows whose one cell is a whole line: that line's cells."""
    if (row := first_true(rows.filled().lengths > 1)) is not None:
        raise InputError(f"{name} {rows.lines[row]}: the earlier rows are each one cell, but this one is several.")
    text = "".join(line.replace("\n", " ") + "\n" for line in rows.column(0).to_pylist())
    inner = split(text.encode(), separator, 1)[0]
    if len(inner) < len(rows):
        row = int(np.argmax(np.diff(inner.lines, prepend=0, append=-1) != 1))
        raise InputError(f"{name} {rows.lines[max(row - 1, 0)]}: a quote opens a cell but doesn't close it. Close it.")
    return Rows(inner.pool, inner.cells, rows.lines)


def _line_start(text: bytes, line: int) -> int:
    return len(text) - len(text.split(b"\n", line)[-1])


def split(text: bytes, separator: str, line: int) -> tuple[Rows, int, bool]:
    """The complete rows, the bytes that they take, and whether the next row is beyond completing."""
    signs = b" \t" if separator == WHITESPACE else separator.encode()
    wide = separator != WHITESPACE and len(signs) > 1
    if wide:
        text, signs = text.replace(signs, b"\0"), b"\0"
    data = np.frombuffer(text, np.uint8)
    breaks = data == _NEWLINE
    for sign in signs:
        breaks |= data == sign
    ends = np.flatnonzero(breaks)
    quoted = opens = closes = ends[:0]
    broken = escaped = False
    if _QUOTE in text:
        quotes = int(np.count_nonzero(data == _QUOTE))
        # Mostly no quote hides a break, and then the cells are known already.
        starts = np.append(0, ends[:-1] + 1)
        enclosed = (data.take(starts) == _QUOTE) & (data.take(ends - 1) == _QUOTE) & (ends - starts > 1)
        quoted = np.flatnonzero(enclosed)
        opens, closes = starts[quoted], ends[quoted] - 1
        if quotes > 2 * len(quoted):
            ends, opens, closes, broken = _outside_quotes(text, breaks, ends, signs)
            quoted, escaped = np.searchsorted(ends, opens), quotes > 2 * len(opens)
    last_cells = np.flatnonzero(data.take(ends) == _NEWLINE)
    used = int(ends[-1]) + 1 if len(ends) else 0

    # The pool shares the text's memory: its even strings are the cells, its odd ones what lies between.
    bounds = np.zeros(2 * len(ends) + 1, np.int32)
    bounds[1::2] = ends
    np.add(ends, 1, out=bounds[2::2], casting="unsafe")
    positions = np.arange(0, 2 * len(ends), 2, dtype=np.int32)
    offsets = np.append(0, last_cells + 1)
    lines = np.arange(line, line + len(last_cells))
    if len(quoted):
        if count_lines(text) > len(lines):
            lines = line + np.searchsorted(np.flatnonzero(data == _NEWLINE), bounds[2 * offsets[:-1]])
        bounds[2 * quoted], bounds[2 * quoted + 1] = opens + 1, closes
    pool = pa.StringArray.from_buffers(2 * len(ends), pa.py_buffer(bounds), pa.py_buffer(text))
    if escaped:
        positions[quoted] = len(pool) + np.arange(len(quoted))
        pool = pa.concat_arrays([pool, pc.replace_substring(pool.take(2 * quoted), '""', '"')])
    if wide:
        pool = pc.replace_substring(pool, "\0", separator)
        used += text.count(b"\0", 0, used) * (len(separator.encode()) - 1)
    cells = Ragged(offsets, positions)
    if separator == WHITESPACE:
        keep = bounds[1::2] > bounds[:-1:2]
        keep[_first_of_blank_rows(keep, offsets)] = True
        cells = cells if keep.all() else cells.keep_values(keep)
    return Rows(pool, cells, lines), used, broken


def _first_of_blank_rows(filled: Mask, offsets: Longs) -> Longs:
    starts = offsets[:-1]
    return starts[~np.logical_or.reduceat(filled, starts)] if len(starts) else starts


def _outside_quotes(text: bytes, breaks: Mask, ends: Longs, signs: bytes) -> tuple[Longs, Longs, Longs, bool]:
    """For the complete rows: where cells end, and where quotes open and close. Then whether one is broken."""
    data = np.frombuffer(text, np.uint8)
    opens, closes, stop, broken = _quoted_spans(text, data, breaks, signs)
    edges = np.zeros(len(data), np.bool_)
    edges[opens] = edges[closes] = True
    ends = ends[~np.logical_xor.accumulate(edges)[ends] & (ends < stop)]
    last = ends[data.take(ends) == _NEWLINE].max(initial=-1)
    return ends[ends <= last], opens[opens < last], closes[opens < last], broken


def _quoted_spans(text: bytes, data: NDArray[np.uint8], breaks: Mask, signs: bytes) -> tuple[Longs, Longs, int, bool]:
    """Where quoted cells open and close, where the first unfinished one opens, and whether it is broken."""
    quotes = np.flatnonzero(data == _QUOTE)
    if len(quotes) % 2 == 0:
        # In regular CSV, quotes simply take turns to open and close. The text ends in a break, hence [-1].
        opens, closes = quotes[::2], quotes[1::2]
        doubled = opens[1:] == closes[:-1] + 1
        opens, closes = opens[np.append(True, ~doubled)], closes[np.append(~doubled, True)]
        if breaks[opens - 1].all() and breaks[closes + 1].all():
            return opens, closes, len(text), False
    stops = re.escape(signs) + b"\n"
    padding = b"" if b" " in signs else b" *+"
    cell = re.compile(b'(?<![^%b])%b("(?:[^"]++|"")*+)(")?(%b[%b])?' % (stops, padding, padding, stops))
    spans, stop, broken = [], len(text), False
    for match in cell.finditer(text):
        if match[3]:
            spans.append((match.start(1), match.start(2)))
        elif not match[2] or re.search(b"[%b]" % stops, match[1]):  # Else text such as: "Big" pizza
            stop, broken = match.start(1), bool(match[2])
            break
    opens, closes = np.array(spans, np.int64).reshape(-1, 2).T
    return opens, closes, stop, broken
