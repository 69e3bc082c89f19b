"""Adding transactions to a dataset without ever replacing or doubling any in silence."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.records import DatasetRecord, Snapshot, user_time
from qpfdb.core.transactions import Transactions
from qpfdb.ingest import editing, readers
from qpfdb.ingest.identities import Identities
from qpfdb.ingest.marks import identities_of, marks_of
from qpfdb.ingest.merging import Merger, merged_identities
from qpfdb.ingest.pieces import NameSet, Piece
from qpfdb.ingest.plans import Consent, Plan
from qpfdb.ingest.rereading import FileCursor, FileRows, known_sources
from qpfdb.ingest.spill import Kept, drained
from qpfdb.ingest.splicing import used_only
from qpfdb.store import attributes, datasets, lines, lookup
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
    known = known_sources(session, dataset) if given else []
    # A lone file for a new dataset is read without waiting for its digest.
    for file in given if known or len(given) > 1 else ():
        if (first := digests.setdefault(file.digest, file)) is not file:
            raise InputError(f"{file.path} has the same content as {first.path}. Give it only once.")
    files = [file for file in given if not file.stored_as(session, known)]
    counts = Counter(files=len(given) - len(files))
    if given and not files:
        counts["seen"] = sum(source.transactions or 0 for source in known if source.digest in digests)
        return LoadReport(0, 0, None, "nothing new", tuple(count_notes(counts)))
    reading = read_data([file.path for file in files] if given else data, options, consent.on_conflict)
    differences = list(_differences(session, dataset, reading.pieces[0].transactions)) if reading.pieces else []
    stored = store(
        session, dataset, datasets.item_names(session, dataset), reading.pieces, files, consent, reading.parts
    )
    notes = (*reading.notes, *differences * bool(stored.transactions), *count_notes(counts + stored.counts))
    span = " to ".join(map(time_text, stored.span)) or None
    return LoadReport(
        stored.transactions, len(stored.names.distinct()), span, reading.layout, notes, tuple(stored.revised)
    )


class Outcome:
    """What became of an input, and of the runs. `transactions`, `names` and `span` are of those that were new."""

    def __init__(self) -> None:
        self.counts, self.revised = Counter[str](), list[Snapshot]()
        self.transactions, self.names = 0, NameSet()
        self.span: tuple[datetime | int | None, ...] = ()

    def add(self, plan: Plan, dataset: DatasetRecord) -> None:
        self.counts += plan.counts
        fresh, new = plan.wanted & ~plan.rewritten, plan.new
        if new.times is not None and dataset.last_moment is not None:
            is_late = fresh & (plan.places > dataset.transactions) & editing.are_late(dataset, new)
            self.counts["late"] += int(np.count_nonzero(is_late))
        if len(rows := np.flatnonzero(fresh)):
            names = new.names if fresh.all() else used_only(new.names, new.baskets.take(rows).values)[0]
            self.transactions += len(rows)
            self.names.add(names)
            if new.times is not None:
                first, last = (user_time(int(time), new.time_kind) for time in new.times[rows[[0, -1]]])
                self.span = (self.span[0] if self.span else first, last)


def store(
    session: Session,
    dataset: DatasetRecord,
    names: pa.Array,
    pieces: list[Piece],
    files: Sequence[FileCursor],
    consent: Consent,
    parts: Sequence[Kept[readers.Parts]] = (),
) -> Outcome:
    """Store pieces of canonical transactions in time order, from these files or from none. The list is used up.

    `parts` are those of the keys that were in several files.
    """
    outcome = Outcome()
    if not pieces:
        return outcome
    first = pieces[0].transactions
    editing.check_fits(session, dataset, first)
    read, first_rows = _marks_by_file(pieces, parts, len(files))
    known = known_sources(session, dataset) if files else []
    file_plans = [
        file.plan(session, dataset, known, own, consent.on_conflict) for file, own in zip(files, read, strict=True)
    ]
    del read
    removed = _union(file.removed for file in file_plans)
    outcome.counts = sum((file.counts for file in file_plans), outcome.counts)

    def plans(pieces: Iterable[Piece]) -> Iterator[Plan]:
        starts = first_rows.copy()
        for piece in pieces:
            plan = Plan(piece, dataset.transactions)
            for number, rows in _rows_by_file(piece, len(files)):
                plan.follow(file_plans[number], rows, starts[number])
                starts[number] += len(rows)
            yield plan

    labels = None
    if first.labels is not None:
        missing = _union(file.missing for file in file_plans)
        merger = Merger(session, dataset, file_plans, parts)
        labels = Identities(session, dataset, plans(pieces), removed, missing, merger, consent.on_conflict)
    added = []
    for plan in plans(drained(pieces)):
        if labels:
            labels.settle(plan)
        outcome.add(plan, dataset)
        added += [plan.to_add()] if plan.wanted.any() else []
    if labels:
        added = labels.finish(outcome.counts) + added
        removed = _union([removed, *labels.removed])
    del first, plan
    outcome.revised = editing.apply(session, dataset, names, editing.Edit(added, removed), consent.accept_leap)
    return outcome


def _union(tids: Iterable[Longs]) -> Longs:
    return np.unique(np.concatenate([editing.NO_TIDS, *tids]))


def _marks_by_file(
    pieces: list[Piece], parts: Sequence[Kept[readers.Parts]], count: int
) -> tuple[list[FileRows], list[int]]:
    """What each of so many files held, and where its rows of the pieces start. Its parts go before those."""
    if not count:
        return [], []
    read = [FileRows(pieces[0].transactions.labels is not None) for _ in range(count)]
    marks = np.concatenate([editing.NO_TIDS, *(marks_of(each.get().transactions) for each in parts)])
    paths = np.concatenate([editing.NO_TIDS, *(each.get().paths for each in parts)])
    for number, rows in _rows_by_owner(paths, count):
        read[number].marks.append(np.sort(marks[rows]))
    first_rows, from_several = [len(own.marks) for own in read], merged_identities(parts)
    for piece in pieces:
        marks = marks_of(new := piece.transactions)
        if len(from_several):
            # No file has these on its own, so none may take them back. Their marks must not match what is stored.
            marks[np.isin(identities_of(new), from_several)] ^= -1
        for number, rows in _rows_by_file(piece, count):
            read[number].append(new, marks, rows)
    return read, first_rows


def _rows_by_file(piece: Piece, count: int) -> list[tuple[int, Longs]]:
    """The number of each of so many files that has rows in the piece, and those rows."""
    if count <= 1 or (owners := piece.source_ids) is None:
        return [(0, np.arange(len(piece)))] if count else []
    return _rows_by_owner(owners.to_numpy(), count)


def _rows_by_owner(owners: Longs, count: int) -> list[tuple[int, Longs]]:
    members = Ragged.singles(owners.astype(np.int32, copy=False)).inverted(count)
    return [(number, members[number].astype(np.int64)) for number in np.flatnonzero(members.lengths).tolist()]


def count_notes(counts: Mapping[str, int]) -> Iterator[str]:
    """A plan's counts in words."""
    for reason, words in _COUNT_WORDS.items():
        if number := counts.get(reason):
            yield words.format(files=counted(number, "file"), transactions=counted(number, "transaction"))


def _differences(session: Session, dataset: DatasetRecord, added: Transactions) -> Iterator[str]:
    """Notes on what the dataset's earlier transactions have and these lack, or the reverse."""
    if not dataset.transactions:
        return
    sides = {True: "the earlier transactions", False: "these transactions"}
    if (netted := "quantity" in added.lines) != lines.has_quantities(session, dataset):
        yield f"{sides[netted]} have no quantities, so every row of theirs counts as a sale, even a return"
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


def read_data(data: Any, options: Mapping[str, Any], on_conflict: str | None = None) -> readers.Reading:
    """Anything that `load` takes, as pieces of canonical transactions."""
    progress("Reading")
    data = data_paths(data) if any(map(is_folder, readers.paths_of(data))) else data
    return readers.read(data, options, canonical=True, on_conflict=on_conflict)
