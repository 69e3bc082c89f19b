"""Parts of an input as they are read, and how they join."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.core.ragged import Longs, Mask, Ragged
from qpfdb.core.transactions import AMOUNT_SCALE, TimeKind, Transactions
from qpfdb.ingest.readers.items import check_item_count, distinct_names, first_valid
from qpfdb.ingest.readers.notes import BadRow, Notes
from qpfdb.ingest.readers.times import Clock, Times

AMOUNTS = ("quantity", "value")
KEY_JOINT = "\x1f"  # Between the columns of a key, so that ("a b", "c") differs from ("a", "b c").


@dataclass(frozen=True, eq=False)
class Batch:
    """Baskets in input order. In long form each is a run of rows, and others may share its key.

    `origin` followed by one of `lines` says where a basket starts. `details` becomes `Transactions.lines`, but here a
    basket may still repeat an item.
    """

    names: pa.Array
    baskets: Ragged
    origin: str = ""
    lines: Longs | None = None
    keys: pa.Array | None = None
    times: Times | None = None
    long: bool = False
    attributes: Mapping[str, pa.Array] = field(default_factory=dict)
    details: Mapping[str, pa.Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.baskets)

    def place(self, row: int) -> str:
        return f"{self.origin} {row + 1 if self.lines is None else self.lines[row]}"

    def label(self, row: int) -> str:
        assert self.keys is not None
        return self.keys[row].as_py().replace(KEY_JOINT, " / ")

    def take(self, rows: Longs) -> Batch:
        details = self.details
        if details:
            every: Any = np.arange(len(self.baskets.values))  # Not 32-bit, as a Ragged's values usually are.
            places = Ragged(self.baskets.offsets, every).take(rows)
            baskets = Ragged(places.offsets, self.baskets.values[places.values])
            details = {name: column.take(places.values) for name, column in details.items()}
        else:
            baskets = self.baskets.take(rows)
        return replace(
            self,
            baskets=baskets,
            lines=None if self.lines is None else self.lines[rows],
            keys=None if self.keys is None else self.keys.take(rows),
            times=self.times and self.times.take(rows),
            attributes={name: column.take(rows) for name, column in self.attributes.items()},
            details=details,
        )

    def keep_items(self, keep: Mask) -> Batch:
        """The same baskets, less the items where `keep` is false."""
        if keep.all():
            return self
        mask = pa.array(keep)
        details = {name: column.filter(mask) for name, column in self.details.items()}
        return replace(self, baskets=without_few(self.baskets, keep), details=details)

    def named(self, notes: Notes) -> Batch:
        """With names that are clean and distinct, and without empty items."""
        names, codes = distinct_names(self.names)
        check_item_count(len(names))
        if len(names) == len(self.names):
            return replace(self, names=names)
        batch = replace(self, names=names, baskets=self.baskets.mapped(codes))
        filled = batch.baskets.values >= 0
        notes.count(len(filled) - np.count_nonzero(filled), "skipped {n} empty cell{s}")
        return batch.keep_items(filled)

    def merged(self, starts: Longs) -> Batch:
        """Each stretch from one of `starts` to the next as one basket."""
        if len(starts) == len(self):
            return self
        return replace(
            self,
            baskets=Ragged(self.baskets.offsets[np.append(starts, len(self))], self.baskets.values),
            lines=starts + 1 if self.lines is None else self.lines[starts],
            keys=None if self.keys is None else self.keys.take(starts),
            times=self.times and self.times.merged(starts),
            attributes={name: first_valid(column, starts) for name, column in self.attributes.items()},
        )

    def merged_runs(self) -> Batch:
        """Neighbours with the same key as one basket."""
        assert self.keys is not None
        if len(self) < 2:
            return self
        changes = pc.indices_nonzero(pc.not_equal(self.keys[1:], self.keys[:-1])).to_numpy()
        return self.merged(np.append(0, changes.astype(np.int64) + 1))

    def transactions(self, kind: TimeKind) -> Transactions:
        labels = None if self.keys is None else pc.replace_substring(self.keys, KEY_JOINT, " / ")
        attributes = {name: column.cast(pa.string()) for name, column in self.attributes.items()}
        found = Transactions(self.names, self.baskets, labels, attributes=attributes, lines=self.details)
        if self.times is None or not len(self):
            return found
        return replace(found, times=self.times.wall_clock, time_kind=kind, utc_offsets=self.times.offsets)


def without_few(baskets: Ragged, keep: Mask) -> Ragged:
    """`keep_values`, in a way that is quicker when nearly all are kept."""
    dropped = np.searchsorted(np.flatnonzero(~keep), baskets.offsets)
    return Ragged(baskets.offsets - dropped, baskets.values[keep])


def no_baskets() -> Batch:
    return Batch(pa.array([], pa.string()), Ragged.of([]))


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch with the baskets of all. Their dates must be settled."""
    batches = [batch for batch in batches if len(batch)]
    if len(batches) <= 1:
        return batches[0] if batches else no_baskets()
    first = batches[0]
    for batch in batches:
        if _form(batch) != _form(first):
            raise InputError(
                f"{batch.place(0)}: this file has {_form(batch)}, but an earlier one has {_form(first)}. "
                "Load them as separate datasets, or give them the same columns."
            )
    coded = pa.concat_arrays([batch.names.cast(pa.large_string()) for batch in batches]).dictionary_encode()
    check_item_count(len(coded.dictionary))
    codes = coded.indices.to_numpy()
    # Filled in place: the baskets are the bulk of the memory.
    offsets = np.zeros(sum(map(len, batches)) + 1, np.int64)
    values = np.empty(sum(len(batch.baskets.values) for batch in batches), np.int32)
    row = 0
    for batch in batches:
        start, part = offsets[row], batch.baskets
        values[start : start + len(part.values)] = codes.take(part.values)
        offsets[row : row + len(part) + 1] = part.offsets + start
        codes, row = codes[len(batch.names) :], row + len(part)
    lines = [batch.lines for batch in batches if batch.lines is not None]
    times = [batch.times for batch in batches if batch.times]
    # The same options name the attributes in each file, though its headings may be spelled otherwise.
    attributes = zip(*(batch.attributes.values() for batch in batches), strict=True)
    details = dict.fromkeys(name for batch in batches for name in batch.details)
    return replace(
        first,
        names=coded.dictionary.cast(pa.string()),
        baskets=Ragged(offsets, values),
        lines=np.concatenate(lines) if len(lines) == len(batches) else None,
        keys=None if first.keys is None else pa.concat_arrays([batch.keys for batch in batches]),
        times=Times.concat(times) if times else None,
        attributes=dict(zip(first.attributes, map(pa.concat_arrays, attributes), strict=True)),
        details={name: _joined_detail(batches, name) for name in details},
    )


