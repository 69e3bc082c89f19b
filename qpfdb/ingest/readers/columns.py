"""Which columns of a table hold the transaction key, the items and the time."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from qpfdb.core.errors import InputError
from qpfdb.core.inputs import Column
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.readers.notes import shown
from qpfdb.ingest.readers.options import Options
from qpfdb.ingest.readers.times import MIDNIGHT, looks_like_clock, looks_like_date

_ID = "(id|no|nr|num|number|key|code|ref)?"
_KEY = re.compile(f"(transaction|trans|txn?|order|invoice|basket|receipt|ticket|bill|cart|session|sale){_ID}|tid")
_ITEM = re.compile(f"(item|product|article|sku|stock)(name|description|{_ID})|description")
_TIME = re.compile("(transaction|order|invoice|sales?|purchase)?(date|time|datetime|timestamp)|ts")
_BASKET = re.compile("items|products|baskets?|itemsets?|transactions")
_SLOT = re.compile(r"(item|product|article)\d+")
_OTHER = re.compile(f"id|(customer|user|member|client){_ID}|quantity|qty|(unit)?price|amount")
_INDEX = re.compile("(id|index|unnamed0)?")
_NOT_A_TIME = re.compile("birth|^dob$|expir")
_MONEY = re.compile(r"\W?\d+[.,]\d\d?(?<![.,]0)")
TOTAL = r"(?i)^((.+ |sub)?totals?|sum):?$"
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")
TRUE, FALSE = {"true", "t", "yes", "y", "x"}, {"false", "f", "no", "n", "", "nan", "?"}

Sample = Sequence[str] | None
"""The first values of a column as text, or None for a column of lists."""


@dataclass(frozen=True)
class Plan:
    """Columns are counted from 0. Baskets are one column of lists, or columns that hold an item each."""

    shape: Literal["baskets", "long", "onehot"]
    names: tuple[str, ...]
    items: tuple[int, ...]
    key: tuple[int, ...] = ()
    time: tuple[int, ...] = ()

    @property
    def grouped(self) -> bool:
        """Whether rows with the same key are one transaction. A frame's index only labels its row."""
        named = not all(_INDEX.fullmatch(_word(self.names[at])) for at in self.key)
        return self.shape == "long" or (self.shape == "onehot" and named)

    @property
    def used(self) -> tuple[int, ...]:
        return self.key + self.items + self.time

    def heading(self, columns: Sequence[int]) -> str:
        return " + ".join(shown(self.names[at]) if self.names[at] else f"column {at + 1}" for at in columns)

    def __str__(self) -> str:
        items = f"item {self.heading(self.items)}" if len(self.items) == 1 else f"{len(self.items)} item columns"
        parts = [f"transaction {self.heading(self.key)}"] * bool(self.key) + [items]
        parts += [f"time {self.heading(self.time)}"] * bool(self.time)
        title = {"baskets": "baskets", "long": "long form", "onehot": "one-hot"}[self.shape]
        return f"{title}: {', '.join(parts)}"


def folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", clean_item(name).casefold())


def _word(name: str) -> str:
    return re.sub(r"\W+", "", folded(name))


def usual_headings(names: Sequence[str]) -> int:
    """How many of these are words that head columns rather than name items."""
    patterns = (_KEY, _ITEM, _TIME, _BASKET, _OTHER)
    return sum(any(pattern.fullmatch(word) for pattern in patterns) for word in set(map(_word, names[:200])))


def heads_key_or_item(name: str) -> bool:
    return bool(_KEY.fullmatch(_word(name)) or _ITEM.fullmatch(_word(name)))


def are_slots(names: Sequence[str]) -> bool:
    """Whether these are headings like Item 1, Item 2."""
    words = [_word(name) for name in names[:200]]
    return len(words) > 1 and all(
        _SLOT.fullmatch(word) and word == f"{words[0][:-1]}{number}" for number, word in enumerate(words, 1)
    )


def is_position(column: Column) -> bool:
    return isinstance(column, int) or column.strip().isdecimal()


