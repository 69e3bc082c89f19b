"""From a miner, a population and criteria to the final patterns, in pieces of bounded size.

The steps are: search, the measures' thresholds, narrowing, top k, counting, and last the other measures' columns.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.progress import progress, without_progress
from qpfdb.core.ragged import Ints
from qpfdb.core.transactions import code_point_ranks
from qpfdb.counting.population import Population
from qpfdb.counting.workers import Threads
from qpfdb.measures.judging import with_measures
from qpfdb.measures.protocol import Measure
from qpfdb.miners.checking import checked_families
from qpfdb.miners.families import Families
from qpfdb.miners.gating import Search, gated
from qpfdb.miners.narrowing import narrowed, too_many_patterns
from qpfdb.miners.protocol import FamilyMiner, Miner
from qpfdb.miners.pruning import pruned_search
from qpfdb.miners.top import top_patterns

_HELD_BYTES = 128 * 2**20
_PIECE_ENTRIES = 2**20
_EARLY_ENTRIES = 2**23


@dataclass(frozen=True)
class Method:
    """How to search, and what to work out for each pattern."""

    miner: Miner
    measures: Sequence[Measure] = ()
    # The counts that the caller has no use for. Copying them to every pattern would be a good part of the work.
    unwanted: tuple[str, ...] = ()

    @property
    def gates(self) -> list[Measure]:
        """The measures that can make a pattern fail."""
        return [measure for measure in self.measures if measure.has_threshold]


def find_patterns(method: Method, population: Population, criteria: ResolvedCriteria) -> Iterator[PatternTable]:
    """The run's patterns, items in code-point order. A result past the limit raises before any is yielded."""
    if is_hopeless(criteria) or not population.size:
        return
    criteria = tightened(criteria, method.gates, population.span)
    population = population.of_items(np.flatnonzero(population.support_bounds >= criteria.min_count))
    yield from final_patterns(family_search(method, population, criteria), method, population, criteria)


def is_hopeless(criteria: ResolvedCriteria) -> bool:
    """Whether no pattern can have the required items."""
    return -1 in criteria.require or len(criteria.require) > criteria.max_length


def tightened(criteria: ResolvedCriteria, gates: Sequence[Measure], span: int) -> ResolvedCriteria:
    for measure in gates:
        criteria = measure.tighten(criteria, span)
    return criteria


def family_search(method: Method, population: Population, criteria: ResolvedCriteria) -> Search:
    """A search of the population that finds at least what passes the method's measures."""
    # A plugin might change the tidlists that it is given, so it gets its own.
    source = population.shared_source if isinstance(method.miner, FamilyMiner) else population.source
    source = replace(source, hidden=criteria.exclude)
    # A partition has only such transactions.
    if criteria.require and source.roots is None:
        source = source.holding(criteria.require)
    if any(measure.prunes for measure in method.gates):
        return pruned_search(method.miner, source, method.gates, population, criteria)
    return partial(checked_families, method.miner, source)


def final_patterns(
    search: Search, method: Method, population: Population, criteria: ResolvedCriteria
) -> Iterator[PatternTable]:
    """Measure, narrow, count and expand the families that `search` finds among the population's `items`."""
    gates = method.gates

    def qualifying(criteria: ResolvedCriteria) -> Iterator[Families]:
        return narrowed(gated(search, gates, population, criteria) if gates else search(criteria), criteria)

    @cache
    def ranks() -> Ints:
        # Sorting a whole catalogue could cost more than mining.
        ranks = np.zeros(len(population.names), np.int32)
        ranks[population.items] = code_point_ranks(population.names.take(population.items))
        return ranks

    def results() -> Iterable[Families]:
        if criteria.top is None:
            return qualifying(criteria)
        return filter(None, [top_patterns(qualifying, criteria, criteria.top, population.size, ranks())])

    shared = [measure for measure in method.measures if not measure.depends_on_items]
    own = [measure for measure in method.measures if measure.depends_on_items]

    def pieces_of(batch: Families) -> Iterator[Families]:
        rows = with_measures(batch.rows, shared, population)
        return batch.with_rows(rows if own else rows.without(method.unwanted)).pieces(_PIECE_ENTRIES)

    def finished(patterns: PatternTable) -> PatternTable:
        return with_measures(patterns, own, population).without(method.unwanted) if own else patterns

    # Nothing is yielded until all is counted. Meanwhile a small result is expanded, and a middling one is held.
    held: list[tuple[Families, list[Future[PatternTable]]]] = []
    total = entries = held_bytes = 0
    for batch in results():
        total, entries, held_bytes = total + batch.count, entries + batch.entries, held_bytes + batch.nbytes
        if max(total, 0 if gates else _implied_count(batch, criteria)) > criteria.max_patterns:
            raise too_many_patterns(criteria)
        if batch.count and held_bytes <= _HELD_BYTES:
            pieces = pieces_of(batch) if entries <= _EARLY_ENTRIES else ()
            threads = Threads(criteria.threads, 4 * batch.entries)
            held.append((batch, [threads.submit(piece.expand, ranks()) for piece in pieces]))
    held.sort(key=lambda pair: pair[0].task)
    if entries <= _EARLY_ENTRIES and held_bytes <= _HELD_BYTES:
        yield from (finished(future.result()) for _, futures in held for future in futures)
        return
    batches = [batch for batch, _ in held] if held_bytes <= _HELD_BYTES else without_progress(results())
    del held
    pieces = (piece for batch in batches if batch.count for piece in pieces_of(batch))
    done = 0
    for patterns in Threads(criteria.threads, entries).map(lambda piece: piece.expand(ranks()), pieces):
        progress(f"Writing {total:,} patterns", done / total)
        done += len(patterns)
        yield finished(patterns)


def _implied_count(batch: Families, criteria: ResolvedCriteria) -> int:
    """Where subsets of a result are results too, one long pattern proves that there are many."""
    if criteria.closed or criteria.maximal or 0 < criteria.min_ratio < 1 or not len(batch):
        return 0
    required = len(criteria.require)
    free = int(batch.rows.items.lengths.max()) - required
    fewest, most = max(criteria.min_length - required, 0), min(criteria.max_length - required, free)
    return sum(math.comb(free, chosen) for chosen in range(fewest, min(most, fewest + 64) + 1))
