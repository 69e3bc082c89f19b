"""The ways in which rows that have no plain layout might be read, the likeliest first.

These only fill a refusal. Each is tried on the data before it is shown, and none is ever taken unasked.
"""

from __future__ import annotations

from collections.abc import Sequence

from qpfdb.ingest.readers import headings
from qpfdb.ingest.readers.headings import heads, reference, usual_headings
from qpfdb.ingest.readers.notes import Choice
from qpfdb.ingest.readers.options import Options
from qpfdb.ingest.readers.samples import (
    EVIDENCE_ROWS,
    Row,
    Sample,
    are_flags,
    are_onehot_below,
    columns_of,
    comes_in_runs,
    constant_column,
    even_rows,
    filled,
    has_digit,
    holds_several,
    is_money,
    is_number,
    is_time,
    may_be_onehot,
    mostly,
    never_recurs,
    never_repeats,
    repeat_items,
    starts_with_header,
    vary_in_length,
)
from qpfdb.ingest.readers.times import looks_like_unix_time

AS_BASKETS: Choice = {"format": "baskets", "no_header": True}


def row_choices(rows: Sequence[Row], options: Options, header: bool | None = None) -> list[Choice]:
    """For the rows of a file, from its header or its first row of data."""
    table = even_rows(rows)
    onehot = are_onehot_below(rows) and never_repeats(rows[0]) and not are_flags([rows[0]])
    if header is None:
        unlike = starts_with_header(table) if table else never_recurs(rows[0], rows[1:])
        unlike = onehot or (unlike and not mostly(rows[0], is_number))
        header = options.header or (unlike and not options.no_header)
    body = rows[header:]
    start = {"header": True} if header else {"no_header": True}
    leading = [choice if "temporal" in choice.values() else start | choice for choice in _leading_choices(body)]
    as_they_are = [{"format": "baskets", "header": True}] * header + [AS_BASKETS] * (not options.header)
    if onehot and header:
        return [start | {"format": "onehot"}, start | {"format": "attributes"}, *as_they_are]
    if not table:
        return leading + as_they_are
    names, columns = rows[0] if header else [""] * len(rows[0]), columns_of(table[header:], len(rows[0]))
    choices = [start | choice for choice in table_choices(names, columns, options)]
    if header and (repeat_items(body) or any(are_flags([column]) for column in columns[1:])):
        return choices  # As baskets, "yes" would be an item, whichever column it is in.
    if (constant := constant_column(table)) is not None and not header:
        return [AS_BASKETS | {"attribute": constant + 1}, *as_they_are]
    if are_flags(columns):
        return choices + as_they_are
    if vary_in_length(body) and not any(mostly(column, has_digit) for column in columns):
        return as_they_are + choices
    if never_repeats(columns[0]):
        return leading + choices + as_they_are
    return choices + leading * (not any(map(_is_key, columns))) + as_they_are


def _is_key(sample: Sequence[str]) -> bool:
    return comes_in_runs(sample) and len(set(sample)) > 1 and mostly(sample, has_digit) and not mostly(sample, is_time)


def _leading_choices(rows: Sequence[Row]) -> list[Choice]:
    """For baskets that start with an id, a time or both."""
    first, second = columns_of(rows, 2)
    times = [number for number, cells in enumerate((first, second), 1) if mostly(cells, is_time)]
    if 1 in times:
        return [{"format": "baskets", "time": times}]
    if not mostly(first, has_digit):
        return []
    ids: list[Choice] = [{"format": "baskets", "transaction": 1} | ({"time": times} if times else {})]
    return ids * never_repeats(first) + [{"format": "temporal"}] * (all(map(str.isdecimal, first)) and not times)


def table_choices(names: Sequence[str], samples: Sequence[Sample], options: Options) -> list[Choice]:
    """For a table whose columns are known, but not what they mean."""
    columns = {at: sample for at, sample in enumerate(samples) if sample and any(sample)}
    stamps = [at for at in columns if heads(headings.TIME, names[at]) and mostly(columns[at], looks_like_unix_time)]
    plain = {at: cells for at, cells in columns.items() if at not in stamps and not mostly(cells, is_time)}
    unheaded = [cells for at, cells in plain.items() if not usual_headings([names[at]])]
    names_items = any(heads(headings.ITEM, name) or heads(headings.BASKET, name) for name in names)
    if may_be_onehot(unheaded) and not names_items:
        return [{"format": "onehot"}, {"format": "attributes"}]
    amounts = [at for at in plain if mostly(plain[at], is_money) or heads(headings.QUANTITY, names[at])]
    choices = _long_choices(names, {at: cells for at, cells in plain.items() if at not in amounts}, options)
    if stamps and not options.date_format:
        choices = [choice | {"date_format": "unix"} for choice in choices]
    if options.item:
        return [*choices, {"format": "baskets"}]
    packed = [at for at, cells in plain.items() if mostly(cells, holds_several) and not mostly(cells, is_number)]
    packed += [at for at in plain if heads(headings.BASKET, names[at])]
    choices += [{"format": "baskets", "item": reference(names, at)} for at in packed[:1]]
    others = [at for at, cells in plain.items() if not are_flags([cells])]
    if 3 * len(others) < len(plain):
        choices.insert(0, {"format": "onehot", "attribute": [reference(names, at) for at in others]})
    elif all(mostly(cells, is_number) for cells in plain.values()) and sum("0" in cells for cells in unheaded) > 1:
        choices.append({"format": "onehot"})
    ids = [at for at in list(plain)[:1] if never_repeats(plain[at]) and len(plain[at]) > 3]
    attributes: Choice = {"format": "attributes"}
    attributes |= {"transaction": reference(names, ids[0])} if ids else {}
    if choices and any(_is_key(cells) and not are_flags([cells]) for cells in plain.values()):
        return choices
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return [attributes, *choices] if repeat_items(rows) else [*choices, attributes]


def _long_choices(names: Sequence[str], columns: dict[int, Sequence[str]], options: Options) -> list[Choice]:
    """A key has many values that repeat, at best in runs. An item has many values, at best words."""

    def as_key(at: int) -> tuple[bool, ...]:
        cells, distinct = columns[at], len(set(columns[at]))
        if heads(headings.ITEM, names[at]) or (are_flags([cells]) and not heads(headings.KEY, names[at])):
            return ()
        in_runs = comes_in_runs(cells) and (distinct > 2 or mostly(cells, has_digit))
        many = min(EVIDENCE_ROWS, len(cells) // 2 + 1) <= distinct < len(cells)
        return heads(headings.KEY, names[at]), in_runs, heads(headings.PERSON, names[at]), many

    def as_item(at: int) -> tuple[bool, bool, int]:
        return heads(headings.ITEM, names[at]), not mostly(columns[at], is_number), len(set(filled(columns[at])))

    keys = headings.positions(names, "--transaction", options.transaction)[:1]
    keys = keys or tuple(sorted((at for at in columns if any(as_key(at))), key=as_key, reverse=True))
    items = headings.positions(names, "--item", options.item) or sorted(columns, key=as_item, reverse=True)
    keys = tuple(at for at in keys if _is_key(columns.get(at, ()))) or keys
    pairs = [(key, item) for key in keys[:2] for item in [at for at in items if at != key][:2]]
    choices = [{"transaction": reference(names, key), "item": reference(names, item)} for key, item in pairs[:3]]
    return [{name: column for name, column in choice.items() if not getattr(options, name)} for choice in choices]
