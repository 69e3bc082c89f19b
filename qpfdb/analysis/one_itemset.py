"""Every measure of one itemset. For a small one, this starts no compiler."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from qpfdb.core.display import cell_text
from qpfdb.core.errors import QpfdbError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.progress import note
from qpfdb.core.ragged import Ints, Mask, Ragged
from qpfdb.counting.population import Population
from qpfdb.counting.splits import SHORT_LENGTH, Splits
from qpfdb.kernels.jit import interpreted
from qpfdb.measures.chosen import asked_for
from qpfdb.measures.judging import Verdict, blamed, judge
from qpfdb.measures.protocol import Measure
from qpfdb.measures.registry import registry
from qpfdb.runs.searching import Search

# Up to this many items in an itemset's transactions, plain Python is faster than starting Numba.
_INTERPRETED_ITEMS = 30_000


class _OneSplitter:
    """Lists the splits of one short itemset, the population's `items`, with NumPy alone."""

    def __init__(self, population: Population) -> None:
        self._population = population

    def splits(self, pattern: PatternTable, thorough: Mask) -> Splits:
        return self._splits

    @cached_property
    def _splits(self) -> Splits:
        assert self._population.items is not None
        tidlists = self._population.source.tidlists_of(self._population.items)
        # Each transaction's items as bits, and likewise each part of the itemset.
        held = np.bincount(tidlists.values, 2.0 ** tidlists.row_numbers()).astype(np.int64)
        subsets = np.arange(2 ** len(tidlists))
        supports = (subsets[:, None] & ~subsets == 0) @ np.bincount(held, minlength=len(subsets))
        parts = subsets[1 : len(subsets) // 2]
        rarer, commoner = np.sort([supports[parts], supports[subsets[-1] - parts]], axis=0)
        return Splits(np.zeros(len(parts), np.int64), commoner, rarer)


@dataclass(frozen=True, eq=False)
class _ShortItemsetPopulation(Population):
    @cached_property
    def splitter(self) -> Any:
        return _OneSplitter(self)


def is_small(search: Search, positions: Ints) -> bool:
    """Whether these transactions are few enough to run kernels as plain Python."""
    if len(positions) > _INTERPRETED_ITEMS or not search.fits:
        return False
    return search.ledger.lengths(search.selection.window)[positions].sum() <= _INTERPRETED_ITEMS


def measured(
    pattern: PatternTable, positions: Ints, search: Search, asked: Sequence[Measure], small: bool
) -> tuple[dict[str, Any], list[str]]:
    """The value in each column that the data allows, and the thresholds of the `asked` measures that it fails."""
    population = search.population.of_items(pattern.items.values)
    if len(pattern.items.values) <= SHORT_LENGTH and search.fits:
        population = _ShortItemsetPopulation(
            **{each.name: getattr(population, each.name) for each in fields(population)}
        )
    listed = Ragged(np.array([0, len(positions)]), positions) if search.fits else None

    def verdict_of(measure: Measure) -> tuple[Verdict, dict[str, Any]]:
        # A plugin's kernels may not work as plain Python.
        with interpreted() if small and measure.__module__.startswith("qpfdb.") else nullcontext():
            verdict = judge(measure, pattern, population, positions=listed)
        with blamed(type(measure)):
            return verdict, {
                each.name: each.to_arrow(verdict.columns[each.name])[0].as_py() for each in measure.columns
            }

    values: dict[str, Any] = {}
    failures = []
    for measure in asked:
        verdict, own = verdict_of(measure)
        values |= own
        if not verdict.passes[0]:
            name, value = next(iter(own.items()))
            has = f"it has no {name}, and so" if value is None else f"its {name} {cell_text(value, name)}"
            failures.append(f"{has} fails {asked_for(type(measure), measure.given)}")
    for measure in _other_measures(search, asked):
        try:
            values |= verdict_of(measure)[1]
        except QpfdbError as error:
            note(f"{measure.columns[0].name} is left out. {error.message}")
    return values, failures


def _other_measures(search: Search, asked: Sequence[Measure]) -> Iterator[Measure]:
    """The installed measures that have what they need, and need no option."""
    available = {"period": search.period is not None, "prices": search.ledger.has_values}
    for kind in registry().measures:
        if kind not in map(type, asked) and all(available.get(need) for need in kind.needs):
            with suppress(QpfdbError):
                with blamed(kind):
                    measure = kind()
                yield measure