def holds_several(cell: str) -> bool:
    return bool(re.search(r"[,;|\t]|^[\[{].*[\]}]$", cell))


def listed(names: Sequence[str]) -> str:
    columns = [f"{number} {shown(name)}" if name else str(number) for number, name in enumerate(names[:30], 1)]
    return ", ".join(columns) + (", ..." if len(names) > 30 else "")


def unclear(names: Sequence[str], problem: str, found: str = "Its columns are") -> InputError:
    return InputError(
        f"{problem}. {found} {listed(names)}. For a row per item, add --transaction COL --item COL, and "
        "--time COL if it has times. For a row per transaction, add --format baskets, onehot or temporal."
    )


def find_plan(names: Sequence[str], samples: Sequence[Sample], options: Options) -> Plan:
    names = tuple(map(clean_item, names))
    key = _chosen(names, "--transaction", options.transaction)
    item = _chosen(names, "--item", options.item)
    time = _chosen(names, "--time", options.time)
    if set(item) & {*key, *time}:
        raise InputError("--item names a column that is also the --transaction or the --time. Choose another.")

    def free() -> list[int]:
        return [at for at in range(len(names)) if at not in key + item + time and (names[at] or _used(samples[at]))]

    def headed(pattern: re.Pattern[str]) -> tuple[int, ...]:
        return tuple(at for at in free() if samples[at] is not None and pattern.fullmatch(_word(names[at])))

    def only(columns: tuple[int, ...], option: str) -> tuple[int, ...]:
        if len(columns) > 1:
            choices = " or ".join(shown(names[at]) for at in columns)
            raise InputError(f"{option} could be {choices}: add it to choose. The columns are {listed(names)}.")
        return columns

    shape = options.format
    # One-hot items may have names such as "stock" and "date".
    others = [at for at in free() if not usual_headings([names[at]]) and names[at]]
    others = [at for at in others if not _all(samples[at], looks_like_date)]
    flags = not item and bool(others) and _are_flags([samples[at] for at in (*others, *headed(_ITEM))])
    if not time and not (key and item):
        by_name = [at for at in headed(_TIME) if not (flags and _are_flags([samples[at]]))]
        clocks = tuple(at for at in free() if _all(samples[at], looks_like_clock))
        dates = tuple(at for at in free() if _all(samples[at], looks_like_date))
        possible = [at for at in sorted({*dates, *by_name} - {*clocks}) if not _NOT_A_TIME.search(_word(names[at]))]
        time = only(tuple(at for at in dates if at in by_name) or tuple(possible), "--time")
        if time and not any(":" in re.sub(MIDNIGHT, "", cell) for cell in samples[time[0]] or ()):
            time += only(clocks, "--time")
    if not item and (lists := tuple(at for at in free() if samples[at] is None)):
        usual = tuple(at for at in lists if usual_headings([names[at]]))
        item = only(usual or lists + headed(_ITEM), "--item")
    if not item and shape != "onehot" and not flags:
        item = only(headed(_ITEM), "--item") if shape != "baskets" else ()
        item = item or only(tuple(at for at in headed(_BASKET) if not _all(samples[at], str.isdecimal)), "--item")
    if not key:
        keys = tuple(at for at in headed(_KEY) if item or not _are_flags([samples[at]]))
        keys = tuple(at for at in keys if not _all(samples[at], _MONEY.fullmatch))  # "Sale" may head an amount.
        index = tuple(at for at in free()[:1] if not item and _INDEX.fullmatch(_word(names[at])) and any(names))
        key = only(keys, "--transaction") or index
    if rounded := next((cell for at in key for cell in samples[at] or () if re.match(r"\d[.,]\d+E\+\d", cell)), None):
        raise InputError(f"A spreadsheet has rounded the key {shown(rounded)}. Export its column as text.")

    if item and samples[item[0]] is None:
        if shape in ("long", "onehot"):
            raise InputError(f"Column {shown(names[item[0]])} holds lists. Leave out --format {shape}.")
        return Plan("baskets", names, item, key, time)
    if item:
        packed = _BASKET.fullmatch(_word(names[item[0]])) and _are_packed(samples[item[0]], key, samples)
        if shape == "baskets" or (packed and shape is None and not options.item):
            return Plan("baskets", names, item, key, time)
        if not key:
            raise unclear(names, "It isn't plain which column tells the transactions apart")
        cells = samples[item[0]] or ()
        if shape is None and len(cells) > 1 and _are_packed(cells, key, samples) and _all(cells, holds_several):
            raise InputError(
                f"No transaction has two rows, and cells of {shown(names[item[0]])} seem to hold several items. "
                f"Add --format baskets --item {item[0] + 1} to split them, or --format long if each is one item."
            )
        return Plan("long", names, item, key, time)
    rest = tuple(free())
    values = [samples[at] for at in rest]
    if shape == "onehot" or (shape is None and (_are_flags(values) or _are_quantities(values))):
        if not rest or not all(names[at] for at in rest):
            raise InputError("One-hot columns need a header that names each item. Add one.")
        last = names[rest[-1]]
        if re.match(TOTAL, last) and last not in options.ignore_item and _adds_up(values):
            raise InputError(f"Column {shown(last)} is a total, not an item. Add --ignore-item {shown(last)}.")
        return Plan("onehot", names, rest, key, time)
    headings = [names[at] for at in rest]
    if rest and (shape == "baskets" or (shape is None and are_slots(headings))):
        return Plan("baskets", names, rest, key, time)
    raise unclear(names, "It isn't plain how to read this table")


