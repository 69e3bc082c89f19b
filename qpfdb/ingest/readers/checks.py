"""Checks that rows are baskets. Any text can be split into baskets, so that reading has no evidence of its own."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, groupby

from qpfdb.ingest.readers.headings import usual_headings
from qpfdb.ingest.readers.notes import shown
from qpfdb.ingest.readers.samples import (
    EVIDENCE_ROWS,
    Row,
    are_onehot_below,
    constant_column,
    even_rows,
    filled,
    first_full_row,
    has_digit,
    is_number,
    is_time,
    never_recurs,
    never_repeats,
    repeat_items,
)


def why_not_baskets(rows: Sequence[Row], spaced: bool, may_have_header: bool) -> str | None:
    """What shows that times, ids, headings or a table's values would become items.

    Words between spaces are `spaced`. They are seldom a table, so more evidence is needed.
    """
    baskets = [filled(row) for row in rows]
    table = even_rows(rows[first_full_row(rows) :])
    if time := next(filter(is_time, chain.from_iterable(row[:50] for row in baskets)), None):
        return f"{shown(time)} looks like a time, not an item"
    if may_have_header and _has_words_above_numbers(baskets):
        return "The first line has words and the others have numbers, so it may be a header"
    if table and (problem := _why_a_table(table, spaced)):
        return problem
    if _hold_flags(rows):
        return "This looks like one-hot data"
    if table and may_have_header and not spaced and _may_be_header(table):
        return "The first row may be a header"
    if table and may_have_header and not spaced and (at := constant_column(table)) is not None:
        return f"Every row has {shown(table[1][at])} under {shown(table[0][at])}, which may be a heading"
    if not spaced and start_with_ids(baskets, EVIDENCE_ROWS):
        return f"Each line starts with what looks like an id, such as {shown(baskets[-1][0])}"
    return None


def start_with_ids(rows: Sequence[Row], fewest: int) -> bool:
    """Whether the first cell differs in every row and is in no other place, while the items recur."""
    ids = [row[0] for row in rows if row and has_digit(row[0])]
    items = [cell for row in rows for cell in filled(row[1:])]
    distinct = len(ids) == len(rows) >= fewest and never_repeats(ids) and set(ids).isdisjoint(items)
    return distinct and 2 * len(set(items)) < len(items)


def title_rows(sample: Sequence[Row]) -> int:
    """How many rows a blank line or lone padding sets apart at the top, if the first never recurs."""
    if len(sample) < EVIDENCE_ROWS:
        return 0
    later = list(chain.from_iterable(sample[1:]))
    if never_repeats(later) or not never_recurs(sample[0], sample[1:]):
        return 0
    if sample.count([]) == 1:
        above = sample[: sample.index([])]
        if len(above) == 1 or all(len(filled(row)) == 1 for row in above):
            return len(above)
    return len(filled(sample[0])) == 1 < len(sample[0]) and all(row[-1] for row in sample[1:] if row)


def _has_words_above_numbers(rows: Sequence[Row]) -> bool:
    numbers = all(map(is_number, chain.from_iterable(rows[1:])))
    return len(rows) > 2 and numbers and not any(map(is_number, rows[0]))


def _hold_flags(rows: Sequence[Row]) -> bool:
    """True and false are no items. Other flags and counts show when a basket would hold one twice."""
    if {cell.lower() for row in rows[1:] for cell in filled(row)} in ({"true"}, {"true", "false"}):
        return True
    evident = len(rows) > 3 or (len(rows[0]) > 2 and bool(even_rows(rows)))
    return evident and not all(never_repeats(filled(row)) for row in rows[1:]) and are_onehot_below(rows)


def _may_be_header(table: Sequence[Row]) -> bool:
    telling = not never_repeats(filled(list(chain.from_iterable(table[1:])))) or usual_headings(table[0]) > 0
    return telling and all(table[0]) and never_recurs(table[0], table[1:])


def _why_a_table(table: Sequence[Row], spaced: bool) -> str | None:
    columns = list(zip(*table, strict=True))
    numbers = [all(map(is_number, column[1:])) for column in columns if all(column[1:])]
    words = not all(numbers) or not any(map(is_number, table[0]))
    if any(numbers) and words and (len(table) > 2 or not spaced):
        return "This looks like a table, with a column of numbers"
    if len(columns) > 2 and set(chain.from_iterable(table)) <= {"0", "1"}:
        return "This looks like one-hot data without a header"
    if len(columns) <= (3 if spaced else 8) and any(_is_key(at, columns, spaced) for at in range(len(columns))):
        return "This looks like a table with a row per item"
    if len(columns) > 2 and repeat_items(table):
        return "This looks like a table, as most rows would hold an item twice"
    return None


def _is_key(at: int, columns: Sequence[Sequence[str]], spaced: bool) -> bool:
    """A key comes in runs of different rows, or keeps to its own column through many rows."""
    runs = [key for key, _ in groupby(columns[at])]
    apart = set(chain(*columns[:at], *columns[at + 1 :])).isdisjoint(runs)
    repeats = 1 < len(set(runs)) < len(set(zip(*columns, strict=True)))
    grouped = repeats and never_repeats(runs) and len(columns[at]) > 3
    if grouped and all(map(has_digit, runs[1:])) and (apart or len(runs) >= EVIDENCE_ROWS):
        return True
    return apart and not spaced and (len(set(runs)) >= EVIDENCE_ROWS or (grouped and len(runs) > 2))
