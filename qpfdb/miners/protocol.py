"""What a miner is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.counting.source import Source
from qpfdb.miners.families import Families


@dataclass(frozen=True, eq=False)
class PatternBatch:
    """Frequent itemsets, as rows of item ids in any order, and their supports.

    qpfdb checks each support against the tidlists, adds the measures, and narrows the result.
    """

    items: Ragged
    support: Longs

    @classmethod
    def of(cls, patterns: Sequence[tuple[Iterable[int], int]]) -> PatternBatch:
        """From (item ids, support) pairs."""
        return cls(Ragged.of(items for items, _ in patterns), np.array([support for _, support in patterns]))


class FamilyMiner(ABC):
    """One of qpfdb's own miners. They count as they search, and the engine takes their families as they are."""

    @abstractmethod
    def families(self, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
        """The patterns that have the minimum support and ratio."""

    def mine(self, source: Source, criteria: ResolvedCriteria) -> Iterator[PatternBatch]:
        """The same as any miner yields them, for a plugin that builds on this one."""
        for batch in self.families(source, criteria):
            for piece in batch.within(criteria.min_length, criteria.max_length).pieces(2**20):
                patterns = piece.expand()
                yield PatternBatch(patterns.items, patterns.support)


class Miner(Protocol):
    """A class registered in the `qpfdb.miners` entry point group. Its docstring's first line describes it.

    It may have `options`, a tuple of `Option`. Its constructor then gets each one as a keyword.
    """

    def mine(self, source: Source, criteria: ResolvedCriteria) -> Iterable[PatternBatch]:
        """Yield, once each, the itemsets whose support is at least `criteria.min_count`.

        Those that the other criteria rule out may be left out. This can be called more than once a run.
        """
