"""Finding and storing a snapshot's association rules, with the options that would find them again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ragged
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.rule_options import RuleOptions
from qpfdb.counting.rules import find_rules, too_many_rules
from qpfdb.runs.item_lookup import known_ids
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store import rules as stored
from qpfdb.store.session import Session
from qpfdb.store.terms import Terms


def store_rules(session: Session, run: RunRecord, snapshot: Snapshot, given: Mapping[str, Any]) -> None:
    """Replace the snapshot's rules. For the whole window of a run with segments, replace those of each segment."""
    options = RuleOptions.parse(given)
    whole = StoredSnapshot(run, snapshot, StoredLedger(session, lookup.dataset_of(session, run)))
    known_ids(whole.ledger, options.rhs)
    replace_rules(whole, options)
    stored.record_options(session, run, snapshot, options.written)


def recompute_rules(session: Session, run: RunRecord, snapshot_number: int) -> None:
    """Find a snapshot's rules again from their stored options, after its patterns have changed.

    It needs the snapshot's rows in `rule_sets`, and does nothing without them. Any old rules are deleted.
    """
    if not (recorded := stored.options_of(session, run, snapshot_number)):
        return
    stored.delete_rules(session, run, snapshot_number)
    ledger = StoredLedger(session, lookup.dataset_of(session, run))
    for segment, written in recorded:
        # A segment may have no transactions left.
        for snapshot in runs.snapshots(session, run, ledger.time_kind, snapshot=snapshot_number, segment=segment):
            replace_rules(StoredSnapshot(run, snapshot, ledger), RuleOptions.parse(written))


def replace_rules(whole: StoredSnapshot, options: RuleOptions) -> None:
    """Find and store the rules, but not their options."""
    session, dataset, run, snapshot = whole.stored.session, whole.stored.dataset, whole.run, whole.snapshot
    parts = runs.segments(session, run, snapshot) if run.criteria.by and snapshot.segment is None else [snapshot]
    owners = Ragged.singles(whole.patterns["segment_id"].astype(np.int32))
    rows = owners.inverted(max((part.segment_id for part in parts), default=0) + 1)
    stored.delete_rules(session, run, snapshot.snapshot, snapshot.segment_id)
    writer, terms, total = stored.RuleWriter(session, run, snapshot), Terms(dataset, run.criteria.level), 0
    for part in parts:
        patterns, population = whole.patterns.take(rows[part.segment_id]), whole.of_segment(part).search.population
        sides, table, p_values = find_rules(patterns, population, part.transactions, options)
        if (total := total + len(p_values)) > options.max_rules:
            raise too_many_rules(options.max_rules)
        sides = PatternTable(terms.ids_of(session, sides.items, population.names), sides.columns)
        writer.add(part.segment_id, sides, table, p_values)
    terms.flush(session, dataset)
    writer.flush()
