"""What is to become of each transaction of an input."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ints, Longs
from qpfdb.ingest.editing import NO_TIDS
from qpfdb.ingest.options import CONFLICT_CHOICES
from qpfdb.ingest.pieces import Piece
from qpfdb.ingest.splicing import taken


@dataclass(frozen=True)
class Consent:
    """What the caller allows: how to settle conflicts, and a leap in time."""

    on_conflict: str | None = None
    accept_leap: bool = False

    def __post_init__(self) -> None:
        if self.on_conflict not in (None, *CONFLICT_CHOICES):
            raise InputError(f"--on-conflict {self.on_conflict!r} is not possible. Give replace, merge or keep-both.")


class FilePlan:
    """What its earlier readings say about each transaction of a file, in the file's order."""

    def __init__(self, size: int) -> None:
        self.source_id, self.continued = 0, False
        # Zeros take no memory until they are written to.
        self.seen, self.rewritten = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
        self.replaced_tids = np.zeros(size, np.int32)
        self.removed, self.counts = NO_TIDS, Counter[str]()
        # The stored transactions that its last version had, and that it no longer has in the same form.
        self.missing = NO_TIDS
        # The marks that it had before it grew and has no longer, and the other sources that were readings of it.
        self.vanished, self.earlier_readings = NO_TIDS, set[int]()


class Plan:
    """For one piece. At first, all of it is to be added after the dataset's `end`. `counts` are for the report."""

    def __init__(self, piece: Piece, end: int) -> None:
        self._piece, self.new, self.wanted = piece, piece.transactions, np.ones(len(piece), np.bool_)
        self.places = np.full(len(piece), end + 1)
        # Which come from a file that was read before, and are either written again or complete what was read.
        self.rewritten, self.continued = np.zeros((2, len(piece)), np.bool_)
        self.source_ids: Ints | None = None
        self.counts: Counter[str] = Counter()

    def follow(self, file: FilePlan, rows: Longs, start: int) -> None:
        """These rows are the file's transactions from `start` on."""
        own = slice(start, start + len(rows))
        if self.source_ids is None:
            self.source_ids = np.zeros(len(self.new), np.int32)
        self.source_ids[rows] = file.source_id
        self.skip(rows[file.seen[own]], "seen")
        if file.continued:
            self.continued[rows], self.rewritten[rows] = True, file.rewritten[own]
            self.places[rows] = np.where(file.replaced_tids[own], file.replaced_tids[own], self.places[rows])

    def skip(self, rows: Longs, reason: str) -> None:
        self.counts[reason] += int(np.count_nonzero(self.wanted[rows]))
        self.wanted[rows] = False

    def to_add(self) -> Piece:
        rows = np.flatnonzero(self.wanted)
        added = self._piece.kept if len(rows) == len(self.new) else taken(self.new, rows).canonical()
        return Piece(added, self.places[rows], None if self.source_ids is None else pa.array(self.source_ids[rows]))
