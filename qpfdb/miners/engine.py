"""From a miner, a source and criteria to the final patterns, in pieces of bounded size."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import Patterns
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Ints, Mask
from qpfdb.core.transactions import code_point_ranks
from qpfdb.miners.checking import checked_families
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import narrowed, too_many_patterns
from qpfdb.miners.protocol import Miner
from qpfdb.miners.source import Source
from qpfdb.miners.top import top_patterns
from qpfdb.miners.workers import Threads

_HELD_BYTES = 128 * 2**20
_PIECE_ENTRIES = 2**20
_EARLY_ENTRIES = 2**23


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

    @cache
    def ranks() -> Ints:
        # Sorting a whole catalogue could cost more than mining.
        ranks = np.zeros(len(names), np.int32)
        ranks[possible] = code_point_ranks(names.filter(possible))
        return ranks

    def results() -> Iterable[Families]:
        if criteria.top is None:
            return search(criteria)
        return filter(None, [top_patterns(search, criteria, criteria.top, size, ranks())])

    # Nothing is yielded until all is counted. Meanwhile a small result is expanded, and a middling one is held.
    held: list[tuple[Families, list[Future[Patterns]]]] = []
    total = entries = held_bytes = 0
    for batch in results():
        total, entries, held_bytes = total + batch.count, entries + batch.entries, held_bytes + batch.nbytes
        if max(total, _implied_count(batch, criteria)) > criteria.max_patterns:
            raise too_many_patterns(criteria)
        if batch.count and held_bytes <= _HELD_BYTES:
            pieces = batch.pieces(_PIECE_ENTRIES) if entries <= _EARLY_ENTRIES else ()
            threads = Threads(criteria.threads, 4 * batch.entries)
            held.append((batch, [threads.submit(piece.expand, ranks()) for piece in pieces]))
    held.sort(key=lambda pair: pair[0].task)
    if entries <= _EARLY_ENTRIES and held_bytes <= _HELD_BYTES:
        yield from (future.result() for _, futures in held for future in futures)
        return
    batches = [batch for batch, _ in held] if held_bytes <= _HELD_BYTES else results()
    del held
    pieces = (piece for batch in batches if batch.count for piece in batch.pieces(_PIECE_ENTRIES))
    done = 0
    for patterns in Threads(criteria.threads, entries).map(lambda piece: piece.expand(ranks()), pieces):
        progress(f"Writing {total:,} patterns", done / total)
        done += len(patterns)
        yield patterns


def _implied_count(batch: Families, criteria: ResolvedCriteria) -> int:
    """Where subsets of a result are results too, one long pattern proves that there are many."""
    if criteria.closed or criteria.maximal or 0 < criteria.min_ratio < 1 or not len(batch):
        return 0
    required = len(criteria.require)
    free = int(batch.rows.items.lengths.max()) - required
    fewest, most = max(criteria.min_length - required, 0), min(criteria.max_length - required, free)
    return sum(math.comb(free, chosen) for chosen in range(fewest, min(most, fewest + 64) + 1))
