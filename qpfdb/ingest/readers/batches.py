"""Parts of an input as they are read, and how they join."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.core.ragged import Ints, Longs, Mask, Ragged
from qpfdb.core.transactions import AMOUNT_SCALE, TimeKind, Transactions
from qpfdb.ingest.pieces import check_item_count
from qpfdb.ingest.readers.items import distinct_names, first_valid
from qpfdb.ingest.readers.notes import BadRow, Notes
from qpfdb.ingest.readers.times import Clock, Times
from qpfdb.ingest.spill import Kept
from qpfdb.ingest.splicing import joined_baskets, used_only, with_used_texts

AMOUNTS = ("quantity", "value")
KEY_JOINT = "\x1f"  # Between the columns of a key, so that ("a b", "c") differs from ("a", "b c").


@dataclass(frozen=True, eq=False)
class Batch:
    """Baskets in input order. In long form each is a run of rows, and others may share its key.

    `origin` followed by one of `lines` says where a basket starts. `details` becomes `Transactions.lines`, but here a
    basket may still repeat an item. In an input of several files, `files` has each basket's place in `Job.files`.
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
    files: Ints | None = None

    def __len__(self) -> int:
        return len(self.baskets)

    @property
    def may_share_keys(self) -> bool:
        """Whether baskets with the same key have to be looked at together."""
        return self.long or (self.keys is not None and self.files is not None)

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def place(self, row: int) -> str:
        return f"{self.origin} {self.line(row)}"

    def label(self, row: int) -> str:
        assert self.keys is not None
        return self.keys[row].as_py().replace(KEY_JOINT, " / ")

    def take(self, rows: Longs) -> Batch:
        if not self.details:
            return self.with_rows(rows, self.baskets.take(rows), {})
        offsets, entries = self.baskets.positions(rows)
        details = {name: column.take(entries) for name, column in self.details.items()}
        return self.with_rows(rows, Ragged(offsets, self.baskets.values[entries]), details)

    def with_rows(self, rows: Longs, baskets: Ragged, details: Mapping[str, pa.Array]) -> Batch:
        """These rows, with these for their items."""
        return replace(
            self,
            baskets=baskets,
            lines=None if self.lines is None else self.lines[rows],
            keys=None if self.keys is None else self.keys.take(rows),
            times=self.times and self.times.take(rows),
            attributes={name: column.take(rows) for name, column in self.attributes.items()},
            details=details,
            files=None if self.files is None else self.files[rows],
        )

    def split_last(self) -> tuple[Batch, Batch]:
        """All baskets but the last, without a copy of their items, and the last on its own."""
        last, cut = len(self) - 1, int(self.baskets.offsets[-2])
        before, after = ({name: column[part] for name, column in self.details.items()} for part in np.s_[:cut, cut:])
        return (
            self.with_rows(np.arange(last), self.baskets.slice(0, last), before),
            self.with_rows(np.array([last]), self.baskets.slice(last, last + 1), after).take(np.array([0])).compacted(),
        )

    def compacted(self) -> Batch:
        """Without the texts that it doesn't use, or those of the whole input would pile up."""
        names, codes = used_only(self.names, self.baskets.values)
        attributes, details = with_used_texts(self.attributes), with_used_texts(self.details)
        baskets = Ragged(self.baskets.offsets, codes)
        return replace(self, names=names, baskets=baskets, attributes=attributes, details=details)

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
            files=None if self.files is None else self.files[starts],
        )

    def merged_runs(self) -> Batch:
        """Neighbours with the same key and file as one basket."""
        return self if len(self) < 2 else self.merged(run_starts(self.keys, self.files))

    def transactions(self, kind: TimeKind) -> Transactions:
        labels = None if self.keys is None else pc.replace_substring(self.keys, KEY_JOINT, " / ")
        attributes = {name: column.cast(pa.string()) for name, column in self.attributes.items()}
        found = Transactions(self.names, self.baskets, labels, attributes=attributes, lines=self.details)
        if self.times is None or not len(self):
            return found
        return replace(found, times=self.times.wall_clock, time_kind=kind, utc_offsets=self.times.offsets)


