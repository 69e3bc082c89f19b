"""Blocks of a table's columns -> batches, whichever file or frame they came from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Mask, Ragged, offsets_of
from qpfdb.ingest.readers.amounts import Numbers, quantities_of, values_of
from qpfdb.ingest.readers.batches import KEY_JOINT, Batch
from qpfdb.ingest.readers.headings import TOTAL, sql_names
from qpfdb.ingest.readers.items import (
    as_text,
    cleaned,
    coded_text,
    encoded,
    first_valid,
    is_empty,
    is_list,
    mask_of,
    may_have_at_edge,
)
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.lists import list_items
from qpfdb.ingest.readers.notes import BadRow, Notes, first_true, shown
from qpfdb.ingest.readers.plans import LIST_LITERAL, Plan
from qpfdb.ingest.readers.samples import is_number

Result = TypeVar("Result")
NOT_ITEMS = "True and False are not items. For a column per item, add --format onehot."
FILTERED = "left out {n} row{s} by --filter"
_TRUE, _FALSE = {"true", "t", "yes", "y", "x"}, {"false", "f", "no", "n", "", "nan", "?"}
_LAST_SIGNS_OF_TOTALS = b"lsmLSM: "


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of the columns that a plan uses. `origin` followed by one of `lines` says where a row is."""

    columns: dict[int, pa.Array]
    origin: str
    lines: Longs
    # Where decimals are written with a comma, cells are parted by semicolons.
    commas_likely: bool = False

    def take(self, rows: Longs) -> Block:
        columns = {at: column.take(rows) for at, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def up_to_fault(self, convert: Callable[[Block], Result]) -> Iterator[Result]:
        """The result for all rows, if there are any. If one is bad: the result for those before it, then the error."""
        try:
            results = [convert(self)] if len(self.lines) else []
        except BadRow as bad:
            yield from self.take(np.arange(bad.row)).up_to_fault(convert)
            raise bad.at(f"{self.origin} {self.lines[bad.row]}") from None
        yield from results


def converted(block: Block, plan: Plan, job: Job) -> Iterator[Batch]:
    """The block's baskets. If a row is bad: those before it, then the error."""

    def filtered(block: Block) -> Block:
        if not plan.row_filter:
            return block
        keep = plan.row_filter.kept(block.columns, len(block.lines), block.commas_likely)
        job.notes.count(np.count_nonzero(~keep), FILTERED)
        return block.take(np.flatnonzero(keep))

    job.plan = plan
    if plan.grouped:
        block = _without_footers(block, plan, job.notes)
    for kept in block.up_to_fault(filtered):
        yield from kept.up_to_fault(partial(_batch, plan=plan, job=job))


def list_cells(lists: pa.Array) -> tuple[pa.Array, Ragged]:
    """The texts in an array of lists, and each list as positions among them. A null list is empty."""
    if lists.null_count or not (pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)):
        offsets = offsets_of(pc.list_value_length(lists).fill_null(0).to_numpy())
    else:
        offsets = np.subtract(lists.offsets.to_numpy(), lists.offsets[0].as_py(), dtype=np.int64)
    if pa.types.is_boolean(lists.type.value_type):
        raise InputError(NOT_ITEMS)
    texts, codes = encoded(lists.flatten())
    return texts, Ragged(offsets, codes)


def _batch(block: Block, plan: Plan, job: Job) -> Batch:
    times = job.clock.read([block.columns[at] for at in plan.time], plan.heading(plan.time)) if plan.time else None
    batch = Batch(*_items(block, plan), block.origin, block.lines, times=times, long=plan.grouped)
    batch = _with_counts(batch) if plan.shape == "orange" else replace(batch, details=_details(block, plan, job))
    batch = batch.named(job.notes)
    parts = [block.columns[at] for at in plan.key]
    starts = np.arange(len(batch))
    if batch.long:
        # Merging first leaves one key and one of each attribute to clean for each transaction.
        starts = np.flatnonzero(np.append(True, np.logical_or.reduce([_changes(part) for part in parts])))
        parts, batch = [part.take(starts) for part in parts], batch.merged(starts)
    parts = [cleaned(as_text(part)) for part in parts]
    for at, part in zip(plan.key, parts, strict=True):
        if batch.long and (row := first_true(is_empty(part))) is not None:
            problem = f"{plan.heading([at])} is empty, so the item has no transaction. Fill it in on every row."
            raise BadRow(int(starts[row]), problem)
    keys = pc.binary_join_element_wise(*parts, KEY_JOINT) if parts[1:] else parts[0] if parts else None
    attributes = {sql_names(plan.names)[at]: _attribute(block.columns[at], starts) for at in plan.attributes}
    return replace(batch, keys=keys, attributes=attributes)


