"""What the first rows of a file say about it: separator, title rows, header and shape."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, pairwise

from qpfdb.model.errors import InputError
from qpfdb.readers.columns import (
    NUMBER,
    Plan,
    Sample,
    are_slots,
    find_plan,
    folded,
    is_position,
    listed,
    unclear,
    usual_headings,
)
from qpfdb.readers.notes import Notes, shown
from qpfdb.readers.options import SEPARATOR_NAMES, WHITESPACE, Options
from qpfdb.readers.times import looks_like_clock, looks_like_date

SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_EVIDENCE_ROWS = 10
_SIGNS = "\t;|,"  # On a tie the first wins: commas also occur in names and numbers.
BASKETS = Plan("baskets", ("items",), (0,))
TEMPORAL = Plan("baskets", ("time", "items"), (1,), time=(0,))

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """`titles` counts the rows, not blank, above the header or the data."""

    plan: Plan
    titles: int = 0
    header: bool = False
    within_cell: str | None = None

    def __str__(self) -> str:
        if self.plan is TEMPORAL:
            return "temporal: a time, then the items"
        return "baskets: a row each" if self.plan is BASKETS else str(self.plan)


class TooFewRows(InputError):
    """More of the input may settle the layout."""


def find_separator(lines: Sequence[str], expected: str | None) -> str:
    """`expected` is what the file's suffix promises."""
    bare = [
        re.sub(r'"[^"]*"', "q", line).strip(" ") for line in lines if line.strip() and not _is_comment(line)
    ]
    bare = [line.rstrip("\t") if expected is None else line for line in bare]

    def fit(sign: str) -> tuple[int, int]:
        counts = Counter(line.count(sign) for line in bare if sign in line)
        return counts.total(), max(counts.values(), default=0)

    best = max(_SIGNS, key=fit)
    spaced = [line for line in bare if " " in line and best not in line]
    numeric = sum(bool(re.fullmatch(r"[-\d\s]+", line)) for line in spaced)
    if (
        best == "\t"
        and any(" " in line for line in bare)
        and all(re.fullmatch(r"[\d\s]+", line) for line in bare)
    ):
        return WHITESPACE
    if fit(best)[0] and (len(spaced) <= fit(best)[0] or (expected and not numeric)):
        return best
    if not fit(best)[0] and (not expected or (spaced and numeric == len(spaced))):
        return WHITESPACE
    if not fit(best)[0] and expected and not spaced:
        return expected
    other = SEPARATOR_NAMES[best if fit(best)[0] else expected or ","]
    raise InputError(
        f"It isn't plain whether {shown(spaced[0])} is one item or several. "
        f"Add --separator space or --separator {other}."
    )


