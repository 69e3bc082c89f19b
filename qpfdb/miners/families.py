"""Families: many patterns with the same transactions, held as one row until they are needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.patterns import Patterns
from qpfdb.core.ragged import Ints, Longs, Ragged, pooled
from qpfdb.kernels.families import count_members, list_members
from qpfdb.kernels.instructions import LANES


@dataclass(frozen=True, eq=False)
class Families:
    """Measured patterns that meet the thresholds, as compiled miners yield them.

    A row stands for its first `fixed` items plus any of the others, from `shortest` to `longest` items in
    all. `reduced` says that the closed and maximal criteria are already applied. `task` orders batches
    that were found in parallel.
    """

    rows: Patterns
    fixed: Ints
    shortest: Ints
    longest: Ints
    reduced: bool = False
    task: int = 0

    @classmethod
    def of(cls, rows: Patterns, fixed: Ints | None = None) -> Families:
        """Families of any length; with no `fixed`, each row is just itself."""
        lengths = rows.items.lengths.astype(np.int32)
        fixed = lengths if fixed is None else fixed
        return cls(rows, fixed, fixed, lengths)

    @classmethod
    def concat(cls, parts: Sequence[Families]) -> Families:
        if len(parts) == 1:
            return parts[0]
        return cls(
            Patterns.concat([part.rows for part in parts]),
            np.concatenate([part.fixed for part in parts]),
            np.concatenate([part.shortest for part in parts]),
            np.concatenate([part.longest for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.fixed)

    @cached_property
    def _sizes(self) -> tuple[Longs, Longs]:
        members, entries = np.empty((2, len(self)), np.int64)
        count_members(self.rows.items.offsets, self.fixed, self.shortest, self.longest, members, entries)
        return members, entries

    @property
    def members(self) -> Longs:
        """How many patterns each row stands for."""
        return self._sizes[0]

    @cached_property
    def count(self) -> int:
        return int(self.members.sum())

    @cached_property
    def entries(self) -> int:
        """How many items all the members hold."""
        return int(self._sizes[1].sum())

    @property
    def nbytes(self) -> int:
        return self.rows.items.values.nbytes + self.rows.measures.nbytes + 36 * len(self)

    def take(self, rows: NDArray[Any]) -> Families:
        return replace(
            self,
            rows=self.rows.take(rows),
            fixed=self.fixed[rows],
            shortest=self.shortest[rows],
            longest=self.longest[rows],
        )

    def within(self, shortest: int | Ints, longest: int | Ints) -> Families:
        """Only the members of these lengths."""
        return replace(self, shortest=np.maximum(self.shortest, shortest), longest=np.minimum(self.longest, longest))

    def pieces(self, limit: int) -> Iterator[Families]:
        """The same members, in pieces of about `limit` items."""
        entries = self._sizes[1]
        if entries.sum() <= limit:
            yield self
            return
        totals = np.cumsum(np.minimum(entries, limit))
        large = np.flatnonzero((entries > limit) & (self.members > 1))
        cuts = np.searchsorted(totals, np.arange(limit, totals[-1], limit))
        for start, stop in pairwise(np.unique(np.concatenate([[0, len(self)], cuts, large, large + 1]))):
            piece = self._slice(start, stop)
            if entries[start] > limit and self.members[start] > 1:
                yield from piece._split(limit)
            else:
                yield piece

    def _slice(self, start: int, stop: int) -> Families:
        rows = Patterns(self.rows.items.slice(start, stop), self.rows.measures[:, start:stop])
        return Families(rows, self.fixed[start:stop], self.shortest[start:stop], self.longest[start:stop])

    def _split(self, limit: int) -> Iterator[Families]:
        """One large family, halved again and again: with its first free item, and without."""
        waiting = [self]
        while waiting:
            family = waiting.pop()
            if family.entries <= limit or family.count <= 1:
                yield family
                continue
            items = np.delete(family.rows.items.values, family.fixed[0])
            without = Patterns(Ragged(np.array([0, len(items)]), items), family.rows.measures)
            waiting += [replace(family, rows=without), replace(family, fixed=family.fixed + 1)]

    def expand(self, name_ranks: Ints) -> Patterns:
        """Every member, with its items in the order of `name_ranks`."""
        items = self.rows.items
        room = int(items.lengths.max(initial=0)) + LANES + 1
        depth = int((self.longest - self.fixed).max(initial=0)) + 1
        offsets, values = pooled(self.count + 1, np.int64), pooled(self.entries + room, np.int32)
        measures = pooled((len(self.rows.measures), self.count), np.int64)
        list_members(
            items.offsets, items.values, self.fixed, self.shortest, self.longest,
            np.ascontiguousarray(self.rows.measures), name_ranks,
            pooled(len(items.values) + LANES, np.int32), np.empty(4 * room, np.int32), np.empty(depth * room, np.int32),
            offsets, values, pooled(self.count, np.int32), measures,
        )  # fmt: skip
        return Patterns(Ragged(offsets, values[: self.entries]), measures)
