"""What the first rows of a text file or a sheet say about it: title rows, header and shape.

A layout is taken from the options, or from evidence for it: usual or numbered headings, flags under a header, or a
first column that counts up. Rows with no such evidence are baskets, unless a check speaks against that.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

from qpfdb.core.errors import InputError
from qpfdb.ingest.readers import headings
from qpfdb.ingest.readers.checks import start_with_ids, title_rows, why_not_baskets
from qpfdb.ingest.readers.choices import AS_BASKETS, row_choices
from qpfdb.ingest.readers.headings import folded, heads, is_position, listed, numbering, usual_headings
from qpfdb.ingest.readers.notes import Choice, Doubt, shown
from qpfdb.ingest.readers.options import Options
from qpfdb.ingest.readers.plans import Plan, find_plan, is_onehot
from qpfdb.ingest.readers.samples import (
    EVIDENCE_ROWS,
    TITLE_ROWS,
    Row,
    are_onehot_below,
    columns_of,
    filled,
    first_full_row,
    is_comment,
    is_number,
    never_recurs,
    never_repeats,
    outline,
    starts_with_header,
    vary_in_length,
)

BASKETS = Plan("baskets", ("items",), (0,))
TEMPORAL = Plan("baskets", ("time", "items"), (1,), time=(0,))
LABELLED = Plan("baskets", ("id", "items"), (1,), key=(0,))
ORANGE = Plan("orange", ("items",), (0,))
_RAGGED = (
    (BASKETS, "baskets: a row each"),
    (TEMPORAL, "temporal: a time, then the items"),
    (LABELLED, "baskets: an id, then the items"),
    (ORANGE, "Orange's baskets: items with quantities"),
)


@dataclass(frozen=True)
class Layout:
    """`titles` counts the rows, not blank, above the header or the data."""

    plan: Plan
    titles: int = 0
    header: bool = False
    # Whether the items start in the plan's item column and run to the end of each row.
    ragged: bool = True

    def __str__(self) -> str:
        plain = f"{self.plan}, more items in the later columns" if self.ragged else str(self.plan)
        return next((text for plan, text in _RAGGED if plan is self.plan), plain)


class TooFewRows(InputError):
    """More of the input may settle the layout."""


def find_layout(sample: Sequence[Row], spaced: bool, tabs: bool, options: Options, more: bool = False) -> Layout:
    """`sample` is the first rows, cleaned, with an empty row for each gap. `more` says that others may yet arrive."""
    if not sample:
        return Layout(BASKETS)
    places = [at for at, row in enumerate(sample) if row]
    data = (n for n, at in enumerate(places) if not is_comment(" ".join(sample[at])) or _is_named(sample[at], options))
    skipped = max(options.skip_rows, next(data, 0))
    if skipped >= len(places):
        raise TooFewRows(f"No row is left after --skip-rows {skipped}. Give a lower number.")
    sample = sample[places[skipped] :]
    rows = [row for at, row in enumerate(sample) if row and not (at and is_comment(" ".join(row)))]
    if _has_unheaded_row_numbers(rows):
        rows[0] = ["", *rows[0]]
    layout = _layout(rows, spaced, tabs, options, more)
    if layout.ragged and not layout.plan.row_filter and options.filter:
        options.refuse_columns("A file of baskets")
    unstated = not (skipped or options.no_header or options.format or layout.header)
    if layout.plan is BASKETS and unstated and (titles := title_rows(sample)):
        problem = f"The first line, {shown(' '.join(filled(sample[0])))}, may be a title."
        raise Doubt(problem, [{"skip_rows": int(titles)}, {"no_header": True}])
    return replace(layout, titles=layout.titles + skipped)


def _has_unheaded_row_numbers(rows: Sequence[Row]) -> bool:
    """R's write.table leaves out the first heading, and between spaces an empty one can't be seen."""
    names, body = rows[0], rows[1:]
    if len(names) < 2 or not _count_up(body) or any(len(row) != len(names) + 1 for row in body):
        return False
    return not usual_headings(names) and (bool(numbering(names)) or are_onehot_below(rows))


def _count_up(rows: Sequence[Row]) -> bool:
    """Whether the first cells number the rows, from 0 or 1."""
    return bool(rows) and any(all(row[0] == str(n) for n, row in enumerate(rows, first)) for first in (0, 1))


def _layout(rows: Sequence[Row], spaced: bool, tabs: bool, options: Options, more: bool) -> Layout:
    if options.format in ("temporal", "orange"):
        header = options.header or (not options.no_header and usual_headings(rows[0][:1]) > 0)
        return Layout(TEMPORAL if options.format == "temporal" else ORANGE, header=header)
    start = _header_row(rows, spaced, options)
    if options.wants_table:
        start = _first_table_row(rows, options) if start is None else start
        return _table_layout(rows, start, _has_header(rows[start:], options), spaced, options, more)
    if start is None:
        return Layout(BASKETS if options.format else _headerless_plan(rows, spaced, tabs, options, more))
    names, body = rows[start], rows[start + 1 :]
    if len(filled(names)) == 1:
        is_table = not names[0]  # R writes the row names under an empty heading.
    else:
        baskets = options.format or (options.header and vary_in_length(body))
        is_table = not baskets or usual_headings(names) > 0 or _is_numbered(names, body, spaced)
    if is_table:
        return _table_layout(rows, start, True, spaced, options, more)
    if body and not options.format and (problem := why_not_baskets(body, spaced, not options.header)):
        tables = [choice for choice in _choices(body, spaced, options) if "item" in choice]
        raise Doubt(f"{problem}.", [*tables, {"format": "baskets"}])
    return Layout(BASKETS, start, header=True)


def _header_row(rows: Sequence[Row], spaced: bool, options: Options) -> int | None:
    """The row that is a header by the options, by its words, or by the flags under it."""
    if options.no_header:
        return None
    first = rows[:TITLE_ROWS]
    for at, row in enumerate(first):
        if _is_named(row, options):
            return at
    full = first_full_row(rows)
    for at, row in enumerate(first):
        cells = filled(row)
        usual = usual_headings(cells)
        if usual > 1 and (at <= full or usual == len(cells)):
            return at
        if at <= full and _is_numbered(row, rows[at + 1 :], spaced):
            return at
        if at == 0 and len(cells) == 1 and heads(headings.LONE, cells[0]) and not options.wants_table:
            return at if not any(usual_headings(later) > 1 for later in first[1:]) else full
    names, body = rows[full], rows[full + 1 :]
    if options.format is None and not (spaced and any(map(is_number, names))) and not options.wants_table:
        even = len(names) > 1 and body and all(len(row) == len(names) for row in body)
        named = never_repeats(names) and not {"0", "1"} & set(names)
        if even and named and is_onehot(names, columns_of(body, len(names))):
            return full
    return 0 if options.header and not options.wants_table else None


def _is_named(row: Row, options: Options) -> bool:
    wanted = {folded(str(column)) for column in options.columns if not is_position(column)}
    return bool(wanted) and wanted <= set(map(folded, row))


def _is_numbered(row: Row, later: Sequence[Row], spaced: bool) -> bool:
    """Items, too, may be called item1 and item2, but then they come again."""
    names = filled(row) if numbering(filled(row)) is not None else filled(row)[1:]
    if (word := numbering(names)) is None:
        return False
    if spaced or len(names) == 1:
        # These are seldom headings, so no later cell may be of their series or lie beyond them.
        series = {outline(cell) for other in later for cell in other}
        fits = bool(later) and max(map(len, later)) <= len(row)
        return word in ("item", "product", "v") and fits and outline(names[0]) not in series
    if word:
        return never_recurs(names, later)
    # Bare numbers head the columns only of a table, and not one that is all whole numbers itself.
    cells = {cell for other in later for cell in other[len(row) - len(names) :]}
    even = bool(later) and all(len(other) == len(row) for other in later)
    return even and (not any(map(str.isdecimal, cells)) or (names[0] == "0" and len(names) > 2 and cells <= {"0", "1"}))


def _first_table_row(rows: Sequence[Row], options: Options) -> int:
    if options.format == "baskets" and not options.item:
        return 0  # A short row is no title where baskets differ in length.
    may_have_gaps = options.format == "attributes" and (len(filled(rows[0])) > 1 or len(rows[0]) < 3)
    return first_full_row(rows, options.no_header or may_have_gaps)


def _has_header(table: Sequence[Row], options: Options) -> bool:
    """For a table that the options ask for."""
    if options.header or options.no_header:
        return options.header
    if options.format == "attributes" and not _is_named(table[0], options):
        return starts_with_header(table)
    return True


def _headerless_plan(rows: Sequence[Row], spaced: bool, tabs: bool, options: Options, more: bool) -> Plan:
    times = _start_with_times(rows)
    if times and tabs:
        return TEMPORAL
    if more and tabs and len(rows) < EVIDENCE_ROWS and all(row[0].isdecimal() for row in rows):
        raise TooFewRows("It isn't plain whether the lines start with a time. Add --format.")
    if times or (tabs and _start_with_line_numbers(rows)):
        problem = "Each line starts with a rising number, which may be an id, a time or an item."
        raise Doubt(problem, [{"format": "temporal"}] * tabs + row_choices(rows, options, header=False))
    if _start_with_serial_ids(rows, spaced):
        if reason := why_not_baskets([row[1:] or [""] for row in rows], spaced, may_have_header=False):
            raise Doubt(f"{reason}.", _choices(rows, spaced, options))
        return LABELLED
    cells = set(chain.from_iterable(rows))
    if counted := [cell for cell in cells if (found := re.fullmatch(r"(.+)=[\d.]+", cell)) and found[1] in cells]:
        problem = f"{shown(min(counted))} may be an item with its quantity, as in Orange's basket format."
        raise Doubt(problem, [{"format": "orange"}, AS_BASKETS])
    if reason := why_not_baskets(rows, spaced, may_have_header=not options.no_header):
        raise Doubt(f"{reason}.", _choices(rows, spaced, options))
    return BASKETS


def _choices(rows: Sequence[Row], spaced: bool, options: Options) -> list[Choice]:
    table = rows[first_full_row(rows) :]
    return row_choices(table if why_not_baskets(table, spaced, may_have_header=True) else rows, options)


def _start_with_times(rows: Sequence[Row]) -> bool:
    """Whether the first column is whole numbers that rise, but for a few rows, and is unlike items or keys."""
    if len(rows) < 2 or not all(row[0].isdecimal() and len(row[0]) < 30 for row in rows):
        return False
    times = [int(row[0]) for row in rows]
    items = [filled(row[1:]) for row in rows]
    words = not any(map(is_number, chain.from_iterable(items)))
    unlike_keys = len(set(map(len, items))) > 1 or never_repeats(times)
    falls = sum(later < earlier for earlier, later in pairwise(times))
    rising = not falls or (falls <= min(len(rows) // 3, 2 + len(rows) // 20) and (words or never_repeats(times)))
    return any(items) and (words or len(set(times)) >= EVIDENCE_ROWS) and unlike_keys and rising


def _start_with_line_numbers(rows: Sequence[Row]) -> bool:
    """In a few rows, that is unlike baskets only if the numbers are no row's items, and are three or beside words."""
    items = {cell for row in rows for cell in filled(row[1:])}
    unlike_items = bool(items) and (len(rows) > 2 or not any(map(is_number, items)))
    return _count_up(rows) and unlike_items and items.isdisjoint(row[0] for row in rows)


