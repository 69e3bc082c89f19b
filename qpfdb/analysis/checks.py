"""Verifying a store."""

from __future__ import annotations

import numpy as np

from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import checks, lookup, runs
from qpfdb.store.session import Session

# How many patterns are recounted in each segment, and in how many segments.
_RECOUNTED, _SEGMENTS = 10_000, 5


def faults(session: Session) -> list[str]:
    """Check the tables against each other. If they agree, recount patterns and report those that differ."""
    if found := checks.faults(session):
        return found
    for run in runs.find(session):
        if runs.checkpoint(session, run).snapshot:
            whole = lookup.snapshot_of(session, run, None)
            stored = StoredSnapshot(run, whole, StoredLedger(session, lookup.dataset_of(session, run)))
            parts = sorted(runs.segments(session, run, whole), key=lambda part: part.patterns)[-_SEGMENTS:]
            if not all(_recounts(stored.of_segment(part)) for part in (parts if run.criteria.by else [whole])):
                found.append(f"Run {run.name!r}: its newest patterns disagree with the tidlists.")
    return found


def _recounts(stored: StoredSnapshot) -> bool:
    sample = stored.sample(_RECOUNTED)
    counted = stored.count(sample.items).columns if len(sample) else {}
    return all(np.array_equal(sample[name], counted[name]) for name in counted.keys() & sample.columns.keys())
