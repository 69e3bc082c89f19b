"""Explaining any itemset from the stored tidlists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from qpfdb.analysis.one_itemset import is_small, measured
from qpfdb.core.errors import InputError
from qpfdb.core.explanation import Explanation, Gap, Season, Sighting
from qpfdb.core.patterns import FIRST, LAST, PatternTable
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.core.records import user_time
from qpfdb.core.ticks import Timeline, natural_unit
from qpfdb.counting.counter import count_tidlists, meets
from qpfdb.counting.source import GivenTidlists, Source
from qpfdb.kernels.jit import interpreted
from qpfdb.kernels.periods import Thresholds
from qpfdb.measures.chosen import parse_criteria
from qpfdb.measures.protocol import Measure
from qpfdb.measures.seasons import Seasons, seasons_of
from qpfdb.runs.categories import at_level
from qpfdb.runs.definition import check_prices, measures_of
from qpfdb.runs.item_lookup import known_ids
from qpfdb.runs.ledger import chunks_of
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import period_ticks
from qpfdb.runs.stored import StoredLedger, StoredSnapshot
from qpfdb.runs.windows import Range
from qpfdb.store import datasets, lookup, pattern_queries
from qpfdb.store.session import Session

_TIMELINE_CELLS = 60


def explain_in_run(
    session: Session, run: str, number: int | None, segment: str | None, items: list[str]
) -> Explanation:
    stored = StoredSnapshot.open(session, run, number, segment)
    snapshot, criteria = stored.snapshot, stored.run.criteria
    context = f"the run {run!r}" + (f", snapshot {snapshot.snapshot}" if stored.run.window_model else "")
    context += ", which overflowed and so has no patterns" if snapshot.overflowed else ""
    context += "" if snapshot.segment is None else f", segment {snapshot.segment!r}"
    found = _explain(stored.stored, stored.search, measures_of(stored.run), items, f"{context} ({snapshot.extent})")
    if found.failures or snapshot.overflowed or not (criteria.closed or criteria.maximal or criteria.top):
        return found
    query = pattern_queries.patterns_of(stored.run, stored.stored.dataset, snapshot, items).first(1)
    best = next(iter(session.arrow(query.sql, query.parameters).to_pylist()), None)
    if best and best["items"] == items:
        return found
    if best and (criteria.maximal or (criteria.closed and best["support"] == found.support)):
        reason = "--maximal" if criteria.maximal else "--closed"
        failure = f"{reason} leaves it out for its superset {best['pattern']} (support {best['support']:,})"
    else:
        # No stored superset rules it out. There may still be one that --top dropped.
        reduced = "maximal" if criteria.maximal else "closed" if criteria.closed else None
        failure = f"it is not among the --top {criteria.top}" + (f" of the {reduced} patterns" if reduced else "")
    return replace(found, failures=[failure])


def explain_in_dataset(
    session: Session, name: str | None, segment: str | None, items: list[str], options: Mapping[str, Any]
) -> Explanation:
    criteria, measures = parse_criteria(options)
    if criteria.closed or criteria.maximal or criteria.top:
        raise InputError("closed, maximal and top compare patterns with each other. Mine a run, and explain in that.")
    if (criteria.by is None) != (segment is None):
        raise InputError("--by and --segment go together here: one names the attribute, and the other its value.")
    stored = StoredLedger(session, lookup.dataset_named(session, name))
    ledger = at_level(stored, criteria.level)
    check_prices(measures, ledger)
    selection = replace(Range().selection(ledger, criteria), segment=segment)
    search = Search(ledger, selection, criteria, period_ticks(criteria, ledger, selection.window))
    if segment is not None and not search.population.transactions:
        raise InputError(
            f"No transaction that counts has the {criteria.by} {segment!r}. Check --segment: the view "
            "transaction_attributes has the values."
        )
    context = f"the dataset {stored.dataset.name!r}" + ("" if segment is None else f", segment {segment!r}")
    return _explain(stored, search, measures, items, context)


def occurrences(source: Source, items: tuple[int, ...]) -> Ints:
    """The window positions that hold all these items."""
    tidlists = source.tidlists_of(np.array(items, np.int32))
    return reduce(lambda left, right: np.intersect1d(left, right, assume_unique=True), tidlists)


def _occurrences(search: Search, items: tuple[int, ...], unit: str) -> tuple[Ints, Timeline]:
    """The window positions that hold all these items, and a timeline with just their ticks."""
    ledger, selection, found, ticks = search.ledger, search.selection, [], []
    chunks = [selection.window] if search.fits else chunks_of(selection.window)
    timelines = ledger.timelines(selection.window, chunks, unit, search.criteria.skip_idle)
    for chunk, timeline in zip(chunks, timelines, strict=True):
        own = occurrences(search.population.source if search.fits else ledger.source(selection.over(chunk)), items)
        found.append(own + (chunk.first_tid - selection.window.first_tid))
        ticks.append(timeline.ticks[own])
    return np.concatenate(found), Timeline(np.concatenate(ticks), timeline.span)


def _explain(
    stored: StoredLedger, search: Search, measures: Sequence[Measure], items: list[str], context: str
) -> Explanation:
    ledger, window = search.ledger, search.selection.window
    unit = search.unit or natural_unit(ledger.time_kind)
    if not items:
        raise InputError("Give at least one item to explain.")
    ids = known_ids(ledger, items)
    positions, timeline = _occurrences(search, ids, unit)
    tids = positions.astype(np.int64) + window.first_tid
    moments = ledger.moments(tids)

    def occurrence(at: int) -> Sighting:
        return Sighting(int(tids[at]), None if moments is None else user_time(int(moments[at]), ledger.time_kind))

    def sighting(at: int) -> Sighting | None:
        return occurrence(at) if 0 <= at < len(tids) else None

    # Without a period, only the ticks of occurrence count as covered.
    gaps = np.diff(timeline.ticks, prepend=0, append=timeline.span)
    one_a_tick = Ragged.of([np.flatnonzero(gaps[:-1]).tolist()])
    thresholds = Thresholds(1, search.period or 1, timeline.span)
    small = is_small(search, positions)
    with interpreted() if small else nullcontext():
        source = Source(ledger.names, len(tids), timeline, GivenTidlists(one_a_tick))
        table, _ = count_tidlists(one_a_tick, source, thresholds)
        stretches = _seasons(search, measures, timeline.ticks)
    table[FIRST : LAST + 1, 0] = positions[[0, -1]] if len(tids) else 0
    counts = PatternTable.counted(Ragged.of([ids]), table).with_columns({"support": np.array([len(tids)])})
    pattern = counts if search.period else PatternTable(counts.items, {"support": counts.support})
    # An itemset that never occurs has no values.
    values, failures = measured(pattern, positions, search, measures, small) if len(tids) else ({}, [])
    longest, names = (
        int(gaps.argmax()),
        ledger.descriptions("name").take(list(ids)) if stored.dataset.has_names else None,
    )
    return Explanation(
        items=items,
        context=context,
        failures=_failures(search, pattern, items, failures),
        support=len(tids),
        transactions=search.population.transactions,
        interesting_periods=int(counts["interesting_periods"][0]) if search.period else None,
        periods=int(counts["periods"][0]),
        tick_unit=unit,
        ticks_covered=timeline.span - int(counts["uncovered_ticks"][0]),
        ticks=timeline.span,
        first_seen=sighting(0),
        last_seen=sighting(len(tids) - 1),
        current_gap=Gap(int(gaps[-1]), sighting(len(tids) - 1), None),
        longest_gap=Gap(int(gaps[longest]), sighting(longest - 1), sighting(longest)),
        max_period_ticks=search.period,
        timeline=timeline.histogram(np.arange(len(tids), dtype=np.int32), _TIMELINE_CELLS),
        tids=tids.tolist(),
        labels=datasets.read_column_at(stored.session, stored.dataset, "label", tids).to_pylist(),
        names=[None] * len(items) if names is None else names.to_pylist(),
        measures=values,
        seasons=[Season(occurrence(first), occurrence(last), last - first + 1) for first, last in stretches],
    )


def _seasons(search: Search, measures: Sequence[Measure], ticks: Longs) -> list[tuple[int, int]]:
    """The first and last occurrence of each season, if a season's length was given."""
    for measure in measures:
        if isinstance(measure, Seasons) and search.period:
            return seasons_of(ticks, search.period, measure.season_length)
    return []


