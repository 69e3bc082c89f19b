"""A file with labels that was written again in the same place, compared with what it held when it was last read."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qpfdb.core.records import DatasetRecord
from qpfdb.ingest.comparing import stored_hashes
from qpfdb.ingest.editing import NO_TIDS
from qpfdb.ingest.marks import marks_of
from qpfdb.ingest.plans import FilePlan
from qpfdb.ingest.spill import KeptColumn
from qpfdb.store import sources
from qpfdb.store.session import Session
from qpfdb.store.sources import REWRITTEN, SourceRecord

_READ_MARKS = 2**20


def before(source: SourceRecord, known: Sequence[SourceRecord]) -> list[SourceRecord]:
    """The earlier versions of a source, under any name that its file has had. `known` is oldest first."""
    paths, found = set(source.path_marks), []
    for each in reversed(known):
        if each.source_id < source.source_id and each.location.endswith(REWRITTEN) and each.path_marks[-1] in paths:
            paths.update(each.path_marks)
            found.append(each)
    return found


def compare(
    session: Session, dataset: DatasetRecord, versions: Sequence[SourceRecord], plan: FilePlan, marks: KeptColumn
) -> None:
    """Skip what has not changed in the file, and list the stored transactions that are missing from it.

    `versions` are the sources that have been at its path and their earlier versions, the newest last.
    """
    old = sources.read_marks(session, versions[-1])
    if not len(old):
        return
    old.sort()
    is_kept = np.zeros(len(old), np.bool_)  # At the first of equal marks.
    for first, part in marks.parts_from(0):
        places = old.searchsorted(part).clip(max=len(old) - 1)
        found = old[places] == part
        # Whatever has corrected these since is newer than they are.
        plan.seen[first : first + len(part)] |= found
        is_kept[places[found]] = True
    kept, parts = 0, [NO_TIDS]
    for start in range(0, len(old), _READ_MARKS):
        part = sources.read_marks(session, versions[-1], start, start + _READ_MARKS)
        found = is_kept[old.searchsorted(part)]
        # An export of the last few days moves on, so what it no longer starts with was not withdrawn.
        parts.append(part[~found & (kept + found.cumsum() > 0)])
        kept += int(np.count_nonzero(found))
    if 2 * kept < len(old):
        return
    source_ids = [each.source_id for each in versions]
    plan.earlier_readings.update(source_ids)
    if not len(lost := np.concatenate(parts)):
        return
    del old
    if len(lost := lost[~sources.were_read(session, dataset.dataset_id, lost, apart_from=source_ids)]):
        tids = np.sort(np.concatenate([sources.tids_from(session, each) for each in versions]))
        plan.missing = tids[np.isin(stored_hashes(session, dataset, tids, marks_of), lost)]
