"""Adding, replacing and removing a dataset's transactions, and revising its runs in the same transaction."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from qpfdb import streams
from qpfdb.core.changes import Change
from qpfdb.core.errors import InputError, LimitError
from qpfdb.core.limits import MAX_ITEMS, MAX_TRANSACTIONS
from qpfdb.core.ragged import Ints, Longs, Mask
from qpfdb.core.records import DatasetRecord, Snapshot
from qpfdb.core.ticks import UNIT_LENGTHS
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.comparing import stored_parts
from qpfdb.ingest.marks import common_start
from qpfdb.ingest.pieces import Piece, in_order, used_names
from qpfdb.ingest.spill import KeptColumn, drained
from qpfdb.ingest.splicing import instants, taken, with_offsets, with_used_texts
from qpfdb.store import datasets, runs, tails, terms
from qpfdb.store.session import Session

_TIME_WORDS = {"none": "no times", "integer": "integer times", "timestamp": "dates"}
NO_TIDS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Edit:
    """Pieces of canonical transactions to add, and the ascending tids to remove. `apply` uses up the list.

    Transactions are ordered by time and then by *place*: a stored one's tid, and for an added one the tid that it
    replaces or else one past the end. Unless some are removed, those added must be in time order.
    """

    added: list[Piece]
    removed: Longs


def check_fits(session: Session, dataset: DatasetRecord, added: Transactions) -> None:
    """Refuse transactions whose kind of time the dataset or its runs cannot take."""
    if not dataset.transactions:
        # The first transactions decide the kind of time, which any stream that waits for them must fit.
        for run in runs.find(session, dataset_id=dataset.dataset_id):
            run.check_times(added.time_kind)
    elif added.time_kind != dataset.time_kind:
        raise InputError(
            f"The dataset {dataset.name!r} has {_TIME_WORDS[dataset.time_kind]}, but the new transactions have "
            f"{_TIME_WORDS[added.time_kind]}. Read them with the same --time, or put them in another --dataset."
        )


def check_leaps(session: Session, dataset: DatasetRecord, times: Callable[[], Iterable[Longs]], accepted: bool) -> None:
    """`times` gives those that are to join the dataset, in parts."""
    first, last = dataset.first_moment, dataset.last_moment
    held = None if first is None or last is None else (first, max(last, dataset.complete_through or last))
    for run in runs.find(session, dataset_id=dataset.dataset_id):
        if run.sizes and run.sizes.is_timed:
            run.sizes.check_leaps(held, np.concatenate(list(map(run.sizes.pane_ends, times()))), accepted)


def apply(session: Session, dataset: DatasetRecord, names: pa.Array, edit: Edit, accept_leap: bool) -> list[Snapshot]:
    """Store the edit, rewriting only the tail that it changes. Returns the snapshots that were recomputed."""
    added, first_tid, earliest = edit.added, int(edit.removed.min(initial=dataset.transactions + 1)), None
    if dataset.transactions + sum(map(len, added)) > MAX_TRANSACTIONS:
        raise LimitError(f"A dataset holds at most {MAX_TRANSACTIONS:,} transactions. Go on in a new --dataset.")
    if added and added[0].transactions.times is not None:
        if dataset.last_offset is not None and added[-1].transactions.utc_offsets is None:
            added[:] = [
                Piece(with_offsets(piece.transactions, dataset.last_offset), piece.places, piece.source_ids)
                for piece in drained(added)
            ]
        check_leaps(session, dataset, lambda: map(_times, added), accept_leap)
        if dataset.transactions or dataset.complete_through is not None:
            first_tid = min(first_tid, *(_first_moved_tid(session, dataset, piece) for piece in added))
            earliest = min(int(_times(piece).min()) for piece in added)
    if first_tid <= dataset.transactions:
        change = replace(_rewrite(session, dataset, names, edit, first_tid), earliest=earliest)
    elif added:
        change = Change(dataset, _append(session, dataset, names, added), first_tid, earliest)
    else:
        return []
    if change.after.items > MAX_ITEMS:
        raise LimitError(
            f"A dataset holds at most {MAX_ITEMS:,} distinct items. Check that --item is the right column."
        )
    if change.first_stale_tid("category") is None:
        return []
    # Without runs, the mining code need not be loaded.
    revised = streams.revising.revise(session, change) if runs.find(session, dataset_id=dataset.dataset_id) else []
    terms.forget_vanished(session, change.after)
    return revised


def are_late(dataset: DatasetRecord, added: Transactions) -> Mask:
    """Which of these dated transactions are earlier than the dataset's last."""
    assert added.times is not None and dataset.last_moment is not None
    if dataset.last_offset is None or added.utc_offsets is None:
        return added.times < dataset.last_moment
    return instants(added) < dataset.last_moment - dataset.last_offset * UNIT_LENGTHS["second"]


