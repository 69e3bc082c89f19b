"""Extending a batch of itemsets by one item each, with the transactions of every extension."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.kernels.jit import Flags, Ints, Longs, OutFlags, OutInts, OutLongs, OutRows, helper, kernel, unsigned

_BUDGET = 50_000_000


class Nodes(NamedTuple):
    """Itemsets, in runs of siblings. A node is extended by the last items of the siblings before it.

    With additive weights, it is extended by any item before its own last one. A sibling that was too light to be
    listed may still be worth adding to a later one.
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
    """Each position's items, rising, and each of their weights if those are additive."""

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


@kernel
def extend(
    baskets: Baskets, nodes: Nodes, first_row: int, min_count: int, tally: Tally, out: Extensions
) -> tuple[int, int]:
    """List the frequent extensions of the wanted nodes, each node's by rising item.

    With weights, an extension is listed only if it is heavy enough: if they are additive, together with all the items
    before its last. Returns the row to go on from, and the number of extensions.
    """
    runs, counts, weights, cursors, seen = tally
    offsets, values = out.positions
    offsets[0] = written = work = 0
    weighted, additive = baskets.least_weight > 0, len(baskets.weights) > 0
    for row in range(nodes.first_siblings[first_row], len(nodes.last_items)):
        run, last = nodes.first_siblings[row], nodes.last_items[row]
        runs[last] = run
        if row < first_row or (row == run and not additive) or not nodes.wanted[row]:
            continue
        if work > _BUDGET:
            return row, written
        start, stop = nodes.starts[row], nodes.stops[row]
        own, distinct = nodes.positions[start:stop], 0
        for occurrence in range(start, stop):
            position = nodes.positions[unsigned(occurrence)]
            weight = min(nodes.weights[unsigned(occurrence)], baskets.least_weight) if weighted else 0
            for at in range(baskets.offsets[position], baskets.offsets[position + 1]):
                item = baskets.values[unsigned(at)]
                if item >= last:
                    break
                seen[unsigned(distinct)] = item
                distinct += not counts[unsigned(item)]
                counts[unsigned(item)] += 1
                # Sums stop at what is needed, so they cannot overflow.
                if additive:
                    weight = min(weight + baskets.weights[unsigned(at)], baskets.least_weight)
                if weighted:
                    weights[unsigned(item)] = min(weights[unsigned(item)] + weight, baskets.least_weight)
                work += 1
        found = entries = 0
        for at in range(distinct):
            item = seen[at]
            if counts[item] >= min_count and weights[item] >= baskets.least_weight and (additive or runs[item] == run):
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
        highest = frequent[found - 1] if found else -1
        for position in own[: len(own) if found else 0]:
            for at in range(baskets.offsets[position], baskets.offsets[position + 1]):
                item = baskets.values[unsigned(at)]
                if item > highest:
                    break
                if counts[unsigned(item)]:
                    values[unsigned(cursors[unsigned(item)])] = position
                    cursors[unsigned(item)] += 1
        for item in frequent:
            counts[item] = 0
    return len(nodes.last_items), written


@kernel
def find_unclosed(baskets: Baskets, nodes: Nodes, known: Longs, shared: OutInts, unclosed: OutFlags) -> None:
    """Mark the nodes whose transactions all share more items after the node's last than the `known` ones.

    No extension adds such an item, so nothing in that branch is closed. `shared` has room for every item.
    """
    for row in range(len(known)):
        position, size = nodes.positions[nodes.starts[row]], 0
        for item in baskets.values[baskets.offsets[position] : baskets.offsets[position + 1]]:
            shared[size] = item
            size += item > nodes.last_items[row]
        for position in nodes.positions[nodes.starts[row] + 1 : nodes.stops[row]]:
            if size <= known[row]:
                break
            at, stop, kept = baskets.offsets[position], baskets.offsets[position + 1], 0
            for place in range(size):
                while at < stop and baskets.values[unsigned(at)] < shared[place]:
                    at += 1
                if at < stop and baskets.values[unsigned(at)] == shared[place]:
                    shared[kept] = shared[place]
                    kept += 1
            size = kept
        unclosed[row] = size > known[row]
