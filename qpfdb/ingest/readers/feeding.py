"""Reading an input as it arrives."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from qpfdb.core.errors import InputError
from qpfdb.core.inputs import InputOptions
from qpfdb.core.ragged import Longs, Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.readers.batches import KEY_JOINT, Batch, joined, no_baskets, with_settled_dates
from qpfdb.ingest.readers.files import is_pipe
from qpfdb.ingest.readers.lines import stream_chunks
from qpfdb.ingest.readers.notes import first_true, shown
from qpfdb.ingest.readers.options import checked
from qpfdb.ingest.readers.sources import file_batches
from qpfdb.ingest.readers.tables import Job
from qpfdb.ingest.readers.texts import text_batches


def feed(source: Path | BinaryIO, options: InputOptions, follow: bool = False) -> Iterator[Transactions]:
    """The transactions of a file or a binary stream, in parts, as soon as they are complete.

    An empty part means that nothing has arrived for a moment. With `follow`, a file is read for ever.
    """
    job = Job(checked(options))
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        batches = file_batches(path, job, follow, live=follow or is_pipe(path))
    else:
        batches = text_batches(stream_chunks(source), "standard input", job, live=True)
    for batch in _in_order(_finished(with_settled_dates(batches, job.clock))):
        yield batch.transactions(job.clock.kind)


def _finished(batches: Iterable[Batch]) -> Iterator[Batch]:
    """In long form a transaction is finished only when another key follows, or the input ends."""
    held = no_baskets()
    for batch in batches:
        if not batch.long:
            yield batch
            continue
        batch = joined([held, batch]).merged_runs()
        last = batch.take(np.array([len(batch) - 1]))
        # Only its own names, or those of the whole stream would pile up.
        used, codes = np.unique(last.baskets.values, return_inverse=True)
        held = replace(last, names=last.names.take(used), baskets=Ragged(last.baskets.offsets, codes.astype(np.int32)))
        if len(batch) > 1:
            yield batch.take(np.arange(len(batch) - 1))
    if len(held):
        yield held


class _SeenKeys:
    """The keys met so far, at eight bytes each, so that a long stream stays small."""

    def __init__(self) -> None:
        self._sorted_runs: list[Longs] = []

    def first_repeat(self, keys: list[str]) -> int | None:
        """Remember these keys, and return the position of the first that was met before."""
        codes = np.fromiter(map(hash, keys), np.int64, len(keys))
        run, firsts = np.unique(codes, return_index=True)
        repeated = np.ones(len(codes), np.bool_)
        repeated[firsts] = False
        for older in self._sorted_runs:
            repeated |= older.take(np.searchsorted(older, codes), mode="clip") == codes
        while self._sorted_runs and len(self._sorted_runs[-1]) <= 2 * len(run):
            run = np.sort(np.concatenate([self._sorted_runs.pop(), run]))
        self._sorted_runs += [run] if len(run) else []
        return first_true(repeated)


def _in_order(batches: Iterable[Batch]) -> Iterator[Batch]:
    seen = _SeenKeys()
    latest = np.iinfo(np.int64).min
    for batch in batches:
        good, problem = len(batch), ""
        if batch.times is not None and len(batch):
            times = np.append(latest, batch.times[0])
            latest = times[-1]
            if (row := first_true(times[1:] < times[:-1])) is not None:
                good, problem = (
                    row,
                    "this transaction is earlier than the one before. A stream must be in time order",
                )
        if batch.long and batch.keys is not None:
            keys = batch.keys[: good + 1].to_pylist()
            if (row := seen.first_repeat(keys)) is not None:
                label = shown(keys[row].replace(KEY_JOINT, " / "))
                good, problem = row, f"transaction {label} came earlier too. A stream needs its rows together"
        if not problem:
            yield batch
            continue
        if good:
            yield batch.take(np.arange(good))
        raise InputError(f"{batch.place(good)}: {problem}: sort the rows, or use load, which sorts them.")