def _times(piece: Piece) -> Longs:
    times = piece.transactions.times
    assert times is not None
    return times


def _append(session: Session, dataset: DatasetRecord, names: pa.Array, pieces: list[Piece]) -> DatasetRecord:
    parts = ((piece.transactions, piece.source_ids) for piece in drained(pieces))
    return datasets.append(session, dataset, names, used_names(pieces), parts, sum(map(len, pieces)))


def _first_moved_tid(session: Session, dataset: DatasetRecord, piece: Piece) -> int:
    """The first stored transaction that an added one may have to go before."""
    added = piece.transactions
    assert added.times is not None
    if dataset.last_moment is None:
        return 1
    # One that replaces another may go before others of the same time.
    replaces = bool((piece.places <= dataset.transactions).any())
    if not (replaces or are_late(dataset, added).any()):
        return dataset.transactions + 1
    earliest = int((added.times if dataset.last_offset is None else instants(added)).min())
    return datasets.first_tid_after(session, dataset, earliest - replaces)


def _rewrite(session: Session, dataset: DatasetRecord, names: pa.Array, edit: Edit, first_tid: int) -> Change:
    # Stored times without an offset take that of the first added one.
    offsets = edit.added[0].transactions.utc_offsets if edit.added else None
    tail, lost_items = _surviving(session, dataset, names, edit.removed, first_tid, offsets)
    # Those at the start that stay where they are need not be written again.
    last_stayer = int(edit.removed.min(initial=dataset.transactions + 1)) - 1
    moved, places = list[Piece](), KeptColumn()
    for piece in drained(in_order([*drained(tail), *drained(edit.added)])):
        if not moved:
            stay = min(common_start(piece.places, np.arange(len(piece)) + first_tid), last_stayer + 1 - first_tid)
            first_tid += stay
            if stay == len(piece):
                continue
            if stay:
                [piece] = piece.parts([np.arange(stay, len(piece))])
        moved.append(piece)
        places.append(piece.places)
    after = tails.truncate(session, dataset, first_tid - 1)
    if moved:
        after = _append(session, after, names, moved)
    if len(edit.removed):
        after = tails.tidy(session, after, lost_items)
    return Change(dataset, after, first_tid, places=places.whole())


def _surviving(
    session: Session, dataset: DatasetRecord, names: pa.Array, removed: Longs, first_tid: int, offsets: Ints | None
) -> tuple[list[Piece], Ints]:
    """The stored transactions from this tid on that are not removed, and the item ids of those that are."""
    pieces, is_lost = [], np.zeros(dataset.items, np.bool_)
    for window, old in stored_parts(session, dataset, range(first_tid, dataset.transactions + 1), names):
        start, stop = removed.searchsorted([window.first_tid, window.last_tid + 1])
        gone = removed[start:stop] - window.first_tid
        is_lost[old.baskets.take(gone).values] = True
        if len(rows := np.delete(np.arange(len(old)), gone)):
            kept = with_offsets(taken(old, rows).canonical(), None if offsets is None else int(offsets[0]))
            source_ids = datasets.read_column(session, dataset, window, "source_id").take(rows)
            pieces.append(Piece(replace(kept, lines=with_used_texts(kept.lines)), rows + window.first_tid, source_ids))
    return pieces, np.flatnonzero(is_lost).astype(np.int32)
