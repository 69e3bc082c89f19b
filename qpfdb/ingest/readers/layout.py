"""What the first rows of a file say about it: separator, title rows, header and shape."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from qpfdb.core.errors import InputError
from qpfdb.ingest.readers.columns import (
    Plan,
    Sample,
    are_slots,
    find_plan,
    folded,
    is_position,
    unclear,
    usual_headings,
)
from qpfdb.ingest.readers.marks import (
    EVIDENCE_ROWS,
    TITLE_ROWS,
    Row,
    check_baskets,
    check_is_header,
    check_no_title,
    first_full_row,
    numeric,
    starts_with_ids,
    starts_with_times,
)
from qpfdb.ingest.readers.notes import Notes, shown
from qpfdb.ingest.readers.options import SEPARATOR_NAMES, WHITESPACE, Options
from qpfdb.ingest.readers.times import looks_like_date

SAMPLE_ROWS = 200

_SIGNS = "\t;|,"  # On a tie the first wins: commas also occur in names and numbers.
_QUOTED = re.compile(r'(?<![^\s;|,])"(?:[^"]|"")*+"')
_LONE_HEADING = re.compile("(item|product|basket|transaction)s?")
BASKETS = Plan("baskets", ("items",), (0,))
TEMPORAL = Plan("baskets", ("time", "items"), (1,), time=(0,))


@dataclass(frozen=True)
class Layout:
    """`titles` counts the rows, not blank, above the header or the data."""

    plan: Plan
    titles: int = 0
    header: bool = False
    within_cell: str | None = None

    @property
    def ragged(self) -> bool:
        """Whether the items start in the plan's item column and run to the end of each row."""
        return self.plan.shape == "baskets" and not self.within_cell and len(self.plan.items) == 1

    def __str__(self) -> str:
        if self.plan is TEMPORAL:
            return "temporal: a time, then the items"
        if self.within_cell:
            return f"{self.plan}, its cells split at each {SEPARATOR_NAMES[self.within_cell]}"
        if self.ragged and self.plan is not BASKETS:
            return f"{self.plan}, more items in the later columns"
        return "baskets: a row each" if self.plan is BASKETS else str(self.plan)


class TooFewRows(InputError):
    """More of the input may settle the layout."""


def find_separator(lines: Sequence[str], expected: str | None) -> str:
    """`expected` is what the file's suffix promises."""
    bare = [_QUOTED.sub('""', line).strip(" ") for line in lines if line.strip() and not _is_comment(line)]
    bare = [line.rstrip("\t") if expected is None else line for line in bare]

    def fit(sign: str) -> tuple[int, int]:
        counts = Counter(line.count(sign) for line in bare if sign in line)
        return counts.total(), max(counts.values(), default=0)

    best = "\t" if expected == "\t" and fit("\t")[0] else max(_SIGNS, key=fit)
    spaced = [line for line in bare if " " in line and best not in line]
    numbers = sum(bool(re.fullmatch(r"[-\d\s]+", line)) for line in spaced)
    if best == "\t" and any(" " in line for line in bare) and all(re.fullmatch(r"[\d\s]+", line) for line in bare):
        return WHITESPACE
    if fit(best)[0] and (len(spaced) <= fit(best)[0] or (expected and not numbers)):
        return best
    if not fit(best)[0] and (not expected or (spaced and numbers == len(spaced))):
        return WHITESPACE
    if not fit(best)[0] and expected and not spaced:
        return expected
    other = SEPARATOR_NAMES[best if fit(best)[0] else expected or ","]
    raise InputError(
        f"It isn't plain whether {shown(spaced[0])} is one item or several. "
        f"Add --separator space or --separator {other}."
    )


def find_layout(sample: Sequence[Row], separator: str, options: Options, notes: Notes, more: bool = False) -> Layout:
    """`sample` is the first rows, cleaned. `more` says that others may yet arrive."""
    rows = [row for row in sample if row]
    comments = next((at for at, row in enumerate(rows) if not _is_comment(" ".join(row)) or _is_named(row, options)), 0)
    if options.format == "temporal":
        return Layout(TEMPORAL, comments + (not options.no_header and usual_headings(rows[comments][:1]) > 0))
    start = _header_row(rows, separator, options)
    if start is None and options.wants_table:
        # A short row is no title where baskets differ in length.
        ragged = options.format == "baskets" and options.no_header and not options.item
        start = comments if ragged else first_full_row(rows, options.no_header)
    if start is None:
        rows = rows[comments:]
        if options.format == "baskets":
            return Layout(BASKETS, comments)
        if starts_with_times(rows):
            if separator == "\t":
                return Layout(TEMPORAL, comments)
            raise InputError(
                "Each line starts with a rising number, which may be a time or an id. "
                "Add --format temporal if it is, or --format baskets if it is an item."
            )
        if more and separator == "\t" and len(rows) < EVIDENCE_ROWS and all(row[0].isdecimal() for row in rows):
            raise TooFewRows("It isn't plain whether the lines start with a time. Add --format.")
        check_baskets(rows, separator, options.no_header)
        if starts_with_ids(rows):
            notes.count(1, "took first words as items; for ids, add --format baskets --no-header --transaction 1")
        if not comments and not options.no_header:
            check_no_title(sample)
        return Layout(BASKETS, comments)

    if not options.wants_table and sum(map(bool, rows[start])) == 1:
        if rows[start + 1 :] and not options.format:
            check_baskets(rows[start + 1 :], separator)
        return Layout(BASKETS, start, header=True)
    return _table_layout(rows, start, options, notes, more)


