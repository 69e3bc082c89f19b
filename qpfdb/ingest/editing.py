"""Adding, replacing and removing a dataset's transactions, and revising its runs in the same transaction."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from qpfdb import streams
from qpfdb.core.changes import Change
from qpfdb.core.errors import InputError, LimitError
from qpfdb.core.limits import MAX_ITEMS, MAX_TRANSACTIONS
from qpfdb.core.ragged import Longs, Mask
from qpfdb.core.records import DatasetRecord, Snapshot
from qpfdb.core.ticks import UNIT_LENGTHS
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.ingest.splicing import instants, joined, taken
from qpfdb.store import datasets, runs, tails, terms
from qpfdb.store.session import Session

_TIME_WORDS = {"none": "no times", "integer": "integer times", "timestamp": "dates"}
NO_TIDS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Edit:
    """Canonical transactions to add, with their source ids, and the tids to remove.

    Transactions are ordered by time and then by *place*: a stored one's tid, and for an added one the tid that it
    replaces or else one past the end. Unless some are removed, those added must be in time order.
    """

    added: Transactions
    source_ids: pa.Array | None
    places: Longs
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


def check_leaps(session: Session, dataset: DatasetRecord, times: Longs, accepted: bool) -> None:
    first, last = dataset.first_moment, dataset.last_moment
    held = None if first is None or last is None else (first, max(last, dataset.complete_through or last))
    for run in runs.find(session, dataset_id=dataset.dataset_id):
        if run.sizes:
            run.sizes.check_leaps(held, times, accepted)


def apply(session: Session, dataset: DatasetRecord, names: pa.Array, edit: Edit, accept_leap: bool) -> list[Snapshot]:
    """Store the edit, rewriting only the tail that it changes. Returns the snapshots that were recomputed."""
    added, first_tid, earliest = edit.added, int(edit.removed.min(initial=dataset.transactions + 1)), None
    if dataset.transactions + len(added) > MAX_TRANSACTIONS:
        raise LimitError(f"A dataset holds at most {MAX_TRANSACTIONS:,} transactions. Go on in a new --dataset.")
    if len(added) and added.times is not None:
        if added.utc_offsets is None and dataset.last_offset is not None:
            edit = replace(edit, added=replace(added, utc_offsets=np.full(len(added), dataset.last_offset, np.int32)))
        check_leaps(session, dataset, added.times, accept_leap)
        first_tid, earliest = min(first_tid, _first_moved_tid(session, dataset, edit)), int(added.times.min())
    if first_tid <= dataset.transactions:
        change = replace(_rewrite(session, dataset, names, edit, first_tid), earliest=earliest)
    elif len(added):
        change = Change(
            dataset, datasets.append(session, dataset, names, edit.added, edit.source_ids), first_tid, earliest
        )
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


def _first_moved_tid(session: Session, dataset: DatasetRecord, edit: Edit) -> int:
    """The first stored transaction that an added one may have to go before."""
    added = edit.added
    assert added.times is not None
    if dataset.last_moment is None:
        return 1
    # One that replaces another may go before others of the same time.
    replaces = bool((edit.places <= dataset.transactions).any())
    if not (replaces or are_late(dataset, added).any()):
        return dataset.transactions + 1
    earliest = int((added.times if dataset.last_offset is None else instants(added)).min())
    return datasets.first_tid_after(session, dataset, earliest - replaces)


def _rewrite(session: Session, dataset: DatasetRecord, names: pa.Array, edit: Edit, first_tid: int) -> Change:
    window = Window(first_tid, dataset.transactions)
    old, tids = datasets.read_transactions(session, dataset, window, names), np.arange(first_tid, window.last_tid + 1)
    both, places = joined(old, edit.added), np.concatenate([tids, edit.places])
    added_ids = pa.nulls(len(edit.added), pa.int32()) if edit.source_ids is None else edit.source_ids
    source_ids = pa.concat_arrays([datasets.read_column(session, dataset, window, "source_id"), added_ids])
    order = np.lexsort((places, instants(both)))
    order = order[~np.isin(order, edit.removed - first_tid)]
    # Those at the start that stay where they are need not be written again.
    moved = np.flatnonzero(order != np.arange(len(order)))
    stay = min(int(moved[0]) if len(moved) else len(order), len(old), int(edit.removed.min(initial=2**31)) - first_tid)
    order, after = order[stay:], tails.truncate(session, dataset, first_tid + stay - 1)
    if len(order):
        after = datasets.append(session, after, names, taken(both, order).canonical(), source_ids.take(order))
    if len(edit.removed):
        after = tails.tidy(session, after, np.unique(old.baskets.take(edit.removed - first_tid).values))
    return Change(dataset, after, first_tid + stay, places=places[order])
