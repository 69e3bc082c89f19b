"""Extending a batch of itemsets by one item each, with the transactions of every extension."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.kernels.jit import Flags, Ints, OutInts, OutLongs, OutRows, Rows, kernel, unsigned

_BUDGET = 50_000_000


class Nodes(NamedTuple):
    """Itemsets, in runs of siblings. A node is extended by the last items of the siblings before it."""

    last_items: Ints
    # The row at which each node's run of siblings starts.
    first_siblings: Ints
    positions: Rows
    wanted: Flags


class Tally(NamedTuple):
    """Scratch with an entry for each item."""

    # The run of siblings that the item was last seen in. It starts at -1.
    runs: OutInts
    # All 0 between nodes.
    counts: OutLongs
    cursors: OutLongs
    frequent: OutInts


class Extensions(NamedTuple):
    """Room for at least as many extensions as there are items, and for all the occurrences of items."""

    parents: OutInts
    items: OutInts
    # An item that is in all of its parent's transactions gets an empty row if `skip_perfect` is set.
    positions: OutRows
    skip_perfect: bool


@kernel
def extend(
    baskets: Rows, nodes: Nodes, first_row: int, min_count: int, tally: Tally, out: Extensions
) -> tuple[int, int]:
    """List the frequent extensions of the wanted nodes, each node's by rising item.

    Baskets list their items rising too. Returns the row to go on from, and the number of extensions.
    """
    runs, counts, cursors, frequent = tally
    offsets, values = out.positions
    offsets[0] = written = work = 0
    for row in range(nodes.first_siblings[first_row], len(nodes.last_items)):
        run, last = nodes.first_siblings[row], nodes.last_items[row]
        runs[last] = run
        if row < first_row or row == run or not nodes.wanted[row]:
            continue
        if work > _BUDGET:
            return row, written
        own = nodes.positions.values[nodes.positions.offsets[row] : nodes.positions.offsets[row + 1]]
        for position in own:
            for at in range(baskets.offsets[position], baskets.offsets[position + 1]):
                item = baskets.values[unsigned(at)]
                if item >= last:
                    break
                counts[unsigned(item)] += runs[unsigned(item)] == run
                work += 1
        found = entries = 0
        for item in nodes.last_items[run:row]:
            frequent[found] = item
            found += counts[unsigned(item)] >= min_count
            entries += counts[unsigned(item)] if counts[unsigned(item)] >= min_count else 0
            cursors[unsigned(item)], counts[unsigned(item)] = counts[unsigned(item)], 0
        work += row - run
        if written + found > len(out.items) or offsets[written] + entries > len(values):
            return row, written
        for item in frequent[:found]:
            listed = not (out.skip_perfect and cursors[item] == len(own))
            out.parents[written], out.items[written] = row, item
            offsets[written + 1] = offsets[written] + cursors[item] * listed
            counts[item], cursors[item] = listed, offsets[written]
            written += 1
        for position in own[: len(own) if found else 0]:
            for at in range(baskets.offsets[position], baskets.offsets[position + 1]):
                item = baskets.values[unsigned(at)]
                if item >= last:
                    break
                if counts[unsigned(item)]:
                    values[unsigned(cursors[unsigned(item)])] = position
                    cursors[unsigned(item)] += 1
        for item in frequent[:found]:
            counts[item] = 0
    return len(nodes.last_items), written