def find_layout(
    rows: Sequence[Row], separator: str, options: Options, notes: Notes, more: bool = False
) -> Layout:
    """`rows` are the first that aren't blank, cleaned. `more` says that others may yet arrive."""
    comments = next(
        (at for at, row in enumerate(rows) if not _is_comment(" ".join(row)) or _is_named(row, options)), 0
    )
    if options.format == "temporal":
        return Layout(TEMPORAL, comments + (not options.no_header and usual_headings(rows[comments][:1]) > 0))
    start = _header_row(rows, separator, options)
    if start is None and options.wants_table:
        start = _first_full_row(rows)
    if start is None:
        rows = rows[comments:]
        if options.format == "baskets":
            return Layout(BASKETS, comments)
        if _starts_with_times(rows):
            if separator == "\t":
                return Layout(TEMPORAL, comments)
            raise InputError(
                "Each line starts with a rising number, which may be a time or an id. "
                "Add --format temporal if it is, or --format baskets if it is an item."
            )
        if (
            more
            and separator == "\t"
            and len(rows) < _EVIDENCE_ROWS
            and all(row[0].isdecimal() for row in rows)
        ):
            raise TooFewRows("It isn't plain whether the lines start with a time. Add --format.")
        check_baskets(rows, separator, options.no_header)
        return Layout(BASKETS, comments)

    header = not options.no_header
    body = rows[start + header :]
    if more and not body:
        raise TooFewRows("The header has no rows under it.")
    width = len(rows[start]) if header else Counter(map(len, body)).most_common(1)[0][0]
    names = rows[start] if header else [""] * width
    samples = [[row[at] if at < len(row) else "" for row in body] for at in range(width)]
    plan = find_plan(names, samples, options)
    if header and plan.shape == "long" and all(map(is_position, options.columns)):
        _check_is_header(plan, samples)
    note_unused_dates(plan, samples, notes)
    if plan.shape != "baskets" or len(plan.items) > 1:
        return Layout(plan, start, header)
    if width == 1:
        return Layout(BASKETS, start, header)
    cells = samples[plan.items[0]]
    if any(cell.startswith(("[", "{")) for cell in cells):
        raise InputError(
            f"Column {plan.heading(plan.items)} holds lists written as text. Save it as Parquet or JSON Lines."
        )
    signs = [sign for sign in _SIGNS if any(sign in cell for cell in cells)]
    if not signs and not options.format and not all(re.fullmatch(r"[\d ]*", cell) for cell in cells):
        raise unclear(
            names, f"It isn't plain whether a cell of {plan.heading(plan.items)} is one item or several"
        )
    return Layout(plan, start, header, signs[0] if signs else WHITESPACE)


def note_unused_dates(plan: Plan, samples: Sequence[Sample], notes: Notes) -> None:
    for at, sample in enumerate(samples):
        if not plan.time and at not in plan.items and sample and looks_like_date(sample[0]):
            notes.count(1, f"{plan.heading([at])} holds dates; add --time to use them")


def check_baskets(rows: Sequence[Row], separator: str, no_header: bool = False) -> None:
    """Refuses rows that show the marks of a table, whose ids, times or headings would become items."""
    start = _first_full_row(rows)
    table = rows[start:]
    rectangular = 10 * sum(len(row) == len(table[0]) for row in table) >= 9 * len(table) and len(table[0]) > 1
    filled = [[cell for cell in row if cell] for row in rows]
    problem = None
    if dated := next(
        (cell for row in filled for cell in row[:50] if looks_like_date(cell) or looks_like_clock(cell)), None
    ):
        problem = f"{shown(dated)} looks like a time, not an item"
    elif not no_header and len(rows) > 2 and not _numeric(filled[0], any) and all(map(_numeric, filled[1:])):
        problem = "The first line has words and the others have numbers, so it may be a title or a header"
    elif rectangular and len(table) > 1:
        columns = [
            list(column) for column in zip(*(row for row in table if len(row) == len(table[0])), strict=True)
        ]
        numeric = [_numeric(column[1:]) for column in columns if all(column[1:])]
        if (
            any(numeric)
            and (not all(numeric) or not _numeric(table[0], any))
            and (len(table) > 2 or separator != WHITESPACE)
        ):
            problem = "This looks like a table, with a column of numbers"
        elif len(columns) > 2 and {cell for row in table for cell in row} <= {"0", "1"}:
            problem = "This looks like one-hot data without a header"
        elif len(columns) <= (3 if separator == WHITESPACE else 8) and _has_key_column(columns):
            problem = "This looks like a table with a row per item"
        elif separator != WHITESPACE and not no_header and _stands_apart(table):
            problem = "The first row may be a header"
    if problem:
        raise unclear(table[0], problem, "The first row (add --no-header if it is data) is")


def _is_comment(line: str) -> bool:
    return line.startswith("# ") or line.strip() == "#"


def _numeric(cells: Sequence[str], combine: Callable[[Iterable[object]], bool] = all) -> bool:
    return combine(NUMBER.fullmatch(cell) for cell in cells)


