"""What the first values of a column, or the first rows of a file, show about it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, groupby

from qpfdb.ingest.readers.times import looks_like_clock, looks_like_date

SAMPLE_ROWS = 200
TITLE_ROWS = 30
EVIDENCE_ROWS = 10  # In fewer rows, numbers rise or come in runs by chance.
SIGNS = "\t;|,"  # The usual separators. On a tie the first wins: commas also occur in names and numbers.
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")
_MONEY = re.compile(r"\W?\d+[.,]\d\d?(?<![.,]0)")

Row = list[str]
Sample = Sequence[str] | None
"""The first values of a column as clean text, or None for a column of lists."""


def mostly(sample: Sample, test: Callable[[str], object]) -> bool:
    """Whether the column is of one kind. A few strays don't count: they get their own message later."""
    values = [value for value in sample or () if value][:20]
    return 2 * sum(bool(test(value)) for value in values) > len(values)


def has_digit(text: str) -> bool:
    return bool(re.search(r"\d", text))


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text))


def is_money(text: str) -> bool:
    return bool(_MONEY.fullmatch(text))


def is_time(text: str) -> bool:
    return looks_like_date(text) or looks_like_clock(text)


def is_comment(line: str) -> bool:
    """Also the fence of a Markdown code block."""
    return line.startswith(("# ", "```")) or line.strip() == "#"


def is_list_literal(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "{}")


def holds_several(text: str) -> bool:
    return any(sign in text for sign in SIGNS)


def never_repeats(sample: Sequence[object] | None) -> bool:
    return sample is not None and len(set(sample)) == len(sample)


def comes_in_runs(sample: Sequence[str]) -> bool:
    """Whether values repeat, but only in adjacent rows, as the keys of order lines do."""
    runs = [value for value, _ in groupby(sample)]
    return len(runs) < len(sample) and never_repeats(runs)


def are_flags(samples: Sequence[Sample]) -> bool:
    values = set(_cells(samples)) - {""}
    return bool(values) and values <= {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}


def are_counts(samples: Sequence[Sample]) -> bool:
    """Unlike ids and prices, the one-hot quantities of every item are often 0."""
    cells = _cells(samples)
    zeros = [sum(cell in ("0", "0.0") for cell in sample or ()) for sample in samples]
    numeric = all(not cell or is_number(cell) for cell in set(cells))
    return numeric and len(samples) > 1 and all(zeros) and 4 * sum(zeros) >= len(cells)


def may_be_onehot(samples: Sequence[Sample]) -> bool:
    """Flags, counts, or one number throughout. Enough to doubt another reading, but not to take this one."""
    values = set(_cells(samples)) - {"", "0"}
    return are_flags(samples) or are_counts(samples) or (len(values) == 1 and is_number(values.pop()))


def are_onehot_below(rows: Sequence[Row]) -> bool:
    """Whether that holds of the cells under the first row, apart from a first column that may be a key."""
    return may_be_onehot(columns_of(rows[1:], max(map(len, rows)))[1:])


def _cells(samples: Sequence[Sample]) -> list[str]:
    return [value.lower() for sample in samples for value in (["[]"] if sample is None else sample)]


def columns_of(rows: Sequence[Row], width: int) -> list[Row]:
    return [[row[at] if at < len(row) else "" for row in rows] for at in range(width)]


def filled(row: Sequence[str]) -> Row:
    return [cell for cell in row if cell]


def even_rows(rows: Sequence[Row]) -> list[Row]:
    """The rows that are as long as the first, if nearly all are and so may be a table's."""
    even = [row for row in rows if len(row) == len(rows[0])]
    return even if len(even) > 1 and len(rows[0]) > 1 and 10 * len(even) >= 9 * len(rows) else []


def vary_in_length(rows: Sequence[Row]) -> bool:
    """Whether rows fill their first cells and end at different places, as baskets do and a table's rows don't."""
    lengths = [len(filled(row)) for row in rows]
    return len(set(lengths)) > 1 and all(all(row[:length]) for row, length in zip(rows, lengths, strict=True))


def repeat_items(rows: Sequence[Row]) -> bool:
    """Whether a table's rows, taken as baskets, would mostly hold some item twice."""
    table = even_rows([filled(row) for row in rows])
    return len(table) > 3 and 2 * sum(not never_repeats(row) for row in table) >= len(table)


def never_recurs(row: Sequence[str], later: Sequence[Row]) -> bool:
    return set(filled(row)).isdisjoint(chain.from_iterable(later))


def constant_column(table: Sequence[Row]) -> int | None:
    """A column with one value in all of many rows, under a first cell that never recurs."""
    for at, (name, *cells) in enumerate(zip(*table, strict=True)):
        constant = len(cells) >= EVIDENCE_ROWS and len(set(cells)) == 1
        if constant and name and cells[0] and never_recurs([name], table[1:]):
            return at
    return None


def starts_with_header(rows: Sequence[Row]) -> bool:
    """Whether the first row of a table is unlike the others in every column."""
    for name, values in zip(rows[0], columns_of(rows[1:], len(rows[0])), strict=True):
        alike = has_digit(name) and values and outline(name) == outline(values[0])
        if name and (name in values or alike or is_time(name)):
            return False
    return True


def outline(text: str) -> str:
    """The same for codes of one series, such as P7 and P12."""
    return re.sub(r"\d+", "0", text)


def first_full_row(rows: Sequence[Row], no_header: bool = False) -> int:
    """The first row of a table, after titles, which are shorter or mostly empty."""
    shapes = Counter((len(filled(row)), len(row)) for row in rows)
    usual, width = max(shapes, key=lambda shape: (shapes[shape], shape))
    for at, row in enumerate(rows[:TITLE_ROWS]):
        mostly_empty = 2 * len(filled(row)) <= usual and not no_header
        if len(filled(row)) >= usual or not (len(row) < width or mostly_empty):
            return at
    return 0
