"""Families: many patterns with the same transactions, held as one row until they are needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ints, Longs, Ragged, pooled
from qpfdb.kernels.families import FamilyRows, Listing, copy_to_members, count_members, list_members
from qpfdb.kernels.instructions import LANES
from qpfdb.kernels.jit import OutFamilies, OutRows, as_rows

_HALF_PAGE = 512


def room_for_families(rows: int, longest: int, counts: int) -> OutFamilies:
    """Buffers for one step of a search: so many rows, of at most `longest` items and with so many counts each."""
    offsets, items = pooled(rows + 1, np.int64), pooled(12 * rows + longest, np.int32)
    offsets[0] = 0
    return OutFamilies(offsets, items, pooled(rows, np.int32), pooled((counts, rows), np.int64))


@dataclass(frozen=True, eq=False)
class Families:
    """Counted patterns that meet the thresholds, as compiled miners yield them.

    A row stands for its first `fixed` items plus any of the others, from `shortest` to `longest` items in
    all. `reduced` says that the closed and maximal criteria are already applied. `task` orders batches
    that were found in parallel. `work` is the number of steps that it took to find them.
    """

    rows: PatternTable
    fixed: Ints
    shortest: Ints
    longest: Ints
    reduced: bool = False
    task: int = 0
    work: int = 0

    @classmethod
    def of(cls, rows: PatternTable, fixed: Ints | None = None) -> Families:
        """Families of any length; with no `fixed`, each row is just itself."""
        lengths = rows.items.lengths.astype(np.int32)
        fixed = lengths if fixed is None else fixed
        return cls(rows, fixed, fixed, lengths)

    @classmethod
    def written(cls, out: OutFamilies, rows: int, compact: bool, work: int) -> Families:
        """The first rows of a search's buffers. With `compact` they are copied, so that the buffers can be freed."""
        used = out.offsets[: rows + 1], out.items[: out.offsets[rows]], out.fixed[:rows], out.counts[:, :rows]
        offsets, items, fixed, counts = (array.copy() for array in used) if compact else used
        lengths = np.diff(offsets).astype(np.int32)
        return cls(PatternTable.counted(Ragged(offsets, items), counts), fixed, fixed, lengths, work=work)

    @classmethod
    def concat(cls, parts: Sequence[Families]) -> Families:
        if len(parts) == 1:
            return parts[0]
        return cls(
            PatternTable.concat([part.rows for part in parts]),
            np.concatenate([part.fixed for part in parts]),
            np.concatenate([part.shortest for part in parts]),
            np.concatenate([part.longest for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.fixed)

    @property
    def _arrays(self) -> FamilyRows:
        return FamilyRows(as_rows(self.rows.items), self.fixed, self.shortest, self.longest)

    @cached_property
    def _sizes(self) -> tuple[Longs, Longs]:
        members, entries = np.empty((2, len(self)), np.int64)
        count_members(self._arrays, members, entries)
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
        return self.rows.nbytes + 28 * len(self)

    def take(self, rows: NDArray[Any]) -> Families:
        return replace(
            self,
            rows=self.rows.take(rows),
            fixed=self.fixed[rows],
            shortest=self.shortest[rows],
            longest=self.longest[rows],
        )

    def with_rows(self, rows: PatternTable) -> Families:
        """The same families with other columns."""
        same = replace(self, rows=rows)
        vars(same)["_sizes"] = self._sizes
        return same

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
        rows = self.rows.slice(start, stop)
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
            without = PatternTable(Ragged(np.array([0, len(items)]), items), family.rows.columns)
            waiting += [replace(family, rows=without), replace(family, fixed=family.fixed + 1)]

    def expand(self, name_ranks: Ints | None = None) -> PatternTable:
        """Every member with its family's columns, and its items in the order of `name_ranks` or else of their ids."""
        items = self.rows.items
        if name_ranks is None:
            name_ranks = np.arange(items.values.max(initial=0) + 1, dtype=np.int32)
        width = (int(items.lengths.max(initial=0)) // LANES + 2) * LANES
        depth = int((self.longest - self.fixed).max(initial=0)) + 1
        # Half a page along: a read has to wait for a write to the same place in another page, and `out` gets those.
        keys = pooled(_HALF_PAGE + len(items.values) + LANES, np.int32)[_HALF_PAGE:]
        room = Listing(keys, np.empty(4 * width, np.int32), np.empty(depth * width, np.int32))
        out = OutRows(pooled(self.count + 1, np.int64), pooled(self.entries + width, np.int32))
        families, columns = pooled(self.count, np.int32), {}
        list_members(self._arrays, name_ranks, room, out, families)
        for name, column in self.rows.columns.items():
            copy_to_members(
                np.ascontiguousarray(column).view(np.int64), families, copied := pooled(self.count, np.int64)
            )
            columns[name] = copied.view(column.dtype)
        return PatternTable(Ragged(out.offsets, out.values[: self.entries]), columns)
