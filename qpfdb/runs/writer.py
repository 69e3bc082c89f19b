"""Storing snapshots with their patterns, the same way for batch runs and streams.

A pattern is named once, in the snapshot where it appears. For as long as it lasts, later snapshots refer to its id.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.columns import with_nulls
from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.windows import Window
from qpfdb.counting.itemsets import ItemsetIndex
from qpfdb.runs.ledger import Ledger
from qpfdb.runs.searching import Search
from qpfdb.runs.seasons import SeasonWriter
from qpfdb.store import patterns as stored
from qpfdb.store import runs, tables
from qpfdb.store.session import Session
from qpfdb.store.terms import Terms

# The count that is stored only as coverage.
UNSTORED = ("uncovered_ticks",)
_SELECTION_CHUNK = 1_000_000
_NO_ITEMS = Ragged.of([])


class SnapshotWriter:
    """Writes the snapshots after `previous`. After a failed transaction it is ahead of the store: make a new one."""

    def __init__(
        self, session: Session, run: RunRecord, dataset: DatasetRecord, previous: Snapshot | None = None
    ) -> None:
        self.run, self.previous = run, previous
        self._terms = Terms(dataset, run.criteria.level)
        self._new = stored.RowBuffer(tables.new_patterns, run_id=run.run_id)
        self._later = stored.RowBuffer(tables.later_rows_of(run), run_id=run.run_id)
        self._seasons = SeasonWriter(run)
        self._snapshots: list[Snapshot] = []
        # The previous complete snapshot's patterns, and the ids of its segments. Those read here are still term ids.
        self._before: PatternTable | None = None
        self._before_has_terms = bool(previous)
        self._segment_ids: dict[str, int] = {}
        checkpoint = runs.checkpoint(session, run)
        self._next_id, self.baseline = checkpoint.next_pattern_id, checkpoint.baseline
        if previous and self.baseline:
            self._before = stored.read_terms(session, run, self.baseline)
            parts = runs.segments(session, run, previous)
            self._segment_ids = {part.segment: part.segment_id for part in parts if part.segment is not None}

    def add(self, session: Session, snapshot: Snapshot, search: Search, pieces: Iterable[PatternTable]) -> Snapshot:
        """Add a snapshot with what its search found, and return it with its counts of patterns."""
        segment_ids = self._number_segments(search)
        if self._before is not None and self._before_has_terms:
            items = self._terms.item_ids(session, self._before.items, search.ledger.names)
            self._before = PatternTable(items, self._before.columns)
        before, kept, self._before_has_terms = self._before, [], False
        index = ItemsetIndex(self._keys(before)) if before is not None else None
        # The last entry takes the marks of new patterns, whose row is -1.
        lost = np.ones(1 + (0 if before is None else len(before)), np.bool_)
        # For each segment id: its patterns, the new ones, and the lost ones.
        tally = np.zeros((3, max(self._segment_ids.values(), default=0) + 1), np.int64)
        for found in pieces:
            owners = np.zeros(len(found), np.int8) if segment_ids is None else segment_ids[found["segment"]]
            piece = found.with_columns({"segment_id": owners})
            rows = np.full(len(piece), -1) if index is None else index.find(self._keys(piece)).astype(np.int64)
            lost[rows] = False
            kept.append(self._add_piece(session, snapshot, search.ledger, piece, rows))
            self._seasons.add(session, snapshot, search, found, kept[-1]["pattern_id"])
            tally[0] += len(owners) if segment_ids is None else np.bincount(owners, minlength=tally.shape[1])
            tally[1] += np.bincount(owners[rows < 0], minlength=tally.shape[1])
            if self.run.window_model is None:
                kept.clear()
        if before is not None and len(left := np.flatnonzero(lost[:-1])):
            self._later.add(session, _keyed(snapshot, before["pattern_id"][left]) | _previous_columns(before, left))
            tally[2] = np.bincount(before["segment_id"][left], minlength=tally.shape[1])
        self._before = PatternTable.concat(kept) if kept else None
        patterns, new, gone = tally.sum(axis=1).tolist()
        self.previous, self.baseline = replace(snapshot, patterns=patterns, new=new, lost=gone), snapshot.snapshot
        self._snapshots += [self.previous, *([] if segment_ids is None else self._parts(snapshot, search, tally))]
        return self.previous

    def add_overflow(self, snapshot: Snapshot, search: Search) -> Snapshot:
        """Add a snapshot that has too many patterns to store. The next one is compared with the one before."""
        self.previous = replace(snapshot, status="overflow")
        self._snapshots.append(self.previous)
        if self._number_segments(search) is not None:
            tally = np.zeros((3, max(self._segment_ids.values(), default=0) + 1), np.int64)
            self._snapshots += self._parts(self.previous, search, tally)
        return self.previous

    def flush(self, session: Session, dataset: DatasetRecord) -> None:
        """Write what has been added, with a stream's checkpoint."""
        self._terms.flush(session, dataset)
        if not self._snapshots or self.previous is None:
            return
        self._new.flush(session)
        self._later.flush(session)
        self._seasons.flush(session)
        runs.add_snapshots(session, self.run, self._snapshots)
        self._snapshots = []
        if self.run.window_model:
            runs.move_checkpoint(
                session, self.run, self.previous, next_pattern_id=self._next_id, baseline=self.baseline
            )

    def _add_piece(
        self, session: Session, snapshot: Snapshot, ledger: Ledger, piece: PatternTable, rows: np.ndarray
    ) -> PatternTable:
        """Add patterns that were these rows of the previous snapshot, or -1. Returns what the next one needs."""
        new = np.flatnonzero(rows < 0)
        fresh = np.arange(self._next_id, self._next_id + len(new))
        self._next_id += len(fresh)
        ids, named = fresh, piece
        if self._before is not None and len(fresh) < len(piece):
            ids, named, old = self._before["pattern_id"].take(rows), piece.take(new), np.flatnonzero(rows >= 0)
            ids[new] = fresh
            going_on = PatternTable(_NO_ITEMS, {name: column.take(old) for name, column in piece.columns.items()})
            columns = self._measure_columns(going_on, snapshot, ledger) | _previous_columns(self._before, rows[old])
            self._later.add(session, _keyed(snapshot, ids.take(old)) | columns)
        if len(fresh):
            items = {
                "segment_id": named["segment_id"],
                "term_ids": self._terms.ids_of(session, named.items, ledger.names).to_arrow(),
                "length": named.items.lengths,
            }
            self._new.add(session, _keyed(snapshot, fresh) | items | self._measure_columns(named, snapshot, ledger))
        needed = ("segment_id", "support", "interesting_periods", "periods")
        return PatternTable(
            piece.items, {"pattern_id": ids} | {name: piece[name] for name in needed if name in piece.columns}
        )

    def _measure_columns(self, patterns: PatternTable, snapshot: Snapshot, ledger: Ledger) -> dict[str, Any]:
        columns: dict[str, Any] = {"support": patterns.support}
        if patterns.is_periodic:
            columns |= {name: patterns[name] for name in ("interesting_periods", "periods", "periodicity", "coverage")}
            tids = np.stack([patterns["first_position"], patterns["last_position"]]) + snapshot.window.first_tid
            columns["first_tid"], columns["last_tid"] = tids
            if (times := ledger.moments(tids.ravel())) is not None:
                columns["first_moment"], columns["last_moment"] = times.reshape(2, -1)
        listed = self.run.listed_columns
        for name, kind in (("integers", np.int64), ("reals", np.float64)):
            if any(column.dtype is kind for column in listed):
                own = [patterns[column.name] if column.dtype is kind else None for column in listed]
                columns[name] = _as_lists(own, kind, len(patterns.support))
        return columns

    def _keys(self, patterns: PatternTable) -> Ragged:
        """What identifies each pattern: its items, and its segment if the run has any."""
        if self.run.criteria.by is None:
            return patterns.items
        return patterns.items.joined(Ragged.singles(-patterns["segment_id"].astype(np.int32)))

    def _number_segments(self, search: Search) -> Longs | None:
        """The id of each of the window's segments. One keeps its id for as long as it has a row in each snapshot."""
        if self.run.criteria.by is None:
            return None
        free = max(self._segment_ids.values(), default=0) + 1
        texts = search.segmentation.texts.to_pylist()
        fresh = [text for text in texts if text not in self._segment_ids]
        self._segment_ids |= {text: number for number, text in enumerate(fresh, free)}
        return np.array([self._segment_ids[text] for text in texts], np.int64)

    def _parts(self, snapshot: Snapshot, search: Search, tally: Longs) -> list[Snapshot]:
        """A row for each segment that has counted transactions in the window, or has just lost its patterns."""
        texts, _, *sizes = search.segmentation
        figures = dict(zip(texts.to_pylist(), np.transpose(sizes).tolist(), strict=True))
        parts, counts = [], tally.T.tolist()
        # Through an overflow, a segment keeps its row and so its id while it has patterns to be compared.
        waiting = set(self._before["segment_id"].tolist()) if snapshot.overflowed and self._before is not None else ()
        for text, number in sorted(self._segment_ids.items()):
            transactions, nulls, min_count = figures.get(text, (0, 0, self.run.criteria.least_support(0)))
            patterns, new, lost = counts[number]
            if transactions or lost or number in waiting:
                parts.append(
                    replace(
                        snapshot, segment=text, segment_id=number, transactions=transactions, null_transactions=nulls,
                        min_count=min_count, patterns=patterns, new=new, lost=lost,
                    )
                )  # fmt: skip
        self._segment_ids = {part.segment: part.segment_id for part in parts if part.segment is not None}
        return parts


