"""From a miner, a source and criteria to the final patterns, in pieces of bounded size."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from qpfdb.miners.checking import checked_families
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import narrowed, too_many_patterns, top_patterns
from qpfdb.miners.protocol import Miner
from qpfdb.miners.source import Source
from qpfdb.miners.workers import Threads
from qpfdb.model.criteria import ResolvedCriteria
from qpfdb.model.patterns import Patterns
from qpfdb.model.progress import progress
from qpfdb.model.ragged import Mask
from qpfdb.model.transactions import code_point_ranks

_HELD_BYTES = 128 * 2**20
_PIECE_ENTRIES = 2**20


def find_patterns(miner: Miner, source: Source, criteria: ResolvedCriteria) -> Iterator[Patterns]:
    """The run's patterns, items in code-point order. A result past the limit raises before any is yielded."""
    if -1 in criteria.require or len(criteria.require) > criteria.max_length or not source.size:
        return
    source = replace(source, hidden=criteria.exclude)
    if criteria.require:
        source = source.holding(criteria.require)
    frequent = source.reader.support_bounds() >= criteria.min_count
    yield from final_patterns(partial(checked_families, miner, source), criteria, source.names, frequent, source.size)


def final_patterns(
    measured: Callable[[ResolvedCriteria], Iterable[Families]],
    criteria: ResolvedCriteria,
    names: pa.Array,
    possible: Mask,
    size: int,
) -> Iterator[Patterns]:
    """Narrow, count and expand the families of `possible` items that `measured` finds in `size` transactions."""

    def search(criteria: ResolvedCriteria) -> Iterator[Families]:
        return narrowed(measured(criteria), criteria)

    # Sorting a whole catalogue could cost more than mining.
    ranks = np.zeros(len(names), np.int32)
    ranks[possible] = code_point_ranks(names.filter(possible))
    held: list[Families] | None
    if criteria.top is not None:
        best = top_patterns(search, criteria, criteria.top, size, ranks)
        held, total = ([best], best.count) if best else ([], 0)
    else:
        held, total = _hold(search(criteria), criteria)
    workers = Threads(criteria.threads, total)
    pieces = _pieces(search(criteria) if held is None else held)
    done = 0
    for patterns in workers.map(lambda parts: Families.concat(parts).expand(ranks), pieces):
        progress(f"Writing {total:,} patterns", done / total)
        done += len(patterns)
        yield patterns


def _hold(batches: Iterable[Families], criteria: ResolvedCriteria) -> tuple[list[Families] | None, int]:
    """Count the patterns, and keep their families unless those are so large that searching again is better."""
    held: list[Families] = []
    total = size = 0
    for batch in batches:
        total += batch.count
        if max(total, _implied_count(batch, criteria)) > criteria.max_patterns:
            raise too_many_patterns(criteria)
        size += batch.nbytes
        if size <= _HELD_BYTES:
            held.append(batch)
    return sorted(held, key=lambda batch: batch.task) if size <= _HELD_BYTES else None, total


def _implied_count(batch: Families, criteria: ResolvedCriteria) -> int:
    """Where subsets of a result are results too, one long pattern proves that there are many."""
    if criteria.closed or criteria.maximal or 0 < criteria.min_ratio < 1 or not len(batch):
        return 0
    required = len(criteria.require)
    free = int(batch.rows.items.lengths.max()) - required
    fewest, most = max(criteria.min_length - required, 0), min(criteria.max_length - required, free)
    return sum(math.comb(free, chosen) for chosen in range(fewest, min(most, fewest + 64) + 1))


def _pieces(batches: Iterable[Families]) -> Iterator[list[Families]]:
    """The batches cut and gathered into pieces of a like size, each to be expanded by one thread."""
    gathered: list[Families] = []
    entries = 0
    for batch in batches:
        for part in batch.pieces(_PIECE_ENTRIES) if batch.count else ():
            gathered.append(part)
            entries += part.entries
            if entries >= _PIECE_ENTRIES // 8:
                yield gathered
                gathered, entries = [], 0
    if gathered:
        yield gathered
