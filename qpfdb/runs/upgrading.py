"""Completing the runs of a store that has just been migrated."""

from __future__ import annotations

import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import LimitError
from qpfdb.core.limits import DEFAULT_MAX_PATTERNS
from qpfdb.core.progress import progress
from qpfdb.core.rule_options import RuleOptions
from qpfdb.measures.coverage import Coverage
from qpfdb.measures.judging import judge
from qpfdb.runs.rules import replace_rules
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, patterns, rules, runs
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


def complete_rules(session: Session) -> None:
    """Give rules their p-values and their options. Those were not stored, so take the tightest that find the same."""
    for run in runs.find(session):
        ledger = StoredLedger(session, lookup.dataset_of(session, run))
        for number in rules.snapshots_with_rules(session, run):
            [snapshot] = runs.snapshots(session, run, ledger.time_kind, snapshot=number)
            stored, had = StoredSnapshot(run, snapshot, ledger), rules.extremes(session, run, snapshot)
            given: dict[str, object] = {"min_confidence": had.confidence, "max_rhs": had.rhs_length}
            given |= {"max_rules": 2 * had.rules} if had.rules > DEFAULT_MAX_PATTERNS else {}
            try:
                replace_rules(stored, replace(RuleOptions.parse(given), max_rules=had.rules))
            except LimitError:
                # Only a minimum lift can have left the other rules out.
                given["min_lift"] = had.lift
                replace_rules(stored, replace(RuleOptions.parse(given), max_rules=sys.maxsize))
            rules.record_options(session, run, snapshot, RuleOptions.parse(given).written)
