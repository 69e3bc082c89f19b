"""Listing the occurrences of given itemsets, in one pass however many they are."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.patterns import PatternTable
from qpfdb.core.ragged import Ragged, offsets_of
from qpfdb.counting.counter import Counter
from qpfdb.partitions import workspace
from qpfdb.partitions.rows import Frame, Needs, Rows, columns_of
from qpfdb.partitions.stretches import Stretch, Stretches

if TYPE_CHECKING:
    from qpfdb.partitions.folders import Folder

# One stretch's rows for one batch, with `listed_length` and `listed`: the rows that hold each itemset.
Share = dict[str, NDArray[Any]]


def occurrences(stretches: Stretches, batches: Sequence[Ragged], needs: Needs) -> Iterator[tuple[Rows, Ragged]]:
    """For each batch: the transactions that hold any of its itemsets, without baskets, and those that hold each."""
    if len(batches) == 1:
        yield _joined([share for own in stretches.scan("Listing occurrences", _held, batches, needs) for share in own])
    elif batches:
        with workspace.current().folder() as folder:
            names = [
                name for own in stretches.scan("Listing occurrences", _written, batches, needs, folder) for name in own
            ]
            for group in range(len(batches)):
                yield _joined([folder.read(name, group) for name in names])


def _held(stretches: Stretches, batches: Sequence[Ragged], needs: Needs) -> list[Share]:
    return [share for stretch in stretches for share in _shares(stretch, stretches.frame, batches, needs)]


def _written(stretches: Stretches, batches: Sequence[Ragged], needs: Needs, folder: Folder) -> list[str]:
    names = []
    for stretch in stretches:
        names.append(secrets.token_hex(8))
        folder.write(names[-1], _shares(stretch, stretches.frame, batches, needs))
    return names


def _shares(stretch: Stretch, frame: Frame, batches: Sequence[Ragged], needs: Needs) -> Iterator[Share]:
    counter = Counter(stretch.population.source, np.concatenate([batch.values for batch in batches]), None)
    columns, lines = columns_of(stretch.population, frame, needs)
    every = Rows(_empty(len(stretch.positions)), {"position": stretch.positions, **columns}, lines)
    for batch in batches:
        own = counter.positions(PatternTable(batch, {"support": counter.supports(batch)}))
        held = np.zeros(len(every), np.bool_)
        held[own.values] = True
        places = np.flatnonzero(held)
        listed = (np.cumsum(held, dtype=np.int32) - 1)[own.values]
        yield every.take(places, _empty(len(places))).to_arrays() | {"listed_length": own.lengths, "listed": listed}


def _empty(count: int) -> Ragged:
    return Ragged(np.zeros(count + 1, np.int64), np.empty(0, np.int32))


def _joined(shares: list[Share]) -> tuple[Rows, Ragged]:
    offsets = offsets_of(np.sum([share["listed_length"] for share in shares], axis=0))
    listed, cursors, before = np.empty(offsets[-1], np.int32), offsets[:-1], 0
    for share in shares:
        lengths, own = share.pop("listed_length"), share.pop("listed")
        listed[(cursors - offsets_of(lengths)[:-1]).repeat(lengths) + np.arange(len(own))] = own + before
        cursors, before = cursors + lengths, before + len(share["position"])
    return Rows.from_arrays(shares), Ragged(offsets, listed)
