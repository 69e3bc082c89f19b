"""A window's segments, and how many transactions each has."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qpfdb.core import compute as pc
from qpfdb.core.criteria import Criteria
from qpfdb.core.ragged import Ints, Longs
from qpfdb.core.selection import Selection, is_null
from qpfdb.runs.ledger import Ledger, chunks_of


class Segmentation(NamedTuple):
    """The last three arrays have an entry for each of `texts`."""

    texts: pa.Array
    # For each position, its segment; -1 if it does not count. None if the window is too long to hold that.
    of_position: Ints | None
    transactions: Longs
    null_transactions: Longs
    min_counts: Longs

    def within(self, ledger: Ledger, selection: Selection) -> Ints:
        """`of_position` for a part of the window."""
        texts, codes, _ = _read(ledger, selection)
        return np.append(pc.index_in(texts, self.texts).to_numpy(), np.int32(-1))[codes]


def segmentation_of(ledger: Ledger, selection: Selection, criteria: Criteria) -> Segmentation:
    first, *others = chunks_of(selection.window)
    texts, codes, counts = _read(ledger, selection.over(first))
    for chunk in others:
        more, _, added = _read(ledger, selection.over(chunk))
        both = pa.concat_arrays([texts, more])
        texts, before = pc.unique(both).sort(), np.hstack([counts, added])
        counts = np.zeros((2, len(texts)), np.int64)
        np.add.at(counts.T, pc.index_in(both, texts).to_numpy(), before.T)
    distinct, places = np.unique(counts[0], return_inverse=True)
    min_counts = np.array([criteria.least_support(int(size)) for size in distinct], np.int64)[places]
    return Segmentation(texts, None if others else codes, counts[0], counts[1], min_counts)


def _read(ledger: Ledger, selection: Selection) -> tuple[pa.Array, Ints, Longs]:
    """The segments, that of each position, and each one's transactions that count and that are null."""
    assert selection.by is not None
    texts, codes = ledger.segments(selection.window, selection.by)
    chosen, null = ledger.counted(replace(selection, screen_nulls=False)), is_null(ledger.lengths(selection.window))
    assert chosen is not None
    nulls = np.bincount(codes[chosen & null], minlength=len(texts))
    codes = np.where(chosen & ~null if selection.screen_nulls else chosen, codes, -1)
    return texts, codes, np.stack([np.bincount(codes[codes >= 0], minlength=len(texts)), nulls])
