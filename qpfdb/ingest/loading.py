"""Adding transactions to a dataset without ever replacing or doubling any in silence."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.progress import progress
from qpfdb.core.records import DatasetRecord, Snapshot, user_time
from qpfdb.core.transactions import Transactions
from qpfdb.ingest import editing, identities, readers
from qpfdb.ingest.marks import marks_of
from qpfdb.ingest.plans import Consent, Plan
from qpfdb.ingest.rereading import FileCursor, known_sources
from qpfdb.ingest.splicing import taken
from qpfdb.store import attributes, datasets, lookup
from qpfdb.store.database import is_open_here
from qpfdb.store.session import Session

_COUNT_WORDS = {
    "files": "skipped {files} read before",
    "seen": "skipped {transactions} seen before",
    "deleted": "skipped {transactions} deleted before",
    "superseded": "completed or replaced {transactions} from when the file was last read",
    "withdrawn": "removed {transactions} that the file no longer has",
    "replaced": "replaced {transactions}",
    "merged": "merged {transactions} into those stored",
    "doubled": "kept {transactions} beside stored ones with the same label",
    "late": "placed {transactions} before the dataset's end",
}


@dataclass(frozen=True, repr=False)
class LoadReport:
    """What one load or append added. `notes` tell of every row that was merged or skipped, and why.

    `revised` has the snapshots that were recomputed because of it.
    """

    transactions: int
    items: int
    time_span: str | None
    layout: str
    notes: tuple[str, ...]
    revised: tuple[Snapshot, ...] = ()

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


def add_data(
    session: Session, dataset: DatasetRecord, data: Any, options: Mapping[str, Any], consent: Consent
) -> LoadReport:
    """Read anything that `load` takes, and store what the dataset has not seen before."""
    given = [FileCursor(path, options) for path in data_paths(data)]
    digests: dict[str, FileCursor] = {}
    for file in given:
        if (first := digests.setdefault(file.digest, file)) is not file:
            raise InputError(f"{file.path} has the same content as {first.path}. Give it only once.")
    known = known_sources(session, dataset) if given else []
    files = [file for file in given if not file.stored_as(session, known)]
    counts = Counter(files=len(given) - len(files))
    if given and not files:
        counts["seen"] = sum(source.transactions or 0 for source in known if source.digest in digests)
        return LoadReport(0, 0, None, "nothing new", tuple(count_notes(counts)))
    new, layout, read = read_data([file.path for file in files] if given else data, options)
    plan, revised = store(session, dataset, datasets.item_names(session, dataset), new, files, consent)
    fresh = plan.wanted & ~plan.rewritten
    added, span = new if fresh.all() else taken(new, np.flatnonzero(fresh)).canonical(), None
    if added.times is not None and len(added):
        span = " to ".join(time_text(user_time(int(time), added.time_kind)) for time in added.times[[0, -1]])
    notes = (*read.lines(), *_differences(dataset, added), *count_notes(counts + plan.counts))
    return LoadReport(len(added), len(added.names), span, layout, notes, tuple(revised))


def store(
    session: Session,
    dataset: DatasetRecord,
    names: pa.Array,
    new: Transactions,
    files: Sequence[FileCursor],
    consent: Consent,
) -> tuple[Plan, list[Snapshot]]:
    """Store canonical transactions, from these files or from none. Returns what became of them, and of the runs."""
    plan = Plan(new, dataset.transactions)
    if not len(new):
        return plan, []
    editing.check_fits(session, dataset, new)
    if files:
        known, marks, owners = known_sources(session, dataset), marks_of(new), np.zeros(len(new), np.int32)
        if len(files) > 1 and new.sources is not None:
            owners = new.sources.indices.to_numpy()
        plan.source_ids = np.zeros(len(new), np.int32)
        for number, file in enumerate(files):
            rows = np.flatnonzero(owners == number)
            plan.source_ids[rows] = file.plan(session, dataset, known, plan, rows, marks[rows], consent.on_conflict)
    identities.settle(session, dataset, plan, consent.on_conflict)
    if new.times is not None and dataset.last_moment is not None:
        is_new = plan.wanted & ~plan.rewritten & (plan.places > dataset.transactions)
        plan.counts["late"] = int(np.count_nonzero(is_new & editing.are_late(dataset, new)))
    return plan, editing.apply(session, dataset, names, plan.edit(), consent.accept_leap)


def count_notes(counts: Mapping[str, int]) -> Iterator[str]:
    """A plan's counts in words."""
    for reason, words in _COUNT_WORDS.items():
        if number := counts.get(reason):
            yield words.format(files=counted(number, "file"), transactions=counted(number, "transaction"))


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


def read_data(data: Any, options: Mapping[str, Any]) -> tuple[Transactions, str, readers.Notes]:
    """Canonical transactions, how they were read, and notes on the reading."""
    progress("Reading")
    reading = readers.read(data_paths(data) if any(map(is_folder, readers.paths_of(data))) else data, options)
    added, notes = reading.transactions.canonical(), reading.tally
    repeats = len(reading.transactions.baskets.values) - len(added.baskets.values)
    notes.count(repeats, "merged {n} repeat{s} of an item within its transaction")
    return added, reading.layout, notes
