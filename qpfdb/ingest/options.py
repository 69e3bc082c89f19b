"""The options that say how to read a file or a frame. `--help` loads this, so it imports nothing heavy."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from typing import Any

from qpfdb.core.options import Option, several

Column = str | int
WHITESPACE = " "
SEPARATOR_NAMES = {WHITESPACE: "space", "\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe"}
_SEPARATORS = {name: sign for sign, name in SEPARATOR_NAMES.items()} | {"\\t": "\t", "whitespace": WHITESPACE}
_FORMATS = ("baskets", "long", "onehot", "attributes", "temporal", "spmf", "arff", "orange")


def _columns(given: Sequence[Any]) -> tuple[Column, ...]:
    for column in given:
        if not (isinstance(column, str) and column.strip()) and not (type(column) is int and column > 0):
            raise ValueError("Give a column's name, or its position from 1.")
    return tuple(given)


def _column(given: Any) -> Column:
    if len(several(given)) != 1:
        raise ValueError("Give one column.")
    return _columns(several(given))[0]


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise ValueError("Give it as text.")
    return given


def _separator(given: Any) -> str:
    if not _text(given) or set(given) & set('"\r\n\0'):
        raise ValueError("Give a sign such as ';', or tab or space.")
    return _SEPARATORS.get(given.lower(), given.strip(" ") or WHITESPACE)


def _encoding(given: Any) -> str:
    try:
        "a".encode(given or "utf-8")
    except (LookupError, UnicodeError):
        raise ValueError("Usual encodings are utf-8, cp1252 and utf-16.") from None
    return codecs.lookup(given or "utf-8").name.removesuffix("-sig")


def _row_count(given: Any) -> int:
    if not str(given).isdecimal() or int(given) > 100:
        raise ValueError("Give a whole number from 0 to 100.")
    return int(given)


def _column_option(name: str, text: str, repeated: bool = False) -> Option:
    return Option(name, text, _columns if repeated else _column, metavar="COL", repeated=repeated)


INPUT_OPTIONS = (
    Option("format", "the data's shape", choices=_FORMATS),
    _column_option("transaction", "the transaction's key; can be repeated", repeated=True),
    _column_option("item", "the item, or the list of items"),
    _column_option("time", "the time; repeat it for a date and a time of day", repeated=True),
    Option("no_time", "read no times, even if a column holds dates"),
    _column_option("quantity", "the quantity, by which returns are left out (default: a column with a usual heading)"),
    Option("no_quantity", "read no quantities, so that every row counts as a sale"),
    _column_option("price", "the price of one unit; an item's value is its quantity times this"),
    _column_option("item_name", "the name to show beside each item"),
    _column_option("category", "each item's category"),
    _column_option("attribute", "a fact about the transaction, such as its country; can be repeated", repeated=True),
    Option("filter", 'read only the rows for which this SQL is true, such as "price > 0"', _text, metavar="EXPR"),
    Option("ignore_item", "do not store this item; can be repeated", tuple, metavar="ITEM", repeated=True),
    Option("header", "the first row is a header"),
    Option("no_header", "the first row is data"),
    Option("skip_rows", "skip this many title rows, not counting blank ones", _row_count, metavar="N"),
    Option("sheet", "the workbook's sheet, by name or position", str, metavar="NAME"),
    Option("separator", "a character, or space, tab, comma, semicolon or pipe", _separator, metavar="S"),
    Option("decimal_mark", "what parts the decimals in a number such as 1,234", choices=("point", "comma")),
    Option("date_format", "such as %d/%m/%Y; or unix, unix-ms, excel or integer", _text, metavar="F"),
    Option("encoding", "the text's encoding (default: UTF-8)", _encoding, metavar="E"),
)
INPUT_NAMES = tuple(option.name for option in INPUT_OPTIONS)
OPPOSITES = (("header", "no_header"), ("quantity", "no_quantity"), ("time", "no_time"))

CONFLICT_CHOICES = ("replace", "merge", "keep-both")
CONSENT_OPTIONS = (
    Option(
        "on_conflict", "what to do where stored transactions come again with other content", choices=CONFLICT_CHOICES
    ),
    Option("accept_leap", "accept a leap in time that a stream would take for a mistyped date"),
)
CONSENT_NAMES = tuple(option.name for option in CONSENT_OPTIONS)
