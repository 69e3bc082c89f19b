"""Reading a whole input."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.errors import InputError
from qpfdb.core.inputs import InputOptions
from qpfdb.core.ragged import Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.readers.batches import Batch, joined, with_settled_dates
from qpfdb.ingest.readers.columns import TOTAL
from qpfdb.ingest.readers.files import paths_of
from qpfdb.ingest.readers.frames import NOT_BASKETS, object_batches
from qpfdb.ingest.readers.items import mask_of
from qpfdb.ingest.readers.notes import Notes, shown
from qpfdb.ingest.readers.options import checked
from qpfdb.ingest.readers.sources import file_batches
from qpfdb.ingest.readers.tables import Job


@dataclass(frozen=True)
class Reading:
    """The transactions, one line on how the input was read, and what was skipped or merged."""

    transactions: Transactions
    layout: str
    notes: tuple[str, ...]


def read(data: object, options: InputOptions) -> Reading:
    """Read a path, a list of paths, lists of items, an array or a data frame."""
    job = Job(checked(options))
    paths = paths_of(data)
    if isinstance(data, list | tuple):
        for part, path in zip(data, paths, strict=False):
            if isinstance(part, str) and not os.path.exists(path):  # noqa: PTH110 (never raises)
                raise InputError(f"{shown(part)}: no such file. A list of strings is read as paths. {NOT_BASKETS}")
    batches = _batches_of_files(paths, job) if paths else object_batches(data, job)
    whole = joined(list(with_settled_dates(batches, job.clock)))
    if whole.long:
        whole = _grouped(whole, job.notes)
        if not len(whole.baskets.values) and not job.options.ignore_item and paths:
            raise InputError(f"{paths[0]}: the item column is empty. Name the right one with --item.")
    if whole.times is not None:
        whole = _in_time_order(whole, job.notes)
    layout = "; ".join(dict.fromkeys(job.notes.layouts)) or "no transactions"
    return Reading(whole.transactions(job.clock.kind), layout, job.notes.lines())


def _batches_of_files(paths: list[Path], job: Job) -> Iterator[Batch]:
    for path in paths:
        count = 0
        for batch in filter(len, file_batches(path, job)):
            count += len(batch)
            yield batch
        if not count:
            raise InputError(f"{path} holds no transactions. Check that it is the right file.")


def _grouped(runs: Batch, notes: Notes) -> Batch:
    """One basket for each key, in order of first appearance."""
    runs = runs.merged_runs()
    assert runs.keys is not None
    if len(runs) > 1 and re.match(TOTAL, last := runs.keys[-1].as_py()):
        raise InputError(
            f"{runs.place(len(runs) - 1)}: the last key, {shown(last)}, looks like a footer, but its row has an item. "
            "Remove the row, or rename the key if it is a transaction."
        )
    if not _ascend(runs.keys) and len((coded := runs.keys.dictionary_encode()).dictionary) < len(runs):
        by_key = Ragged(np.arange(len(runs) + 1), coded.indices.to_numpy()).inverted(len(coded.dictionary))
        notes.count((by_key.lengths > 1).sum(), "gathered {n} transaction{s} from rows that were not adjacent")
        keyless = replace(runs, keys=None, lines=None).take(by_key.values.astype(np.int64))
        runs = replace(keyless.merged(by_key.offsets[:-1]), keys=coded.dictionary)
        if runs.mixed is not None:
            notes.count(
                (runs.mixed & (by_key.lengths > 1)).sum(),
                "{n} key{s} came back at another time; if keys are reused, add the date or the till to --transaction",
            )
    if runs.mixed is not None:
        notes.count(runs.mixed.sum(), "gave {n} transaction{s} whose rows differ in time the earliest of them")
    return runs


def _ascend(keys: pa.Array) -> bool:
    """Keys that count up are distinct, which saves hashing them."""
    growth = np.diff(pc.binary_length(keys).to_numpy())
    return bool(np.where(growth == 0, mask_of(pc.greater(keys[1:], keys[:-1])), growth > 0).all())


def _in_time_order(batch: Batch, notes: Notes) -> Batch:
    assert batch.times is not None
    times = batch.times[0]
    late = np.count_nonzero(times < np.maximum.accumulate(times))
    notes.count(late, "ordered by time, as {n} transaction{s} came after a later one")
    return batch.take(np.argsort(times, kind="stable")) if late else batch
