"""Which measures are applied within a partition, and which to the results of all.

Lift and p-values need the supports of subsets, which lie in other partitions. They wait for the results, so that one
pass counts for all partitions. So does a column that needs no positions, or is wanted only for the top k.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from qpfdb.core.columns import Column
from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ragged import Mask
from qpfdb.counting.population import Population
from qpfdb.measures.judging import with_measures
from qpfdb.measures.lift import Lift
from qpfdb.measures.occurrences import Occurrences
from qpfdb.measures.p_value import PValue
from qpfdb.measures.protocol import Measure, Values
from qpfdb.miners.families import Families
from qpfdb.miners.gating import Search, gated
from qpfdb.miners.narrowing import candidate_limit, too_many_patterns

_PIECE_ENTRIES = 2**20
_STAND_IN = ".significant"


class _PValueBound(Measure):
    """Stands in for `--significant` within a partition, with the test that needs no subsets."""

    columns = (Column(_STAND_IN, int),)
    reads_positions = False

    def __init__(self, measure: PValue) -> None:
        self._measure = measure

    @property
    def has_threshold(self) -> bool:
        return True

    def compute(self, found: Occurrences) -> Values:
        return {_STAND_IN: self._measure.screen(found).astype(np.int64)}

    def passes(self, found: Occurrences, values: Values) -> Mask:
        return values[_STAND_IN] > 0

    def bound(self, found: Occurrences, values: Values) -> Mask:
        return self.passes(found, values)


def local_measures(measures: Sequence[Measure], criteria: ResolvedCriteria) -> list[Measure]:
    return [
        _PValueBound(measure) if type(measure) is PValue else measure
        for measure in measures
        if (type(measure) is not Lift if measure.has_threshold else measure.reads_positions and criteria.top is None)
    ]


def measured(
    search: Search, measures: Sequence[Measure], population: Population, criteria: ResolvedCriteria
) -> Iterator[Families]:
    """What the search finds that passes the local measures, with the columns of all of them."""
    gates = [measure for measure in measures if measure.has_threshold]
    each_member = any(measure.depends_on_items for measure in measures if not measure.has_threshold)
    for batch in gated(search, gates, population, criteria) if gates else search(criteria):
        batch = batch.within(criteria.min_length, criteria.max_length)
        batch = batch if batch.members.all() else batch.take(batch.members > 0)
        for piece in filter(len, _members(batch, criteria) if each_member else [batch]):
            yield replace(piece, rows=with_measures(piece.rows, measures, population).without([_STAND_IN]))


def _members(batch: Families, criteria: ResolvedCriteria) -> Iterable[Families]:
    if batch.count > candidate_limit(criteria):
        raise too_many_patterns(criteria)
    pieces = batch.pieces(_PIECE_ENTRIES) if batch.count else ()
    return (replace(Families.of(piece.expand()), reduced=batch.reduced, task=batch.task) for piece in pieces)
