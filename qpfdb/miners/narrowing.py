"""Narrowing any miner's patterns: require, lengths, closed, maximal and top k."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.miners.families import Families
from qpfdb.miners.itemsets import uncovered
from qpfdb.model.criteria import NO_MAX_LENGTH, ResolvedCriteria
from qpfdb.model.errors import LimitError
from qpfdb.model.limits import DEFAULT_MAX_PATTERNS
from qpfdb.model.patterns import Patterns
from qpfdb.model.ragged import Ints, Longs, offsets_of

_REDUCE_EVERY = 1_000_000


def too_many_patterns(criteria: ResolvedCriteria) -> LimitError:
    return LimitError(
        f"This run would find more than {criteria.max_patterns:,} patterns (--max-patterns). Narrow it with a "
        f"higher --min-support (now {criteria.min_count:,} transactions), --max-length, --closed, --maximal "
        "or --top, or raise --max-patterns."
    )


def _check_candidates(count: int, criteria: ResolvedCriteria) -> None:
    if count > (limit := max(criteria.max_patterns, DEFAULT_MAX_PATTERNS)):
        raise LimitError(
            f"Narrowing this run means comparing more than {limit:,} patterns. Raise --min-support or "
            "--max-patterns, or use the default miner, which narrows as it searches."
        )


def narrowed(batches: Iterable[Families], criteria: ResolvedCriteria) -> Iterator[Families]:
    """Apply every criterion after the thresholds except top k."""
    kept: list[tuple[Patterns, Longs]] = []
    seen = unreduced = 0
    for batch in batches:
        batch = _constrained(batch, criteria)
        if batch.reduced or not (criteria.closed or criteria.maximal):
            yield batch
            continue
        # Within a family only the longest members can lack a superset.
        batch = batch.within(batch.longest, NO_MAX_LENGTH)
        seen += batch.count
        _check_candidates(seen, criteria)
        patterns = batch.expand(np.arange(batch.rows.items.values.max(initial=0) + 1, dtype=np.int32))
        kept.append((patterns, np.full(len(patterns), batch.task)))
        unreduced += batch.count
        if unreduced > max(_REDUCE_EVERY, len(kept[0][0])):
            kept, unreduced = [_reduced(kept, criteria)], 0
    if kept:
        yield Families.of(_reduced(kept, criteria)[0])


def _constrained(batch: Families, criteria: ResolvedCriteria) -> Families:
    if criteria.require:
        items = batch.rows.items
        required = offsets_of(np.isin(items.values, criteria.require))
        starts = items.offsets[:-1]
        batch = batch.take(required[starts + batch.fixed] - required[starts] == len(criteria.require))
    if criteria.min_length > 1 or criteria.max_length < NO_MAX_LENGTH:
        batch = batch.within(criteria.min_length, criteria.max_length)
        batch = batch.take(batch.members > 0)
    return batch


def _reduced(parts: list[tuple[Patterns, Longs]], criteria: ResolvedCriteria) -> tuple[Patterns, Longs]:
    """The closed or maximal patterns and their tasks, in task order so that threads cannot change it."""
    patterns, tasks = Patterns.concat([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    # A maximal pattern is closed, so one pass serves when both are asked for.
    groups = np.zeros(len(patterns), np.int64) if criteria.maximal else patterns.support
    rows = np.flatnonzero(uncovered(patterns.items, groups))
    rows = rows[np.argsort(tasks[rows], kind="stable")]
    return patterns.take(rows), tasks[rows]


def top_patterns(
    search: Callable[[ResolvedCriteria], Iterable[Families]],
    criteria: ResolvedCriteria,
    top: int,
    size: int,
    name_ranks: Ints,
) -> Families | None:
    """The best `top` patterns, found by searching at as high a support as still gives enough.

    The support falls until there are enough, and rises again as soon as a search shows there are far more.
    """
    # What is maximal depends on the support, so there it must stay as asked.
    lowest = criteria.min_count
    min_count = lowest if criteria.maximal else max(lowest, size)
    while True:
        best: list[Families] = []
        seen = held = floor = 0
        for batch in search(replace(criteria, min_count=min_count)):
            seen += len(batch)
            _check_candidates(seen, criteria)
            best.append(batch.take(batch.rows.support >= floor))
            held += best[-1].count
            if held > 2 * top + 1000:
                leaders, floor = _leaders(Families.concat(best), top)
                best, held = [leaders], 0
                if floor > min_count and not criteria.maximal and seen > 4 * top + 10_000:
                    break
        else:
            if floor or held >= top or min_count == lowest:
                return _first(Families.concat(best), top, criteria, name_ranks) if best else None
            # A search that can stop early makes a long step down safe.
            min_count = max(lowest, min_count * 4 // 5 if criteria.closed else min_count // 2)
            continue
        lowest = min_count = floor


def _leaders(families: Families, top: int) -> tuple[Families, int]:
    """The families that can hold one of the best patterns, cut to the lengths that can; and the least support."""
    support = families.rows.support
    order = np.argsort(-support, kind="stable")
    reached = np.searchsorted(np.cumsum(families.members[order]), top)
    if reached == len(families):
        return families, 0
    floor = int(support[order[reached]])
    above, tied = families.take(support > floor), families.take(support == floor)
    length = int(tied.shortest.min())
    while above.count + tied.within(1, length).count < top:
        length += 1
    tied = tied.within(1, length)
    return Families.concat([above, tied.take(tied.members > 0)]), floor


def _first(families: Families, top: int, criteria: ResolvedCriteria, name_ranks: Ints) -> Families:
    """The best patterns in order: highest support, then shortest, then by items."""
    families, _ = _leaders(families, top)
    if min(families.count, top) > criteria.max_patterns:
        raise too_many_patterns(criteria)
    _check_candidates(families.count, criteria)
    patterns = families.expand(name_ranks)
    # Big-endian ranks compare as bytes just as the items compare as text.
    ranks = name_ranks[patterns.items.values].astype(">i4")
    buffers = [None, pa.py_buffer(patterns.items.offsets * 4), pa.py_buffer(ranks.view(np.uint8))]
    keys = {
        "support": -patterns.support,
        "length": patterns.items.lengths,
        "items": pa.Array.from_buffers(pa.large_binary(), len(patterns), buffers),
    }
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys])
    return Families.of(patterns.take(order.to_numpy()[:top]))
