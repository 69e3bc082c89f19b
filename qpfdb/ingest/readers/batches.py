"""Parts of an input as they are read, and how they join into transactions."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.core.ragged import Longs, Mask, Ragged
from qpfdb.core.transactions import TimeKind, Transactions
from qpfdb.ingest.readers.items import check_item_count
from qpfdb.ingest.readers.notes import BadRow
from qpfdb.ingest.readers.times import Clock

KEY_JOINT = "\x1f"  # Between the columns of a key, so that ("a b", "c") differs from ("a", "b c").


@dataclass(frozen=True, eq=False)
class Batch:
    """Baskets in input order. In long form each is a run of rows, and others may share its key.

    `times` has a row for each way to read the dates (see Clock); `mixed` marks baskets whose rows differ in
    time. `origin` followed by one of `lines` says where a basket starts.
    """

    names: pa.Array
    baskets: Ragged
    origin: str = ""
    lines: Longs | None = None
    keys: pa.Array | None = None
    times: Longs | None = None
    mixed: Mask | None = None
    long: bool = False

    def __len__(self) -> int:
        return len(self.baskets)

    def place(self, row: int) -> str:
        return f"{self.origin} {row + 1 if self.lines is None else self.lines[row]}"

    def take(self, rows: Longs) -> Batch:
        return replace(
            self,
            baskets=self.baskets.take(rows),
            lines=None if self.lines is None else self.lines[rows],
            keys=None if self.keys is None else self.keys.take(rows),
            times=None if self.times is None else self.times[:, rows],
            mixed=None if self.mixed is None else self.mixed[rows],
        )

    def merged(self, starts: Longs) -> Batch:
        """Each stretch from one of `starts` to the next as one basket, at its earliest time."""
        if len(starts) == len(self):
            return self
        times = mixed = None
        if self.times is not None:
            times = np.minimum.reduceat(self.times, starts, axis=1)
            mixed = (times != np.maximum.reduceat(self.times, starts, axis=1)).any(axis=0)
            if self.mixed is not None:
                mixed |= np.logical_or.reduceat(self.mixed, starts)
        return replace(
            self,
            baskets=Ragged(self.baskets.offsets[np.append(starts, len(self))], self.baskets.values),
            lines=starts + 1 if self.lines is None else self.lines[starts],
            keys=None if self.keys is None else self.keys.take(starts),
            times=times,
            mixed=mixed,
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
        if self.times is None or not len(self):
            return Transactions(self.names, self.baskets, labels)
        return Transactions(self.names, self.baskets, labels, self.times[0], kind)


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
    whole = replace(first, names=coded.dictionary.cast(pa.string()), baskets=Ragged(offsets, values))
    lines = [batch.lines for batch in batches if batch.lines is not None]
    times = [batch.times for batch in batches if batch.times is not None]
    mixed = [np.zeros(len(batch), np.bool_) if batch.mixed is None else batch.mixed for batch in batches]
    return replace(
        whole,
        lines=np.concatenate(lines) if len(lines) == len(batches) else None,
        keys=None if first.keys is None else pa.concat_arrays([batch.keys for batch in batches]),
        times=np.concatenate(times, axis=1) if times else None,
        mixed=np.concatenate(mixed),
    )


def _form(batch: Batch) -> str:
    shape = "a row per item" if batch.long else "baskets" if batch.keys is None else "labelled baskets"
    return f"{shape} {'without' if batch.times is None else 'with'} times"


def with_settled_dates(batches: Iterable[Batch], clock: Clock) -> Iterator[Batch]:
    """Holds batches back until some date shows whether the day or the month comes first."""
    waiting: deque[Batch] = deque()
    doubt = None
    warned = False
    for batch in batches:
        if len(batch):
            waiting.append(batch)
        else:
            if waiting and not warned:
                note(f"{doubt} Waiting for a date that does.")
                warned = True
            yield batch
        while waiting:
            oldest = waiting[0]
            try:
                times = None if oldest.times is None else clock.resolved(oldest.times)[None]
            except BadRow as bad:
                doubt = bad.at(oldest.place(bad.row))
                break
            yield replace(waiting.popleft(), times=times)
    if waiting and doubt:
        raise doubt
