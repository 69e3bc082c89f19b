"""Streaming a file so that what is already stored is skipped, and nothing is lost or doubled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.records import DatasetRecord
from qpfdb.core.transactions import Transactions
from qpfdb.ingest import loading, readers
from qpfdb.store import sources
from qpfdb.store.session import Session
from qpfdb.store.sources import SourceRecord

# Another file that starts with so many of the same transactions is the same file, moved.
_SAME_FILE = 20


class FileCursor:
    """How far one file has been read. The store alone says how much of it is stored, so streams can share a file."""

    def __init__(self, path: Path, options: Mapping[str, Any]) -> None:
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
        elif source and not self.position and self._was_rotated(source, part):
            source = None
        if source and not source.opening:
            raise InputError(
                f"An earlier version of {self._path} was loaded with other files, so its stored part cannot be "
                "told apart. Stream only the new rows, from a file with a new name."
            )
        stored = source.transactions if source else 0
        if stored < self.position or (
            source and not loading.is_stored(session, dataset, names, source, self.position, part)
        ):
            raise self._changed(dataset, stored)
        known = min(stored - self.position, len(part))
        if known < len(part):
            new = part.slice(known, len(part)).canonical() if known else part
            source_id = source.source_id if source else sources.next_id(session)
            stretch = loading.append(session, dataset, names, new, np.full(len(new), source_id, np.int32))
            if source:
                sources.extend(session, source, stretch)
            else:
                opening = loading.opening_of(part)
                sources.add(session, dataset.dataset_id, source_id, stretch, opening=opening, **self._facts)
        self.position += len(part)
        self.skipped += known

    def finish(self, session: Session, dataset: DatasetRecord) -> None:
        """At the end of the file."""
        source = self._source(session, dataset)
        if not (source or self.position):
            raise InputError(f"{self._path} holds no transactions. Check that it is the right file, or add --follow.")
        if source and source.transactions == self.position:
            sources.amend(session, source, digest=self._digest)
        elif source and source.location.endswith(self._facts["location"]) and not self._moved:
            raise self._changed(dataset, source.transactions)

    def _was_rotated(self, source: SourceRecord, first: Transactions) -> bool:
        """Whether the file that was here has been seen elsewhere since, and this one starts differently."""
        return not source.location.endswith(self._facts["location"]) and source.opening != loading.opening_of(first)

    def _source(self, session: Session, dataset: DatasetRecord) -> SourceRecord | None:
        return next(
            reversed(sources.find(session, dataset_id=dataset.dataset_id, location=self._facts["location"])), None
        )

    def _moved_source(
        self, session: Session, dataset: DatasetRecord, names: pa.Array, first: Transactions
    ) -> SourceRecord | None:
        for source in reversed(sources.find(session, dataset_id=dataset.dataset_id, opening=loading.opening_of(first))):
            if source.digest == self._digest or self._continues(session, dataset, names, source):
                moved = replace(source, location=f"{source.location} {self._facts['location']}")
                sources.amend(session, source, location=moved.location)
                self._moved = True
                return moved
        return None

    def _continues(self, session: Session, dataset: DatasetRecord, names: pa.Array, source: SourceRecord) -> bool:
        """Whether this file is the source's under another name. One that only starts like it is refused."""
        position = 0
        for part in map(Transactions.canonical, readers.feed(self._path, self._options)):
            if not loading.is_stored(session, dataset, names, source, position, part):
                start = part.slice(0, min(len(part), max(_SAME_FILE - position, 0)))
                if position + len(start) >= _SAME_FILE and loading.is_stored(
                    session, dataset, names, source, position, start
                ):
                    raise InputError(
                        f"{self._path} starts like the stored {source.name}, and then differs from it. Stream only its "
                        "new rows, or send it through standard input if all of it is new."
                    )
                return False
            position += len(part)
            if position > source.transactions:
                break
        return min(position, source.transactions) >= _SAME_FILE or position == source.transactions

    def _changed(self, dataset: DatasetRecord, stored: int) -> InputError:
        return InputError(
            f"The dataset {dataset.name!r} holds {counted(stored, 'transaction')} from {self._path}, but the file no "
            "longer starts with them: it was edited, rotated or read half written, or the input options differ. After "
            "a rotation, name the old file first. Else put only the new rows in a file with a new name, or start "
            "afresh with `qpfdb load --replace`."
        )
