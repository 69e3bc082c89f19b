"""Labelled transactions that were seen before. One is known by its label and, with dates, its calendar day."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs
from qpfdb.core.records import DatasetRecord
from qpfdb.core.ticks import DAY, as_datetime
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.comparing import agree, stored_at
from qpfdb.ingest.editing import Edit
from qpfdb.ingest.marks import days_of, identities_of, outlines_of
from qpfdb.ingest.plans import Plan
from qpfdb.ingest.splicing import joined, merged, taken
from qpfdb.store import datasets, sources
from qpfdb.store.session import Session

_EXAMPLES = 3


def settle(session: Session, dataset: DatasetRecord, plan: Plan, on_conflict: str | None) -> None:
    """Skip what is stored or was deleted, and deal with the conflicts or refuse them."""
    if plan.new.labels is None:
        return
    rows, tids = _namesakes(session, dataset, plan)
    conflicts = rows
    if len(rows):
        same = agree(stored_at(session, dataset, tids), taken(plan.new, rows))
        plan.skip(np.unique(rows[same]), "seen")
        conflicts = rows[plan.wanted[rows]]
        differing = plan.wanted[rows] & ~np.isin(tids, tids[same])
        rows, tids = rows[differing], tids[differing]
    returning = _skip_deleted(session, dataset, plan, conflicts)
    if on_conflict is None:
        if len(returning) or len(conflicts):
            raise _refusal(session, dataset, plan, np.union1d(conflicts, returning), was_deleted=not len(conflicts))
        if len(plan.withdrawn):
            raise _withdrawal(session, dataset, plan.withdrawn)
    elif on_conflict == "keep-both":
        plan.counts["doubled"] += len(np.unique(conflicts))
    elif len(rows):
        # A label that is stored more than once is represented by its first transaction.
        own, firsts = np.unique(rows, return_index=True)
        if on_conflict == "replace":
            plan.places[own] = tids[firsts]
            plan.remove(tids)
            plan.counts["replaced"] += len(own)
        else:
            _merge(session, dataset, plan, own, tids[firsts])
    if on_conflict == "replace":
        plan.remove(plan.withdrawn)
        plan.counts["withdrawn"] += len(plan.withdrawn)


def _namesakes(session: Session, dataset: DatasetRecord, plan: Plan) -> tuple[Longs, Longs]:
    """Each pair of a wanted row and a stored transaction that stays, with the same identity."""
    wanted, days = np.flatnonzero(plan.wanted), days_of(plan.new)
    assert plan.new.labels is not None
    reach = 0 if dataset.last_offset is None else 2 * DAY
    if not (dataset.transactions and len(wanted)) or (
        days is not None and days.min() > (dataset.last_moment or 0) + reach
    ):
        return wanted[:0], wanted[:0]
    labels = plan.new.labels.take(wanted).cast(pa.string())
    positions, tids = datasets.namesakes(session, dataset, labels, None if days is None else days[wanted])
    stays = ~np.isin(tids, plan.removed)
    return wanted[positions[stays]], tids[stays]


def _skip_deleted(session: Session, dataset: DatasetRecord, plan: Plan, conflicts: Longs) -> Longs:
    """Returns the rows that have a deleted transaction's identity, but another time or other items."""
    if not dataset.revision:
        return conflicts[:0]
    identities, outlines = sources.read_deleted(session, dataset.dataset_id)
    if not len(identities):
        return conflicts[:0]
    rows = np.flatnonzero(plan.wanted & ~plan.rewritten & np.isin(identities_of(plan.new), identities))
    same = np.isin(outlines_of(taken(plan.new, rows)), outlines)
    # With a stored namesake, the row is a conflict with that one unless it is the very one that was deleted.
    plan.skip(rows[same | (plan.continued[rows] & ~np.isin(rows, conflicts))], "deleted")
    return rows[plan.wanted[rows]]


def _merge(session: Session, dataset: DatasetRecord, plan: Plan, rows: Longs, tids: Longs) -> None:
    distinct, groups = np.unique(tids, return_inverse=True)
    both = joined(stored_at(session, dataset, distinct), taken(plan.new, rows))
    source_ids = datasets.read_column_at(session, dataset, "source_id", distinct).combine_chunks()
    plan.merged = Edit(merged(both, np.concatenate([np.arange(len(distinct)), groups])), source_ids, distinct, distinct)
    plan.skip(rows, "merged")


def _examples(shown: Transactions) -> str:
    assert shown.labels is not None
    examples = [repr(label) for label in shown.labels.cast(pa.string()).to_pylist()]
    if (days := days_of(shown)) is not None:
        examples = [
            f"{text} on {time_text(as_datetime(day))}" for text, day in zip(examples, days.tolist(), strict=True)
        ]
    return f"such as {', '.join(examples)}"


def _lost_words(session: Session, dataset: DatasetRecord, tids: Longs) -> str:
    listed = _examples(stored_at(session, dataset, tids[:_EXAMPLES]))
    return f"no longer has {counted(len(tids), 'transaction')} that it had when it was last read, {listed}"


def _withdrawal(session: Session, dataset: DatasetRecord, tids: Longs) -> InputError:
    return InputError(
        f"The input {_lost_words(session, dataset, tids)}. Add --on-conflict replace to remove them from the dataset "
        f"{dataset.name!r}, or keep-both to keep them."
    )


def _refusal(session: Session, dataset: DatasetRecord, plan: Plan, rows: Longs, was_deleted: bool) -> InputError:
    amount, listed = counted(len(rows), "transaction"), _examples(taken(plan.new, rows[:_EXAMPLES]))
    lost = ""
    if len(plan.withdrawn):
        lost = f" The input also {_lost_words(session, dataset, plan.withdrawn)}; replace removes those."
    if was_deleted:
        return InputError(
            f"The input has other content for {amount} deleted from the dataset {dataset.name!r}, {listed}. "
            f"To store the new content add --on-conflict replace, or else leave those rows out with --filter.{lost}"
        )
    return InputError(
        f"The dataset {dataset.name!r} already holds {amount} of the input with other content, {listed}. Add "
        "--on-conflict replace if these are corrections, merge if they are further lines, or keep-both if the labels "
        f"are used again for other transactions.{lost}"
    )