def _is_named(row: Row, options: Options) -> bool:
    wanted = {folded(str(column)) for column in options.columns if not is_position(column)}
    return bool(wanted) and wanted <= set(map(folded, row))


def _header_row(rows: Sequence[Row], separator: str, options: Options) -> int | None:
    if options.no_header:
        return None
    first = rows[:_TITLE_ROWS]
    for at, row in enumerate(first):
        if _is_named(row, options):
            return at
    if options.wants_table:
        return None
    full = _first_full_row(rows)
    for at, row in enumerate(first):
        cells = [cell for cell in row if cell]
        usual = usual_headings(cells)
        if (usual > 1 and (at <= full or usual == len(cells))) or are_slots(cells) or are_slots(cells[1:]):
            return at
        if (
            at == 0
            and len(cells) == 1
            and folded(cells[0]) in ("items", "products", "baskets", "transactions")
        ):
            return at if not any(usual_headings(later) > 1 for later in first[1:]) else full
    if options.format is None and (separator != WHITESPACE or not _numeric(rows[full], any)):
        header, body = rows[full], rows[full + 1 :]
        if len(header) > 1 and body and all(len(row) == len(header) for row in body):
            with suppress(InputError):
                plan = find_plan(header, list(zip(*body, strict=True)), options)
                if plan.shape == "onehot" and not any(header[at] in ("0", "1") for at in plan.items):
                    return full
    return None


def _first_full_row(rows: Sequence[Row]) -> int:
    """Title rows fill fewer cells than the rows of the table do."""
    counts = [sum(map(bool, row)) for row in rows]
    usual = max(Counter(counts).items(), key=lambda pair: (pair[1], pair[0]))[0]
    return next((at for at, count in enumerate(counts[:_TITLE_ROWS]) if count >= usual), 0)


def _check_is_header(plan: Plan, samples: Sequence[Sequence[str]]) -> None:
    for at in plan.used:
        name = plan.names[at]
        repeated = name in samples[at] and not usual_headings([name])
        alike = re.search(r"\d", name) and samples[at] and _outline(name) == _outline(samples[at][0])
        if repeated or alike or looks_like_date(name):
            raise InputError(
                f"The first row looks like data, not a header: {listed(plan.names)}. Add --no-header."
            )


def _outline(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _starts_with_times(rows: Sequence[Row]) -> bool:
    if len(rows) < 2 or not all(row[0].isdecimal() and len(row[0]) < 30 for row in rows):
        return False
    times = [int(row[0]) for row in rows]
    items = [[cell for cell in row[1:] if cell] for row in rows]
    words = not any(_numeric(row, any) for row in items) and any(items)
    ragged = len(set(map(len, items))) > 1
    rising = all(earlier <= later for earlier, later in pairwise(times))
    distinct = len(set(times))
    return rising and (
        (words and (ragged or distinct == len(rows)))
        or (distinct >= _EVIDENCE_ROWS and (ragged or distinct == len(rows)))
    )


def _has_key_column(columns: Sequence[Row]) -> bool:
    """A key has digits, comes in runs of different rows, and isn't found among the items."""
    for at, column in enumerate(columns):
        runs = [key for key, _ in groupby(column)]
        others = {cell for other in (*columns[:at], *columns[at + 1 :]) for cell in other}
        grouped = 1 < len(runs) == len(set(runs)) < len(set(zip(*columns, strict=True)))
        apart = others.isdisjoint(runs) or len(runs) >= _EVIDENCE_ROWS
        if grouped and apart and len(column) > 3 and all(re.search(r"\d", key) for key in runs[1:]):
            return True
    return False


def _stands_apart(table: Sequence[Row]) -> bool:
    """Whether nothing in the first row comes again, although the other rows repeat themselves."""
    later = [cell for row in table[1:] for cell in row if cell]
    return all(table[0]) and len(set(later)) < len(later) and set(table[0]).isdisjoint(later)
