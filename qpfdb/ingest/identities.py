"""Labelled transactions that were seen before. One is known by its label and, with dates, its calendar day."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs, Mask
from qpfdb.core.records import DatasetRecord
from qpfdb.core.ticks import DAY, as_datetime
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.comparing import agree, stored_at, stored_hashes
from qpfdb.ingest.editing import NO_TIDS
from qpfdb.ingest.marks import days_of, identities_of, outlines_of
from qpfdb.ingest.merging import Merger
from qpfdb.ingest.pieces import Piece
from qpfdb.ingest.plans import Plan
from qpfdb.ingest.spill import Kept
from qpfdb.ingest.splicing import taken
from qpfdb.store import datasets, sources
from qpfdb.store.session import Session

_EXAMPLES = 3


class Identities:
    """Skips what is stored or was deleted, and deals with the conflicts or refuses them.

    `plans` has one for each piece of the input. `settle` is then given each of them again, in order. `removed` are
    the tids that the input's files take back, and `missing` those that their earlier versions had.
    """

    def __init__(
        self,
        session: Session,
        dataset: DatasetRecord,
        plans: Iterable[Plan],
        removed: Longs,
        missing: Longs,
        merger: Merger,
        on_conflict: str | None,
    ) -> None:
        self._merger, self._taken_back = merger, removed
        self._session, self._dataset, self._on_conflict = session, dataset, on_conflict
        self._deleted = sources.read_deleted(session, dataset.dataset_id) if dataset.revision else (NO_TIDS, NO_TIDS)
        self._pairs: deque[Kept[tuple[Longs, Longs, Mask]]] = deque()
        # The stored transactions that the input has unchanged. No other row of it replaces them or adds to them.
        self._is_matched = np.zeros(dataset.transactions + 1, np.bool_)
        for plan in plans if dataset.transactions else ():
            rows, tids = _namesakes(session, dataset, plan)
            same = agree(stored_at(session, dataset, tids), taken(plan.new, rows)) if len(rows) else rows > 0
            self._is_matched[tids[same]] = True
            self._pairs.append(Kept((rows, tids, same)))
        # One that is missing was withdrawn, unless the input has its identity with other content.
        self._withdrawn, self._withdrawn_identities = missing, stored_hashes(session, dataset, missing, identities_of)
        self.removed: list[Longs] = []
        self._examples: list[str] = []
        self._refused, self._has_conflicts = 0, False

    def settle(self, plan: Plan) -> None:
        rows, tids, same = self._pairs.popleft().get() if self._pairs else (NO_TIDS, NO_TIDS, NO_TIDS > 0)
        # A row that completes a half-written transaction takes its place.
        completes = np.isin(tids, self._taken_back)
        plan.places[rows[completes]] = tids[completes]
        rows, tids, same = rows[~completes], tids[~completes], same[~completes]
        # A label that is stored more than once is represented by its first transaction.
        unsettled = np.where(same, plan.continued[rows], ~self._is_matched[tids] & ~np.isin(rows, rows[same]))
        own, firsts = np.unique(rows[unsettled], return_index=True)
        self._merger.settle_known(plan, own, tids[unsettled][firsts], self._on_conflict)
        plan.skip(np.unique(rows[same]), "seen")
        if len(self._withdrawn):
            gone = ~np.isin(self._withdrawn_identities, identities_of(plan.new))
            self._withdrawn, self._withdrawn_identities = self._withdrawn[gone], self._withdrawn_identities[gone]
        conflicts, differing = rows[plan.wanted[rows]], plan.wanted[rows] & ~self._is_matched[tids]
        rows, tids = rows[differing], tids[differing]
        returning = self._skip_deleted(plan, conflicts)
        if self._on_conflict is None:
            if len(refused := np.union1d(conflicts, returning)):
                self._refused += len(refused)
                self._has_conflicts |= bool(len(conflicts))
                self._examples = [*self._examples, *_named(taken(plan.new, refused[:_EXAMPLES]))][:_EXAMPLES]
        elif self._on_conflict == "keep-both":
            plan.counts["doubled"] += len(np.unique(conflicts))
        elif len(rows):
            own, firsts = np.unique(rows, return_index=True)
            if self._on_conflict == "replace":
                plan.places[own] = tids[firsts]
                plan.counts["replaced"] += len(own)
                self.removed.append(tids)
            else:
                self._merger.merge(plan, own, tids[firsts])
        self._merger.note_added(plan)

    def finish(self, counts: Counter[str]) -> list[Piece]:
        """The stored transactions that further lines were merged into. Their old tids join `removed`."""
        if self._on_conflict is None and (self._refused or len(self._withdrawn)):
            raise self._refusal()
        if self._on_conflict == "replace":
            self.removed.append(self._withdrawn)
            counts["withdrawn"] += len(self._withdrawn)
        pieces, tids = self._merger.finish()
        self.removed.append(tids)
        return pieces

    def _skip_deleted(self, plan: Plan, conflicts: Longs) -> Longs:
        """Returns the rows that have a deleted transaction's identity, but another time or other items."""
        identities, outlines = self._deleted
        if not len(identities):
            return conflicts[:0]
        rows = np.flatnonzero(plan.wanted & np.isin(identities_of(plan.new), identities))
        same = np.isin(outlines_of(taken(plan.new, rows)), outlines)
        # With a stored namesake, the row is a conflict with that one unless it is the very one that was deleted.
        plan.skip(rows[same | (plan.continued[rows] & ~np.isin(rows, conflicts))], "deleted")
        return rows[plan.wanted[rows]]

    def _refusal(self) -> InputError:
        name, lost = self._dataset.name, ""
        if len(tids := self._withdrawn):
            listed = ", ".join(_named(stored_at(self._session, self._dataset, tids[:_EXAMPLES])))
            lost = f"no longer has {counted(len(tids), 'transaction')} that it had when it was last read"
            lost += f", such as {listed}"
        if not self._refused:
            return InputError(
                f"The input {lost}. Add --on-conflict replace to remove them from the dataset {name!r}, or keep-both "
                "to keep them."
            )
        amount, listed = counted(self._refused, "transaction"), f"such as {', '.join(self._examples)}"
        lost = lost and f" The input also {lost}; replace removes those."
        if not self._has_conflicts:
            return InputError(
                f"The input has other content for {amount} deleted from the dataset {name!r}, {listed}. To store the "
                f"new content add --on-conflict replace, or else leave those rows out with --filter.{lost}"
            )
        return InputError(
            f"The dataset {name!r} already holds {amount} of the input with other content, {listed}. Add "
            "--on-conflict replace if these are corrections, merge if they are further lines, or keep-both if the "
            f"labels are used again for other transactions.{lost}"
        )


def _namesakes(session: Session, dataset: DatasetRecord, plan: Plan) -> tuple[Longs, Longs]:
    """Each pair of a wanted row and a stored transaction with the same identity."""
    wanted, days = np.flatnonzero(plan.wanted), days_of(plan.new)
    assert plan.new.labels is not None
    reach = 0 if dataset.last_offset is None else 2 * DAY
    if not len(wanted) or (days is not None and days.min() > (dataset.last_moment or 0) + reach):
        return wanted[:0], wanted[:0]
    labels = plan.new.labels.take(wanted).cast(pa.string())
    positions, tids = datasets.namesakes(session, dataset, labels, None if days is None else days[wanted])
    return wanted[positions], tids


def _named(shown: Transactions) -> list[str]:
    assert shown.labels is not None
    examples = [repr(label) for label in shown.labels.cast(pa.string()).to_pylist()]
    if (days := days_of(shown)) is not None:
        examples = [
            f"{text} on {time_text(as_datetime(day))}" for text, day in zip(examples, days.tolist(), strict=True)
        ]
    return examples
