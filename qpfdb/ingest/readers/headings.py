"""The usual headings of columns, and how an option names a column."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qpfdb.core.errors import InputError
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.options import Column
from qpfdb.ingest.readers.notes import shown

_ID = "(id|no|nr|num|number|key|code|ref)?"
KEY = re.compile(f"(transaction|trans|txn?|order|invoice|basket|receipt|ticket|bill|cart|session|sale){_ID}|tid")
ITEM = re.compile(f"(item|product|article|sku|stock)(name|description|{_ID})|description")
ITEM_NAME = re.compile(".*(name|description)")
TIME = re.compile("(transaction|order|invoice|sales?|purchase)?(date|time|datetime|timestamp)|ts")
NOT_A_TIME = re.compile(".*(birth|expir).*|dob")
BASKET = re.compile("items|products|baskets?|itemsets?|transactions|(item|product)s?list")
QUANTITY = re.compile("(order|ordered|item|line|product|sales?|sold)?(quantity|quantities|qty)(ordered|sold)?")
UNITS = re.compile("units(ordered|sold)?|qnty|menge|anzahl|cantidad|quantit[éà]|quantidade|aantal")
PERSON = re.compile(f"(customer|cust|user|member|client){_ID}")
INDEX = re.compile("(id|index|unnamed0)?")
LONE = re.compile("(item|product|basket|transaction)s?|(item|product)s?list")
_USUAL = (KEY, ITEM, TIME, BASKET, PERSON, re.compile("id|quantity|qty|(unit)?price|amount"))
TOTAL = r"(?i)^((.+ |sub)?totals?|sum):?$"


def folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", clean_item(name).casefold())


def heads(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(_word(name)))


def _word(name: str) -> str:
    return re.sub(r"\W+", "", folded(name))


def usual_headings(names: Sequence[str]) -> int:
    """How many of these are words that head columns rather than name items."""
    return sum(any(pattern.fullmatch(word) for pattern in _USUAL) for word in set(map(_word, names[:200])))


def numbering(names: Sequence[str]) -> str | None:
    """If the headings only number their columns, as in "Item 1", "V1" or "0": the word before each number."""
    words = [_word(name) for name in names[:200]]
    stems = "item|product|article|column|col|field|var|v|x|" if words[1:] else "item|product"
    first = re.fullmatch(f"({stems})([01])", words[0]) if words else None
    if first and all(word == f"{first[1]}{number}" for number, word in enumerate(words, int(first[2]))):
        return first[1]
    return None


def is_position(column: Column) -> bool:
    return isinstance(column, int) or column.strip().isdecimal()


def positions(names: Sequence[str], flag: str, columns: Sequence[Column]) -> tuple[int, ...]:
    """Where the columns are that an option names, counted from 0."""
    chosen = []
    for column in columns:
        found = [at for at, name in enumerate(names) if name == column]
        if not found and isinstance(column, str):
            found = [at for at, name in enumerate(names) if folded(name) == folded(column)]
        if not found and is_position(column) and 1 <= int(column) <= len(names):
            found = [int(column) - 1]
        if len(found) != 1:
            problem = "fits several columns, so give a position" if found else "is not a column"
            raise InputError(f"{flag} {column!r} {problem}. The columns are {listed(names)}.")
        chosen += found
    return tuple(dict.fromkeys(chosen))


def reference(names: Sequence[str], at: int) -> Column:
    """What to give an option for this column: its heading if that is plain, else its position."""
    name = names[at]
    return name if name and not is_position(name) and names.count(name) == 1 else at + 1


def sql_names(names: Sequence[str]) -> list[str]:
    """The columns' names in an expression, and as attributes."""
    return [name or f"column{number}" for number, name in enumerate(names, 1)]


def listed(names: Sequence[str]) -> str:
    columns = [f"{number} {shown(name)}" if name else str(number) for number, name in enumerate(names[:30], 1)]
    return ", ".join(columns) + (", ..." if len(names) > 30 else "")
