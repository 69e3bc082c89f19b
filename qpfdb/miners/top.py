"""The top k patterns, from any miner."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.ragged import Ints
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import check_candidates, too_many_patterns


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
            check_candidates(seen, criteria)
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
    check_candidates(families.count, criteria)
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
