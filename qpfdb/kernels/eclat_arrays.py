"""The arrays that the Eclat kernel reads and works in."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.core.patterns import COUNTS
from qpfdb.kernels.jit import Ints, Longs, OutInts, OutTable, OutWords, Rows, Table, Words

EVERY, CLOSED, MAXIMAL = range(3)
# The entries of `state`; the saved path follows them.
ROOT, STOP_ROOT, SAVED_DEPTH, ROWS, WORK, PATH = range(6)
# A node holds its counts and these. WITNESS is the word that last showed it not to cover another node.
ITEM, WITNESS, NODE_SIZE = range(COUNTS, COUNTS + 3)
# What each level of the stack remembers.
BEGIN, CURRENT, END, PERFECT, LEVEL_SIZE = range(5)

# A step pauses after about so many word operations.
BUDGET = 60_000_000


class Goal(NamedTuple):
    """Which of the patterns that meet the thresholds are wanted."""

    # EVERY, CLOSED or MAXIMAL.
    mode: int
    max_length: int
    # So many of the first items are in every pattern.
    required: int
    # Give each pattern of `max_length`, as free items, one set that is frequent with it. Such a family is no
    # result, but proves that so many patterns exist.
    greedy: bool = False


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
    # Each level's nodes, as slots, in rising support.
    order: OutInts
    # A row and a bitset for each slot.
    nodes: OutTable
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
