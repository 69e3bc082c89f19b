"""The search that prunes by measures' bounds: depth first over tidlists, a batch of itemsets at a time.

Measures are Python code over arrays, so they cannot run inside Eclat's kernel. Here a kernel extends many itemsets
at once, and the measures then say which of the extensions are worth extending again. Each itemset grows only by
items that are more frequent than its own, which is the order that `Measure.branch_bound` relies on.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from qpfdb.core.criteria import NO_MAX_LENGTH, ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.options import option_text
from qpfdb.core.patterns import PatternTable
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Ints, Mask, Ragged, offsets_of, pooled
from qpfdb.counting.counter import count_tidlists, meets, potential_items, thresholds_of
from qpfdb.counting.population import Population
from qpfdb.counting.source import Source, rows_of
from qpfdb.kernels.extension import Baskets, Extensions, Nodes, Tally, extend, find_unclosed
from qpfdb.kernels.jit import OutRows
from qpfdb.measures.judging import judge
from qpfdb.measures.protocol import Measure, Weights
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import candidate_limit
from qpfdb.miners.work import within_limits

# A batch has about so many positions, and about so many items.
_BATCH_ENTRIES = 2**20
# After so much work the search estimates its size, and is refused if that is so many times the limit.
_PROBE_AFTER, _MARGIN = 200_000, 20
# The estimate extends about so many itemsets of each batch, and gives up after so much work.
_PROBE_NODES, _PROBE_WORK = 200, 2_000_000
# What counts against `max_work`.
_STEPS_PER_POSITION, _STEPS_PER_ITEMSET = 30, 500


@dataclass(frozen=True, eq=False)
class _Level:
    """Itemsets of one length that are within every bound."""

    patterns: PatternTable
    length: int
    passes: Mask
    # Items that are in all of a pattern's transactions. They make a family of it, and are not searched.
    free: Ragged
    nodes: Nodes
    least_weight: int
    is_additive: bool


class BoundedSearch:
    """`gates` are the measures with a threshold. Their bounds prune, and what is found has passed those that did.

    A search that is far past the limit is refused early, unless the caller `may_stop` before its end.
    """

    def __init__(
        self,
        source: Source,
        criteria: ResolvedCriteria,
        gates: Sequence[Measure],
        population: Population,
        may_stop: bool,
    ) -> None:
        self._may_stop = may_stop
        self._source, self._criteria, self._population = source, criteria, population
        self._measures = [measure for measure in gates if measure.prunes]
        self._thresholds = thresholds_of(source, criteria)
        # For each length, the patterns measured so far. A long one counts as several.
        self._work = Counter[int]()

    def families(self) -> Iterator[Families]:
        required = self._criteria.require
        items, tidlists, _ = potential_items(self._source, self._thresholds)
        is_required = np.isin(items, required)
        if np.count_nonzero(is_required) < len(required):
            return
        if required:
            # Every transaction that counts holds the required items, so they begin every pattern.
            alone = self._level(Ragged.of([required]), Ragged.of([[]]), tidlists.take(is_required).slice(0, 1))
            yield Families.of(alone.patterns.take(alone.passes & self._source.is_root(np.array(required)).any()))
            items, tidlists = items[~is_required], tidlists.take(~is_required)
        if len(required) < self._criteria.max_length and len(items):
            yield from within_limits(self._descend(items, tidlists), self._criteria, 0, None)

    def _descend(self, items: Ints, tidlists: Ragged) -> Iterator[Families]:
        ranks, first = np.arange(len(items), dtype=np.int32), np.zeros(len(items), np.int32)
        itemsets = Ragged.of([self._criteria.require]).take(first).joined(Ragged.singles(items))
        roots = self._level(itemsets, Ragged.of([[]]).take(first), tidlists, first, ranks, self._source.is_root(items))
        if not len(roots.patterns):
            return
        # Only the items that are within every bound go into the baskets.
        items, baskets = items[roots.nodes.last_items], self._baskets(tidlists, roots)
        roots = replace(roots, nodes=roots.nodes._replace(last_items=ranks[: len(items)]))
        roots = self._without_unclosed(roots, baskets, items)
        stack, probed, share = [(roots, 0)], self._may_stop, 0.0
        while stack:
            level, start = stack.pop()
            share = start / len(roots.patterns) if level is roots else share
            progress("Mining", share)
            stop, found, children = self._step(items, baskets, level, start)
            yield found
            if stop < len(level.patterns):
                stack.append((level, stop))
            if children and len(children.patterns):
                stack.append((children, 0))
            if stack and not probed and self._work.total() > _PROBE_AFTER:
                self._refuse_explosion(items, baskets, roots)
                probed = True
            if self._work.total() > candidate_limit(self._criteria):
                raise self._too_many(self._estimated_work(items, baskets, roots) | self._work)

    def _step(self, items: Ints, baskets: Baskets, level: _Level, start: int) -> tuple[int, Families, _Level | None]:
        """Extend a batch of itemsets from `start`. Returns the row reached, those that pass, and their extensions."""
        stop, parents, added, positions = self._extensions(baskets, level, start, len(items))
        perfect = positions.lengths == 0
        newly_free = offsets_of(np.bincount(parents[perfect] - start, minlength=stop - start))
        free = level.free.slice(start, stop).joined(Ragged(newly_free, items[added[perfect]]))
        rows, passes = level.patterns.slice(start, stop), level.passes[start:stop]
        whole = PatternTable(rows.items.take(passes).joined(free.take(passes)), rows.take(passes).columns)
        found = Families.of(whole, np.full(len(whole), level.length, np.int32))
        visited = int(rows.support.sum()) + len(positions.values)
        found = replace(found, work=_STEPS_PER_POSITION * visited + _STEPS_PER_ITEMSET * len(positions))
        if perfect.all():
            return stop, found, None
        parents, added = parents[~perfect], added[~perfect]
        positions = Ragged(offsets_of(positions.lengths[~perfect]), positions.values)
        itemsets = level.patterns.items.take(parents).joined(Ragged.singles(items[added]))
        children = self._level(itemsets, free.take(parents - start), positions, parents, added)
        return stop, found, self._without_unclosed(children, baskets, items)

    def _refuse_explosion(self, items: Ints, baskets: Baskets, roots: _Level) -> None:
        work = self._estimated_work(items, baskets, roots)
        if work.total() > _MARGIN * candidate_limit(self._criteria):
            raise self._too_many(work)

    def _estimated_work(self, items: Ints, baskets: Baskets, roots: _Level) -> Counter[int]:
        """The whole search's work for each length, from a search that extends only a sample of each batch.

        This is Knuth's estimate of a search tree, which is unbiased. It stops once it is far past the limit.
        """
        probe, random = copy(self), np.random.default_rng(0)
        probe._work, probe._population = Counter(), self._population.with_new_splitter()
        estimate, queue = Counter[int](), deque([(roots, 1.0)])
        while queue and probe._work.total() < _PROBE_WORK:
            level, scale = queue.popleft()
            share = _PROBE_NODES / max(int(level.nodes.wanted.sum()), _PROBE_NODES)
            sample = level.nodes.wanted & (random.random(len(level.patterns)) < share)
            level, start = replace(level, nodes=level.nodes._replace(wanted=sample)), 0
            while start < len(level.patterns):
                before = probe._work.total()
                start, _, children = probe._step(items, baskets, level, start)
                estimate[level.length + 1] += int((probe._work.total() - before) * scale / share)
                queue += [(children, scale / share)] if children and len(children.patterns) else []
                if estimate.total() > _MARGIN * candidate_limit(self._criteria):
                    return estimate
        return estimate

    def _too_many(self, work: Counter[int]) -> LimitError:
        limit = candidate_limit(self._criteria)
        totals = np.cumsum([float(work[length]) for length in range(1, max(work) + 1)])
        # The longest length is unfinished, and the rest are estimates.
        safe_length = max(int(np.count_nonzero(totals[:-1] <= limit / _MARGIN)), 1)
        # What is safe in one partition may not be in the others.
        length = f"--max-length {safe_length}" if self._source.roots is None else "--max-length"
        given = [option_text(*each) for measure in self._measures for each in measure.given.items()]
        count = f" (--min-support is now a count of {self._criteria.min_count:,})" * (not self._criteria.is_weighted)
        return LimitError(
            f"With {' '.join(given)}, this run would still have to measure more than {limit:,} patterns. Limit them "
            f"with {length}, make a threshold stricter{count}, or raise --max-patterns."
        )

    def _without_unclosed(self, level: _Level, baskets: Baskets, items: Ints) -> _Level:
        """If only closed patterns are wanted, give up the branches that have none. They stay as siblings."""
        if not self._criteria.closed or self._criteria.max_length < NO_MAX_LENGTH:
            return level
        ranks, nodes, free = np.zeros(len(self._source.names), np.int32), level.nodes, level.free
        ranks[items] = np.arange(len(items))
        known = free.keep_values(ranks[free.values] > nodes.last_items.repeat(free.lengths)).lengths
        known = known + (level.length - len(self._criteria.require) - 1)
        unclosed = np.empty(len(known), np.bool_)
        find_unclosed(baskets, nodes, known, np.empty(len(items) + 1, np.int32), unclosed)
        return replace(level, passes=level.passes & ~unclosed, nodes=nodes._replace(wanted=nodes.wanted & ~unclosed))

    def _baskets(self, tidlists: Ragged, roots: _Level) -> Baskets:
        """Each position's items, as rows of `roots`, with the weights that those have there."""
        kept, weights = np.zeros(len(tidlists), np.bool_), np.empty(0, np.int64)
        kept[roots.nodes.last_items] = True
        own = tidlists if kept.all() else tidlists.take(kept)
        rows, places = rows_of(own, self._source.size, self._criteria.threads)
        if roots.least_weight and roots.is_additive:
            weights = pooled(len(own.values), np.int64)
            weights[rows.offsets[own.values] + places] = roots.nodes.weights[kept.repeat(tidlists.lengths)]
        return Baskets(rows.offsets, rows.values, weights, roots.least_weight)

    def _extensions(
        self, baskets: Baskets, level: _Level, start: int, item_count: int
    ) -> tuple[int, Ints, Ints, Ragged]:
        """Extend the itemsets from `start`. Returns the row reached, and each new one's parent, item and positions."""
        room = max(item_count, _BATCH_ENTRIES // (level.length + 8))
        counts, weights, cursors = np.zeros((3, item_count), np.int64)
        tally = Tally(np.full(item_count, -1, np.int32), counts, weights, cursors, pooled(item_count, np.int32))
        rows = OutRows(pooled(room + 1, np.int64), pooled(max(len(baskets.values), _BATCH_ENTRIES), np.int32))
        skip_perfect = not (len(baskets.weights) or any(measure.depends_on_items for measure in self._measures))
        out = Extensions(pooled(room, np.int32), pooled(room, np.int32), rows, skip_perfect)
        stop, count = extend(baskets, level.nodes, start, self._criteria.min_count, tally, out)
        offsets = rows.offsets[: count + 1]
        return stop, out.parents[:count], out.items[:count], Ragged(offsets, rows.values[: offsets[-1]])

    def _level(
        self,
        itemsets: Ragged,
        free: Ragged,
        positions: Ragged,
        parents: Ints | None = None,
        added: Ints | None = None,
        searched: Mask | None = None,
    ) -> _Level:
        """Measure frequent itemsets of one length, and keep those that are within every bound.

        In a partition, those that are not `searched` lack some positions. They are kept only to extend the others.
        """
        criteria, length = self._criteria, int(itemsets.lengths[0])
        # Long itemsets cost more, and only a search that is out of hand has many of them.
        self._work[length] += len(itemsets) * (1 + length // 4)
        counts, hopeful = count_tidlists(positions, self._source, self._thresholds)
        patterns = PatternTable.counted(itemsets, counts)
        passes, wanted = meets(patterns, criteria), np.full(len(patterns), length < criteria.max_length)
        weights = Weights(np.empty(0, np.int64), 0)
        for measure in self._measures:
            verdict = judge(measure, patterns, self._population, True, positions, drops_failures=True)
            patterns, passes = patterns.with_columns(verdict.columns), passes & verdict.passes
            hopeful &= verdict.bound
            # Required items may be more frequent than those that are added to them.
            wanted &= True if criteria.require else verdict.branch_bound
            weights = weights if weights.least else verdict.weights or weights
        if searched is not None:
            passes, wanted, hopeful = passes & searched, wanted & searched, hopeful | ~searched
        if parents is None or added is None:
            parents = added = np.zeros(len(patterns), np.int32)
        first_siblings = np.searchsorted(parents[hopeful], parents[hopeful]).astype(np.int32)
        starts, stops = positions.offsets[:-1][hopeful], positions.offsets[1:][hopeful]
        nodes = Nodes(added[hopeful], first_siblings, wanted[hopeful], starts, stops, positions.values, weights.each)
        return _Level(patterns.take(hopeful), length, passes[hopeful], free.take(hopeful), nodes, *weights[1:])
