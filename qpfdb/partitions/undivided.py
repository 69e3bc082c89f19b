"""Mining a partition that is a whole of its own: some segments, or one window of a replay."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints, Longs
from qpfdb.miners.engine import Method, find_patterns
from qpfdb.miners.families import Families
from qpfdb.miners.segments import find_by_segment
from qpfdb.partitions.remote import while_in_use
from qpfdb.partitions.stretches import Spilled


@dataclass(frozen=True, eq=False)
class Undivided:
    """With segments, `min_counts` has the support of each from `first_segment` on."""

    part: Spilled
    method: Method
    # These sort as the item names do, which is all that a search needs of them.
    name_ranks: Ints
    criteria: ResolvedCriteria
    min_counts: Longs | None
    first_segment: int = 0

    def _patterns(self, threads: int) -> Iterator[PatternTable]:
        rows, criteria, first = self.part.load(threads), replace(self.criteria, threads=threads), self.first_segment
        if not len(rows):
            return
        population = rows.population(self.part.frame, threads, pa.array(self.name_ranks))
        if self.min_counts is None:
            yield from map(rows.in_window, find_patterns(self.method, population, criteria))
            return
        segments = rows.columns["segment"] - first
        for patterns in find_by_segment(self.method, population, criteria, segments, self.min_counts):
            yield rows.in_window(patterns).with_columns({"segment": patterns["segment"] + first})

    def families(self, threads: int) -> Iterator[Families]:
        """As a job."""
        return map(Families.of, self._patterns(threads))

    def result(self) -> list[PatternTable] | LimitError:
        """On a worker: all of the patterns, or the limit that they pass."""
        try:
            with while_in_use(self.part.folder):
                return list(self._patterns(1))
        except LimitError as error:
            return error
