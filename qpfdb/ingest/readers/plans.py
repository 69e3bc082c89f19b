"""Which columns of a table hold the key, the items, the time and the rest."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from qpfdb.core.errors import InputError
from qpfdb.core.spelling import flag_of
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.options import SEPARATOR_NAMES, WHITESPACE
from qpfdb.ingest.readers import headings
from qpfdb.ingest.readers.amounts import decimal_mark_of, is_amount
from qpfdb.ingest.readers.choices import table_choices
from qpfdb.ingest.readers.filters import RowFilter
from qpfdb.ingest.readers.headings import heads, listed, numbering, positions, reference, usual_headings
from qpfdb.ingest.readers.notes import Choice, Doubt, shown
from qpfdb.ingest.readers.options import COLUMN_OPTIONS, LINE_OPTIONS, Options
from qpfdb.ingest.readers.samples import (
    SIGNS,
    Sample,
    are_counts,
    are_flags,
    has_digit,
    holds_several,
    is_list_literal,
    is_money,
    is_number,
    mostly,
    never_repeats,
)
from qpfdb.ingest.readers.times import MIDNIGHT, looks_like_clock, looks_like_date

Columns = tuple[int, ...]
LIST_LITERAL = "[]"
_TITLES = {"long": "long form", "onehot": "one-hot"}


@dataclass(frozen=True)
class Plan:
    """Columns are counted from 0. Baskets are one column of lists, or columns that hold an item each."""

    shape: str
    names: tuple[str, ...]
    items: Columns
    key: Columns = ()
    time: Columns = ()
    # Whether rows with the same key are one transaction. Otherwise the key only labels its row.
    grouped: bool = False
    # What parts the items within a cell: a separator, or LIST_LITERAL.
    within_cell: str | None = None
    # The column for each of LINE_OPTIONS that is read.
    details: Mapping[str, int] = field(default_factory=dict)
    attributes: Columns = ()
    # In a table of attributes, the columns whose item is just their name.
    name_only: Columns = ()
    # These may change as more rows are seen, without making it another plan.
    row_filter: RowFilter | None = field(default=None, compare=False)
    decimal_mark: str | None = field(default=None, compare=False)
    keys_have_digits: bool = field(default=False, compare=False)

    @property
    def needed(self) -> Columns:
        """The columns that every row of a long table must reach."""
        return self.key + self.items + self.time

    @property
    def used(self) -> Columns:
        filtered = self.row_filter.columns if self.row_filter else ()
        return tuple(dict.fromkeys((*self.needed, *self.details.values(), *self.attributes, *filtered)))

    def heading(self, columns: Sequence[int]) -> str:
        return " + ".join(shown(self.names[at]) if self.names[at] else f"column {at + 1}" for at in columns)

    def __str__(self) -> str:
        items = f"item {self.heading(self.items)}" if len(self.items) == 1 else f"{len(self.items)} item columns"
        parts = [f"transaction {self.heading(self.key)}"] * bool(self.key) + [items]
        parts += [f"time {self.heading(self.time)}"] * bool(self.time)
        parts += [f"{name.replace('_', ' ')} {self.heading([at])}" for name, at in self.details.items()]
        parts += [f"attribute {self.heading([at])}" for at in self.attributes]
        if self.within_cell == LIST_LITERAL:
            parts.append("its cells read as lists")
        elif self.within_cell:
            parts.append(f"its cells split at each {SEPARATOR_NAMES.get(self.within_cell, self.within_cell)}")
        return f"{_TITLES.get(self.shape, self.shape)}: {', '.join(parts)}"


def find_plan(
    names: Sequence[str], samples: Sequence[Sample], options: Options, within_cell: str | None = None
) -> Plan:
    """The plan that the options give, completed from usual headings that fit their columns' values."""
    table = _Table(tuple(map(clean_item, names)), samples, options)
    plan = table.plan(within_cell)
    details = {name: table.roles[name][0] for name in LINE_OPTIONS if table.roles[name]}
    if details and plan.shape != "long":
        raise InputError(f"{flag_of(next(iter(details)))} needs a row per item, but this is {plan}. Leave it out.")
    if plan.shape == "long" and "quantity" not in details and not options.no_quantity and (found := table.quantity()):
        details = {"quantity": found[0]} | details
    keys = [cell for at in plan.key for cell in samples[at] or ()]
    if rounded := next((cell for cell in keys if re.match(r"\d[.,]\d+E\+\d", cell)), None):
        raise InputError(f"A spreadsheet has rounded the key {shown(rounded)}. Export its column as text.")
    amounts = [samples[at] or () for name, at in details.items() if name in ("quantity", "price")]
    as_text = plan.key + (plan.items if plan.shape in ("long", "baskets") else ())
    return replace(
        plan,
        details=details,
        attributes=table.roles["attribute"],
        row_filter=table.row_filter.with_text(as_text) if table.row_filter else None,
        decimal_mark=options.decimal_mark or decimal_mark_of(amounts),
        keys_have_digits=bool(keys) and all(map(has_digit, keys[:-1] or keys)),
    )