def run_starts(keys: pa.Array, files: Ints | None) -> Longs:
    """The rows whose key or file differs from that of the row before."""
    changes = pc.not_equal(keys[1:], keys[:-1])
    if files is not None:
        changes = pc.or_(changes, pa.array(files[1:] != files[:-1]))
    return np.append(0, pc.indices_nonzero(changes).to_numpy().astype(np.int64) + 1)


def without_few(baskets: Ragged, keep: Mask) -> Ragged:
    """`keep_values`, in a way that is quicker when nearly all are kept."""
    dropped = np.searchsorted(np.flatnonzero(~keep), baskets.offsets)
    return Ragged(baskets.offsets - dropped, baskets.values[keep])


def no_baskets() -> Batch:
    return Batch(pa.array([], pa.string()), Ragged.of([]))


def joined(batches: Sequence[Batch], like: Batch | None = None) -> Batch:
    """One batch with the baskets of all, and with the columns of `like`. Their dates must be settled."""
    batches = [batch for batch in batches if len(batch)]
    if not batches:
        return no_baskets()
    first = like or batches[0]
    details = dict.fromkeys(name for batch in (first, *batches) for name in batch.details)
    if len(batches) == 1 and [*batches[0].attributes, *batches[0].details] == [*first.attributes, *details]:
        return batches[0]
    for batch in batches:
        check_same_form(batch, first)
    names, baskets = joined_baskets(batches)
    lines = [batch.lines for batch in batches if batch.lines is not None]
    times = [batch.times for batch in batches if batch.times]
    # The same options name the attributes in each file, though its headings may be spelled otherwise.
    attributes = zip(*(batch.attributes.values() for batch in batches), strict=True)
    return replace(
        first,
        names=names,
        baskets=baskets,
        lines=np.concatenate(lines) if len(lines) == len(batches) else None,
        keys=None if first.keys is None else pa.concat_arrays([batch.keys for batch in batches]),
        times=Times.concat(times) if times else None,
        attributes=dict(zip(first.attributes, map(pa.concat_arrays, attributes), strict=True)),
        details={name: _joined_detail(batches, name) for name in details},
        files=joined_files(batches),
    )


def joined_files(batches: Sequence[Batch]) -> Ints | None:
    files = [batch.files for batch in batches if batch.files is not None]
    return np.concatenate(files) if files else None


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


def check_same_form(batch: Batch, first: Batch) -> None:
    if form_of(batch) != form_of(first):
        raise InputError(
            f"{batch.place(0)}: this file has {form_of(batch)}, but an earlier one has {form_of(first)}. "
            "Load them as separate datasets, or give them the same columns."
        )


def form_of(batch: Batch) -> str:
    shape = "a row per item" if batch.long else "baskets" if batch.keys is None else "labelled baskets"
    return f"{shape} {'without' if batch.times is None else 'with'} times" + " and values" * ("value" in batch.details)


def with_settled_dates(batches: Iterable[Batch], clock: Clock) -> Iterator[Batch]:
    """Holds batches back until some date shows whether the day or the month comes first."""
    waiting: deque[Kept[Batch]] = deque()
    doubt, warned = None, False

    def settled(batch: Batch) -> Batch | None:
        nonlocal doubt
        try:
            return replace(batch, times=batch.times and clock.resolved(batch.times))
        except BadRow as bad:
            doubt = bad.at(batch.place(bad.row))
            return None

    for batch in batches:
        if not len(batch):
            if doubt and waiting and not warned:
                note(f"{doubt.message} Waiting for a date that does.")
                warned = True
            yield batch
            continue
        while waiting and (ready := settled(waiting[0].get())):
            waiting.popleft()
            yield ready
        if not waiting and (ready := settled(batch)):
            yield ready
        else:
            waiting.append(Kept(batch))
    if waiting and doubt:
        raise doubt
