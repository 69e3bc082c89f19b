"""Taking a stream's snapshots as they fall due."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from qpfdb.core.errors import LimitError, MinerError
from qpfdb.core.progress import listening, progress
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.selection import Selection
from qpfdb.core.windows import Window
from qpfdb.miners.engine import Method
from qpfdb.runs.definition import Definition, check_prices
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import build_snapshot, note_overflow
from qpfdb.runs.writer import UNSTORED, SnapshotWriter, store_left_out
from qpfdb.store import runs
from qpfdb.store.session import Session
from qpfdb.streams.lookahead import Step
from qpfdb.streams.recent import RecentLedger
from qpfdb.streams.window_miner import WindowMiner
from qpfdb.streams.windows import window_model
from qpfdb.streams.windows.panes import Mined

# A window that drops nothing stays in memory up to this length. After that it is read from the tidlists when needed.
HELD_LANDMARK = 200_000


class StreamRunner:
    """A run's state at its checkpoint. After a failed transaction it is ahead of the store: make a new one."""

    def __init__(
        self, session: Session, run: RunRecord, dataset: DatasetRecord, definition: Definition, threads: int
    ) -> None:
        assert run.window_model is not None
        checkpoint = runs.checkpoint(session, run)
        self.run, self._threads, self._selected_tid = run, threads, checkpoint.selected_tid
        self.revision = dataset.revision
        self._model, self._measures = window_model(run.window_model, run.window_options), definition.measures
        previous = runs.outline(session, run, dataset.time_kind, checkpoint.snapshot)
        self._model.resume(session, run, previous)
        self._writer = SnapshotWriter(session, run, dataset, previous)
        self._miner = WindowMiner(Method(definition.miner.instance(), definition.measures, UNSTORED))
        self.ledger = RecentLedger(self._first_needed_tid(), run.criteria.level, threads)

    @property
    def number(self) -> int:
        """The newest snapshot, or 0."""
        return self._writer.previous.snapshot if self._writer.previous else 0

    def _first_needed_tid(self) -> int:
        if (previous := self._writer.previous) is None:
            return 1
        window, tree = previous.window, self._miner.tree
        if self._model.stays_in_memory or len(window) <= HELD_LANDMARK or self.run.criteria.by:
            return window.first_tid
        return window.last_tid if tree is None else min(window.last_tid, tree.block_start)

    def _forecast(self, snapshot: Snapshot) -> Iterator[Step]:
        """The snapshots after this one, without their patterns, for as long as their windows are in memory."""
        run, ledger, model = self.run, self.ledger, self._model
        if model.depends_on_patterns:
            return
        while ledger.holds(snapshot.window) and (selection := model.next_selection(ledger, run.criteria, snapshot)):
            yield (snapshot := build_snapshot(run.name, run.criteria, ledger, selection, snapshot)), selection

    def outlines(self, session: Session, dataset: DatasetRecord, now: datetime) -> list[Snapshot]:
        """The snapshots that a correction makes due, without their patterns. The runner is used up."""
        run, ledger, previous, found = self.run, self.ledger, self._writer.previous, []
        ledger.bind(session, dataset)
        while selection := self._model.next_selection(ledger, run.criteria, previous):
            if self._model.depends_on_patterns:
                mined = self._take(dataset, selection, previous, now)
                previous = replace(mined.snapshot, patterns=sum(map(len, mined.patterns)))
            else:
                previous = build_snapshot(run.name, run.criteria, ledger, selection, previous, now)
            found.append(previous)
            ledger.forget_before(previous.window.first_tid)
        return found

    def _take(
        self, dataset: DatasetRecord, selection: Selection, previous: Snapshot | None, revised_at: datetime | None
    ) -> Mined:
        criteria = self.run.criteria
        draft = build_snapshot(self.run.name, criteria, self.ledger, selection, previous, revised_at)
        progress(f"Snapshot {draft.snapshot}", draft.window.last_tid / dataset.transactions)
        search = Search(self.ledger, selection, criteria, draft.max_period_ticks, self._threads)
        return self._model.take(self.ledger, draft, search, previous, self._mine)

    def _mine(self, snapshot: Snapshot, search: Search, previous: Snapshot | None) -> Mined:
        try:
            with listening(None):
                return Mined(snapshot, search, self._miner.patterns(search, snapshot, previous, self._forecast))
        except LimitError as error:
            return Mined(snapshot, search, [], error)

    def write(
        self,
        session: Session,
        dataset: DatasetRecord,
        seconds: float | None,
        revised: tuple[int, datetime] | None = None,
    ) -> tuple[list[Snapshot], bool]:
        """Store the snapshots that are due, or with `seconds` about that long's worth, and say if more are due.

        During a correction, `revised` holds the newest snapshot that there was before it, and the present time.
        """
        run, ledger, writer = self.run, self.ledger, self._writer
        ledger.bind(session, dataset)
        check_prices(self._measures, ledger)
        if run.criteria.selects_in_python and self._selected_tid < dataset.transactions:
            store_left_out(session, run, ledger, Window(self._selected_tid + 1, dataset.transactions))
            runs.mark_selected(session, run, dataset.transactions)
            self._selected_tid = dataset.transactions
        written: list[Snapshot] = []
        started = time.monotonic()
        while selection := self._model.next_selection(ledger, run.criteria, writer.previous):
            if written and seconds is not None and time.monotonic() - started > seconds:
                break
            now = revised[1] if revised and self.number < revised[0] else None
            try:
                snapshot, search, patterns, overflow = self._take(dataset, selection, writer.previous, now)
            except MinerError:
                if written and seconds is not None:
                    break  # Keep what is done. The next call meets the same error with nothing to lose.
                raise
            if overflow:
                written.append(writer.add_overflow(snapshot, search))
                note_overflow(run, snapshot, overflow)
            else:
                written.append(writer.add(session, snapshot, search, patterns))
            ledger.forget_before(self._first_needed_tid())
        writer.flush(session, dataset)
        if written and run.keep and self.number > run.keep:
            runs.forget_snapshots(session, run, self.number - run.keep + 1, writer.baseline)
        return written, selection is not None