def is_onehot(names: Sequence[str], samples: Sequence[Sample]) -> bool:
    """Whether these are one-hot columns, apart from any key and time."""
    return bool(_Table(tuple(names), samples, Options()).onehot_columns())


class _Table:
    """The search for a plan. `roles` has the columns found so far for each of COLUMN_OPTIONS."""

    def __init__(self, names: tuple[str, ...], samples: Sequence[Sample], options: Options) -> None:
        self.names, self.samples, self.options = names, samples, options
        self.roles = {name: positions(names, flag_of(name), getattr(options, name)) for name in COLUMN_OPTIONS}
        self.row_filter = RowFilter.of(names, samples, options)
        if set(self.roles["item"]) & {*self.roles["transaction"], *self.roles["time"]}:
            raise InputError("--item names a column that is also the --transaction or the --time. Choose another.")

    def plan(self, within_cell: str | None) -> Plan:
        roles, shape = self.roles, self.options.format
        if shape in ("attributes", "arff"):
            return self._plan("attributes", self._free())
        onehot = self.onehot_columns() if shape in (None, "onehot") and not roles["item"] else ()
        if not roles["time"] and not self.options.no_time:
            roles["time"] = self._time(onehot)
        if not roles["item"] and not onehot and shape != "onehot":
            roles["item"] = self._item()
        if not roles["transaction"]:
            roles["transaction"] = self._key(onehot)
        if roles["item"]:
            return self._with_item_column(within_cell)
        if onehot or shape == "onehot":
            return self._onehot(onehot)
        rest = self._free()
        slots = tuple(at for at in rest if not self._only_filtered(at) or has_digit(self.names[at]))
        if slots and numbering([self.names[at] for at in slots]) is not None and shape != "long":
            return self._plan("baskets", slots)
        if rest and shape == "baskets":
            return self._plan("baskets", rest)
        raise self._unclear("It isn't plain how to read this table")

    def onehot_columns(self) -> Columns:
        """The columns of flags or counts, if every other column is a key or a time. Items may have any name."""
        free = [at for at in self._free() if not mostly(self.samples[at], looks_like_date)]
        flags = [at for at in free if are_flags([self.samples[at]]) or not any(self.samples[at] or "x")]
        flags = [at for at in flags if self.names[at] or not any(self.names)]
        flags = [at for at in flags if at != 0 or not self._is_row_number()]
        rest = [at for at in free if at not in flags and not self._describes_row(at)]
        if not rest and any(not usual_headings([self.names[at]]) for at in flags):
            return tuple(flags) if are_flags([self.samples[at] for at in flags]) else ()
        if rest == [0] and len(flags) > 1 and len(self.samples[0] or ()) > 2 and self._is_id(0):
            return tuple(flags)
        counts = sorted(flags + rest)
        return tuple(counts) if are_counts([self.samples[at] for at in counts]) else ()

    def quantity(self) -> Columns:
        for pattern in (headings.QUANTITY, headings.UNITS):
            found = [at for at in self._headed(pattern) if mostly(self.samples[at], is_amount)]
            # A column that starts with empty cells may still hold returns.
            if found := found or [at for at in self._headed(pattern) if not any(self.samples[at] or ())]:
                return self._only(found, "quantity", {"no_quantity": True})
        return ()

    def _plan(self, shape: str, items: Columns, grouped: bool = False, within_cell: str | None = None) -> Plan:
        if not items:
            raise InputError(f"No column is left for the items. The columns are {listed(self.names)}.")
        return Plan(shape, self.names, items, self.roles["transaction"], self.roles["time"], grouped, within_cell)

    def _free(self, *also: str) -> Columns:
        """The columns that have content, and no role but those named."""
        taken = {at for name, columns in self.roles.items() if name not in also for at in columns}
        return tuple(
            at
            for at, sample in enumerate(self.samples)
            if at not in taken and (self.names[at] or sample is None or any(sample))
        )

    def _headed(self, pattern: re.Pattern[str], *also: str) -> list[int]:
        free = self._free("attribute", *also)
        return [at for at in free if self.samples[at] is not None and heads(pattern, self.names[at])]

    def _only(self, columns: Sequence[int], option: str, *others: Choice) -> Columns:
        if len(columns) > 1:
            found = " or ".join(shown(self.names[at] or at + 1) for at in columns)
            choices = [{option: reference(self.names, at)} for at in columns]
            named = [at for at in columns if heads(headings.ITEM_NAME, self.names[at])]
            if option == "item" and len(named) == 1 and not self.options.item_name:
                codes = [choice for at, choice in zip(columns, choices, strict=True) if at not in named]
                name = reference(self.names, named[0])
                choices = [*(choice | {"item_name": name} for choice in codes), {"item": name}]
            raise Doubt(f"{flag_of(option)} could be {found}.", [*choices, *others])
        return tuple(columns)

    def _unclear(self, problem: str) -> Doubt:
        message = f"{problem}. Its columns are {listed(self.names)}. A row per item needs --transaction and --item."
        return Doubt(message, table_choices(self.names, self.samples, self.options))

    def _only_filtered(self, at: int) -> bool:
        return bool(self.row_filter and at in self.row_filter.columns)

    def _is_row_number(self) -> bool:
        is_key = heads(headings.KEY, self.names[0]) and self._is_id(0)
        return is_key or (heads(headings.INDEX, self.names[0]) and any(self.names))

    def _is_id(self, at: int) -> bool:
        return never_repeats(self.samples[at]) and all(self.samples[at] or ())

    def _describes_row(self, at: int) -> bool:
        name, sample = self.names[at], self.samples[at]
        if mostly(sample, looks_like_clock) or (self._only_filtered(at) and not mostly(sample, is_number)):
            return True
        patterns = (headings.KEY, headings.TIME, headings.PERSON)
        return any(heads(pattern, name) for pattern in patterns) or (at == 0 and self._is_row_number())

    def _time(self, items: Columns) -> Columns:
        # The date may also be a part of the key.
        free = [at for at in self._free("transaction", "attribute") if at not in items]
        free = [at for at in free if not heads(headings.NOT_A_TIME, self.names[at])]
        clocks = [at for at in free if mostly(self.samples[at], looks_like_clock)]
        dates = [at for at in free if mostly(self.samples[at], looks_like_date)]
        named = [at for at in self._headed(headings.TIME, "transaction") if at in free and at not in clocks]
        named = [at for at in named if mostly(self.samples[at], has_digit)]
        undated = {"no_time": True}
        time = self._only([at for at in dates if at in named] or sorted({*dates, *named}), "time", undated)
        if time and not any(":" in re.sub(MIDNIGHT, "", cell) for cell in self.samples[time[0]] or ()):
            if len(clocks) > 1:
                date = reference(self.names, time[0])
                choices = [{"time": [date, reference(self.names, at)]} for at in clocks]
                raise Doubt("Several columns could be the time of day for --time.", [*choices, {"time": date}])
            time += tuple(clocks)
        return time

    def _item(self) -> Columns:
        if lists := [at for at in self._free() if self.samples[at] is None]:
            usual = [at for at in lists if usual_headings([self.names[at]])]
            return self._only(usual or lists + self._headed(headings.ITEM), "item")
        single = self._headed(headings.ITEM) or self._headed(headings.ITEM, "item_name")
        if self.options.format == "baskets":
            single = [at for at in single if mostly(self.samples[at], is_list_literal)]
        several = [at for at in self._headed(headings.BASKET) if not mostly(self.samples[at], str.isdecimal)]
        return self._only(single or several, "item")

    def _key(self, items: Columns) -> Columns:
        # "Sale" may head an amount, and a one-hot item may be called "ticket".
        keys = [at for at in self._headed(headings.KEY) if at not in items and not mostly(self.samples[at], is_money)]
        if keys:
            return self._only(keys, "transaction")
        item = self.roles["item"]
        packed = not item or heads(headings.BASKET, self.names[item[0]])
        return (0,) if 0 in self._free() and self._is_row_number() and packed and (not item or self._is_id(0)) else ()

    def _with_item_column(self, within_cell: str | None) -> Plan:
        item, key, shape = self.roles["item"], self.roles["transaction"], self.options.format
        cells, heading = self.samples[item[0]], shown(self.names[item[0]] or item[0] + 1)
        if cells is None:
            if shape == "long":
                raise Doubt(f"Column {heading} holds lists, so this is not long form.", [{"format": "baskets"}])
            return self._plan("baskets", item)
        one_row_each = never_repeats(list(zip(*(self.samples[at] or () for at in key), strict=True)))
        if shape != "long" and any(cells) and all(map(is_list_literal, filter(None, cells))):
            return self._plan("baskets", item, not one_row_each, LIST_LITERAL)
        if shape != "long" and within_cell:
            return self._plan("baskets", item, not one_row_each, within_cell)
        sign = next((sign for sign in SIGNS if any(sign in cell for cell in cells)), None)
        plural = heads(headings.BASKET, self.names[item[0]])
        spaced = any(" " in cell for cell in cells)
        numbers = spaced and all(re.fullmatch(r"[\d ]*", cell) for cell in cells)
        if shape == "baskets" or (shape is None and one_row_each and (sign or numbers) and (plural or not key)):
            if not (shape or plural or self.options.item):
                raise self._unclear("It isn't plain which column tells the transactions apart")
            return self._plan("baskets", item, within_cell=sign or WHITESPACE)
        if not key:
            raise self._unclear("It isn't plain which column tells the transactions apart")
        doubtful = (plural and spaced and not self.options.item) or (len(cells) > 1 and mostly(cells, holds_several))
        if shape is None and one_row_each and doubtful:
            raise Doubt(
                f"No transaction has two rows, and cells of {heading} seem to hold several items.",
                [{"format": "baskets", "item": reference(self.names, item[0])}, {"format": "long"}],
            )
        return self._plan("long", item, grouped=True)

    def _onehot(self, found: Columns) -> Plan:
        rest = self._free()
        items = tuple(at for at in rest if at in found) or tuple(at for at in rest if not self._describes_row(at))
        key = self.roles["transaction"]
        grouped = bool(key) and not all(heads(headings.INDEX, self.names[at]) for at in key)
        if labels := [at for at in rest if at not in items and not self._only_filtered(at) and not key][:1]:
            if not self._is_id(labels[0]):
                label = reference(self.names, labels[0])
                problem = f"Rows with the same {shown(label)} may be one transaction or several."
                raise Doubt(problem, [{"attribute": label}, {"transaction": label}])
            self.roles["transaction"] = tuple(labels)
        if any(self.names) and not all(self.names[at] for at in items):
            raise InputError("One-hot columns need a header that names each item. Add one.")
        plan = self._plan("onehot", items, grouped)
        last = self.names[items[-1]]
        if re.match(headings.TOTAL, last) and last not in self.options.ignore_item and self._adds_up(items):
            choice = {"ignore_item": [*self.options.ignore_item, last]}
            raise Doubt(f"Column {shown(last)} is a total, not an item.", [choice])
        return plan

    def _adds_up(self, columns: Columns) -> bool:
        """Whether the last column shows something just where one of the others does."""
        present = ([cell not in ("", "0", "0.0") for cell in self.samples[at] or ()] for at in columns)
        return all(row[-1] == any(row[:-1]) for row in zip(*present, strict=True))
