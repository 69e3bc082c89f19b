"""Adding transactions to a dataset without ever replacing or doubling any in silence."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.api.results import Result
from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError, LimitError
from qpfdb.core.limits import MAX_ITEMS, MAX_TRANSACTIONS
from qpfdb.core.progress import progress
from qpfdb.core.records import DatasetRecord, user_time
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.ingest import readers
from qpfdb.store import datasets, lookup, queries, runs, sources
from qpfdb.store.database import is_open_here
from qpfdb.store.session import Session
from qpfdb.store.sources import SourceRecord

_TIME_WORDS = {"none": "no times", "integer": "integer times", "timestamp": "dates"}


@dataclass(frozen=True, repr=False)
class LoadReport:
    """What one load or append added. `notes` tell of every row that was merged or skipped, and why."""

    transactions: int
    items: int
    time_span: str | None
    layout: str
    notes: tuple[str, ...]

    def __str__(self) -> str:
        span = f", from {self.time_span}" if self.time_span else ""
        return f"{counted(self.transactions, 'transaction')} with {counted(self.items, 'item')}{span}"

    def __repr__(self) -> str:
        return "\n".join([f"{self}, read as {self.layout}", *(f"  {note}" for note in self.notes)])


def data_paths(data: Any) -> list[Path]:
    paths = readers.paths_of(data)
    for path in paths:
        if is_open_here(path):
            raise InputError(f"{path} is a qpfdb store, not a data file. To load from its tables, use --query.")
    return paths


def default_dataset(session: Session, data: Any, extending: bool) -> str:
    """The file's stem, else the store's only dataset. In an empty store, data without a file is "default"."""
    stem = next(map(readers.default_name, readers.paths_of(data)), None)
    stored = [dataset.name for dataset in datasets.all_datasets(session)]
    if extending and stored and stem not in stored:
        return lookup.dataset_named(session, None).name
    return lookup.checked_name(stem or "default", "dataset")


def file_facts(path: Path) -> dict[str, str]:
    """How a source names its file. The path is hashed, so that a shared store gives none away."""
    location = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return {"name": path.name.encode(errors="replace").decode(), "location": location}


def opening_of(transactions: Transactions) -> str:
    return hashlib.sha256(repr(transactions.names.take(transactions.baskets[0]).to_pylist()).encode()).hexdigest()


def add_data(
    session: Session, dataset: DatasetRecord, data: Any, options: Mapping[str, Any], names: pa.Array = datasets.NO_NAMES
) -> LoadReport:
    """Read anything that `load` takes, and append it. Files that the dataset already has are refused."""
    paths = data_paths(data)
    digests = [readers.fingerprint(path, options) for path in paths]
    for number, (path, digest) in enumerate(zip(paths, digests, strict=True)):
        if digest in digests[:number]:
            raise InputError(f"{path} has the same content as {paths[digests.index(digest)]}. Give it only once.")
        if sources.find(session, dataset_id=dataset.dataset_id, digest=digest):
            raise InputError(
                f"The dataset {dataset.name!r} already holds {path}, so appending it would count it twice. "
                "Append only new files, or start afresh with --replace."
            )
    added, report = read_data(session, data, options)
    names = datasets.item_names(session, dataset, names)
    alone = len(paths) == 1
    for path in paths:
        for earlier in sources.find(session, dataset_id=dataset.dataset_id, location=file_facts(path)["location"])[-1:]:
            comparable = alone and earlier.opening
            if not comparable or (
                earlier.transactions <= len(added) and is_stored(session, dataset, names, earlier, 0, added)
            ):
                held = "the start" if comparable else "an earlier version"
                raise InputError(
                    f"The dataset {dataset.name!r} already holds {held} of {path}. Load everything again with "
                    "--replace, or append only the new rows, from a file with a new name."
                )
    stretch = append(session, dataset, names, added)
    for path, digest in zip(paths, digests, strict=True):
        opening = opening_of(added) if alone else None
        sources.add(session, dataset.dataset_id, stretch, digest=digest, opening=opening, **file_facts(path))
    return report


def read_data(session: Session, data: Any, options: Mapping[str, Any]) -> tuple[Transactions, LoadReport]:
    """Canonical transactions, and the report on them."""
    progress("Reading")
    if isinstance(data, Result):
        with queries.in_utc(session):
            data = data.to_arrow()
    reading = readers.read(data, options)
    added, notes = reading.transactions.canonical(), reading.notes
    if repeats := len(reading.transactions.baskets.values) - len(added.baskets.values):
        notes += (f"merged {counted(repeats, 'repeat')} of an item within its transaction",)
    span = None
    if added.times is not None and len(added):
        span = " to ".join(time_text(user_time(int(time), added.time_kind)) for time in added.times[[0, -1]])
    return added, LoadReport(len(added), len(added.names), span, reading.layout, notes)


def append(session: Session, dataset: DatasetRecord, names: pa.Array, added: Transactions) -> Window:
    """Store canonical transactions if they can follow the dataset's own. Returns their tids."""
    if len(added):
        _check_follows(session, dataset, added)
        if added.times is not None:
            times = np.append(added.times[0] if dataset.last_moment is None else dataset.last_moment, added.times)
            for run in runs.find(session, dataset_id=dataset.dataset_id):
                if run.windows:
                    run.windows.check_gaps(times)
        if datasets.append(session, dataset, names, added).items > MAX_ITEMS:
            raise LimitError(
                f"A dataset holds at most {MAX_ITEMS:,} distinct items. Check that --item is the right column."
            )
    return Window(dataset.transactions + 1, dataset.transactions + len(added))


