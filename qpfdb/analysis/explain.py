"""Explaining any itemset from the stored tidlists."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from qpfdb.api.mining import Plan
from qpfdb.core.criteria import Criteria, item_ids
from qpfdb.core.errors import InputError
from qpfdb.core.explanation import Explanation, Gap, Sighting
from qpfdb.core.ragged import Ints
from qpfdb.core.records import user_time
from qpfdb.core.ticks import Timeline, natural_unit
from qpfdb.core.windows import Window
from qpfdb.counting.source import Source
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.store import datasets, lookup, queries
from qpfdb.store.session import Session

_TIMELINE_CELLS = 60


def explain_in_run(session: Session, run: str, number: int | None, items: list[str]) -> Explanation:
    stored = StoredSnapshot.open(session, run, number)
    snapshot, criteria = stored.snapshot, stored.run.criteria
    context = f"the run {run!r}" + (f", snapshot {snapshot.snapshot}" if stored.run.window_model else "")
    context += f" ({snapshot.extent})"
    found = _explain(
        stored.ledger, snapshot.window, criteria, snapshot.min_count, snapshot.max_period_ticks, items, context
    )
    if found.failures or not (criteria.closed or criteria.maximal or criteria.top):
        return found
    query = queries.patterns_of(run, snapshot.snapshot, items).first(1)
    best = next(iter(session.arrow(query.sql, query.parameters).to_pylist()), None)
    if best and best["items"] == items:
        return found
    if best and (criteria.maximal or (criteria.closed and best["support"] == found.support)):
        reason = "--maximal" if criteria.maximal else "--closed"
        failure = f"{reason} leaves it out for its superset {best['pattern']} (support {best['support']:,})"
    else:
        # The superset to blame may itself be left out by --top.
        reduced = "maximal" if criteria.maximal else "closed" if criteria.closed else None
        failure = f"it is not among the --top {criteria.top}" + (f" of the {reduced} patterns" if reduced else "")
    return replace(found, failures=[failure])


def explain_in_dataset(session: Session, name: str | None, items: list[str], options: Mapping[str, Any]) -> Explanation:
    criteria = Criteria.parse({"min_support": 1} | {key: value for key, value in options.items() if value is not None})
    if criteria.closed or criteria.maximal or criteria.top:
        raise InputError("closed, maximal and top compare patterns with each other. Mine a run, and explain in that.")
    ledger = StoredLedger(session, lookup.dataset_named(session, name))
    plan = Plan.of(ledger, criteria, None, None, 1)
    context = f"the dataset {ledger.dataset.name!r}"
    return _explain(ledger, plan.window, criteria, plan.criteria.min_count, plan.criteria.max_period, items, context)


def occurrences(source: Source, items: tuple[int, ...]) -> Ints:
    """The window positions that hold all these items."""
    tidlists = source.tidlists_of(np.array(items, np.int32))
    return reduce(lambda left, right: np.intersect1d(left, right, assume_unique=True), tidlists)


def _explain(
    ledger: StoredLedger,
    window: Window,
    criteria: Criteria,
    min_count: int,
    period: int | None,
    items: list[str],
    context: str,
) -> Explanation:
    unit = criteria.tick_unit(ledger.time_kind) or natural_unit(ledger.time_kind)
    source = ledger.source(window, criteria.screen_nulls, unit, criteria.skip_idle)
    timeline = source.timeline or Timeline.of_positions(0)
    positions = occurrences(source, _known_ids(ledger, items))
    tids = positions.astype(np.int64) + window.first_tid
    moments = ledger.moments(tids)

    def sighting(at: int) -> Sighting | None:
        if not 0 <= at < len(tids):
            return None
        return Sighting(int(tids[at]), None if moments is None else user_time(int(moments[at]), ledger.time_kind))

    # Occurrences on one tick have gaps of 0, which are no periods. The final gap is one even if it is 0.
    gaps = np.diff(timeline.ticks[positions], prepend=0, append=timeline.span)
    periods = np.append(gaps[:-1][gaps[:-1] > 0], gaps[-1])
    interesting = None if period is None else int(np.count_nonzero(periods <= period))
    ratio = Fraction(1) if interesting is None else Fraction(interesting, len(periods))
    longest = int(gaps.argmax())
    return Explanation(
        items=items,
        context=context,
        failures=_failures(criteria, items, len(tids), min_count, ratio),
        support=len(tids),
        transactions=source.transactions,
        interesting_periods=interesting,
        periods=len(periods),
        tick_unit=unit,
        ticks_covered=len(periods) - 1,
        ticks=timeline.span,
        first_seen=sighting(0),
        last_seen=sighting(len(tids) - 1),
        current_gap=Gap(int(gaps[-1]), sighting(len(tids) - 1), None),
        longest_gap=Gap(int(gaps[longest]), sighting(longest - 1), sighting(longest)),
        max_period_ticks=period,
        timeline=timeline.histogram(positions, _TIMELINE_CELLS),
        tids=tids.tolist(),
        labels=datasets.read_column_at(ledger.session, ledger.dataset, "label", tids).to_pylist(),
    )


def _known_ids(ledger: StoredLedger, items: list[str]) -> tuple[int, ...]:
    if not items:
        raise InputError("Give at least one item to explain.")
    ids = item_ids(items, ledger.names)
    if -1 in ids:
        item = items[ids.index(-1)]
        if -1 not in item_ids(parts := item.split(", "), ledger.names):
            raise InputError(f"{item!r} is a pattern's text. Give its items separately: {' '.join(map(repr, parts))}.")
        spellings = {name.casefold(): name for name in ledger.names[:100_000].to_pylist()}
        near = [repr(spellings[match]) for match in get_close_matches(item.casefold(), spellings)]
        hint = (
            f"Did you mean {' or '.join(near)}?"
            if near
            else "The view tidlists has its items; give each one separately."
        )
        raise InputError(f"The dataset {ledger.dataset.name!r} has no item {item!r}. {hint}")
    return ids


def _failures(criteria: Criteria, items: list[str], support: int, min_count: int, ratio: Fraction) -> list[str]:
    failures = []
    if support < min_count:
        failures.append(f"its support {support:,} is below --min-support {criteria.min_support.text} ({min_count:,})")
    if ratio < criteria.min_ratio:
        failures.append(
            f"its periodic ratio {float(ratio):.4g} is below --min-ratio {criteria.written.get('min_ratio', 1)}"
        )
    failures += [f"it holds the --exclude item {item!r}" for item in criteria.exclude if item in items]
    failures += [f"it lacks the --require item {item!r}" for item in criteria.require if item not in items]
    if len(items) < criteria.min_length:
        failures.append(f"it is shorter than --min-length {criteria.min_length}")
    if len(items) > criteria.max_length:
        failures.append(f"it is longer than --max-length {criteria.max_length}")
    return failures
