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
import pyarrow.compute as pc

from qpfdb.core.errors import LimitError
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.pieces import NameSet, Piece, in_order
from qpfdb.ingest.readers.batches import Batch, check_same_form, form_of, joined, no_baskets, with_settled_dates
from qpfdb.ingest.readers.items import mask_of, one_array
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.notes import Notes
from qpfdb.ingest.readers.sales import REPEATS, check_one_day_each, first_on_several_days, sold
from qpfdb.ingest.spill import Kept, drained, first_round, in_groups, piece_bytes, size_of
from qpfdb.ingest.splicing import joined as joined_transactions

# While several files are joined, each basket's file is an attribute. No column can have this name.
FILE = ""


def assembled(batches: Iterable[Batch], job: Job) -> Transactions:
    return as_one(assembled_pieces(batches, job, canonical=True))


def as_one(pieces: Sequence[Piece]) -> Transactions:
    parts = [piece.transactions for piece in pieces] or [no_baskets().transactions("none")]
    return joined_transactions(*parts) if len(parts) > 1 else parts[0]


def assembled_pieces(batches: Iterable[Batch], job: Job, canonical: bool) -> list[Piece]:
    """Pieces that are not empty. A place is a position in the input, and a source id is a file's number."""
    groups, like = _gathered(with_settled_dates(batches, job.clock), job)
    count = len(groups)
    is_regrouped = like.long and count > 1 and _keys_come_back(groups)
    sections = _sections(groups, like)
    pieces, repeats = list[Piece](), 0
    for batch in _sold(_by_key(sections, count) if is_regrouped else sections, job):
        if count > 1:
            progress("Assembling transactions", min(len(pieces) / count, 1))
        attributes = dict(batch.attributes)
        files, found = attributes.pop(FILE, None), replace(batch, attributes=attributes).transactions(job.clock.kind)
        found = found.canonical() if canonical else found
        repeats += len(batch.baskets.values) - len(found.baskets.values)
        assert batch.lines is not None
        pieces.append(Piece(found, batch.lines, files))
    if like.times or is_regrouped:
        pieces = in_order(pieces)
        job.notes.count(_count_late(pieces), "ordered by time, as {n} transaction{s} came after a later one")
    job.notes.count(repeats, REPEATS)
    return pieces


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
    """Whether some key may have rows in two groups, other than a run that goes on from one to the next."""
    count = 1 + len(groups) // 4  # A run takes at least four times the bytes of its hash.
    buckets: list[list[Kept[Longs]]] = [[] for _ in range(count)]
    last = None
    for group in groups:
        keys = pa.concat_arrays([part.get().keys for part in group])
        hashes = _key_hashes(keys)
        starts = np.append(keys[0] != last, mask_of(pc.not_equal(keys[1:], keys[:-1])))
        hashes, last = np.sort(hashes[starts]), keys[-1]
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
        if batch.long:
            batch = _grouped(batch, job.notes)
            if (row := first_on_several_days(batch, job)) is not None:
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


def _grouped(runs: Batch, notes: Notes) -> Batch:
    """One basket for each key, in order of first appearance."""
    assert runs.keys is not None
    scattered = np.zeros(len(runs), np.bool_)
    if not _ascend(runs.keys) and len((coded := runs.keys.dictionary_encode()).dictionary) < len(runs):
        by_key = Ragged.singles(coded.indices.to_numpy()).inverted(len(coded.dictionary))
        scattered = by_key.lengths > 1
        keyless = replace(runs, keys=None).take(by_key.values.astype(np.int64))
        runs = replace(keyless.merged(by_key.offsets[:-1]), keys=coded.dictionary)
    notes.count(scattered.sum(), "gathered {n} transaction{s} from rows that were not adjacent")
    if runs.times:
        mixed = runs.times.earliest[0] != runs.times.latest[0]
        notes.count(
            (mixed & scattered).sum(),
            "{n} key{s} came back at another time; if keys are reused, add the date or the till to --transaction",
        )
        notes.count(mixed.sum(), "gave {n} transaction{s} whose rows differ in time the earliest of them")
    return runs


def _ascend(keys: pa.Array) -> bool:
    """Keys that count up are distinct, which saves hashing them."""
    growth = np.diff(pc.binary_length(keys).to_numpy())
    return bool(np.where(growth == 0, mask_of(pc.greater(keys[1:], keys[:-1])), growth > 0).all())


def _count_late(pieces: Sequence[Piece]) -> int:
    """How many transactions, now that they are in order, go before one that the input had earlier."""
    late, lowest = 0, np.iinfo(np.int64).max
    for piece in reversed(pieces):
        places = piece.places[::-1]
        lowest_after = np.minimum(np.minimum.accumulate(places), lowest)
        late, lowest = late + int(np.count_nonzero(places > lowest_after)), lowest_after[-1]
    return late
