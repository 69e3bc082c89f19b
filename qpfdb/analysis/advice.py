"""Saying which settings would find something when a run finds nothing, or what distorts what it found."""

from __future__ import annotations

from qpfdb.analysis.relaxations import idle_ticks
from qpfdb.analysis.remedies import Change, remedies
from qpfdb.core.options import option_text
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.core.spelling import flag_of
from qpfdb.core.ticks import unit_noun
from qpfdb.runs.huge_baskets import cause_of_result
from qpfdb.runs.item_lookup import about_unknown
from qpfdb.runs.searching import Search
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store.session import Session

# A result smaller than this needs no warning, and a sample of this size tells enough about a larger one.
_FEW_PATTERNS, _SAMPLE = 20, 2_000


def advice(session: Session, run: RunRecord, snapshot: Snapshot) -> str:
    if snapshot.overflowed:
        return lookup.overflow_words(snapshot)
    stored = StoredSnapshot(run, snapshot, StoredLedger(session, lookup.dataset_of(session, run)))
    if run.criteria.by and snapshot.segment is None and (parts := runs.segments(session, run, snapshot)):
        largest = max(parts, key=lambda part: (part.patterns, part.transactions))
        said = _advice(stored.of_segment(largest))
        return said and f"In the segment {largest.segment!r}: {said}"
    return _advice(stored)


def _advice(stored: StoredSnapshot) -> str:
    if not stored.snapshot.patterns:
        return _what_to_relax(stored)
    if stored.snapshot.patterns < _FEW_PATTERNS:
        return ""
    return cause_of_result(stored.search, lambda: stored.sample(_SAMPLE)) or ""


def _what_to_relax(stored: StoredSnapshot) -> str:
    criteria, snapshot, search = stored.run.criteria, stored.snapshot, stored.search
    if unknown := about_unknown(stored.ledger, criteria.require, "to --require", criteria.level):
        return unknown
    if not len(snapshot.window):
        return "This window holds no transactions."
    if not snapshot.transactions and not snapshot.null_transactions:
        selecting = [option_text(name, criteria.written[name]) for name in ("where", "by") if name in criteria.written]
        return f"No transaction counts with {' and '.join(selecting)}. The view transaction_attributes has the values."
    cause = "" if snapshot.transactions else "No transaction has two items. "
    if ways := [_in_words(change, search) for change in remedies(search)]:
        return f"{cause}To find some, mine {', or '.join(ways)}."
    return f"{cause}No looser setting that was tried finds any. `qpfdb explain` shows what an itemset fails."


def _in_words(change: Change, search: Search) -> str:
    given = " ".join(option_text(name, value) for name, value in change.items() if value is not None)
    dropped = " ".join(flag_of(name) for name, value in change.items() if value is None)
    words = " and ".join(f"{word} {flags}" for word, flags in (("with", given), ("without", dropped)) if flags)
    if change.get("skip_idle") and search.unit:
        idle = idle_ticks(search)
        words += f" (no transaction falls in {idle:,} of the {search.population.span:,} {unit_noun(search.unit)})"
    return words
