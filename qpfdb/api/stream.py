"""A stream run that is taking snapshots."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from qpfdb.api.keywords import documents
from qpfdb.api.results import Result
from qpfdb.api.run import Run
from qpfdb.api.sources import fetched
from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.core.records import DatasetRecord, RunRecord, Snapshot
from qpfdb.core.transactions import Transactions
from qpfdb.counting.workers import thread_count
from qpfdb.ingest import loading, readers
from qpfdb.ingest.resuming import FileCursor
from qpfdb.store import datasets, lookup, runs
from qpfdb.store.database import Database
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
    """A landmark or sliding run. Each snapshot is committed together with its checkpoint.

    After any failure or crash, `stored` says how many transactions the dataset holds: send the rest again.
    """

    def __init__(self, database: Database, name: str, dataset: str | None, options: Mapping[str, Any]) -> None:
        super().__init__(database, name)
        self._dataset, self._threads = dataset, thread_count(options.get("threads"))
        self._settings = StreamSettings({**options, "threads": None}, database.path)
        self._is_saved, self._commits = False, 0
        self._idle_stamp: object = None
        self._runner: StreamRunner | None = None
        with database.transaction() as session:
            run = self._settings.check(session, name, dataset)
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
    def push(self, data: Any, **options: Any) -> list[Snapshot]:
        """Append anything that `load` takes, and return the new snapshots. All of it is stored, or none.

        Nothing is ever skipped: pushing the same baskets twice stores them twice.

        Args:
            data: Files, folders, baskets, a table or a query's result.
            **options: The input options, listed below.
        """
        loading.data_paths(data)
        name = None
        if not self._is_saved:
            with self._database.transaction(patient=True) as session:
                name = self._dataset_name(session)
        with self._transaction(name) as (session, run, dataset):
            added, _ = loading.read_data(fetched(session, data), options)
            loading.append(session, dataset, self._names(session, dataset), added)
            snapshots, _ = self._write(session, run, lookup.dataset_of(session, run), None)
        self._refresh_copy()
        return snapshots

    def catch_up(self) -> Iterator[Snapshot]:
        """Take the snapshots that the stored transactions allow, yielding each once it is committed."""
        yield from self._catch_up()
        self.flush()

    @documents("input")
    def feed(self, *sources: PathLike | BinaryIO | Result, follow: bool = False, **options: Any) -> Iterator[Snapshot]:
        """Read files, folders, queries or binary streams, yielding each snapshot once it is committed.

        Args:
            *sources: What to read. The part of a file that is already stored is skipped.
            follow: Wait for the last file, or without one the dataset, to grow. The store is released meanwhile.
            **options: The input options, listed below. They are remembered until `format` is given.
        """
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        inputs = given if "format" in given else self._inputs | given
        if given and not sources:
            raise InputError("Input options say how to read a file, and none is given. Add it, or leave them out.")
        if follow and sources and (isinstance(sources[-1], Result) or loading.is_folder(sources[-1])):
            raise InputError("--follow waits for one file to grow, not a folder or a query. Leave it out.")
        paths = [
            source for source in sources if isinstance(source, str | os.PathLike) and not readers.is_pipe(Path(source))
        ]
        files: dict[Any, list[Any]] = {path: loading.data_paths(path) for path in paths}
        cursors = {file: FileCursor(file, inputs) for own in files.values() for file in own}
        parts = [part for source in sources for part in files.get(source, [source])]
        with self._database.transaction() as session:
            run, name = lookup.find_run(session, self.name), self._dataset_name(session, paths)
            # From a file, a new run starts only once the file has proved readable.
            ready = run or not sources or (not paths and lookup.find_dataset(session, name))
        if ready:
            yield from self._catch_up()
        for number, source in enumerate(parts, 1):
            yield from self._read(source, cursors.get(source), name, inputs, follow and number == len(parts))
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

    def _read(
        self, source: Any, cursor: FileCursor | None, name: str, inputs: Mapping[str, Any], follow: bool
    ) -> Iterator[Snapshot]:
        if isinstance(source, Result):
            with self._database.transaction(patient=True) as session:
                added, _ = loading.read_data(fetched(session, source), inputs)
            self._append(added, None, name, inputs)
            yield from self._catch_up()
            return
        if cursor and not follow:
            with self._database.transaction(patient=True) as session:
                dataset = lookup.find_dataset(session, name)
                stored = dataset and cursor.is_all_stored(session, dataset)
            if stored:
                note(f"{source} is already stored, so it was skipped.")
                yield from self._catch_up(name)
                return
        for part in readers.feed(source, inputs, follow and cursor is not None):
            if len(part):
                self._append(part.canonical(), cursor, name, inputs)
                yield from self._catch_up()
            else:
                self._wait()
        with self._transaction(name) as (session, _, dataset):
            if cursor:
                cursor.finish(session, dataset)
        yield from self._catch_up()
        if cursor and cursor.skipped:
            note(f"Skipped the {counted(cursor.skipped, 'transaction')} of {source} that the store already had.")

    def _append(self, part: Transactions, cursor: FileCursor | None, name: str, inputs: Mapping[str, Any]) -> None:
        with self._transaction(name) as (session, run, dataset):
            (cursor.add if cursor else loading.append)(session, dataset, self._names(session, dataset), part)
            if inputs != self._inputs:
                runs.amend(session, run, {"inputs": inputs})
        self._inputs = dict(inputs)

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
        with self._database.transaction(write=True, patient=True) as session:
            session.on_rollback.append(self._forget)
            if not self._is_saved:
                self._settings.store(session, self.name, self._dataset, new_dataset)
            run = lookup.run_named(session, self.name)
            # Another process may have moved the run on, or replaced it, while the store was released.
            if self._runner and (
                self._runner.run != run or self._runner.number != runs.checkpoint(session, run).snapshot
            ):
                self._runner = None
                self._settings.check(session, self.name, self._dataset)
            yield session, run, lookup.dataset_of(session, run)
            if self._publisher:
                self._publisher.stale = True
        self._is_saved = True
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
        if self._runner is None:
            self._runner = StreamRunner(session, run, dataset, self._settings.miner, self._threads)
        return self._runner.write(session, dataset, seconds)

    def _refresh_copy(self, now: bool = False) -> None:
        if self._publisher and self._is_saved and not self._database.in_transaction:
            self._publisher.refresh(now)

    def _wait(self) -> None:
        if self._publisher and self._idle_stamp != self._database.stamp():
            self._publisher.stale = True
        self._refresh_copy()
        self._database.release()
        self._idle_stamp = self._database.stamp()
