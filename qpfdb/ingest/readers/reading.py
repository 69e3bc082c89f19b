"""Reading a whole input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qpfdb.core.errors import InputError
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.pieces import Piece, all_source_ids
from qpfdb.ingest.readers.assembling import as_one, assembled, assembled_pieces
from qpfdb.ingest.readers.batches import Batch
from qpfdb.ingest.readers.files import data_files, file_name, paths_of
from qpfdb.ingest.readers.frames import NOT_BASKETS, object_batches
from qpfdb.ingest.readers.jobs import File, Job
from qpfdb.ingest.readers.notes import Notes, shown
from qpfdb.ingest.readers.refusals import explaining
from qpfdb.ingest.readers.repeats import without_repeats
from qpfdb.ingest.readers.sales import check_no_footer
from qpfdb.ingest.readers.shared_keys import Parts
from qpfdb.ingest.readers.sources import file_batches
from qpfdb.ingest.spill import Kept


class NoTransactionsError(InputError):
    """The files hold no transactions, or only returns and rows that the filter leaves out."""

    tally: Notes


@dataclass(frozen=True)
class Reading:
    """The transactions, one line on how the input was read, and what was skipped or merged.

    From several files, each transaction's source is the file that has its first row: its number in `file_names`.
    """

    pieces: list[Piece]
    layout: str
    tally: Notes
    file_names: tuple[str, ...] = ()
    parts: Sequence[Kept[Parts]] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.tally.lines()

    @property
    def transactions(self) -> Transactions:
        """All of them at once."""
        if (files := all_source_ids(self.pieces)) is None:
            return as_one(self.pieces)
        return replace(as_one(self.pieces), sources=pa.DictionaryArray.from_arrays(files, pa.array(self.file_names)))


def read(
    data: object,
    options: Mapping[str, Any],
    canonical: bool = False,
    on_conflict: str | None = None,
    compare_paths: bool = True,
) -> Reading:
    """Read a file or a folder, a list of them, lists of items, an array or a data frame.

    An input that is read in several pieces must be asked for as `canonical`. `on_conflict` settles the
    transactions on which its files disagree. Without `compare_paths`, the caller deals with the overlaps of files
    that have no labels.
    """
    job = Job(options, on_conflict)
    paths = paths_of(data)
    if isinstance(data, list | tuple):
        for part, path in zip(data, paths, strict=False):
            if isinstance(part, str) and not os.path.exists(path):  # noqa: PTH110 (never raises)
                raise InputError(f"{shown(part)}: no such file. A list of strings is read as paths. {NOT_BASKETS}")
    paths = [file for path in paths for file in data_files(path)]
    with explaining(job, assembled):
        batches = _batches_of_files(paths, job) if paths else _checking_end(object_batches(data, job), job)
        pieces, parts = assembled_pieces(batches, job, canonical)
    pieces = without_repeats(pieces, job, compare_paths)
    if paths and not pieces:
        subject = f"{paths[0]} holds" if len(paths) == 1 else f"{paths[0]} and the other files hold"
        causes = "".join(f" Reading {line}." for line in job.notes.left_out())
        error = NoTransactionsError(f"{subject} no transactions.{causes or ' Check that it is the right file.'}")
        error.tally = job.notes
        raise error
    if paths and job.lacks_items:
        raise InputError(f"{paths[0]}: the item column is empty. Name the right one with --item.")
    layout = "; ".join(dict.fromkeys(job.notes.layouts)) or "no transactions"
    return Reading(pieces, layout, job.notes, tuple(map(file_name, paths)), parts)


def _batches_of_files(paths: list[Path], job: Job) -> Iterator[Batch]:
    done = 0
    for number, path in enumerate(paths):
        is_empty, job.has_unread_files = True, number + 1 < len(paths)
        for batch in _checking_end(filter(len, file_batches(path, job)), job):
            is_empty = False
            if len(paths) > 1 or path.suffix.lower() == ".zip":
                # An origin is a file's name and then the word for its rows, as in "a.zip/b.csv, line".
                file = File(batch.origin.rpartition(", ")[0] or str(path), number, done)
                if not job.files or (job.files[-1].name, job.files[-1].path_number) != (file.name, number):
                    job.files.append(file)
                batch = replace(batch, files=np.full(len(batch), len(job.files) - 1, np.int32))
            done += len(batch)
            yield batch
        job.notes.count(is_empty, "found no transactions in {n} file{s}")


def _checking_end(batches: Iterable[Batch], job: Job) -> Iterator[Batch]:
    last = None
    for last in batches:
        yield last
    if last:
        check_no_footer(last, job)
