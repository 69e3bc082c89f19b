"""The input options of one reading, checked and in one spelling."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qpfdb.core.errors import InputError
from qpfdb.core.options import several
from qpfdb.core.spelling import flag_of
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.options import INPUT_NAMES, INPUT_OPTIONS, OPPOSITES, Column

LINE_OPTIONS = ("quantity", "price", "item_name", "category")
COLUMN_OPTIONS = ("transaction", "item", "time", *LINE_OPTIONS, "attribute")


@dataclass(frozen=True)
class Options:
    """A field for each of INPUT_OPTIONS. Every column option is a tuple, empty if it is not given."""

    format: str | None = None
    transaction: tuple[Column, ...] = ()
    item: tuple[Column, ...] = ()
    time: tuple[Column, ...] = ()
    no_time: bool = False
    quantity: tuple[Column, ...] = ()
    no_quantity: bool = False
    price: tuple[Column, ...] = ()
    item_name: tuple[Column, ...] = ()
    category: tuple[Column, ...] = ()
    attribute: tuple[Column, ...] = ()
    filter: str | None = None
    ignore_item: tuple[str, ...] = ()
    header: bool = False
    no_header: bool = False
    skip_rows: int = 0
    sheet: str | None = None
    separator: str | None = None
    decimal_mark: str | None = None
    date_format: str | None = None
    encoding: str = "utf-8"

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(column for name in COLUMN_OPTIONS for column in getattr(self, name))

    @property
    def wants_table(self) -> bool:
        return bool(self.columns) or self.format in ("long", "onehot", "attributes")

    def refuse_columns(self, source: str) -> None:
        """For input that has only items."""
        for name in (*COLUMN_OPTIONS, "filter"):
            if getattr(self, name):
                advice = ", and select transactions with --where when mining" if name == "filter" else ""
                raise InputError(f"{source} has no columns. Leave out {flag_of(name)}{advice}.")


def checked(given: Mapping[str, Any]) -> Options:
    for name in given:
        if name not in INPUT_NAMES:
            raise InputError(f"Unknown input option {name!r}. The options are {', '.join(INPUT_NAMES)}.")
    values = {option.name: value for option in INPUT_OPTIONS if (value := option.parsed(given.get(option.name)))}
    for name, opposite in OPPOSITES:
        if name in values and opposite in values:
            raise InputError(f"{flag_of(name)} and {flag_of(opposite)} cannot be combined. Give one of them.")
    values |= {name: several(values.get(name)) for name in COLUMN_OPTIONS}
    values["ignore_item"] = tuple(sorted(set(map(clean_item, values.get("ignore_item", ())))))
    options = Options(**values)
    if options.format in ("temporal", "spmf", "orange"):
        options.refuse_columns(f"--format {options.format}")
    if options.format in ("onehot", "attributes", "arff") and options.item:
        raise InputError(f"With --format {options.format} the columns give the items. Leave out --item.")
    return options
