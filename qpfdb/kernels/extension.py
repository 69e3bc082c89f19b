"""Extending a batch of itemsets by one item each, with the transactions of every extension."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.kernels.jit import Flags, Ints, Longs, OutInts, OutLongs, OutRows, helper, kernel, unsigned

_BUDGET = 50_000_000


class Nodes(NamedTuple):
    """Itemsets, in runs of siblings. A node is extended by the last items of the siblings before it.

    With weights, it is extended by any item before its own last one. A sibling that was too light to be listed may
    still be worth adding to a later one.
    """

    last_items: Ints
    # The row at which each node's run of siblings starts.
    first_siblings: Ints
    wanted: Flags
    # Where each node's own are in `positions` and `weights`.
    starts: Longs
    stops: Longs
    positions: Ints
    weights: Longs


class Baskets(NamedTuple):
    """Each position's items, rising, and each of their weights."""

    offsets: Longs
    values: Ints
    weights: Longs
    # A pattern needs so much weight in all. If that is 0, no weights are read.
    least_weight: int


class Tally(NamedTuple):
    """Scratch with an entry for each item."""

    # The run of siblings that the item was last seen in. It starts at -1.
    runs: OutInts
    # Both are all 0 between nodes.
    counts: OutLongs
    weights: OutLongs
    cursors: OutLongs
    seen: OutInts


class Projection(NamedTuple):
    """Scratch for the items that may extend one node, in each of its transactions, and for their weights."""

    # For each of the node's transactions, where its items end.
    ends: OutLongs
    items: OutInts
    weights: OutLongs


class Extensions(NamedTuple):
    """Room for at least as many extensions as there are items, and for all the occurrences of items."""

    parents: OutInts
    items: OutInts
    # An item that is in all of its parent's transactions gets an empty row if `skip_perfect` is set.
    positions: OutRows
    skip_perfect: bool


@helper
def _sort(values: OutInts) -> None:
    """Shell sort, since NumPy's sorts allocate."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 | 1
        for start in range(gap, len(values)):
            value, at = values[start], start
            while at >= gap and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value


@helper
def _project(baskets: Baskets, own: Ints, last: int, tally: Tally, projection: Projection) -> int:
    """Copy the items before `last` in the transactions `own`, and count them. Returns how many are distinct."""
    (ends, items, weights), counts, weighted = projection, tally.counts, baskets.least_weight > 0
    # With the starts read first, the processor can fetch several baskets at once.
    for occurrence in range(len(own)):
        ends[occurrence] = baskets.offsets[unsigned(own[occurrence])]
    copied = distinct = 0
    for occurrence in range(len(own)):
        # Each of these transactions holds `last`.
        at = ends[occurrence]
        while baskets.values[unsigned(at)] < last:
            item = baskets.values[unsigned(at)]
            items[unsigned(copied)], tally.seen[unsigned(distinct)] = item, item
            if weighted:
                weights[unsigned(copied)] = baskets.weights[unsigned(at)]
            distinct += not counts[unsigned(item)]
            counts[unsigned(item)] += 1
            at, copied = at + 1, copied + 1
        ends[occurrence] = copied
    return distinct


@helper
def _drop_light_items(own_weights: Longs, least: int, min_count: int, tally: Tally, projection: Projection) -> int:
    """Drop the items that are infrequent, or whose transactions are too light. Returns how many entries are left."""
    (ends, items, weights), sums, start = projection, tally.weights, 0
    for occurrence in range(len(own_weights)):
        whole, stop = own_weights[occurrence], ends[occurrence]
        # Sums stop at what is needed, so they cannot overflow.
        for at in range(start, stop):
            whole = min(whole + weights[unsigned(at)], least)
        for at in range(start, stop):
            sums[unsigned(items[unsigned(at)])] = min(sums[unsigned(items[unsigned(at)])] + whole, least)
        start = stop
    kept = start = 0
    for occurrence in range(len(own_weights)):
        for at in range(start, ends[occurrence]):
            item = items[unsigned(at)]
            items[unsigned(kept)], weights[unsigned(kept)] = item, weights[unsigned(at)]
            kept += (sums[unsigned(item)] >= least) & (tally.counts[unsigned(item)] >= min_count)
        start, ends[occurrence] = ends[occurrence], kept
    return kept


@helper
def _weigh(own_weights: Longs, least: int, min_count: int, seen: OutInts, tally: Tally, projection: Projection) -> None:
    """Tally the most that each item's extension can come to weigh, with the items before it."""
    (ends, items, weights), sums = projection, tally.weights
    # Dropping items makes transactions lighter, which can rule out more items.
    before = ends[len(own_weights) - 1]
    while before:
        kept = _drop_light_items(own_weights, least, min_count, tally, projection)
        for item in seen:
            sums[unsigned(item)] = 0
        before = kept if 8 * kept < 7 * before else 0
    start = 0
    for occurrence in range(len(own_weights)):
        weight = own_weights[occurrence]
        for at in range(start, ends[occurrence]):
            weight = min(weight + weights[unsigned(at)], least)
            sums[unsigned(items[unsigned(at)])] = min(sums[unsigned(items[unsigned(at)])] + weight, least)
        start = ends[occurrence]


@kernel
def extend(
    baskets: Baskets,
    nodes: Nodes,
    first_row: int,
    min_count: int,
    tally: Tally,
    projection: Projection,
    out: Extensions,
) -> tuple[int, int]:
    """List the frequent extensions of the wanted nodes, each node's by rising item.

    With weights, an extension is listed only if it is heavy enough together with the items that can be added to it.
    Returns the row to go on from, and the number of extensions.
    """
    runs, counts, weights, cursors, seen = tally
    offsets, values = out.positions
    offsets[0] = written = work = 0
    weighted = baskets.least_weight > 0
    for row in range(nodes.first_siblings[first_row], len(nodes.last_items)):
        run, last = nodes.first_siblings[row], nodes.last_items[row]
        runs[last] = run
        if row < first_row or (row == run and not weighted) or not nodes.wanted[row]:
            continue
        if work > _BUDGET:
            return row, written
        start, stop = nodes.starts[row], nodes.stops[row]
        own = nodes.positions[start:stop]
        distinct = _project(baskets, own, last, tally, projection)
        work += projection.ends[len(own) - 1]
        if weighted:
            _weigh(nodes.weights[start:stop], baskets.least_weight, min_count, seen[:distinct], tally, projection)
        found = entries = 0
        for at in range(distinct):
            item = seen[at]
            if counts[item] >= min_count and (weights[item] >= baskets.least_weight if weighted else runs[item] == run):
                seen[found], cursors[item] = item, counts[item]
                found, entries = found + 1, entries + counts[item]
            counts[item] = weights[item] = 0
        if written + found > len(out.items) or offsets[written] + entries > len(values):
            return row, written
        frequent = seen[:found]
        _sort(frequent)
        for item in frequent:
            listed = not (out.skip_perfect and cursors[item] == len(own))
            out.parents[written], out.items[written] = row, item
            offsets[written + 1] = offsets[written] + cursors[item] * listed
            counts[item], cursors[item] = listed, offsets[written]
            written += 1
        first = 0
        for occurrence in range(len(own) if found else 0):
            for at in range(first, projection.ends[occurrence]):
                item = projection.items[unsigned(at)]
                if counts[unsigned(item)]:
                    values[unsigned(cursors[unsigned(item)])] = own[occurrence]
                    cursors[unsigned(item)] += 1
            first = projection.ends[occurrence]
        for item in frequent:
            counts[item] = 0
    return len(nodes.last_items), written
