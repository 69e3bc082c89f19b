"""The marks by which titles, headers, keys and times give themselves away in the first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby, pairwise

from qpfdb.core.errors import InputError
from qpfdb.ingest.readers.columns import NUMBER, Plan, holds_several, listed, unclear, usual_headings
from qpfdb.ingest.readers.notes import shown
from qpfdb.ingest.readers.options import WHITESPACE
from qpfdb.ingest.readers.times import looks_like_clock, looks_like_date

TITLE_ROWS = 30
EVIDENCE_ROWS = 10  # In fewer rows, numbers rise or come in runs by chance.

Row = list[str]


def numeric(cells: Sequence[str], combine: Callable[[Iterable[object]], bool] = all) -> bool:
    return combine(NUMBER.fullmatch(cell) for cell in cells)


def first_full_row(rows: Sequence[Row], no_header: bool = False) -> int:
    """The first row of a table, after titles, which are shorter or mostly empty."""
    shapes = Counter((_filled(row), len(row)) for row in rows)
    usual, width = max(shapes, key=lambda shape: (shapes[shape], shape))
    for at, row in enumerate(rows[:TITLE_ROWS]):
        mostly_empty = 2 * _filled(row) <= usual and not no_header
        if _filled(row) >= usual or not (len(row) < width or mostly_empty):
            return at
    return 0


def starts_with_times(rows: Sequence[Row]) -> bool:
    if len(rows) < 2 or not all(row[0].isdecimal() and len(row[0]) < 30 for row in rows):
        return False
    times = [int(row[0]) for row in rows]
    items = [[cell for cell in row[1:] if cell] for row in rows]
    unlike_items = len(set(times)) >= EVIDENCE_ROWS or not any(numeric(row, any) for row in items)
    unlike_keys = len(set(map(len, items))) > 1 or len(set(times)) == len(rows)
    return any(items) and unlike_items and unlike_keys and all(a <= b for a, b in pairwise(times))


def check_is_header(plan: Plan, samples: Sequence[Sequence[str]]) -> None:
    for at in plan.used:
        name = plan.names[at]
        repeated = name in samples[at] and not usual_headings([name])
        alike = re.search(r"\d", name) and samples[at] and _outline(name) == _outline(samples[at][0])
        if repeated or alike or looks_like_date(name):
            raise InputError(f"The first row looks like data, not a header: {listed(plan.names)}. Add --no-header.")


def check_no_title(sample: Sequence[Row]) -> None:
    """Refuses baskets under a phrase that a blank line or lone padding sets apart, and that never recurs."""
    if len(sample) < EVIDENCE_ROWS:
        return
    first = [cell for cell in sample[0] if cell]
    above_gap = sample.count([]) == 1 and all(_filled(row) == 1 for row in sample[: sample.index([])])
    above_gap |= sample.count([]) == 1 and not sample[1]
    padded = len(first) == 1 < len(sample[0]) and all(row[-1] for row in sample[1:] if row)
    later = [cell for row in sample[1:] for cell in row]
    if (above_gap or padded) and len(set(later)) < len(later) and set(first).isdisjoint(later):
        raise InputError(
            f"The first line, {shown(' '.join(first))}, may be a title. "
            "Remove it or start it with '# ', or add --no-header if it is a basket."
        )


def check_baskets(rows: Sequence[Row], separator: str, no_header: bool = False) -> None:
    """Refuses rows that show the marks of a table, whose ids, times or headings would become items."""
    table = rows[first_full_row(rows) :]
    filled = [[cell for cell in row if cell] for row in rows]
    cells = chain.from_iterable(row[:50] for row in filled)
    problem = None
    if sum(row[0][0] + row[-1][-1] in ("[]", "{}") for row in filled if row) == len(rows):
        raise InputError("The lines are lists in brackets. Remove the brackets, or save them as JSON Lines.")
    if all(len(row) == 1 for row in filled) and 2 * sum(holds_several(row[0]) for row in filled) >= len(rows) > 1:
        raise InputError(
            "Each row is one cell that seems to hold several. Split the cells into columns or remove the quotes "
            "around the lines, or add --format baskets if each is one item."
        )
    if dated := next((cell for cell in cells if looks_like_date(cell) or looks_like_clock(cell)), None):
        problem = f"{shown(dated)} looks like a time, not an item"
    elif not no_header and len(rows) > 2 and not numeric(filled[0], any) and all(map(numeric, filled[1:])):
        problem, table = "The first line has words and the others have numbers, so it may be a header", rows
    elif len(table) > 1 and len(table[0]) > 1:
        even = [row for row in table if len(row) == len(table[0])]
        if 10 * len(even) >= 9 * len(table):
            problem = _mark_of_table(even, separator == WHITESPACE, no_header)
    if problem:
        raise unclear(table[0], problem, "Its first row (add --no-header if that is data) is")
    if separator != WHITESPACE and starts_with_ids(filled):
        raise InputError(
            f"Each line starts with what looks like an id, such as {shown(filled[-1][0])}. "
            "Add --format baskets, and also --no-header --transaction 1 unless it is an item."
        )


def starts_with_ids(rows: Sequence[Row]) -> bool:
    """Ids never come again, while the items do."""
    ids = {row[0] for row in rows if row and re.search(r"\d", row[0])}
    items = [cell for row in rows for cell in row[1:]]
    return len(ids) == len(rows) >= EVIDENCE_ROWS and ids.isdisjoint(items) and 2 * len(set(items)) < len(items)


def _mark_of_table(table: Sequence[Row], spaced: bool, no_header: bool) -> str | None:
    columns = list(zip(*table, strict=True))
    numbers = [numeric(column[1:]) for column in columns if all(column[1:])]
    words = not all(numbers) or not numeric(table[0], any)
    if any(numbers) and words and (len(table) > 2 or not spaced):
        return "This looks like a table, with a column of numbers"
    if len(columns) > 2 and set(chain.from_iterable(table)) <= {"0", "1"}:
        return "This looks like one-hot data without a header"
    if len(columns) <= (3 if spaced else 8) and _has_key_column(columns, spaced):
        return "This looks like a table with a row per item"
    later = [cell for row in table[1:] for cell in row if cell]
    telling = len(set(later)) < len(later) or usual_headings(table[0])
    never_again = all(table[0]) and telling and set(table[0]).isdisjoint(later)
    return "The first row may be a header" if never_again and not spaced and not no_header else None


def _has_key_column(columns: Sequence[Sequence[str]], spaced: bool) -> bool:
    """A key comes in runs of different rows, or keeps to its own column through many rows."""
    for at, column in enumerate(columns):
        runs = [key for key, _ in groupby(column)]
        apart = set(chain(*columns[:at], *columns[at + 1 :])).isdisjoint(runs)
        repeats = 1 < len(set(runs)) < len(set(zip(*columns, strict=True)))
        grouped = repeats and len(runs) == len(set(runs)) and len(column) > 3
        digits = all(re.search(r"\d", key) for key in runs[1:])
        if grouped and digits and (apart or len(runs) >= EVIDENCE_ROWS):
            return True
        if apart and not spaced and (len(set(runs)) >= EVIDENCE_ROWS or (grouped and len(runs) > 2)):
            return True
    return False


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _outline(text: str) -> str:
    return re.sub(r"\d+", "0", text)
