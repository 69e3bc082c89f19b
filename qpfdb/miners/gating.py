"""Holding any miner's patterns to the thresholds of a run's measures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.counting.population import Population
from qpfdb.measures.judging import is_measured, judge, screened
from qpfdb.measures.protocol import Measure
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import TooManyPatternsError, candidate_limit, check_candidates, too_many_candidates

_PIECE_ENTRIES = 2**20

Search = Callable[[ResolvedCriteria], Iterable[Families]]


def gated(
    search: Search, gates: Sequence[Measure], population: Population, criteria: ResolvedCriteria
) -> Iterator[Families]:
    """What the search finds that passes these measures, with their columns."""
    by_items = [measure for measure in gates if measure.depends_on_items]
    # A superset can fail a measure, so a pattern may be closed or maximal only among those that pass.
    # If equal transactions give equal values, though, whatever is closed among those is closed among all.
    closed = (criteria.closed or criteria.maximal) and not by_items
    asked = replace(criteria, closed=closed, maximal=False, top=None, max_patterns=candidate_limit(criteria))
    seen = 0
    try:
        for batch in _gathered(search(asked)):
            batch = batch.within(criteria.min_length, criteria.max_length)
            batch = replace(batch, reduced=batch.reduced and closed and not criteria.maximal)
            seen += len(batch)
            batch = _passing(batch, [measure for measure in gates if not measure.depends_on_items], population)
            # A search that used a measure's bound has applied the measure already.
            waiting = [measure for measure in by_items if not is_measured(batch.rows, measure)]
            seen += max(batch.count - len(batch), 0) if waiting else 0
            check_candidates(seen, criteria)
            if not waiting:
                yield batch
                continue
            for piece in batch.pieces(_PIECE_ENTRIES):
                yield _passing(replace(Families.of(piece.expand()), task=batch.task), waiting, population)
    except TooManyPatternsError:
        raise too_many_candidates(criteria) from None


def _gathered(batches: Iterable[Families]) -> Iterator[Families]:
    """The same families, as one batch if they are few. A measure is quicker when it sees them all at once."""
    batches, held, entries = iter(batches), [], 0
    for batch in batches:
        held.append(batch)
        if (entries := entries + batch.entries) > _PIECE_ENTRIES:
            yield from chain(held, batches)
            return
    if held:
        joined = Families.concat(sorted(held, key=lambda batch: batch.task))
        yield replace(joined, reduced=all(batch.reduced for batch in held))


def _passing(batch: Families, gates: Sequence[Measure], population: Population) -> Families:
    gates = [measure for measure in gates if not is_measured(batch.rows, measure)]
    if not (possible := screened(gates, batch.rows, population)).all():
        batch = batch.take(possible)
    for measure in gates:
        verdict = judge(measure, batch.rows, population, drops_failures=True)
        batch = replace(batch, rows=batch.rows.with_columns(verdict.columns)).take(verdict.passes)
    return batch