def _table_layout(rows: Sequence[Row], start: int, options: Options, notes: Notes, more: bool) -> Layout:
    header = not options.no_header
    body = [row for row in rows[start + header :] if not header or row != rows[start]]
    if more and not body:
        raise TooFewRows("The header has no rows under it.")
    widths = Counter(map(len, rows[start : start + 1] if header else body))
    width = max(widths) if options.format == "baskets" else widths.most_common(1)[0][0]
    names = rows[start] if header else [""] * width
    samples = [[row[at] if at < len(row) else "" for row in body] for at in range(width)]
    plan = find_plan(names, samples, options)
    if header and plan.items[-1] == max(plan.used) and not any(names[plan.items[-1] + 1 :]):
        # Cells under no heading after the item may be more items, so they must not be dropped unseen.
        plan = replace(plan, names=plan.names[: plan.items[-1] + 1])
    if header and plan.shape == "long" and all(map(is_position, options.columns)):
        check_is_header(plan, samples)
    note_unused_dates(plan, samples, notes)
    if plan.shape == "baskets" and not header and len(plan.items) > 1 and plan.items[0] == len(plan.key + plan.time):
        return Layout(replace(plan, items=plan.items[:1]), start)
    if plan.shape != "baskets" or len(plan.items) > 1:
        return Layout(plan, start, header)
    cells = samples[plan.items[0]]
    if any(cell.startswith(("[", "{")) for cell in cells):
        raise InputError(f"Column {plan.heading(plan.items)} holds lists as text. Save it as Parquet or JSON Lines.")
    signs = [sign for sign in _SIGNS if any(sign in cell for cell in cells)]
    if not signs and not options.format and not all(re.fullmatch(r"[\d ]*", cell) for cell in cells):
        raise unclear(names, f"It isn't plain whether a cell of {plan.heading(plan.items)} is one item or several")
    return Layout(plan, start, header, signs[0] if signs else WHITESPACE)


def note_unused_dates(plan: Plan, samples: Sequence[Sample], notes: Notes) -> None:
    for at, sample in enumerate(samples):
        if not plan.time and at not in plan.items and sample and looks_like_date(sample[0]):
            notes.count(1, f"{plan.heading([at])} holds dates; add --time to use them")


def _is_comment(line: str) -> bool:
    return line.startswith("# ") or line.strip() == "#"


def _is_named(row: Row, options: Options) -> bool:
    wanted = {folded(str(column)) for column in options.columns if not is_position(column)}
    return bool(wanted) and wanted <= set(map(folded, row))


def _header_row(rows: Sequence[Row], separator: str, options: Options) -> int | None:
    if options.no_header:
        return None
    first = rows[:TITLE_ROWS]
    for at, row in enumerate(first):
        if _is_named(row, options):
            return at
    if options.wants_table:
        return None
    full = first_full_row(rows)
    for at, row in enumerate(first):
        cells = [cell for cell in row if cell]
        usual = usual_headings(cells)
        if usual > 1 and (at <= full or usual == len(cells)):
            return at
        # Items, too, may be called item1 and item2, but then they come again.
        slots = at <= full and separator != WHITESPACE and (are_slots(cells) or are_slots(cells[1:]))
        if slots and set(cells).isdisjoint(chain.from_iterable(rows[at + 1 :])):
            return at
        if at == 0 and len(cells) == 1 and _LONE_HEADING.fullmatch(folded(cells[0])):
            return at if not any(usual_headings(later) > 1 for later in first[1:]) else full
    if options.format is None and (separator != WHITESPACE or not numeric(rows[full], any)):
        header, body = rows[full], rows[full + 1 :]
        rectangular = all(len(row) == len(header) for row in body)
        if len(header) > 1 and body and rectangular and len(set(header)) == len(header):
            with suppress(InputError):
                # Only the shape matters here: a column of totals gets its own message later.
                plan = find_plan(header, list(zip(*body, strict=True)), replace(options, ignore_item=tuple(header)))
                if plan.shape == "onehot" and not any(header[at] in ("0", "1") for at in plan.items):
                    return full
    return None