def _items(block: Block, plan: Plan) -> tuple[pa.Array, Ragged]:
    """Texts, not yet cleaned, and each row's items as positions among them."""
    size, columns = len(block.lines), [block.columns[at] for at in plan.items]
    if plan.shape in ("onehot", "attributes"):
        names = [plan.names[at] or str(at + 1) for at in plan.items]
        if plan.shape == "attributes":
            return _attribute_items(columns, names, [at in plan.name_only for at in plan.items])
        holders = [np.flatnonzero(_present(column, name)) for column, name in zip(columns, names, strict=True)]
        by_item = Ragged(offsets_of(np.array(list(map(len, holders)))), np.concatenate(holders).astype(np.int32))
        return pa.array(names, pa.string()), by_item.inverted(size)
    if plan.within_cell == LIST_LITERAL:
        return list_cells(_parsed_lists(columns[0]))
    if plan.within_cell:
        return list_cells(pc.split_pattern(as_text(columns[0]), plan.within_cell))
    if is_list(columns[0].type):
        return list_cells(columns[0])
    texts, codes = encoded(columns[0] if len(columns) == 1 else pa.concat_arrays(map(as_text, columns)))
    return texts, Ragged(np.arange(size + 1) * len(columns), codes.reshape(len(columns), size).T.ravel())


def _attribute_items(columns: list[pa.Array], names: list[str], name_only: list[bool]) -> tuple[pa.Array, Ragged]:
    texts: list[str] = []
    codes = np.empty((len(columns[0]), len(columns)), np.int32)
    for at, (column, name) in enumerate(zip(columns, names, strict=True)):
        coded = coded_text(column)
        codes[:, at] = pc.add(coded.indices, len(texts)).fill_null(-1).to_numpy()
        texts += [name if name_only[at] else f"{name}={value}" for value in coded.dictionary.to_pylist()]
    cells = Ragged(np.arange(len(codes) + 1) * len(columns), codes.ravel())
    return pa.array(texts, pa.string()), cells.keep_values(cells.values >= 0)


def _parsed_lists(column: pa.Array) -> pa.Array:
    coded = as_text(column).dictionary_encode()
    lists = []
    for code, text in enumerate(coded.dictionary.to_pylist()):
        try:
            lists.append(list_items(text))
        except ValueError:
            problem = f"{shown(text)} is not a list of items in brackets, as the first cells are. Correct it."
            raise BadRow(coded.indices.index(code).as_py(), problem) from None
    return pa.array(lists, pa.large_list(pa.string())).take(coded.indices)


def _with_counts(batch: Batch) -> Batch:
    """Orange writes an item with its quantity as tea=2."""
    found = [re.fullmatch(r"(?s)(.*?)(?:=\s*(-?\d+\.?\d*)\s*)?", text) for text in batch.names.to_pylist()]
    names, counts = (pa.array([parts and parts[group] for parts in found], pa.string()) for group in (1, 2))
    try:
        quantities = quantities_of(Numbers.of(counts.take(batch.baskets.values), "point", commas_likely=False))
    except BadRow as bad:
        bad.row = int(batch.baskets.row_numbers()[bad.row])
        raise
    return replace(batch, names=names, details={"quantity": pa.array(quantities)})