def _chosen(names: Sequence[str], option: str, columns: Sequence[Column]) -> tuple[int, ...]:
    positions = []
    for column in columns:
        found = [at for at, name in enumerate(names) if name == column]
        if not found and isinstance(column, str):
            found = [at for at, name in enumerate(names) if folded(name) == folded(column)]
        if not found and is_position(column) and 1 <= int(column) <= len(names):
            found = [int(column) - 1]
        if len(found) != 1:
            problem = "fits several columns, so give a position" if found else "is not a column"
            raise InputError(f"{option} {column!r} {problem}. The columns are {listed(names)}.")
        positions += found
    return tuple(positions)


def _used(sample: Sample) -> bool:
    return sample is None or any(sample)


def _all(sample: Sample, test: Callable[[str], object]) -> bool:
    """Whether the column is of one kind. A few strays don't count: they get their own message later."""
    values = [value for value in (sample or ())[:20] if value]
    return 2 * sum(bool(test(value)) for value in values) > len(values)


def _cells(samples: Sequence[Sample]) -> list[str]:
    return [value.lower() for sample in samples for value in (["[]"] if sample is None else sample)]


def _are_flags(samples: Sequence[Sample]) -> bool:
    values = set(_cells(samples)) - {""}
    return bool(values) and values <= {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}


def _are_quantities(samples: Sequence[Sample]) -> bool:
    """Unlike ids and prices, the quantities of every item are often 0."""
    cells = _cells(samples)
    zeros = [sum(cell in ("0", "0.0") for cell in sample or ()) for sample in samples]
    numeric = all(not cell or NUMBER.fullmatch(cell) for cell in set(cells))
    return numeric and len(samples) > 1 and all(zeros) and 4 * sum(zeros) >= len(cells)


def _adds_up(samples: Sequence[Sample]) -> bool:
    """Whether the last column shows something just where one of the others does."""
    rows = zip(*([cell not in ("", "0", "0.0") for cell in sample or ()] for sample in samples), strict=True)
    return all(row[-1] == any(row[:-1]) for row in rows)


def _are_packed(items: Sample, key: tuple[int, ...], samples: Sequence[Sample]) -> bool:
    """Whether a text column holds a whole basket in each cell: then no key repeats."""
    keys = list(zip(*(samples[at] or () for at in key), strict=True))
    return len(set(keys)) == len(keys) and (not key or any(re.search("[,;| ]", cell) for cell in items or ()))
