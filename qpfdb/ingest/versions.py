"""A file with labels that was written again in the same place, compared with what it held when it was last read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qpfdb.core.ragged import Longs
from qpfdb.core.records import DatasetRecord
from qpfdb.ingest.comparing import stored_at
from qpfdb.ingest.editing import NO_TIDS
from qpfdb.ingest.marks import identities_of, marks_of
from qpfdb.ingest.plans import Plan
from qpfdb.store import sources
from qpfdb.store.session import Session
from qpfdb.store.sources import SourceRecord


def compare(
    session: Session, dataset: DatasetRecord, versions: Sequence[SourceRecord], plan: Plan, rows: Longs, marks: Longs
) -> None:
    """Skip these rows of the plan where the file has not changed, and list the stored transactions that it has lost.

    `versions` are the sources that have been at its path, the newest last.
    """
    old = sources.read_marks(session, versions[-1])
    # Whatever has corrected these since is newer than they are.
    plan.skip(rows[np.isin(marks, old)], "seen")
    kept = np.isin(old, marks)
    if not len(old) or 2 * np.count_nonzero(kept) < len(old):
        return
    # An export of the last few days moves on, so what it no longer starts with was not withdrawn.
    start = int(kept.argmax())
    lost = old[start:][~kept[start:]]
    if len(lost):
        lost = lost[~sources.were_read(session, dataset.dataset_id, lost, apart_from=versions)]
    tids = np.concatenate([sources.tids_from(session, each) for each in versions]) if len(lost) else NO_TIDS
    if len(tids):
        stored = stored_at(session, dataset, tids)
        is_gone = np.isin(marks_of(stored), lost) & ~np.isin(identities_of(stored), identities_of(plan.new))
        plan.withdrawn = np.union1d(plan.withdrawn, tids[is_gone])
