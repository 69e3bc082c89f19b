"""Verifying a store."""

from __future__ import annotations

import numpy as np

from qpfdb.runs.stored import StoredSnapshot
from qpfdb.store import checks, runs
from qpfdb.store.session import Session

_RECOUNTED = 10_000


def faults(session: Session) -> list[str]:
    """The tables' own faults or, if they have none, patterns whose measures the tidlists contradict."""
    if found := checks.faults(session):
        return found
    for run in runs.find(session):
        if runs.checkpoint(session, run)[0]:
            stored = StoredSnapshot.open(session, run.name, None)
            sample = stored.sample(_RECOUNTED)
            if len(sample) and not np.array_equal(stored.measure(sample.items), sample.measures):
                found.append(f"Run {run.name!r}: its newest patterns disagree with the tidlists.")
    return found