def store_left_out(session: Session, run: RunRecord, ledger: Ledger, window: Window) -> None:
    """List the window's transactions that do not count, where the views could not work that out themselves."""
    if run.criteria.selects_in_python:
        for chunk in window.chunks(_SELECTION_CHUNK):
            counted = ledger.counted(run.criteria.selection(chunk))
            assert counted is not None
            session.insert(tables.left_out, {"tid": np.flatnonzero(~counted) + chunk.first_tid}, run_id=run.run_id)


def _keyed(snapshot: Snapshot, pattern_ids: Longs) -> dict[str, Any]:
    return {"snapshot": np.full(len(pattern_ids), snapshot.snapshot, np.int32), "pattern_id": pattern_ids}


def _previous_columns(before: PatternTable, rows: np.ndarray) -> dict[str, Any]:
    """What `pattern_changes` shows of the snapshot before, which may not be kept."""
    columns = {"previous_support": before.support[rows]}
    if before.is_periodic:
        columns["previous_ratio"] = before["interesting_periods"][rows] / before["periods"][rows]
    return columns


def _as_lists(columns: list[np.ndarray | None], kind: Any, rows: int) -> pa.Array:
    """A list for each row, with an entry for each column. It is null for a column of the other kind."""
    arrays = [pa.nulls(rows, pa.from_numpy_dtype(kind)) if each is None else with_nulls(each) for each in columns]
    by_row = np.arange(rows * len(columns)).reshape(len(columns), rows).T.ravel()
    return pa.LargeListArray.from_arrays(np.arange(rows + 1) * len(columns), pa.concat_arrays(arrays).take(by_row))
