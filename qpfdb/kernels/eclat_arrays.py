"""The arrays that the Eclat kernel reads and works in."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.kernels.jit import Ints, Longs, OutInts, OutLongs, OutReals, OutTable, OutWords, Rows, Table, Words

EVERY, CLOSED, MAXIMAL = range(3)
# The entries of `state`. The search pauses when WORK passes PAUSE_AT. The saved path follows them.
ROOT, STOP_ROOT, SAVED_DEPTH, ROWS, WORK, PAUSE_AT, PATH = range(7)
# What is known of each slot's item. WITNESS is the word that last showed it not to cover a node.
ITEM, ITEM_SUPPORT, WITNESS, SLOT_SIZE = range(4)
# What each level of the stack remembers. Its nodes from CURRENT to STOP are still to be visited.
BEGIN, CURRENT, STOP, END, PERFECT, LEVEL_SIZE = range(6)
# The entries of `Sample.totals`.
DIVES, WEIGHTED_WORK, PROJECTION_WORK = range(3)


class Goal(NamedTuple):
    """Which of the patterns that meet the thresholds are wanted."""

    # EVERY, CLOSED or MAXIMAL.
    mode: int
    max_length: int
    # So many of the first items are in every pattern.
    required: int


class Items(NamedTuple):
    """The window, by item. Items are ranks, 0 being the most frequent."""

    ids: Ints
    # A column for each item.
    counts: Table
    tidlists: Rows
    # The first `dense` items have bitsets over the whole window.
    dense: int
    bitsets: Words


class Baskets(NamedTuple):
    """The window, by transaction."""

    rows: Rows
    # For each entry of the tidlists, that item's place in that transaction's row.
    places: Ints
    ticks: Longs


class Stack(NamedTuple):
    """The depth-first search under one root."""

    levels: OutTable
    # Each level's nodes in rising support. A node is its support times 2**32, plus the slot of its last item.
    nodes: OutLongs
    # A row for each node, in a run with a period.
    counts: OutTable
    # A row for the root, and for each item that is frequent with it.
    slots: OutTable
    # A bitset for each slot, and after those one for the current node of each level.
    pool: OutWords
    # The current pattern's items, and those that are in all of its transactions.
    pattern: OutInts
    perfect: OutInts


class Projection(NamedTuple):
    """Room to project the window onto one root's transactions."""

    # One for each item. All are 0 between roots.
    counts: OutInts
    # The root's companions, and for each one the bit of its transaction.
    items: OutInts
    bits: OutInts
    # The window position of each bit.
    positions: OutInts


class Sample(NamedTuple):
    """Room to estimate a search by random dives from the root to a leaf, as Knuth does. Unused if `seed` is 0.

    A node on a dive stands for as many as its *weight*, which is 1 / the chance of reaching it.
    """

    seed: int
    totals: OutReals
    # One for each family that is emitted.
    weights: OutReals
