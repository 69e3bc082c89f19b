"""Saying which criterion to relax when a run finds nothing, or what distorts what it found."""

from __future__ import annotations

from dataclasses import replace

from qpfdb.core.criteria import CRITERIA_OPTIONS
from qpfdb.core.options import option_text
from qpfdb.core.patterns import INTERESTING, PERIODICITY, PERIODS
from qpfdb.core.records import RunRecord, Snapshot
from qpfdb.counting.counter import potential_items, thresholds_of
from qpfdb.runs.huge_baskets import cause_of_result
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import lookup, runs
from qpfdb.store.session import Session

# A result smaller than this needs no warning, and a sample of this size tells enough about a larger one.
_FEW_PATTERNS, _SAMPLE = 20, 2_000


def advice(session: Session, run: RunRecord, snapshot: Snapshot) -> str:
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
    criteria, snapshot = stored.run.criteria, stored.snapshot
    resolved = stored.search.resolved(snapshot.transactions)
    if -1 in resolved.require:
        return f"The dataset has no item {criteria.require[resolved.require.index(-1)]!r}: check --require."
    if not len(snapshot.window):
        return "This window holds no transactions."
    if not snapshot.transactions:
        if snapshot.null_transactions:
            return "No transaction has two items, so leave out --screen-nulls."
        selecting = [option_text(name, criteria.written[name]) for name in ("where", "by") if name in criteria.written]
        return f"No transaction counts with {' and '.join(selecting)}. The view transaction_attributes has the values."
    source = replace(stored.search.population.source, hidden=resolved.exclude)
    source = source.holding(resolved.require) if resolved.require else source
    commonest = int(source.tidlists()[1].lengths.max(initial=0))
    subject = "the required items together" if resolved.require else "the commonest item"
    if not commonest:
        return "No transaction counts here: relax --require or --exclude."
    if commonest < resolved.min_count:
        flag = "--min-count" if criteria.min_count > commonest else "--min-support"
        return f"Lower {flag}: it asks for {resolved.min_count:,}, and the support of {subject} is {commonest:,}."
    measures = potential_items(source, thresholds_of(source, resolved)._replace(ratio_top=0))[2]
    if (
        resolved.max_period is not None
        and (best := (measures[INTERESTING] / measures[PERIODS]).max()) < criteria.min_ratio
    ):
        return (
            f"Lower --min-ratio or raise --max-period: the most regular frequent item has a ratio of "
            f"{int(best * 1000) / 1000}, and every one has a period of {measures[PERIODICITY].min():,} ticks or more."
        )
    measured = sorted(criteria.written.keys() - {option.name for option in CRITERIA_OPTIONS} - {"measure"})
    if measured:
        given = " or ".join(option_text(name, criteria.written[name]) for name in measured)
        return f"Relax {given}, or the other thresholds: some items are frequent, but no pattern passes."
    ways = ["Lower --min-length"] + ["lower --min-support"] * (resolved.min_count > 1)
    ways += ["lower --min-ratio", "raise --max-period"] if criteria.min_ratio else []
    ways += ["raise --max-length"] if "max_length" in criteria.written else []
    return f"{', or '.join(ways[criteria.min_length == 1 :]).capitalize()}: no pattern of the wanted length qualifies."
