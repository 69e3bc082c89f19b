"""Adding transactions to a dataset without ever replacing or doubling any in silence."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError, LimitError
from qpfdb.core.limits import MAX_ITEMS, MAX_TRANSACTIONS
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Ints
from qpfdb.core.records import DatasetRecord, user_time
from qpfdb.core.ticks import UNIT_LENGTHS
from qpfdb.core.transactions import TimeKind, Transactions
from qpfdb.core.windows import Window
from qpfdb.ingest import readers
from qpfdb.ingest.comparing import agrees
from qpfdb.store import attributes, datasets, lookup, runs, sources
from qpfdb.store.database import is_open_here
from qpfdb.store.session import Session
from qpfdb.store.sources import SourceRecord
from qpfdb.store.targets import location_of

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


def is_folder(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112 (never raises)


def data_paths(data: Any) -> list[Path]:
    """The files that `data` names, a folder standing for its data files in name order."""
    paths = [file for path in readers.paths_of(data) for file in readers.data_files(path)]
    for path in paths:
        if is_open_here(path):
            raise InputError(f"{path} is a qpfdb store, not a data file. To load from its tables, use --query.")
    return paths


def default_dataset(session: Session, data: Any, extending: bool) -> str:
    """The file's stem or folder's name, else the only dataset. In an empty store, data without a file is "default"."""
    stem = next(map(readers.default_name, readers.paths_of(data)), None)
    stored = [dataset.name for dataset in datasets.all_datasets(session)]
    if extending and stored and stem not in stored:
        return lookup.dataset_named(session, None).name
    return lookup.checked_name(stem or "default", "dataset")


def file_facts(path: Path) -> dict[str, str]:
    """How a source names its file. The path is hashed, so that a shared store gives none away."""
    return {"name": readers.file_name(path), "location": location_of(path)}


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
    added, report = read_data(data, options)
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
    first_id = sources.next_id(session)
    stretch = append(session, dataset, names, added, _source_ids(added, paths, first_id))
    for source_id, (path, digest) in enumerate(zip(paths, digests, strict=True), first_id):
        opening = opening_of(added) if alone else None
        sources.add(session, dataset.dataset_id, source_id, stretch, digest=digest, opening=opening, **file_facts(path))
    return replace(report, notes=(*report.notes, *_differences(dataset, added)))


def _source_ids(added: Transactions, paths: list[Path], first_id: int) -> Ints | None:
    """Each transaction's source, where these files are numbered from `first_id`."""
    if not paths:
        return None
    if len(paths) == 1 or added.sources is None:
        return np.full(len(added), first_id if len(paths) == 1 else sources.UNKNOWN, np.int32)
    positions = pc.index_in(added.sources.cast(pa.string()), pa.array([file_facts(path)["name"] for path in paths]))
    return pc.add(positions, first_id).fill_null(sources.UNKNOWN).to_numpy().astype(np.int32)


def _differences(dataset: DatasetRecord, added: Transactions) -> Iterator[str]:
    """Notes on what the dataset's earlier transactions have and these lack, or the reverse."""
    if not dataset.transactions or not len(added):
        return
    sides = {True: "the earlier transactions", False: "these transactions"}
    if (priced := "value" in added.lines) != dataset.has_values:
        yield f"{sides[priced]} have no prices, so they add nothing to a pattern's value"
    if (zoned := added.utc_offsets is not None) != (dataset.first_offset is not None):
        yield f"{sides[zoned]} have no UTC offset, so they take that of the nearest one that has"
    given = {name.lower() for name in added.attributes}
    for name in dataset.attribute_names:
        if name.lower() not in given:
            yield f"{sides[False]} lack the attribute {name!r}"
    for name in added.attributes:
        if attributes.find_id(dataset, name) is None:
            yield f"{sides[True]} lack the attribute {name!r}"


def read_data(data: Any, options: Mapping[str, Any]) -> tuple[Transactions, LoadReport]:
    """Canonical transactions, and the report on them."""
    progress("Reading")
    reading = readers.read(data_paths(data) if any(map(is_folder, readers.paths_of(data))) else data, options)
    added, notes = reading.transactions.canonical(), reading.notes
    if repeats := len(reading.transactions.baskets.values) - len(added.baskets.values):
        notes += (f"merged {counted(repeats, 'repeat')} of an item within its transaction",)
    span = None
    if added.times is not None and len(added):
        span = " to ".join(time_text(user_time(int(time), added.time_kind)) for time in added.times[[0, -1]])
    return added, LoadReport(len(added), len(added.names), span, reading.layout, notes)


def append(
    session: Session, dataset: DatasetRecord, names: pa.Array, added: Transactions, source_ids: Ints | None = None
) -> Window:
    """Store canonical transactions if they can follow the dataset's own. Returns their tids."""
    if len(added):
        if added.utc_offsets is None and dataset.last_offset is not None:
            added = replace(added, utc_offsets=np.full(len(added), dataset.last_offset, np.int32))
        _check_follows(session, dataset, added)
        if added.times is not None:
            times = np.append(added.times[0] if dataset.last_moment is None else dataset.last_moment, added.times)
            for run in runs.find(session, dataset_id=dataset.dataset_id):
                if run.sizes:
                    run.sizes.check_gaps(times)
        if datasets.append(session, dataset, names, added, source_ids).items > MAX_ITEMS:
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
    elif added.times is not None and dataset.last_moment is not None:
        offset = None if added.utc_offsets is None else int(added.utc_offsets[0])
        last_offset = offset if dataset.last_offset is None else dataset.last_offset
        first, last = (int(added.times[0]), offset), (dataset.last_moment, last_offset)
        if _instant(*first) < _instant(*last):
            raise InputError(
                f"The new transactions start at {_time_words(*first, added.time_kind)}, before the end of the dataset "
                f"{dataset.name!r} at {_time_words(*last, added.time_kind)}, and time cannot go back. Load all the "
                "files together with --replace, or put these in another --dataset."
            )


def _instant(moment: int, utc_offset: int | None) -> int:
    return moment - (utc_offset or 0) * UNIT_LENGTHS["second"]


def _time_words(moment: int, utc_offset: int | None, time_kind: TimeKind) -> str:
    text = time_text(user_time(moment, time_kind))
    return text if utc_offset is None else f"{text} {timezone(timedelta(seconds=utc_offset))}"


def is_stored(
    session: Session, dataset: DatasetRecord, names: pa.Array, source: SourceRecord, position: int, part: Transactions
) -> bool:
    """Whether canonical transactions from this position of a file equal the source's, as far as both reach."""
    passed = 0
    for stretch in source.stretches:
        start, stop = max(position, passed), min(position + len(part), passed + len(stretch))
        if start < stop:
            window = Window(stretch.first_tid + start - passed, stretch.first_tid + stop - passed - 1)
            if not agrees(session, dataset, names, window, part.slice(start - position, stop - position)):
                return False
        passed += len(stretch)
    return True
