"""Batches in input order -> whole transactions in time order.

Each rule is applied to one piece at a time. An input that fits in memory is the case with one piece.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import LimitError
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.pieces import NameSet, Piece, in_order
from qpfdb.ingest.readers.batches import (
    Batch,
    check_same_form,
    form_of,
    joined,
    joined_files,
    no_baskets,
    run_starts,
    with_settled_dates,
)
from qpfdb.ingest.readers.items import one_array
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.sales import REPEATS, check_one_day_each, first_on_several_days, sold
from qpfdb.ingest.readers.shared_keys import Parts, SharedKeys, whole_baskets
from qpfdb.ingest.spill import Kept, drained, first_round, in_groups, piece_bytes, size_of
from qpfdb.ingest.splicing import joined as joined_transactions


def assembled(batches: Iterable[Batch], job: Job) -> Transactions:
    return as_one(assembled_pieces(batches, job, canonical=True)[0])


def as_one(pieces: Sequence[Piece]) -> Transactions:
    parts = [piece.transactions for piece in pieces] or [no_baskets().transactions("none")]
    return joined_transactions(*parts) if len(parts) > 1 else parts[0]


def assembled_pieces(batches: Iterable[Batch], job: Job, canonical: bool) -> tuple[list[Piece], list[Kept[Parts]]]:
    """Pieces that are not empty, and the parts of the keys that are in several files.

    A place is a position in the input, and a source id is the number of a path.
    """
    groups, like = _gathered(with_settled_dates(batches, job.clock), job)
    count = len(groups)
    is_regrouped = like.may_share_keys and count > 1 and _keys_come_back(groups)
    sections, shared = _sections(groups, like), SharedKeys(job)
    pieces, repeats = list[Piece](), 0
    for batch in _sold(whole_baskets(_by_key(sections, count) if is_regrouped else sections, shared, job.notes), job):
        if count > 1:
            progress("Assembling transactions", min(len(pieces) / count, 1))
        found = batch.transactions(job.clock.kind)
        found = found.canonical() if canonical else found
        repeats += len(batch.baskets.values) - len(found.baskets.values)
        assert batch.lines is not None
        paths = None if batch.files is None else pa.array(job.path_numbers()[batch.files])
        pieces.append(Piece(found, batch.lines, paths))
    if like.times or is_regrouped or shared.found_any:
        pieces = in_order(pieces)
        job.notes.count(_count_late(pieces), "ordered by time, as {n} transaction{s} came after a later one")
    job.notes.count(repeats, REPEATS)
    return pieces, shared.parts


def _gathered(batches: Iterable[Batch], job: Job) -> tuple[list[list[Kept[Batch]]], Batch]:
    """All of the input in groups that each make a piece, and a batch with the columns that all are to have."""
    parts: list[Kept[Batch]] = []
    like = misfit = None
    names = NameSet()
    for batch in filter(len, batches):
        like = like or batch
        if form_of(batch) != form_of(like):
            misfit = misfit or batch
        elif batch.details.keys() - like.details.keys():
            like = replace(like, details={**like.details, **batch.details})
        names.add(batch.names)
        parts += _cut_to_size(batch)
    like = like or no_baskets()
    check_same_form(misfit or like, like)
    job.lacks_items = not len(names.distinct()) and like.long
    return in_groups(parts, [part.size for part in parts]), like


def _cut_to_size(batch: Batch) -> Iterator[Kept[Batch]]:
    if (count := min(-(-size_of(batch) // piece_bytes(sys.maxsize)), len(batch))) <= 1:
        yield Kept(batch)
        return
    for start, stop in pairwise(len(batch) * part // count for part in range(count + 1)):
        yield Kept(batch.take(np.arange(start, stop)).compacted())


def _sections(groups: list[list[Kept[Batch]]], like: Batch) -> Iterator[Batch]:
    """Each group as one batch, with no run of rows cut in two. Its `lines` number the baskets of the whole input."""
    held, first = no_baskets(), 0
    for group in drained(groups):
        batch = joined([held, *(part.get() for part in drained(group))], like)
        if like.long:
            batch = batch.merged_runs()
            batch, held = batch.split_last() if groups else (batch, held)
        if len(batch):
            yield replace(batch, lines=np.arange(first, first := first + len(batch)))


def _key_hashes(keys: pa.Array) -> Longs:
    from qpfdb.store.expressions import hashes_of  # Mining without a store needs no DuckDB otherwise.

    return hashes_of(keys)


def _keys_come_back(groups: Sequence[Sequence[Kept[Batch]]]) -> bool:
    """Whether some key may have rows in two groups, other than a run that goes on within its file."""
    count = 1 + len(groups) // 4  # A run takes at least four times the bytes of its hash.
    buckets: list[list[Kept[Longs]]] = [[] for _ in range(count)]
    last = None
    for group in groups:
        parts = [part.get() for part in group]
        keys, files = pa.concat_arrays([part.keys for part in parts]), joined_files(parts)
        first, end = ((keys[row], None if files is None else files[row]) for row in (0, -1))
        starts = run_starts(keys, files)[int(first == last) :]
        hashes, last = np.sort(_key_hashes(keys)[starts]), end
        del parts
        if (hashes[1:] == hashes[:-1]).any():
            return True
        bounds = hashes.searchsorted(np.arange(1, count) * (np.iinfo(np.int64).max // count))
        for bucket, part in zip(buckets, np.split(hashes, bounds), strict=True):
            bucket.append(Kept(part.copy()))
    every = (np.sort(np.concatenate([part.get() for part in bucket])) for bucket in drained(buckets))
    return any((hashes[1:] == hashes[:-1]).any() for hashes in every)


def _by_key(sections: Iterable[Batch], count: int) -> Iterator[Batch]:
    """The same runs in about so many batches, with all runs of a key in one batch, still in their order."""
    ways = first_round(count)
    for bucket in _buckets(sections, ways, 1):
        if ways == count:
            yield _joined(bucket)
        else:
            groups = in_groups(bucket, [part.size for part in bucket])
            yield from map(_joined, _buckets(map(_joined, drained(groups)), len(groups), ways))


def _buckets(sections: Iterable[Batch], ways: int, ways_before: int) -> Iterator[list[Kept[Batch]]]:
    buckets: list[list[Kept[Batch]]] = [[] for _ in range(ways)]
    for batch in sections:
        progress("Gathering the rows of each transaction")
        batch = replace(batch, details={name: one_array(column) for name, column in batch.details.items()})
        members = Ragged.singles((_key_hashes(batch.keys) // ways_before % ways).astype(np.int32)).inverted(ways)
        for bucket, rows in zip(buckets, members, strict=True):
            if len(rows):
                bucket.append(Kept(batch.take(rows.astype(np.int64)).compacted()))
    return filter(None, drained(buckets))


def _joined(parts: list[Kept[Batch]]) -> Batch:
    return joined([part.get() for part in drained(parts)])


def _sold(sections: Iterable[Batch], job: Job) -> Iterator[Batch]:
    """What was sold in each section. Faults wait for the end, so that the same one is named however it is cut."""
    suspects, too_large = [], None
    for batch in sections:
        if batch.long and (row := first_on_several_days(batch, job)) is not None:
            suspects.append(batch.take(np.array([row])).compacted())
        try:
            batch = no_baskets() if suspects or too_large else sold(batch, job)
        except LimitError as error:
            too_large = error
        if len(batch) and not too_large:
            yield batch
    if suspects:
        check_one_day_each(min(suspects, key=lambda suspect: suspect.line(0)), job)
    if too_large:
        raise too_large


def _count_late(pieces: Sequence[Piece]) -> int:
    """How many transactions, now that they are in order, go before one that the input had earlier."""
    late, lowest = 0, np.iinfo(np.int64).max
    for piece in reversed(pieces):
        places = piece.places[::-1]
        lowest_after = np.minimum(np.minimum.accumulate(places), lowest)
        late, lowest = late + int(np.count_nonzero(places > lowest_after)), lowest_after[-1]
    return late