def _joined_detail(batches: Sequence[Batch], name: str) -> pa.Array | pa.ChunkedArray:
    if name not in AMOUNTS:
        return pa.concat_arrays([batch.details[name] for batch in batches])
    chunks: list[pa.Array] = []
    for batch in batches:
        # A quantity may be in one file and not in the next. It then counts 1.
        column = batch.details.get(name)
        column = pa.array(np.full(len(batch.baskets.values), AMOUNT_SCALE, np.int64)) if column is None else column
        chunks += getattr(column, "chunks", [column])
    # Amounts are large, and are copied anyway when they are summed.
    return pa.chunked_array(chunks, pa.int64())


def _form(batch: Batch) -> str:
    shape = "a row per item" if batch.long else "baskets" if batch.keys is None else "labelled baskets"
    return f"{shape} {'without' if batch.times is None else 'with'} times" + " and values" * ("value" in batch.details)


def with_settled_dates(batches: Iterable[Batch], clock: Clock) -> Iterator[Batch]:
    """Holds batches back until some date shows whether the day or the month comes first."""
    waiting: deque[Batch] = deque()
    doubt = None
    warned = False
    for batch in batches:
        if len(batch):
            waiting.append(batch)
        else:
            if doubt and waiting and not warned:
                note(f"{doubt.message} Waiting for a date that does.")
                warned = True
            yield batch
        while waiting:
            oldest = waiting[0]
            try:
                times = oldest.times and clock.resolved(oldest.times)
            except BadRow as bad:
                doubt = bad.at(oldest.place(bad.row))
                break
            yield replace(waiting.popleft(), times=times)
    if waiting and doubt:
        raise doubt
