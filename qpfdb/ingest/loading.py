"""Adding transactions to a dataset without ever replacing or doubling any in silence."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.display import counted, time_text
from qpfdb.core.errors import InputError
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Longs
from qpfdb.core.records import DatasetRecord, Snapshot, user_time
from qpfdb.core.transactions import Transactions
from qpfdb.ingest import editing, overlaps, readers
from qpfdb.ingest.identities import Identities
from qpfdb.ingest.marks import identities_of, marks_of
from qpfdb.ingest.merging import Merger, merged_identities
from qpfdb.ingest.overlaps import FileRows
from qpfdb.ingest.pieces import NameSet, Piece, rows_by_owner
from qpfdb.ingest.plans import Consent, FilePlan, Plan
from qpfdb.ingest.rereading import FileCursor, known_sources
from qpfdb.ingest.spill import Kept, drained
from qpfdb.ingest.splicing import used_only
from qpfdb.store import attributes, datasets, lines, lookup, sources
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
    known = known_sources(session, dataset) if given else []
    # A lone file for a new dataset is read without waiting for its digest.
    firsts = {file.digest: file for file in reversed(given)} if len(given) > 1 else {}
    copies = [file for file in given if firsts and firsts[file.digest] is not file]
    files = [file for file in given if not file.stored_as(session, known) and file not in copies]
    counts = Counter(files=len(given) - len(files))
    if given and not files:
        digests = {file.digest for file in given}
        counts["seen"] = sum(source.transactions or 0 for source in known if source.digest in digests)
        return LoadReport(0, 0, None, "nothing new", tuple(count_notes(counts)))
    reading = read_data([file.path for file in files] if given else data, options, consent.on_conflict)
    stored = store(
        session, dataset, datasets.item_names(session, dataset), reading.pieces, files, consent, reading.parts
    )
    for file in copies:  # So that the store learns where they are.
        file.stored_as(session, known_sources(session, dataset))
    notes = (*reading.notes, *stored.differences, *count_notes(counts + stored.counts))
    span = " to ".join(map(time_text, stored.span)) or None
    return LoadReport(
        stored.transactions, len(stored.names.distinct()), span, reading.layout, notes, tuple(stored.revised)
    )


class Outcome:
    """What became of an input, and of the runs. `transactions`, `names` and `span` are of those that were new.

    `differences` tell what those have and the earlier ones lack, or the reverse.
    """

    def __init__(self) -> None:
        self.counts, self.revised = Counter[str](), list[Snapshot]()
        self.transactions, self.names = 0, NameSet()
        self.span: tuple[Any, ...] = ()
        self.differences: list[str] = []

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
                ends: list[Any] = [user_time(int(time), new.time_kind) for time in new.times[rows[[0, -1]]]]
                self.span = (min(self.span[0], ends[0]), max(self.span[1], ends[1])) if self.span else tuple(ends)


def store(
    session: Session,
    dataset: DatasetRecord,
    names: pa.Array,
    pieces: list[Piece],
    files: Sequence[FileCursor],
    consent: Consent,
    parts: Sequence[Kept[readers.Parts]] = (),
    as_new: bool = False,
) -> Outcome:
    """Store pieces of canonical transactions in time order, from these files or from none. The list is used up.

    `parts` are those of the keys that were in several files. Files that are `as_new` are compared only with each other.
    """
    outcome = Outcome()
    if not pieces:
        return outcome
    first = pieces[0].transactions
    editing.check_fits(session, dataset, first)
    differences = list(_differences(session, dataset, first))
    del first
    read, first_rows = _marks_by_file(pieces, parts, len(files))
    oldest_id, rounds = sources.next_id(session) if as_new and files else 0, _rounds(read)
    for numbers, own in zip(rounds, drained(_pieces_by_round(pieces, rounds)), strict=True):
        if numbers.start:
            dataset = lookup.dataset_named(session, dataset.name)
            names = datasets.item_names(session, dataset)
        known = [each for each in known_sources(session, dataset) if each.source_id >= oldest_id] if files else []
        file_plans = {}
        for number in numbers:
            file_plans[number] = files[number].plan(session, dataset, known, read.pop(0), consent.on_conflict)
            if file_plans[number].continued:
                # The next files must find that source where it is now, as after a log rotation.
                latest = {each.source_id: each for each in known_sources(session, dataset)}
                known = [latest[each.source_id] for each in known]
        _store_round(session, dataset, names, own, file_plans, first_rows, consent, parts, outcome)
    outcome.differences = differences if outcome.transactions else []
    return outcome


def _rounds(read: Sequence[FileRows]) -> list[range]:
    """The numbers of the files that are stored together.

    One without labels that overlaps another waits until that is stored, and so fares as in a load of its own.
    """
    starts = [0]
    for number, found in enumerate(overlaps.among(read) if len(read) > 1 and not read[0].labelled else ()):
        if any(each.source_id >= starts[-1] for each in found):
            starts.append(number)
    return [range(start, stop) for start, stop in pairwise([*starts, len(read)])]


def _pieces_by_round(pieces: list[Piece], rounds: Sequence[range]) -> list[list[Piece]]:
    if len(rounds) == 1:
        return [pieces]
    divided: list[list[Piece]] = [[] for _ in rounds]
    round_of_file = np.arange(len(rounds)).repeat(list(map(len, rounds)))
    for piece in drained(pieces):
        files = piece.source_ids
        assert files is not None
        members = rows_by_owner(round_of_file[files.to_numpy()], len(rounds))
        for (number, _), part in zip(members, piece.parts(rows for _, rows in members), strict=True):
            divided[number].append(part)
    return divided


def _store_round(
    session: Session,
    dataset: DatasetRecord,
    names: pa.Array,
    pieces: list[Piece],
    file_plans: Mapping[int, FilePlan],
    first_rows: Sequence[int],
    consent: Consent,
    parts: Sequence[Kept[readers.Parts]],
    outcome: Outcome,
) -> None:
    """`file_plans` has the files of this round by their numbers. `first_rows` is for all files of the input."""
    removed = _union(file.removed for file in file_plans.values())
    outcome.counts = sum((file.counts for file in file_plans.values()), outcome.counts)

    def plans(pieces: Iterable[Piece]) -> Iterator[Plan]:
        starts = list(first_rows)
        for piece in pieces:
            plan = Plan(piece, dataset.transactions)
            for number, rows in _rows_by_file(piece, len(first_rows)):
                plan.follow(file_plans[number], rows, starts[number])
                starts[number] += len(rows)
            yield plan

    labels = None
    if pieces[0].transactions.labels is not None:
        missing = _union(file.missing for file in file_plans.values())
        merger = Merger(session, dataset, list(file_plans.values()), parts)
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
    del plan
    revised = editing.apply(session, dataset, names, editing.Edit(added, removed), consent.accept_leap)
    outcome.revised = list({(each.run, each.snapshot): each for each in outcome.revised + revised}.values())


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
    for number, rows in rows_by_owner(paths, count):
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
    return rows_by_owner(owners.to_numpy(), count)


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
    """Anything that `load` takes, as pieces of canonical transactions. `store` compares its files with each other."""
    progress("Reading")
    data = data_paths(data) if any(map(is_folder, readers.paths_of(data))) else data
    return readers.read(data, options, canonical=True, on_conflict=on_conflict, compare_paths=False)
