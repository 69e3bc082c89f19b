"""What a miner is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.miners.families import Families
from qpfdb.miners.source import Source


@dataclass(frozen=True, eq=False)
class PatternBatch:
    """Frequent itemsets, as rows of item ids in any order, and their supports.

    qpfdb checks each support against the tidlists, adds the periodic measures, and narrows the result.
    """

    items: Ragged
    support: Longs

    @classmethod
    def of(cls, patterns: Sequence[tuple[Iterable[int], int]]) -> PatternBatch:
        """From (item ids, support) pairs."""
        return cls(Ragged.of(items for items, _ in patterns), np.array([support for _, support in patterns]))


class Miner(Protocol):
    """A class registered in the `qpfdb.miners` entry point group. Its docstring's first line describes it."""

    def mine(self, source: Source, criteria: ResolvedCriteria) -> Iterable[PatternBatch | Families]:
        """Yield, once each, the itemsets whose support is at least `criteria.min_count`.

        Those that the other criteria rule out may be left out. This can be called more than once a run.
        """
