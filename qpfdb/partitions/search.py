"""Finding a window's patterns in partitions. Partitions only search and measure: the engine narrows as ever."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np
import pyarrow as pa

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.counting.population import Population
from qpfdb.counting.source import Roots
from qpfdb.measures.protocol import Measure
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method, family_search, final_patterns, is_hopeless, tightened
from qpfdb.miners.families import Families
from qpfdb.partitions.head import head_families
from qpfdb.partitions.jobs import Shelf, Spent, run_jobs
from qpfdb.partitions.measuring import local_measures, measured
from qpfdb.partitions.planning import Plan, Ranking, plan
from qpfdb.partitions.populations import Part, Scanned, Whole
from qpfdb.partitions.rows import Needs
from qpfdb.partitions.stretches import Spilled
from qpfdb.partitions.workspace import Workspace


def find_in_partitions(
    method: Method, whole: Whole, names: pa.Array, criteria: ResolvedCriteria, space: Workspace, spent: Spent
) -> Iterator[PatternTable]:
    """As `find_patterns`, for transactions that have been spilled."""
    stretches, (transactions, supports) = whole.stretches, whole.totals
    if is_hopeless(criteria) or not transactions:
        return
    criteria = tightened(criteria, method.gates, stretches.frame.span)
    unread = Population(names, transactions, stretches.frame.max_period, _unread, _unread, _unread)
    population = Scanned.within(whole, unread, stretches=stretches, needs=Needs.of(method.measures))
    population = population.of_items(np.flatnonzero(supports >= criteria.min_count))
    with ExitStack() as folders:
        search = _Search(
            population, local_measures(method.measures, criteria), space, folders, criteria.top, spent, spent.steps
        )
        yield from final_patterns(search, method, population, criteria)


def _unread() -> NoReturn:
    raise AssertionError("a measure that reads ticks, the calendar or lines must have `reads_positions = True`")


@dataclass
class _Search:
    """It may be asked several times, and keeps its partitions while they serve."""

    population: Scanned
    measures: Sequence[Measure]
    space: Workspace
    folders: ExitStack
    top: int | None
    spent: Spent
    # As in a whole window, a search that is asked again starts its count of work again.
    spent_before: int
    written: tuple[ResolvedCriteria, Plan, list[Spilled], Shelf] | None = None

    def __call__(self, criteria: ResolvedCriteria) -> Iterator[Families]:
        whole, cluster = self.population.whole, self.space.cluster
        stretches, ranking = whole.stretches, Ranking.of(whole.totals[1], criteria)
        assert isinstance(stretches, Spilled)
        if not len(ranking.items):
            return
        if self.written is None or self.written[0] != criteria:
            self.folders.close()
            made = plan(stretches, self.space, ranking, criteria, self.population.needs.lines)
            folder = self.folders.enter_context(self.space.folder())
            self.written = criteria, made, stretches.divided(folder, made.divide, len(made.ranges)), Shelf(folder)
        _, made, parts, shelf = self.written
        if made.head:
            head = replace(self.population, stretches=parts[0])
            yield from measured(partial(head_families, made, head, self.measures), self.measures, head, criteria)
        sent = Whole(stretches.detached, whole.totals) if cluster else whole
        jobs = [
            partial(
                _search_partition, part.detached, sent, Roots(ranking.ranks, *roots), self.measures, self.top, criteria
            )
            for part, roots in list(zip(parts, made.ranges, strict=True))[made.head :]
        ]
        # The search for the top k gives up on a support as soon as it has seen far more than k patterns.
        enough = criteria.max_patterns if self.top is None else 8 * self.top + 20_000
        # Eclat's estimate says nothing of a search that stops early, or that gives way to a measure's bounds.
        puts_off = self.top is None and not any(measure.prunes for measure in self.measures if measure.has_threshold)
        if shelf.is_complete:
            batches = shelf.batches()
        else:
            self.spent.steps = self.spent_before
            batches = run_jobs(jobs, self.space, shelf, criteria, self.spent, enough, puts_off)
        for batch in batches:
            # The head's patterns are closed or maximal only if no other partition has a superset.
            yield replace(batch, reduced=False) if made.head else batch


def _search_partition(
    part: Spilled,
    whole: Whole,
    roots: Roots,
    measures: Sequence[Measure],
    top: int | None,
    criteria: ResolvedCriteria,
    threads: int,
) -> Iterator[Families]:
    """The partition's families. `top` is the run's."""
    rows, criteria = part.load(threads), replace(criteria, threads=threads)
    if not len(rows):
        return
    own = rows.population(part.frame, threads)
    population = Part.within(whole, own, read_source=lambda: replace(own.source, roots=roots))
    population = population.of_items(np.flatnonzero(population.support_bounds >= criteria.min_count))
    search = family_search(Method(Eclat(), measures), population, replace(criteria, top=top))
    for batch in measured(search, measures, population, criteria):
        yield replace(batch, rows=rows.in_window(batch.rows))
