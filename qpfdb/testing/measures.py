"""The conformance suite for measures: whatever a measure promises is tried on every itemset of small inputs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError, QpfdbError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Mask, Ragged
from qpfdb.core.transactions import AMOUNT_SCALE
from qpfdb.counting.counter import meets
from qpfdb.ingest import readers
from qpfdb.measures.chosen import parse_criteria
from qpfdb.measures.judging import Verdict, judge, screened
from qpfdb.measures.protocol import Measure, Weights
from qpfdb.measures.registry import registry
from qpfdb.runs.memory import MemoryLedger
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import period_ticks
from qpfdb.runs.windows import Range
from qpfdb.testing.cases import Case, long_case, random_case

_SHORT_CASES_PER_LONG = 15


def check_measure(measure: type[Measure] | str, *, cases: int = 150, seed: int = 0, **options: Any) -> None:
    """Raise AssertionError, showing the input, if a measure breaks a promise that the search relies on.

    It checks that no bound, nor `tighten`, `screen` or `weights`, rules out a pattern that passes; that a pattern's
    values do not depend on its batch or on the order of its items; and `depends_on_items`. It
    cannot know the right values.

    Args:
        measure: A class, or a column of an installed measure.
        cases: How many seeded inputs to try.
        seed: The first seed.
        **options: The measure's own options. Choose thresholds that some patterns pass and others fail.

    Example:
        >>> from qpfdb.testing import check_measure
        >>> check_measure("coverage", min_coverage=0.5, cases=20)
    """
    seeds, outcomes = range(seed, seed + cases), set[bool]()
    short = sorted(map(random_case, seeds), key=lambda case: len(case.baskets))
    for case in [*short, *map(long_case, seeds[::_SHORT_CASES_PER_LONG])]:
        search, own = _search(case, measure, options)
        try:
            faults = list(_faults(search, own, outcomes))
        except QpfdbError as error:
            faults = [str(error)]
        if faults:
            period = {name: value for name, value in search.criteria.written.items() if name == "max_period"}
            raise AssertionError("\n".join([*faults[:5], f"Input: {replace(case, criteria=period, bounds={})!r}"]))
    if own.has_threshold and len(outcomes) < 2:
        raise InputError(f"With {options}, the patterns all pass or all fail, which tests no bound. Give other values.")


def _search(case: Case, measure: type[Measure] | str, options: dict[str, Any]) -> tuple[Search, Measure]:
    """The whole of a case's transactions, with a period and with prices, and the measure."""
    period = case.criteria.get("max_period", "2tx")
    criteria, measures = parse_criteria({"measure": measure, "max_period": period, "min_ratio": 0, **options})
    kind = registry().by_column[measure] if isinstance(measure, str) else measure
    transactions, chance = readers.read(case.data(), case.inputs).transactions.canonical(), Random(len(case.baskets))
    prices = [chance.choice((0, 1, 2, 5, 20)) * AMOUNT_SCALE // 2 for _ in transactions.baskets.values]
    ledger = MemoryLedger(replace(transactions, lines={"value": pa.array(prices, pa.int64())}), 1)
    selection = Range().selection(ledger, criteria)
    search = Search(ledger, selection, criteria, period_ticks(criteria, ledger, selection.window))
    return search, next(each for each in measures if type(each) is kind)


def _faults(search: Search, measure: Measure, outcomes: set[bool]) -> Iterator[str]:
    population, ids = search.population, range(len(search.ledger.names))
    every = population.counter.count(Ragged.of(own for size in ids for own in combinations(ids, size + 1)))
    patterns = every.take(every.support > 0)
    positions = population.counter.positions(patterns)
    verdict = judge(measure, patterns, population, with_bounds=True, positions=positions)
    outcomes.update(verdict.passes.tolist())
    sets = [frozenset(items.tolist()) for items in patterns.items]
    names = [search.ledger.names.take(items).to_pylist() for items in patterns.items]
    ranks = population.item_ranks
    for row in np.flatnonzero(~(verdict.bound & verdict.branch_bound)).tolist():
        for other in np.flatnonzero(verdict.passes):
            added = sets[other] - sets[row]
            in_branch = added and ranks[list(added)].max() < ranks[list(sets[row])].min()
            if sets[other] >= sets[row] and (not verdict.bound[row] or in_branch):
                which = "branch_bound" if verdict.bound[row] else "bound"
                yield f"`{which}` is unsound: it is false for {names[row]}, but {names[other]} passes."
    if verdict.weights is not None:
        yield from _weight_faults(verdict.weights, positions, verdict.passes, sets, names)
    if measure.has_threshold:
        for row in np.flatnonzero(verdict.passes & ~screened([measure], patterns, population)).tolist():
            yield f"`screen` is unsound: it rules out {names[row]}, which passes."
    quick = judge(measure, patterns, population, drops_failures=True)
    for row in np.flatnonzero(verdict.passes | quick.passes).tolist():
        if not _same(verdict, row, quick, row):
            yield f"{names[row]} gets another result when `drops_failures` is true."
    tight = measure.tighten(search.resolved(), population.span)
    within = meets(patterns, tight) & (
        tight.max_uncovered is None or patterns["uncovered_ticks"] <= tight.max_uncovered
    )
    for row in np.flatnonzero(verdict.passes & ~within).tolist():
        yield f"`tighten` is unsound: it rules out {names[row]}, which passes."
    for row in range(0, len(patterns), 7):
        alone = patterns.slice(row, row + 1)
        alone = PatternTable(Ragged.of([alone.items[0][::-1]]), alone.columns)
        if not _same(verdict, row, judge(measure, alone, population), 0):
            yield f"{names[row]} gets other values alone, with its items in another order."
    first_with: dict[bytes, int] = {}
    for row, holding in enumerate([] if measure.depends_on_items else positions):
        if not _same(verdict, row, verdict, first := first_with.setdefault(holding.tobytes(), row)):
            yield f"`depends_on_items` must be True: {names[first]} and {names[row]} differ, in the same transactions."


def _weight_faults(
    weights: Weights, positions: Ragged, passes: Mask, sets: list[frozenset[int]], names: list[list[str]]
) -> Iterator[str]:
    own = np.split(weights.each, positions.offsets[1:-1])
    for row, items in enumerate(sets):
        if own[row].min() < 0 or (passes[row] and own[row].sum() < weights.least):
            yield f"`weights` is unsound: {names[row]} has one below 0, or passes with too little."
        for item in items if len(items) > 1 else ():
            parts = sets.index(items - {item}), sets.index(frozenset([item]))
            if (own[row] > sum(own[part][np.isin(positions[part], positions[row])] for part in parts)).any():
                yield f"`weights` is unsound: {names[row]} weighs more than its parts."
            if (
                not weights.is_additive
                and (own[row] != own[parts[0]][np.isin(positions[parts[0]], positions[row])]).any()
            ):
                yield f"`is_additive` must be True: {names[row]} and a part of it weigh differently in a transaction."


def _same(left: Verdict, row: int, right: Verdict, other: int) -> bool:
    return left.passes[row] == right.passes[other] and all(
        np.array_equal(values[row], right.columns[name][other], equal_nan=True) for name, values in left.columns.items()
    )
