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
from qpfdb.model.ragged import Ints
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
    yield from final_patterns(partial(checked_families, miner, source), criteria, source.names, source.size)


def final_patterns(
    measured: Callable[[ResolvedCriteria], Iterable[Families]],
    criteria: ResolvedCriteria,
    names: pa.Array,
    size: int,
) -> Iterator[Patterns]:
    """Narrow, count and expand the families that `measured` finds among `size` transactions."""

    def search(criteria: ResolvedCriteria) -> Iterator[Families]:
        return narrowed(measured(criteria), criteria)

    if criteria.top is not None:
        best = top_patterns(search, criteria, criteria.top, size, code_point_ranks(names))
        held, total = ([best], best.count) if best else ([], 0)
    else:
        held, total = _hold(search(criteria), criteria)
    done = 0
    # A result too large to hold has only been counted so far.
    for batch in search(criteria) if total and not held else held:
        for patterns in _expanded(batch, names, criteria.threads):
            progress(f"Writing {total:,} patterns", done / total)
            done += len(patterns)
            yield patterns


def _hold(batches: Iterable[Families], criteria: ResolvedCriteria) -> tuple[list[Families], int]:
    """Count the patterns, and keep their families if those are small enough."""
    held: list[Families] = []
    total = size = 0
    for batch in batches:
        total += batch.count
        if max(total, _implied_count(batch, criteria)) > criteria.max_patterns:
            raise too_many_patterns(criteria)
        size += batch.nbytes
        if size <= _HELD_BYTES:
            held.append(batch)
    if size > _HELD_BYTES or not total:
        return [], total
    return [Families.concat(sorted(held, key=lambda batch: batch.task))], total


def _implied_count(batch: Families, criteria: ResolvedCriteria) -> int:
    """Where subsets of a result are results too, one long pattern proves that there are many."""
    if criteria.closed or criteria.maximal or 0 < criteria.min_ratio < 1 or not len(batch):
        return 0
    required = len(criteria.require)
    free = int(batch.rows.items.lengths.max()) - required
    fewest, most = max(criteria.min_length - required, 0), min(criteria.max_length - required, free)
    return sum(math.comb(free, chosen) for chosen in range(fewest, min(most, fewest + 64) + 1))


def _expanded(batch: Families, names: pa.Array, threads: int) -> Iterator[Patterns]:
    if not batch.count:
        return iter(())
    ranks = _name_ranks(batch.rows.items.values, names)
    workers = Threads(threads, batch.entries // 4)
    limit = min(_PIECE_ENTRIES, batch.entries // max(1, 2 * workers.count) + 1)
    return workers.map(lambda piece: piece.expand(ranks), batch.pieces(limit, _PIECE_ENTRIES))


def _name_ranks(items: Ints, names: pa.Array) -> Ints:
    """Code-point ranks for just these items, since sorting a large catalogue would cost more than mining."""
    used = np.zeros(len(names), np.bool_)
    used[items] = True
    ranks = np.zeros(len(names), np.int32)
    ranks[used] = code_point_ranks(names.filter(used))
    return ranks
