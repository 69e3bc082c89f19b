"""Saying which criterion to relax when a run finds nothing."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from qpfdb.core.patterns import INTERESTING, PERIODICITY, PERIODS
from qpfdb.counting.counter import potential_items
from qpfdb.runs.stored import StoredSnapshot


def advice(stored: StoredSnapshot) -> str:
    criteria, snapshot, names = stored.run.criteria, stored.snapshot, stored.ledger.names
    resolved = criteria.resolve(snapshot.transactions, snapshot.max_period_ticks, names, 1)
    if -1 in resolved.require:
        return f"The dataset has no item {criteria.require[resolved.require.index(-1)]!r}: check --require."
    if not len(snapshot.window):
        return "This window holds no transactions."
    if not snapshot.transactions:
        return "No transaction has two items, so leave out --screen-nulls."
    source = replace(stored.source(snapshot.tick_unit), hidden=resolved.exclude)
    source = source.holding(resolved.require) if resolved.require else source
    commonest = int(source.tidlists()[1].lengths.max(initial=0))
    subject = "the required items together" if resolved.require else "the commonest item"
    if not commonest:
        return "No transaction counts here: relax --require or --exclude."
    if commonest < resolved.min_count:
        return (
            f"Lower --min-support: it asks for {resolved.min_count:,}, and the support of {subject} is {commonest:,}."
        )
    measures = potential_items(source, replace(resolved, min_ratio=Fraction(0)))[2]
    if (
        resolved.max_period is not None
        and (best := (measures[INTERESTING] / measures[PERIODS]).max()) < criteria.min_ratio
    ):
        return (
            f"Lower --min-ratio or raise --max-period: the most regular frequent item has a ratio of "
            f"{int(best * 1000) / 1000}, and every one has a period of {measures[PERIODICITY].min():,} ticks or more."
        )
    ways = ["Lower --min-length"] + ["lower --min-support"] * (resolved.min_count > 1)
    ways += ["lower --min-ratio", "raise --max-period"] if criteria.min_ratio else []
    ways += ["raise --max-length"] if "max_length" in criteria.written else []
    return f"{', or '.join(ways[criteria.min_length == 1 :]).capitalize()}: no pattern of the wanted length qualifies."