def _failures(search: Search, pattern: PatternTable, items: list[str], of_measures: list[str]) -> list[str]:
    criteria, resolved, support = search.criteria, search.resolved(), int(pattern.support[0])
    failures = []
    if support < criteria.min_count > 1:
        failures.append(f"its support {support:,} is below --min-count {criteria.min_count:,}")
    elif support < resolved.min_count and not (criteria.is_weighted and support):
        given = f"--min-support {criteria.min_support.text}"
        is_plain = criteria.is_weighted or not criteria.min_support.is_share
        given += "" if is_plain else f" ({resolved.min_count:,})"
        failures.append(f"its support {support:,} is below {given}")
    if not meets(pattern, replace(resolved, min_count=0))[0]:
        ratio = pattern["interesting_periods"][0] / pattern["periods"][0]
        failures.append(f"its periodic ratio {ratio:.4g} is below --min-ratio {criteria.written.get('min_ratio', 1)}")
    failures += of_measures
    failures += [f"it holds the --exclude item {item!r}" for item in criteria.exclude if item in items]
    failures += [f"it lacks the --require item {item!r}" for item in criteria.require if item not in items]
    if len(items) < criteria.min_length:
        failures.append(f"it is shorter than --min-length {criteria.min_length}")
    if len(items) > criteria.max_length:
        failures.append(f"it is longer than --max-length {criteria.max_length}")
    return failures
