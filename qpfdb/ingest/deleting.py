"""Deleting the transactions that an expression selects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord, Snapshot, user_time
from qpfdb.core.windows import Window
from qpfdb.ingest import editing
from qpfdb.ingest.comparing import stored_at
from qpfdb.ingest.marks import identities_of, outlines_of
from qpfdb.ingest.rereading import known_sources
from qpfdb.ingest.splicing import taken
from qpfdb.runs.stored import StoredLedger
from qpfdb.store import sources
from qpfdb.store.session import Session

_EXAMPLES = 5


@dataclass(frozen=True, repr=False)
class DeleteReport:
    """What a deletion removed, or would remove: how many, their span, the first labels, and what was recomputed."""

    transactions: int
    time_span: str | None = None
    labels: tuple[str, ...] = ()
    revised: tuple[Snapshot, ...] = ()

    def __repr__(self) -> str:
        span = f", from {self.time_span}" if self.time_span else ""
        examples = f", such as {', '.join(map(repr, self.labels))}" if self.labels else ""
        return f"{counted(self.transactions, 'transaction')}{span}{examples}"


def delete(session: Session, dataset: DatasetRecord, where: str, dry_run: bool) -> DeleteReport:
    if not isinstance(where, str) or not where.strip():
        raise InputError(
            "Say which transactions to delete, as in --where \"label = '536365'\". `qpfdb drop` deletes a dataset."
        )
    ledger = StoredLedger(session, dataset)
    tids = np.flatnonzero(ledger.passing(Window(1, dataset.transactions), where)) + 1
    if not len(tids):
        return DeleteReport(0)
    gone = stored_at(session, dataset, tids)
    assert gone.labels is not None
    labelled, span, revised = taken(gone, np.flatnonzero(gone.labels.is_valid())), None, []
    if gone.times is not None:
        span = " to ".join(time_text(user_time(int(time), gone.time_kind)) for time in gone.times[[0, -1]])
    if not dry_run:
        # What was read from each file must be on record before any of it goes.
        known_sources(session, dataset)
        sources.add_deleted(session, dataset.dataset_id, identities_of(labelled), outlines_of(labelled))
        sources.forget_contributions(session, dataset.dataset_id, identities_of(labelled))
        edit = editing.Edit([], tids)
        revised = editing.apply(session, dataset, ledger.names, edit, accept_leap=True)
    return DeleteReport(len(tids), span, tuple(gone.labels.drop_null()[:_EXAMPLES].to_pylist()), tuple(revised))
