"""A stream run that is taking snapshots."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from qpfdb.api.keywords import documents
from qpfdb.api.results import Result
from qpfdb.api.run import Run
from qpfdb.api.sources import fetched, loading_within
from qpfdb.core.errors import InputError
from qpfdb.core.memory import MEMORY_OPTION
from qpfdb.core.progress import note
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot, revision_notes
from qpfdb.core.windows import Bound
from qpfdb.counting.workers import thread_count
from qpfdb.ingest import loading, readers
from qpfdb.ingest.completeness import mark_complete, through_time
from qpfdb.ingest.options import OPPOSITES
from qpfdb.ingest.pieces import Piece
from qpfdb.ingest.plans import Consent
from qpfdb.ingest.receipts import Receipt, note_counts
from qpfdb.ingest.rereading import FileCursor, known_sources
from qpfdb.miners.registry import DEFAULT_MINER
from qpfdb.partitions.workspace import Workspace, working_in
from qpfdb.runs.definition import Definition, check_scheduler
from qpfdb.store import datasets, lookup, runs
from qpfdb.store.database import Database
from qpfdb.store.engine import spill_folder
from qpfdb.store.files import PathLike
from qpfdb.store.session import Session
from qpfdb.streams.publisher import Publisher
from qpfdb.streams.runner import StreamRunner
from qpfdb.streams.settings import StreamSettings

# A replay commits what it has after about so long.
COMMIT_SECONDS = 1.0
_POLL_SECONDS = 0.2
_TRIM_COMMITS = 25


class Stream(Run):
    """A run over a window that moves. Each snapshot is committed together with its checkpoint.

    After any failure or crash, `stored` says how many transactions the dataset holds: send the rest again.
    """

    def __init__(self, database: Database, name: str, dataset: str | None, options: Mapping[str, Any]) -> None:
        super().__init__(database, name)
        self._dataset, self._threads = dataset, thread_count(options.get("threads"))
        self._memory = MEMORY_OPTION.parsed(options.get("memory"))
        self._workers = options.get("partition_folder"), options.get("scheduler")
        unstored = dict.fromkeys(("threads", "memory", "partition_folder", "scheduler"))
        self._is_saved, self._commits = False, 0
        self._idle_stamp: object = None
        self._noted: set[str] = set()
        self._runner: StreamRunner | None = None
        with database.transaction() as session:
            self._settings = StreamSettings({**options, **unstored}, database.path, lookup.find_run(session, name))
            run = self._settings.check(session, name, dataset)
        miner = self._settings.miner.name if self._settings.miner else run.miner if run else DEFAULT_MINER
        check_scheduler(miner, options.get("scheduler"))
        with self._workspace():
            pass  # A cluster or a folder that does not work is refused before anything is stored.
        self._inputs = run.inputs if run else {}
        target = self._settings.publish_path(run, database.path)
        self._publisher = Publisher(database, target, remembered=not options.get("publish")) if target else None

    @property
    def stored(self) -> int:
        """How many transactions the dataset holds."""
        with self._database.transaction(patient=True) as session:
            dataset = lookup.find_dataset(session, self._dataset_name(session))
            return dataset.transactions if dataset else 0

    def _dataset_name(self, session: Session, paths: Sequence[PathLike] = ()) -> str:
        if run := lookup.find_run(session, self.name):
            return lookup.dataset_of(session, run).name
        return self._dataset or loading.default_dataset(session, list(paths) or None, extending=not paths)

    @property
    def pending(self) -> int:
        """How many stored transactions wait for their pane."""
        with self._database.transaction(patient=True) as session:
            return runs.pending_transactions(session, self.name)

    @documents("input")
    def push(
        self,
        data: Any,
        *,
        on_conflict: str | None = None,
        through: Bound | None = None,
        accept_leap: bool = False,
        **options: Any,
    ) -> list[Snapshot]:
        """Add anything that `load` takes, and return the run's new and revised snapshots. All is stored, or none.

        Labelled transactions that were seen before are skipped. Others never are: pushing the same baskets twice
        stores them twice.

        Args:
            data: Files, folders, baskets, a table or a query's result.
            on_conflict: As for `Dataset.append`.
            through: The data is complete up to and including this time, so windows that end by then close.
            accept_leap: As for `Dataset.append`.
            **options: The input options, listed below.
        """
        files = [FileCursor(path, options) for path in loading.data_paths(data)]
        name, consent = None, Consent(on_conflict, accept_leap or self._settings.accept_leap)
        if not self._is_saved:
            with self._database.transaction(patient=True) as session:
                name = self._dataset_name(session)
        with self._transaction(name) as (session, run, dataset):
            reading, names = (
                loading.read_data(fetched(session, data), options, on_conflict),
                self._names(session, dataset),
            )
            outcome = loading.store(session, dataset, names, reading.pieces, files, consent, reading.parts, as_new=True)
            if through is not None:
                mark_complete(session, lookup.dataset_of(session, run), through, consent)
            snapshots, _ = self._write(session, run, lookup.dataset_of(session, run), None)
        self._refresh_copy()
        note_counts("The push", outcome.counts)
        self._note_differences("The push", outcome)
        return self._own(outcome.revised) + snapshots

    def catch_up(self) -> Iterator[Snapshot]:
        """Take the snapshots that the stored transactions allow, yielding each once it is committed."""
        yield from self._catch_up()
        self.flush()

    @documents("input")
    def feed(
        self,
        *sources: PathLike | BinaryIO | Result,
        follow: bool = False,
        on_conflict: str | None = None,
        through: Bound | None = None,
        reopen: bool = False,
        accept_leap: bool = False,
        **options: Any,
    ) -> Iterator[Snapshot]:
        """Read files, folders, queries or binary streams, yielding each new or revised snapshot once it is committed.

        Args:
            *sources: What to read. Each file or query is stored whole or not at all, less what was seen before.
            follow: Wait for the last file, or without one the dataset, to grow. The store is released meanwhile.
            on_conflict: As for `Dataset.append`.
            through: The data is complete up to and including this time, so windows that end by then close.
            reopen: Let `through` take back a later time that was given by mistake. The windows that only that time
                had closed open again, in all of the dataset's streams.
            accept_leap: As for `Dataset.append`.
            **options: The input options, listed below. They are remembered until `format` is given.
        """
        consent = Consent(on_conflict, accept_leap or self._settings.accept_leap)
        if reopen and through is None:
            raise InputError("--reopen needs --through, with the time up to which the data really is complete.")
        if through is not None:
            through_time(through)
            if follow:
                raise InputError(
                    "--through takes effect when the input ends, and with --follow it never does. Leave out one."
                )
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        overruled = {other for pair in OPPOSITES for name, other in (pair, pair[::-1]) if name in given}
        remembered = {name: value for name, value in self._inputs.items() if name not in overruled}
        inputs = given if "format" in given else remembered | given
        if given and not sources:
            raise InputError("Input options say how to read a file, and none is given. Add it, or leave them out.")
        if follow and sources and (isinstance(sources[-1], Result) or loading.is_folder(sources[-1])):
            raise InputError("--follow waits for one file to grow, not a folder or a query. Leave it out.")
        paths = [
            source for source in sources if isinstance(source, str | os.PathLike) and not readers.is_pipe(Path(source))
        ]
        files: dict[Any, list[Any]] = {path: loading.data_paths(path) for path in paths}
        parts = [part for source in sources for part in files.get(source, [source])]
        followed = parts[-1] if follow and parts else None
        cursors = {file: FileCursor(file, inputs, file is followed) for own in files.values() for file in own}
        with self._database.transaction() as session:
            run, name = lookup.find_run(session, self.name), self._dataset_name(session, paths)
            # From a file, a new run starts only once the file has proved readable.
            ready = (run and not self._settings.replace) or not sources
            ready = ready or (not paths and bool(lookup.find_dataset(session, name)))
        if ready:
            yield from self._catch_up()
        unread = self._unread(name, [cursor for file, cursor in cursors.items() if file is not followed])
        receipt, new_digests = Receipt(), set(unread)
        try:
            for source in parts:
                cursor = cursors.get(source)
                if source is followed or not (cursor or isinstance(source, Result)):
                    receipt.tell()
                    yield from self._read_lines(source, cursor, name, inputs, consent)
                elif cursor is None or unread.pop(cursor.digest, None) is not None:
                    yield from self._read_whole(source, cursor, name, inputs, consent, receipt, len(parts) == 1)
                elif cursor.digest in new_digests:
                    self._unread(name, [cursor])  # A copy of a file that has just been stored.
        except readers.UnclearInputError as error:
            raise error.repeating({key: value for key, value in inputs.items() if key not in given}) from None
        finally:
            receipt.tell()
        if through is not None:
            with self._transaction(name) as (session, _, dataset):
                mark_complete(session, dataset, through, consent, reopen)
        if through is not None or not self._is_saved:
            yield from self._catch_up(name)
        while follow and not sources:
            self._wait()
            stamp = self._database.stamp()
            while self._database.stamp() == stamp:
                time.sleep(_POLL_SECONDS)
                self._wait()
            yield from self._catch_up()
        self.flush()

    def flush(self) -> None:
        """Bring the published copy up to date now, if the run has one. `push` does so only from time to time."""
        self._refresh_copy(now=True)

    def _unread(self, name: str, cursors: list[FileCursor]) -> dict[str, FileCursor]:
        """Those of the files whose content the dataset has not read as a whole, by their digests."""
        if not cursors:
            return {}
        with self._database.transaction(write=True, patient=True) as session:
            dataset = lookup.find_dataset(session, name)
            known = known_sources(session, dataset) if dataset else []
            stored = [cursor for cursor in cursors if cursor.stored_as(session, known)]
        if len(stored) == 1:
            note(f"{stored[0].path} is already stored, so it was skipped.")
        elif stored:
            note(f"{len(stored):,} files are already stored, so they were skipped.")
        return {cursor.digest: cursor for cursor in set(cursors).difference(stored)}

    def _read_whole(
        self,
        source: Any,
        cursor: FileCursor | None,
        name: str,
        inputs: Mapping[str, Any],
        consent: Consent,
        receipt: Receipt,
        alone: bool,
    ) -> Iterator[Snapshot]:
        subject = str(source) if cursor else "The query"
        with loading_within(self._database, self._memory):
            try:
                with self._database.transaction(patient=True) as session:
                    reading = loading.read_data(fetched(session, source), inputs, consent.on_conflict)
            except readers.NoTransactionsError as error:
                # A day without sales must not stop a stream that is under way.
                if alone and not self._is_saved:
                    raise
                receipt.add_empty(subject, error.tally)
                if cursor and self._is_saved:
                    with self._transaction(name) as (session, _, dataset):
                        cursor.record_empty(session, dataset)
                return
            try:
                outcome = self._store(reading, cursor, name, inputs, consent)
            except InputError as error:
                # In a folder, the user could not tell which file is at fault.
                raise error if subject in error.message else type(error)(f"{subject}: {error.message}") from None
        receipt.add(subject, reading.tally, outcome.counts)
        yield from self._own(outcome.revised)
        yield from self._catch_up()

    def _read_lines(
        self, source: Any, cursor: FileCursor | None, name: str, inputs: Mapping[str, Any], consent: Consent
    ) -> Iterator[Snapshot]:
        for part in readers.feed(source, inputs, follow=cursor is not None):
            if len(part):
                reading = readers.Reading([Piece(part.canonical(), np.arange(len(part)))], "", readers.Notes())
                outcome = self._store(reading, cursor, name, inputs, consent)
                note_counts(str(source) if cursor else "The input", outcome.counts)
                yield from self._own(outcome.revised)
                yield from self._catch_up()
            else:
                self._wait()

    def _store(
        self, new: readers.Reading, cursor: FileCursor | None, name: str, inputs: Mapping[str, Any], consent: Consent
    ) -> loading.Outcome:
        with self._transaction(name) as (session, run, dataset):
            files, names = [cursor] if cursor else [], self._names(session, dataset)
            outcome = loading.store(session, dataset, names, new.pieces, files, consent, new.parts)
            if inputs != self._inputs:
                runs.amend(session, run, {"inputs": inputs})
        self._inputs = dict(inputs)
        self._note_differences(str(cursor.path) if cursor else "The input", outcome)
        return outcome

    def _note_differences(self, subject: str, outcome: loading.Outcome) -> None:
        """Each only once, as the rest of a folder or a pipe would repeat it."""
        note_counts(subject, {}, [line for line in outcome.differences if line not in self._noted])
        self._noted.update(outcome.differences)

    def _own(self, revised: list[Snapshot]) -> list[Snapshot]:
        """This run's snapshots. Those of other runs are noted."""
        for line in revision_notes([snapshot for snapshot in revised if snapshot.run != self.name]):
            note(line)
        return [snapshot for snapshot in revised if snapshot.run == self.name]

    def _catch_up(self, new_dataset: str | None = None) -> Iterator[Snapshot]:
        more = True
        while more:
            with self._transaction(new_dataset) as (session, run, dataset):
                snapshots, more = self._write(session, run, dataset, COMMIT_SECONDS)
            yield from snapshots
            self._refresh_copy()

    @contextmanager
    def _transaction(self, new_dataset: str | None) -> Iterator[tuple[Session, RunRecord, DatasetRecord]]:
        """One commit, which the first time also stores the run and its settings."""
        with (
            loading_within(self._database, self._memory),
            self._database.transaction(write=True, patient=True) as session,
        ):
            session.on_rollback.append(self._forget)
            if not self._is_saved:
                self._settings.store(session, self.name, self._dataset, new_dataset)
            run = lookup.run_named(session, self.name)
            dataset = lookup.dataset_of(session, run)
            # Another process may have moved the run on, revised it or replaced it while the store was released.
            if self._runner and (
                (self._runner.run, self._runner.revision) != (run, dataset.revision)
                or self._runner.number != runs.checkpoint(session, run).snapshot
            ):
                self._runner = None
                self._settings.check(session, self.name, self._dataset)
            yield session, run, dataset
            if self._publisher:
                self._publisher.stale = True
        self._is_saved, self._settings.replace = True, False
        self._commits += 1
        if self._commits % _TRIM_COMMITS == 0:
            self._database.trim_cache()

    def _forget(self) -> None:
        """Drop whatever a transaction that failed has left ahead of the store."""
        self._runner, self._is_saved = None, False

    def _names(self, session: Session, dataset: DatasetRecord) -> pa.Array:
        return datasets.item_names(
            session, dataset, self._runner.ledger.item_names if self._runner else datasets.NO_NAMES
        )

    def _write(
        self, session: Session, run: RunRecord, dataset: DatasetRecord, seconds: float | None
    ) -> tuple[list[Snapshot], bool]:
        if not dataset.transactions:
            return [], False
        if self._runner is None or self._runner.revision != dataset.revision:
            definition = Definition.of(run, self._settings.miner)
            self._runner = StreamRunner(session, run, dataset, definition, self._threads)
        with self._workspace():
            return self._runner.write(session, dataset, seconds)

    def _workspace(self) -> AbstractContextManager[Workspace]:
        return working_in(spill_folder(self._database.path), *self._workers)

    def _refresh_copy(self, now: bool = False) -> None:
        if self._publisher and self._is_saved and not self._database.in_transaction:
            self._publisher.refresh(now)

    def _wait(self) -> None:
        if self._publisher and self._idle_stamp != self._database.stamp():
            self._publisher.stale = True
        self._refresh_copy()
        self._database.release()
        self._idle_stamp = self._database.stamp()