def _details(block: Block, plan: Plan, job: Job) -> dict[str, pa.Array]:
    numbers = {}
    for name, advice in (("quantity", "add --no-quantity"), ("price", "name another --price")):
        if (at := plan.details.get(name)) is not None:
            numbers[name] = Numbers.of(block.columns[at], plan.decimal_mark, block.commas_likely)
            numbers[name].check(plan.heading([at]), f"Correct it, or {advice}.")
    details = {}
    if "quantity" in numbers:
        details["quantity"] = pa.array(quantities_of(numbers["quantity"]))
    if "price" in numbers:
        details["value"] = pa.array(values_of(numbers["price"], numbers.get("quantity")))
        job.notes.count(numbers["price"].count_empty(), "took the price as 0 in {n} row{s} that had none")
    for option, name in (("item_name", "name"), ("category", "category")):
        if option in plan.details:
            details[name] = coded_text(block.columns[plan.details[option]])
    return details


def _attribute(column: pa.Array, starts: Longs) -> pa.DictionaryArray:
    """The first value in each stretch of rows from one of `starts` to the next."""
    rows = starts
    if len(starts) < len(column) and (empty := is_empty(cleaned(as_text(column.take(starts))))).any():
        # Only the stretches that start with an empty cell are searched.
        searched = np.repeat(empty, np.diff(starts, append=len(column)))
        searched[starts] = True
        rows = np.flatnonzero(searched)
    found = first_valid(coded_text(column.take(rows)), np.searchsorted(rows, starts))
    if not mask_of(pc.ends_with(found.dictionary, ".0")).any():
        return found
    # A column of numbers with gaps is saved by pandas as floats.
    whole = pc.replace_substring_regex(found.dictionary, r"^(-?\d+)\.0$", r"\1").dictionary_encode()
    return pa.DictionaryArray.from_arrays(whole.indices.take(found.indices), whole.dictionary, safe=False)


def _changes(column: pa.Array) -> Mask:
    column = column if pa.types.is_integer(column.type) else as_text(column)
    return ~mask_of(pc.equal(column[1:], column[:-1]))


def _without_footers(block: Block, plan: Plan, notes: Notes) -> Block:
    """Totals and remarks have no item, and unlike an empty transaction no proper key or no time.

    Where the keys are numbers or codes, a row with "Total" for its key is one too.
    """
    items, keys = block.columns[plan.items[0]], block.columns[plan.key[0]]
    suspect, no_item = np.zeros((2, len(keys)), np.bool_)
    if (plan.keys_have_digits or plan.shape == "onehot") and not pa.types.is_integer(keys.type):
        suspect = may_have_at_edge(as_text(keys), _LAST_SIGNS_OF_TOTALS, end=True)
    if plan.shape != "onehot":
        no_item = is_empty(items) if items.type == pa.string() else mask_of(items.is_null(nan_is_null=True))
    if keys.type == items.type == pa.string():
        suspect |= is_empty(keys)
    rows = np.flatnonzero(suspect | no_item)
    if not len(rows):
        return block
    item_is_total = plan.shape == "long" and mask_of(pc.match_substring_regex(as_text(items.take(rows)), TOTAL))
    skipped = np.zeros(len(rows), np.bool_)
    for at in plan.key + plan.time:
        texts = cleaned(as_text(block.columns[at].take(rows)))
        skipped |= is_empty(texts) & (no_item[rows] | item_is_total) | mask_of(pc.match_substring_regex(texts, TOTAL))
    notes.count(skipped.sum(), "skipped {n} row{s} with no transaction or no time, such as a total")
    return block.take(np.delete(np.arange(len(block.lines)), rows[skipped])) if skipped.any() else block


def _present(column: pa.Array, name: str) -> Mask:
    if pa.types.is_boolean(column.type):
        return mask_of(column)
    texts, codes = encoded(column)
    quantities = np.array([_quantity(text.strip().lower()) for text in texts.to_pylist()])[codes]
    if (row := first_true(quantities < 0)) is not None:
        raise BadRow(
            row,
            f"column {shown(name)} holds {shown(texts[codes[row]].as_py())}, where one-hot data has true, false or "
            "a quantity of 0 or more. Correct it, or name it with --transaction, --time or --attribute.",
        )
    return quantities > 0


def _quantity(text: str) -> float:
    if is_number(text):
        return float(text.replace(",", "."))
    return 1 if text in _TRUE else 0 if text in _FALSE else -1
