"""Streaming a file so that what is already stored is skipped, and nothing is lost or doubled."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from qpfdb import readers
from qpfdb.model.display import counted
from qpfdb.model.errors import InputError
from qpfdb.model.inputs import InputOptions
from qpfdb.model.records import DatasetRecord
from qpfdb.model.transactions import Transactions
from qpfdb.repository import loading
from qpfdb.store import sources
from qpfdb.store.session import Session
from qpfdb.store.sources import SourceRecord

# Another file that starts with so many of the same transactions is the same file, moved.
_SAME_FILE = 20


class FileCursor:
    """How far one file has been read. The store alone says how much of it is stored, so streams can share a file."""

    def __init__(self, path: Path, options: InputOptions) -> None:
        self._path, self._options = path, options
        self._facts = loading.file_facts(path)
        self._digest = readers.fingerprint(path, options)
        self.position = self.skipped = 0
        self._moved = False

    def is_all_stored(self, session: Session, dataset: DatasetRecord) -> bool:
        return bool(sources.find(session, dataset_id=dataset.dataset_id, digest=self._digest))

    def add(self, session: Session, dataset: DatasetRecord, names: pa.Array, part: Transactions) -> None:
        """Store those of the file's next transactions that the dataset lacks."""
        source = self._source(session, dataset)
        if source is None and not self.position:
            source = self._moved_source(session, dataset, names, part)
        stored = source.transactions if source else 0
        if stored < self.position or (
            source and not loading.is_stored(session, dataset, names, source, self.position, part)
        ):
            raise self._changed(dataset, stored)
        known = min(stored - self.position, len(part))
        if known < len(part):
            stretch = loading.append(
                session, dataset, names, part.slice(known, len(part)).canonical() if known else part
            )
            if source:
                sources.extend(session, source, stretch)
            else:
                sources.add(session, dataset.dataset_id, stretch, opening=loading.opening_of(part), **self._facts)
        self.position += len(part)
        self.skipped += known

    def finish(self, session: Session, dataset: DatasetRecord) -> None:
        """At the end of the file."""
        source = self._source(session, dataset)
        if not (source or self.position):
            raise InputError(f"{self._path} holds no transactions. Check that it is the right file, or add --follow.")
        if source and source.transactions == self.position:
            sources.amend(session, source, digest=self._digest)
        elif source and not self._moved:
            raise self._changed(dataset, source.transactions)

    def _source(self, session: Session, dataset: DatasetRecord) -> SourceRecord | None:
        return next(
            reversed(sources.find(session, dataset_id=dataset.dataset_id, location=self._facts["location"])), None
        )

    def _moved_source(
        self, session: Session, dataset: DatasetRecord, names: pa.Array, first: Transactions
    ) -> SourceRecord | None:
        for source in reversed(sources.find(session, dataset_id=dataset.dataset_id, opening=loading.opening_of(first))):
            if source.digest == self._digest or (
                source.transactions >= _SAME_FILE and self._begins_like(session, dataset, names, source)
            ):
                sources.amend(session, source, **self._facts)
                self._moved = True
                return replace(source, name=self._facts["name"], location=self._facts["location"])
        return None

    def _begins_like(self, session: Session, dataset: DatasetRecord, names: pa.Array, source: SourceRecord) -> bool:
        position = 0
        for part in readers.feed(self._path, self._options):
            if not loading.is_stored(session, dataset, names, source, position, part.canonical()):
                return False
            position += len(part)
            if position >= source.transactions:
                break
        return position >= _SAME_FILE

    def _changed(self, dataset: DatasetRecord, stored: int) -> InputError:
        return InputError(
            f"The dataset {dataset.name!r} holds {counted(stored, 'transaction')} from {self._path}, but the file no "
            "longer starts with them, or is read with other options. Restore that part, or give new data a new file "
            "name. A file that is still being written needs --follow."
        )