def _check_follows(session: Session, dataset: DatasetRecord, added: Transactions) -> None:
    if dataset.transactions + len(added) > MAX_TRANSACTIONS:
        raise LimitError(f"A dataset holds at most {MAX_TRANSACTIONS:,} transactions. Go on in a new --dataset.")
    if not dataset.transactions:
        # The first transactions decide the kind of time, which any stream that waits for them must fit.
        for run in runs.find(session, dataset_id=dataset.dataset_id):
            run.check_times(added.time_kind)
    elif added.time_kind != dataset.time_kind:
        raise InputError(
            f"The dataset {dataset.name!r} has {_TIME_WORDS[dataset.time_kind]}, but the new transactions have "
            f"{_TIME_WORDS[added.time_kind]}. Read them with the same --time, or put them in another --dataset."
        )
    elif added.times is not None and dataset.last_moment is not None and added.times[0] < dataset.last_moment:
        first, last = (
            time_text(user_time(int(time), added.time_kind)) for time in (added.times[0], dataset.last_moment)
        )
        raise InputError(
            f"The new transactions start at {first}, before the end of the dataset {dataset.name!r} at {last}, and "
            "time cannot go back. Load all the files together with --replace, or put these in another --dataset."
        )


def is_stored(
    session: Session, dataset: DatasetRecord, names: pa.Array, source: SourceRecord, position: int, part: Transactions
) -> bool:
    """Whether canonical transactions from this position of a file equal the source's, as far as both reach."""
    ids = pc.index_in(part.names, names).fill_null(-1).to_numpy()
    passed = 0
    for stretch in source.stretches:
        start, stop = max(position, passed), min(position + len(part), passed + len(stretch))
        if start < stop:
            window = Window(stretch.first_tid + start - passed, stretch.first_tid + stop - passed - 1)
            stored = datasets.read_transactions(session, dataset, window, names, labels=True)
            given = part.slice(start - position, stop - position)
            labels = pa.nulls(len(given), pa.string()) if given.labels is None else given.labels.cast(pa.string())
            if not (
                np.array_equal(stored.baskets.offsets, given.baskets.offsets)
                and np.array_equal(stored.baskets.values, ids[given.baskets.values])
                and np.array_equal(stored.times, given.times)  # type: ignore[arg-type]
                and labels.equals(stored.labels)
            ):
                return False
        passed += len(stretch)
    return True
