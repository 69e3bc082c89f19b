"""Reading a whole input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.ragged import Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.readers.batches import Batch, joined, with_settled_dates
from qpfdb.ingest.readers.files import data_files, file_name, paths_of
from qpfdb.ingest.readers.frames import NOT_BASKETS, object_batches
from qpfdb.ingest.readers.items import mask_of
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.notes import Notes, shown
from qpfdb.ingest.readers.refusals import explaining
from qpfdb.ingest.readers.sales import check_no_footer, check_one_day_each, sold
from qpfdb.ingest.readers.sources import file_batches

# While several files are joined, each basket's file is an attribute. No column can have this name.
_FILE = ""


class NoTransactionsError(InputError):
    """The files hold no transactions, or only returns and rows that the filter leaves out."""

    tally: Notes


@dataclass(frozen=True)
class Reading:
    """The transactions, one line on how the input was read, and what was skipped or merged.

    From several files, each transaction's source is the file that has its first row.
    """

    transactions: Transactions
    layout: str
    tally: Notes

    @property
    def notes(self) -> tuple[str, ...]:
        return self.tally.lines()


def read(data: object, options: Mapping[str, Any]) -> Reading:
    """Read a file or a folder, a list of them, lists of items, an array or a data frame."""
    job = Job(options)
    paths = paths_of(data)
    if isinstance(data, list | tuple):
        for part, path in zip(data, paths, strict=False):
            if isinstance(part, str) and not os.path.exists(path):  # noqa: PTH110 (never raises)
                raise InputError(f"{shown(part)}: no such file. A list of strings is read as paths. {NOT_BASKETS}")
    paths = [file for path in paths for file in data_files(path)]
    with explaining(job, assembled):
        whole = _whole(_batches_of_files(paths, job) if paths else _checking_end(object_batches(data, job), job), job)
        attributes = dict(whole.attributes)
        files = attributes.pop(_FILE, None)
        transactions = replace(whole, attributes=attributes).transactions(job.clock.kind)
    if files is not None:
        names = pa.array([file_name(path) for path in paths])
        # The indices are the files' numbers, even where two have the same name.
        transactions = replace(transactions, sources=pa.DictionaryArray.from_arrays(files, names))
    if paths and not len(transactions):
        subject = f"{paths[0]} holds" if len(paths) == 1 else f"{paths[0]} and the other files hold"
        causes = "".join(f" Reading {line}." for line in job.notes.left_out())
        error = NoTransactionsError(f"{subject} no transactions.{causes or ' Check that it is the right file.'}")
        error.tally = job.notes
        raise error
    if paths and whole.long and not len(whole.names):
        raise InputError(f"{paths[0]}: the item column is empty. Name the right one with --item.")
    layout = "; ".join(dict.fromkeys(job.notes.layouts)) or "no transactions"
    return Reading(transactions, layout, job.notes)


def assembled(batches: Iterable[Batch], job: Job) -> Transactions:
    return _whole(batches, job).transactions(job.clock.kind)


def _whole(batches: Iterable[Batch], job: Job) -> Batch:
    whole = joined(list(with_settled_dates(batches, job.clock)))
    if whole.long:
        whole = _grouped(whole, job)
    return _in_time_order(sold(whole, job), job.notes)


def _batches_of_files(paths: list[Path], job: Job) -> Iterator[Batch]:
    for number, path in enumerate(paths):
        is_empty, job.has_unread_files = True, number + 1 < len(paths)
        for batch in _checking_end(filter(len, file_batches(path, job)), job):
            is_empty = False
            if len(paths) > 1:
                files = pa.array(np.full(len(batch), number, np.int32))
                batch = replace(batch, attributes={**batch.attributes, _FILE: files})
            yield batch
        job.notes.count(is_empty, "found no transactions in {n} file{s}")


def _checking_end(batches: Iterable[Batch], job: Job) -> Iterator[Batch]:
    last = None
    for last in batches:
        yield last
    if last:
        check_no_footer(last, job)


def _grouped(runs: Batch, job: Job) -> Batch:
    """One basket for each key, in order of first appearance."""
    runs, notes = runs.merged_runs(), job.notes
    assert runs.keys is not None
    scattered = np.zeros(len(runs), np.bool_)
    if not _ascend(runs.keys) and len((coded := runs.keys.dictionary_encode()).dictionary) < len(runs):
        by_key = Ragged(np.arange(len(runs) + 1), coded.indices.to_numpy()).inverted(len(coded.dictionary))
        scattered = by_key.lengths > 1
        notes.count(scattered.sum(), "gathered {n} transaction{s} from rows that were not adjacent")
        keyless = replace(runs, keys=None, lines=None).take(by_key.values.astype(np.int64))
        runs = replace(keyless.merged(by_key.offsets[:-1]), keys=coded.dictionary)
    if runs.times:
        check_one_day_each(runs, job)
        mixed = runs.times.earliest[0] != runs.times.latest[0]
        notes.count(
            (mixed & scattered).sum(),
            "{n} key{s} came back at another time; if keys are reused, add the date or the till to --transaction",
        )
        notes.count(mixed.sum(), "gave {n} transaction{s} whose rows differ in time the earliest of them")
    return runs


def _ascend(keys: pa.Array) -> bool:
    """Keys that count up are distinct, which saves hashing them."""
    growth = np.diff(pc.binary_length(keys).to_numpy())
    return bool(np.where(growth == 0, mask_of(pc.greater(keys[1:], keys[:-1])), growth > 0).all())


def _in_time_order(batch: Batch, notes: Notes) -> Batch:
    if not batch.times:
        return batch
    times = batch.times.earliest[0]
    late = np.count_nonzero(times < np.maximum.accumulate(times))
    notes.count(late, "ordered by time, as {n} transaction{s} came after a later one")
    return batch.take(np.argsort(times, kind="stable")) if late else batch