def _start_with_serial_ids(rows: Sequence[Row], spaced: bool) -> bool:
    """Whether the first column counts up after one prefix that no item has, as T1, T2, T3 do."""
    prefix = rows[0][0].rstrip("0123456789")
    # Words between spaces are seldom a table, so there the prefix must say that it is a key.
    if spaced and not (heads(headings.KEY, prefix) or prefix in ("T", "#")):
        return False
    serial = re.compile(re.escape(prefix) + r"(\d{1,30})")
    numbers = [int(found[1]) for row in rows if (found := serial.fullmatch(row[0]))]
    if not prefix or len(numbers) < len(rows) or numbers != sorted(numbers):
        return False
    return start_with_ids(rows, 4) and not any(serial.fullmatch(cell) for row in rows for cell in row[1:])


def _lists_run_on(names: Row, body: Sequence[Row], options: Options) -> bool:
    """Whether the last heading is for lists of items, which go on past it in rows that are each a transaction."""
    is_lists = heads(headings.BASKET, names[-1]) or (len(names) == 1 and bool(options.item))
    longer = any(filled(row[len(names) :]) for row in body)
    return is_lists and longer and (len(names) == 1 or never_repeats([tuple(row[: len(names) - 1]) for row in body]))


def _table_layout(rows: Sequence[Row], start: int, header: bool, spaced: bool, options: Options, more: bool) -> Layout:
    body = [row for row in rows[start + header :] if not header or row != rows[start]]
    if more and not body:
        raise TooFewRows("The header has no rows under it.")
    widths = Counter(map(len, rows[start : start + 1] if header else body))
    width = max(widths) if options.format == "baskets" else widths.most_common(1)[0][0]
    names = rows[start] if header else [""] * width
    samples = columns_of(body, width)
    if header and not options.format and _lists_run_on(names, body, options):
        options = replace(options, format="baskets")
    try:
        plan = find_plan(names, samples, options)
    except Doubt as doubt:
        if options.header and not usual_headings(names):
            doubt.choices = [*doubt.choices, {"format": "baskets"}]
        raise
    if header and plan.items[-1] == max(plan.used) and not any(names[plan.items[-1] + 1 :]):
        # Cells under no heading after the item may be more items, so they must not be dropped unseen.
        plan = replace(plan, names=plan.names[: plan.items[-1] + 1])
    if header and not options.header and options.columns and all(map(is_position, options.columns)):
        used = [[row[at] if at < len(row) else "" for at in plan.needed] for row in [names, *body]]
        if plan.shape != "onehot" and not usual_headings(used[0]) and not starts_with_header(used):
            problem = f"The first row looks like data, not a header: {listed(names)}."
            raise Doubt(problem, [{"no_header": True}, {"header": True}])
    if plan.shape != "baskets" or plan.items != tuple(range(plan.items[0], max(plan.used) + 1)):
        return Layout(plan, start, header, ragged=False)
    if len(plan.items) > 1 and header:
        if body and not options.format and numbering([names[at] for at in plan.items]) not in ("item", "product"):
            # Such headings are also put over tables that had none.
            baskets = [row[plan.items[0] :] or [""] for row in body]
            if reason := why_not_baskets(baskets, spaced, may_have_header=False):
                raise Doubt(f"{reason}.", row_choices(rows[start:], options, header=True))
        return Layout(plan, start, header, ragged=False)
    if plan.within_cell and (not body or plan.grouped or max(map(len, body)) <= width):
        return Layout(plan, start, header, ragged=False)
    return Layout(replace(plan, items=plan.items[:1], within_cell=None), start, header)
