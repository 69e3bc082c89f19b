"""The INPUT options, checked and in one spelling."""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

from qpfdb.core.errors import InputError
from qpfdb.core.inputs import Column, InputOptions, Shape
from qpfdb.core.transactions import clean_item

WHITESPACE = " "
SEPARATOR_NAMES = {WHITESPACE: "space", "\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe"}
_SEPARATORS = {name: sign for sign, name in SEPARATOR_NAMES.items()} | {"\\t": "\t", "whitespace": WHITESPACE}


@dataclass(frozen=True)
class Options:
    format: Shape | None = None
    transaction: tuple[Column, ...] = ()
    item: tuple[Column, ...] = ()
    time: tuple[Column, ...] = ()
    separator: str | None = None
    no_header: bool = False
    date_format: str | None = None
    encoding: str = "utf-8"
    ignore_item: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.transaction + self.item + self.time

    @property
    def wants_table(self) -> bool:
        return bool(self.columns) or self.format in ("long", "onehot")


def checked(given: InputOptions) -> Options:
    known = InputOptions.__annotations__
    for key in given:
        if key not in known:
            raise InputError(f"Unknown input option {key!r}. The options are {', '.join(known)}.")
    shape = given.get("format")
    if shape is not None and shape not in get_args(Shape):
        raise InputError(f"--format must be one of {', '.join(get_args(Shape))}, not {shape!r}.")
    options = Options(
        format=shape,
        transaction=_columns("--transaction", given.get("transaction")),
        item=_columns("--item", given.get("item")),
        time=_columns("--time", given.get("time")),
        separator=_separator(given.get("separator")),
        no_header=bool(given.get("no_header")),
        date_format=given.get("date_format") or None,
        encoding=_encoding(given.get("encoding") or "utf-8"),
        ignore_item=tuple(sorted({clean_item(item) for item in _several(given.get("ignore_item"))})),
    )
    if len(options.item) > 1:
        raise InputError("--item takes one column.")
    if shape in ("temporal", "spmf") and options.columns:
        raise InputError(f"--format {shape} has no columns. Leave out --transaction, --item and --time.")
    if shape == "onehot" and options.item:
        raise InputError("With --format onehot the columns are the items. Leave out --item.")
    return options


def _several(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _columns(option: str, value: Any) -> tuple[Column, ...]:
    columns = _several(value)
    for column in columns:
        if not (isinstance(column, str) and column.strip()) and not (type(column) is int and column > 0):
            raise InputError(f"{option} takes a column's name, or its position from 1, not {column!r}.")
    return columns


def _separator(text: str | None) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or not text or set(text) & set('"\r\n\0'):
        raise InputError(f"--separator can't be {text!r}. Give a sign such as ';', or tab or space.")
    return _SEPARATORS.get(text.lower(), text.strip(" ") or WHITESPACE)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, TypeError, UnicodeError):
        raise InputError(f"Unknown --encoding {name!r}. Usual ones are utf-8, cp1252 and utf-16.") from None
    return codecs.lookup(name).name.removesuffix("-sig")
