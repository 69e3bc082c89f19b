"""Gathering the runs of rows that make up each transaction."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.ragged import Ragged
from qpfdb.ingest.readers.batches import Batch
from qpfdb.ingest.readers.items import mask_of
from qpfdb.ingest.readers.notes import Notes


def rows_by_key(keys: pa.Array) -> Ragged | None:
    """The rows that have each key, in order of first appearance. None if no key comes twice."""
    if _ascend(keys) or len((coded := keys.dictionary_encode()).dictionary) == len(keys):
        return None
    return Ragged.singles(coded.indices.to_numpy()).inverted(len(coded.dictionary))


def _ascend(keys: pa.Array) -> bool:
    """Keys that count up are distinct, which saves hashing them."""
    growth = np.diff(pc.binary_length(keys).to_numpy())
    return bool(np.where(growth == 0, mask_of(pc.greater(keys[1:], keys[:-1])), growth > 0).all())


def gathered(runs: Batch, groups: Ragged | None, notes: Notes) -> Batch:
    """One basket for each group of runs. Without groups, each run is one."""
    assert runs.keys is not None
    scattered = np.zeros(len(runs), np.bool_)
    if groups is not None:
        scattered, starts = groups.lengths > 1, groups.offsets[:-1]
        keyless = replace(runs, keys=None).take(groups.values.astype(np.int64))
        runs = replace(keyless.merged(starts), keys=runs.keys.take(groups.values[starts]))
    notes.count(scattered.sum(), "gathered {n} transaction{s} from rows that were not adjacent")
    if runs.times:
        mixed = runs.times.earliest[0] != runs.times.latest[0]
        notes.count(
            (mixed & scattered).sum(),
            "{n} key{s} came back at another time; if keys are reused, add the date or the till to --transaction",
        )
        notes.count(mixed.sum(), "gave {n} transaction{s} whose rows differ in time the earliest of them")
    return runs
