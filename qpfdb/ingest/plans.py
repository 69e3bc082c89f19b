"""What is to become of each transaction of an input."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Longs
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.editing import NO_TIDS, Edit
from qpfdb.ingest.options import CONFLICT_CHOICES
from qpfdb.ingest.splicing import joined, taken


@dataclass(frozen=True)
class Consent:
    """What the caller allows: how to settle conflicts, and a leap in time."""

    on_conflict: str | None = None
    accept_leap: bool = False

    def __post_init__(self) -> None:
        if self.on_conflict not in (None, *CONFLICT_CHOICES):
            raise InputError(f"--on-conflict {self.on_conflict!r} is not possible. Give replace, merge or keep-both.")


class Plan:
    """At first, every transaction of `new` is to be added after the dataset's `end`. `counts` are for the report."""

    def __init__(self, new: Transactions, end: int) -> None:
        self.new, self.wanted = new, np.ones(len(new), np.bool_)
        self.places, self.removed = np.full(len(new), end + 1), NO_TIDS
        # Which come from a file that was read before, and are either written again or complete what was read.
        self.rewritten, self.continued = np.zeros((2, len(new)), np.bool_)
        # The stored transactions that a new version of their file no longer has.
        self.withdrawn = NO_TIDS
        self.source_ids: np.ndarray | None = None
        self.merged: Edit | None = None
        self.counts: Counter[str] = Counter()

    def skip(self, rows: Longs, reason: str) -> None:
        self.counts[reason] += int(np.count_nonzero(self.wanted[rows]))
        self.wanted[rows] = False

    def remove(self, tids: Longs) -> None:
        self.removed = np.union1d(self.removed, tids)

    def edit(self) -> Edit:
        rows = np.flatnonzero(self.wanted)
        added = self.new if len(rows) == len(self.new) else taken(self.new, rows).canonical()
        source_ids = None if self.source_ids is None else pa.array(self.source_ids[rows], pa.int32())
        if self.merged is None:
            return Edit(added, source_ids, self.places[rows], self.removed)
        source_ids = pa.nulls(len(rows), pa.int32()) if source_ids is None else source_ids
        return Edit(
            joined(self.merged.added, added),
            pa.concat_arrays([self.merged.source_ids, source_ids]),
            np.concatenate([self.merged.places, self.places[rows]]),
            np.union1d(self.merged.removed, self.removed),
        )
