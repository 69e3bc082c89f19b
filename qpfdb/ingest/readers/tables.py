"""Blocks of a table's columns -> batches, whichever file or frame they came from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Mask, Ragged, offsets_of
from qpfdb.ingest.readers.batches import KEY_JOINT, Batch
from qpfdb.ingest.readers.columns import FALSE, NUMBER, TOTAL, TRUE, Plan
from qpfdb.ingest.readers.items import as_text, cleaned, encoded, is_list, mask_of, named
from qpfdb.ingest.readers.notes import BadRow, Notes, first_true, shown
from qpfdb.ingest.readers.options import Options
from qpfdb.ingest.readers.times import Clock

NOT_ITEMS = "True and False are not items. For a column per item, add --format onehot."


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of the columns that a plan uses. `origin` followed by one of `lines` says where a row is."""

    columns: dict[int, pa.Array]
    origin: str
    lines: Longs

    def take(self, rows: Longs) -> Block:
        return Block({at: column.take(rows) for at, column in self.columns.items()}, self.origin, self.lines[rows])


@dataclass
class Job:
    """What lasts through the reading of one input, which may be several files."""

    options: Options
    notes: Notes = field(default_factory=Notes)

    def __post_init__(self) -> None:
        self.clock = Clock(self.options.date_format)


def converted(block: Block, plan: Plan, job: Job) -> Iterator[Batch]:
    """The block's baskets. If a row is bad: those before it, then the error."""
    if plan.grouped:
        block = _without_footers(block, plan, job.notes)
    error = None
    while len(block.lines):
        try:
            batch = _batch(block, plan, job)
        except BadRow as bad:
            error = bad.at(f"{block.origin} {block.lines[bad.row]}")
            block = block.take(np.arange(bad.row))
        else:
            yield batch
            break
    if error:
        raise error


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
    size = len(block.lines)
    columns = [block.columns[at] for at in plan.items]
    times = job.clock.read([block.columns[at] for at in plan.time], plan.heading(plan.time)) if plan.time else None
    if plan.shape == "onehot":
        texts = pa.array([plan.names[at] for at in plan.items], pa.string())
        holders = [np.flatnonzero(_present(block.columns[at], plan.names[at])) for at in plan.items]
        by_item = Ragged(
            offsets_of(np.array([len(rows) for rows in holders])), np.concatenate(holders).astype(np.int32)
        )
        cells = by_item.inverted(size)
    elif is_list(columns[0].type):
        texts, cells = list_cells(columns[0])
    else:
        texts, codes = encoded(columns[0] if len(columns) == 1 else pa.concat_arrays(map(as_text, columns)))
        cells = Ragged(np.arange(size + 1) * len(columns), codes.reshape(len(columns), size).T.ravel())
    names, baskets = named(texts, cells, job.options.ignore_item, job.notes)
    batch = Batch(names, baskets, block.origin, block.lines, times=times, long=plan.grouped)
    if not plan.key:
        return batch
    parts = [block.columns[at] for at in plan.key]
    starts = np.arange(size)
    if batch.long:
        # Merging first leaves one key a transaction to clean.
        starts = np.flatnonzero(np.append(True, np.logical_or.reduce([_changes(part) for part in parts])))
        parts, batch = [part.take(starts) for part in parts], batch.merged(starts)
    parts = [cleaned(as_text(part)) for part in parts]
    for at, part in zip(plan.key, parts, strict=True):
        if batch.long and (row := first_true(_empty(part))) is not None:
            problem = f"{plan.heading([at])} is empty, so the item has no transaction. Fill it in on every row."
            raise BadRow(int(starts[row]), problem)
    return replace(batch, keys=parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, KEY_JOINT))


def _changes(column: pa.Array) -> Mask:
    column = column if pa.types.is_integer(column.type) else as_text(column)
    return ~mask_of(pc.equal(column[1:], column[:-1]))


def _empty(texts: pa.Array) -> Mask:
    return pc.binary_length(texts).to_numpy() == 0


def _without_footers(block: Block, plan: Plan, notes: Notes) -> Block:
    """Totals and remarks have no item, and unlike an empty transaction no proper key or no time."""
    items = block.columns[plan.items[0]]
    if plan.shape == "onehot":
        rows = np.flatnonzero(mask_of(pc.match_substring_regex(as_text(block.columns[plan.key[0]]), TOTAL)))
    else:
        rows = np.flatnonzero(_empty(items) if items.type == pa.string() else mask_of(items.is_null(nan_is_null=True)))
    if not len(rows):
        return block
    skipped = np.zeros(len(rows), np.bool_)
    for at in plan.key + plan.time:
        texts = cleaned(as_text(block.columns[at].take(rows)))
        skipped |= _empty(texts) | mask_of(pc.match_substring_regex(texts, TOTAL))
    notes.count(skipped.sum(), "skipped {n} row{s} with no item and no transaction or time, such as a total")
    return block.take(np.delete(np.arange(len(block.lines)), rows[skipped])) if skipped.any() else block


def _present(column: pa.Array, name: str) -> Mask:
    if pa.types.is_boolean(column.type):
        return mask_of(column)
    texts, codes = encoded(column)
    quantities = np.array([_quantity(text.strip().lower()) for text in texts.to_pylist()])[codes]
    if (row := first_true(quantities < 0)) is not None:
        raise BadRow(
            row,
            f"column {shown(name)} holds {shown(texts[codes[row]].as_py())}, where one-hot data has "
            "true, false or a quantity of 0 or more. Correct it, or name it with --transaction or --time.",
        )
    return quantities > 0


def _quantity(text: str) -> float:
    if NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    return 1 if text in TRUE else 0 if text in FALSE else -1
