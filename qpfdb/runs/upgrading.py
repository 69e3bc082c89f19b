"""Completing the runs of a store that has just been migrated."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from qpfdb.core.progress import progress
from qpfdb.measures.coverage import Coverage
from qpfdb.measures.judging import judge
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, patterns, runs
from qpfdb.store.session import Session

_UPDATE_ROWS = 2_000_000


def add_coverage(session: Session) -> None:
    """Measure the coverage of the patterns of runs with a period. It needs their tidlists, so SQL would be slow."""
    for run in runs.find(session):
        ledger = StoredLedger(session, lookup.dataset_of(session, run))
        snapshots = runs.snapshots(session, run, ledger.time_kind) if run.criteria.max_period else []
        waiting: list[pa.Table] = []
        for done, snapshot in enumerate(snapshots, 1):
            progress(f"Adding coverage to the run {run.name!r}", done / len(snapshots))
            stored = StoredSnapshot(run, snapshot, ledger)
            found = stored.patterns
            coverage = judge(Coverage(), stored.count(found.items), stored.search.population).columns
            keys = {"snapshot": np.full(len(found), snapshot.snapshot), "pattern_id": found["pattern_id"]}
            waiting.append(pa.table(keys | coverage))
            if done == len(snapshots) or sum(map(len, waiting)) > _UPDATE_ROWS:
                patterns.set_coverage(session, run, pa.concat_tables(waiting))
                waiting = []
