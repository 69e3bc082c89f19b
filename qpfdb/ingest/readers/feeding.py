"""Reading an input as it arrives."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from qpfdb.core.errors import InputError
from qpfdb.core.progress import note
from qpfdb.core.ragged import Longs
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.readers.assembling import assembled
from qpfdb.ingest.readers.batches import Batch, joined, no_baskets, with_settled_dates
from qpfdb.ingest.readers.files import is_pipe
from qpfdb.ingest.readers.jobs import Job
from qpfdb.ingest.readers.lines import stream_chunks
from qpfdb.ingest.readers.notes import Doubt, first_true, shown
from qpfdb.ingest.readers.refusals import explaining
from qpfdb.ingest.readers.sales import check_no_footer, check_one_day_each, sold, with_date_in_key
from qpfdb.ingest.readers.sources import file_batches
from qpfdb.ingest.readers.texts import text_batches


def feed(source: Path | BinaryIO, options: Mapping[str, Any], follow: bool = False) -> Iterator[Transactions]:
    """The transactions of a file or a binary stream, in parts, as soon as they are complete.

    An empty part means that nothing has arrived for a moment. With `follow`, a file is read for ever.
    What was left out, such as returns, is counted in a note when the reading ends.
    """
    job = Job(options)
    try:
        with explaining(job, assembled):
            if isinstance(source, str | os.PathLike):
                path = Path(source)
                batches = file_batches(path, job, follow, live=follow or is_pipe(path))
            else:
                batches = text_batches(stream_chunks(source), "standard input", job, live=True)
            complete = _with_new_keys(_finished(with_settled_dates(batches, job.clock), job), job)
            for batch in _in_order(sold(batch, job) for batch in complete):
                yield batch.transactions(job.clock.kind)
    finally:
        for line in job.notes.left_out():
            note(f"Reading {line}.")


def _finished(batches: Iterable[Batch], job: Job) -> Iterator[Batch]:
    """In long form a transaction is finished only when another key follows, or the input ends."""
    held = no_baskets()
    for batch in batches:
        if not batch.long:
            yield batch
            continue
        batch = joined([held, batch]).merged_runs()
        check_one_day_each(batch, job)
        finished, held = batch.split_last()
        if len(finished):
            yield finished
    if len(held):
        check_no_footer(held, job)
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


def _with_new_keys(batches: Iterable[Batch], job: Job) -> Iterator[Batch]:
    seen = _SeenKeys()
    for batch in batches:
        if batch.long and batch.keys is not None and (row := seen.first_repeat(batch.keys.to_pylist())) is not None:
            yield from _before(batch, row)
            raise Doubt(
                f"{batch.place(row)}: transaction {shown(batch.label(row))} came earlier too. A stream needs its "
                "rows together: sort the rows, or use load, which sorts them.",
                with_date_in_key(job),
            )
        yield batch


def _in_order(batches: Iterable[Batch]) -> Iterator[Batch]:
    latest = np.iinfo(np.int64).min
    for batch in batches:
        if batch.times and len(batch):
            times = np.append(latest, batch.times.earliest[0])
            latest = times[-1]
            if (row := first_true(times[1:] < times[:-1])) is not None:
                yield from _before(batch, row)
                raise InputError(
                    f"{batch.place(row)}: this transaction is earlier than the one before. A stream must be in "
                    "time order: sort the rows, or use load, which sorts them."
                )
        yield batch


def _before(batch: Batch, row: int) -> list[Batch]:
    return [batch.take(np.arange(row))] if row else []
