"""QPF-trees, and pattern growth over them.

A tree is an array of (parent, item) pairs; node 0 is its root, and an item is a place in the tree's list.
An item's nodes are numbered consecutively, which stands in for node links. Nodes hold no counts. Tid-lists
are at tail nodes only, and are stored from the tid's side: `tails[tid]` is the node whose list holds it.
Pushing a list up is then one write for each tid, and lists never need merging or sorting.
"""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.core.patterns import FIRST, INTERESTING, LAST, PERIODS, SUPPORT
from qpfdb.kernels import DONE, NEEDS_ROOM, PAUSED
from qpfdb.kernels.jit import (
    Ints,
    Longs,
    OutFamilies,
    OutInts,
    OutLongs,
    OutTable,
    Rows,
    Table,
    helper,
    kernel,
    unsigned,
)
from qpfdb.kernels.periods import (
    LAST_TICK,
    Thresholds,
    add_final_period,
    add_occurrences,
    is_potential,
    may_reach_ratio,
    meets_ratio,
)

# A list has a column for each item: its open counts, its id, where its tids are, and its range of nodes.
ITEM, TIDS, FIRST_NODE, END_NODE, LIST_ROWS = range(LAST_TICK + 1, LAST_TICK + 6)
# What the stack remembers of each tree: its columns, where it and the unused pool begin, its free items.
BEGIN, CURRENT, END, TREE, UNUSED, FREE, FRAME_SIZE = range(7)
# The entries of `state`. Roots are mined from ROOT down to LAST_ROOT; DEPTH is -1 between two of them.
ROOT, LAST_ROOT, DEPTH, ROWS, WORK, STATE_SIZE = range(6)

# A scan asks after every so many tids whether it may stop.
_SCAN_STRIDE = 128
_VISIT_OVERHEAD = 32


class QpfList(NamedTuple):
    """The window's potential items, most frequent first."""

    ids: Ints
    # A column for each item.
    counts: Table
    tidlists: Rows
    # The tick of each window position.
    ticks: Longs


class QpfTree(NamedTuple):
    """The window's tree. Item `i`'s nodes start at `node_offsets[i]`."""

    nodes: OutInts
    node_offsets: OutLongs
    tails: OutInts


class Limits(NamedTuple):
    max_length: int
    # So many items, which are not in the tree, begin every pattern.
    required: int
    # A call pauses after about so many array entries.
    budget: int


class Growth(NamedTuple):
    """The stack of conditional trees under one root. There, a tid is a place in the root's own tid-list."""

    frames: OutTable
    # The current pattern's items, and those that are in all of its transactions.
    pattern: OutInts
    free: OutInts
    # One for each item.
    cursors: OutLongs
    # One for each tid.
    tails: OutInts
    ticks: OutLongs
    # The lists of all the trees, side by side.
    lists: OutTable
    # Tid-lists and trees. Both arrays must hold twice the root's tid-list.
    pool: OutInts
    scratch: OutInts


@helper
def _insert(item: int, tids: Ints, first_node: int, tails: OutInts, children: OutInts, tree: OutInts) -> int:
    """Extend the branches of these tids by an item, and return the number of nodes."""
    nodes = first_node
    for at in range(len(tids)):
        tid = unsigned(tids[at])
        parent = unsigned(tails[tid])
        # Items come in list order, so only a node's newest child can carry this one.
        child = children[parent]
        if child < first_node:
            child = children[parent] = nodes
            children[unsigned(nodes)] = 0
            tree[unsigned(2 * nodes)], tree[unsigned(2 * nodes + 1)] = parent, item
            nodes += 1
        tails[tid] = child
    return nodes


@kernel
def insert_items(tidlists: Rows, start: int, stop: int, children: OutInts, tree: QpfTree) -> None:
    """Add items `start` to `stop` to the window's tree. Its tails, and each node's newest child, start at 0."""
    for item in range(start, stop):
        own = tidlists.values[tidlists.offsets[item] : tidlists.offsets[item + 1]]
        tree.node_offsets[item + 1] = _insert(item, own, tree.node_offsets[item], tree.tails, children, tree.nodes)


@helper
def _lift(tree: Ints, end_node: int, nodes: OutInts, rising: OutInts) -> None:
    """Push tails up until they are below `end_node`. All rise together, so their cache misses overlap."""
    count = len(nodes)
    for at in range(count):
        rising[at] = at
    while count:
        still = 0
        for at in range(count):
            entry = rising[at]
            node = nodes[unsigned(entry)]
            parent = tree[unsigned(2 * node)]
            nodes[unsigned(entry)] = parent if node >= end_node else node
            rising[unsigned(still)] = entry
            still += parent >= end_node
        count = still


@helper
def _prefix_paths(tree: Ints, first_node: int, nodes: Ints, supports: OutLongs, ends: OutInts, paths: OutInts) -> int:
    """An item's prefix tree: the items above each of its nodes, and their supports.

    `nodes` has the node of each of its tids. Returns the length of `paths`, or -1 if there is no room.
    """
    weights = ends[1:]
    for at in range(len(ends)):
        ends[at] = 0
    for at in range(len(supports)):
        supports[at] = 0
    for at in range(len(nodes)):
        weights[unsigned(nodes[at] - first_node)] += 1
    end = 0
    for at in range(len(weights)):
        if end + len(supports) > len(paths):
            return -1
        node, weight = tree[unsigned(2 * (first_node + at))], weights[at]
        while node:
            item = tree[unsigned(2 * node + 1)]
            paths[unsigned(end)] = item
            supports[unsigned(item)] += weight
            end += 1
            node = tree[unsigned(2 * node)]
        ends[at + 1] = end
    return end


@helper
def _map_tids(
    tids: Ints, nodes: Ints, first_node: int, ends: OutInts, paths: OutInts, cursors: OutLongs, pool: OutInts
) -> None:
    """Append each tid to the temporary array of every item on its path whose cursor is not -1."""
    start = kept = 0
    for path in range(1, len(ends)):
        for at in range(unsigned(start), unsigned(ends[path])):
            paths[unsigned(kept)] = paths[at]
            kept += cursors[unsigned(paths[at])] >= 0
        start, ends[path] = ends[path], kept
    for entry in range(len(tids)):
        tid, path = tids[entry], nodes[entry] - first_node
        for at in range(unsigned(ends[unsigned(path)]), unsigned(ends[unsigned(path + 1)])):
            item = unsigned(paths[at])
            cursor = cursors[item]
            pool[unsigned(cursor)] = tid
            cursors[item] = cursor + 1


@helper
def _scan(tids: Ints, ticks: Longs, thresholds: Thresholds, counts: OutLongs) -> bool:
    """Count a tid-list's periods, and say whether its pattern is potential.

    The scan stops once the periods left can neither lift the pattern to the ratio nor change the mai test.
    The counts are then partial, but fail the ratio just as the whole ones would.
    """
    for row in range(INTERESTING, LAST_TICK + 1):
        counts[row] = 0
    for start in range(0, len(tids), _SCAN_STRIDE):
        interesting, periods, left = counts[INTERESTING], counts[PERIODS], len(tids) - start + 1
        if not meets_ratio(interesting + left, periods + left, thresholds):
            if may_reach_ratio(interesting, periods, thresholds):
                return True
            if not may_reach_ratio(interesting + left, periods + left, thresholds):
                return False
        add_occurrences(tids[start : start + _SCAN_STRIDE], ticks, thresholds.max_period, counts)
    add_final_period(counts, counts[LAST_TICK], thresholds)
    return is_potential(counts, thresholds)


@helper
def _conditional_tree(
    tids: Ints, frame: OutLongs, lists: OutTable, tails: OutInts, children: OutInts, pool: OutInts
) -> None:
    """Build the tree of the frame's items. A tid whose last item was pruned ends at the node above it."""
    for at in range(len(tids)):
        tails[unsigned(tids[at])] = 0
    tree, nodes, children[0] = pool[frame[TREE] :], 1, 0
    for column in range(frame[BEGIN], frame[END]):
        lists[FIRST_NODE, column] = nodes
        own = pool[lists[TIDS, column] :][: lists[SUPPORT, column]]
        nodes = _insert(column - frame[BEGIN], own, nodes, tails, children, tree)
        lists[END_NODE, column] = nodes
    frame[UNUSED] = frame[TREE] + 2 * nodes


@helper
def _push_up(frame: Longs, lists: Table, tails: OutInts, pool: Ints) -> None:
    """Move the tid-lists of the current item's nodes, which were saved after the tree, to their parents."""
    tids = pool[lists[TIDS, frame[CURRENT]] :][: lists[SUPPORT, frame[CURRENT]]]
    tree, nodes = pool[frame[TREE] :], pool[frame[UNUSED] :]
    for at in range(len(tids)):
        tails[unsigned(tids[at])] = tree[unsigned(2 * nodes[at])]


@kernel
def grow(
    qpf_list: QpfList,
    qpf_tree: QpfTree,
    thresholds: Thresholds,
    limits: Limits,
    state: OutLongs,
    growth: Growth,
    out: OutFamilies,
) -> int:
    """Emit the families that end in the roots of `state`, until done, paused or short of room."""
    items, item_counts, (tid_offsets, window_tids), window_ticks = qpf_list
    window_tree, node_offsets, window_tails = qpf_tree
    frames, pattern, free, cursors, tails, ticks, lists, pool, scratch = growth
    max_length, required, budget = limits
    min_count, max_period = thresholds.min_count, thresholds.max_period
    while state[ROOT] >= state[LAST_ROOT]:
        root, depth, row = state[ROOT], state[DEPTH], state[ROWS]
        if state[WORK] > budget or row == len(out.fixed) or out.offsets[row] + len(pattern) > len(out.items):
            return PAUSED
        positions = window_tids[tid_offsets[root] : tid_offsets[root + 1]]
        if depth < 0:
            # Threads share the window's tree, so each root pushes up a copy of its own tails.
            for at in range(len(positions)):
                pool[at], tails[at] = at, window_tails[unsigned(positions[at])]
                if max_period:
                    ticks[at] = window_ticks[unsigned(positions[at])]
            _lift(window_tree, node_offsets[root + 1], tails[: len(positions)], scratch)
            for field in range(len(item_counts)):
                lists[field, 0] = item_counts[field, root]
            lists[ITEM, 0], lists[TIDS, 0] = items[root], 0
            lists[FIRST_NODE, 0], lists[END_NODE, 0] = node_offsets[root], node_offsets[root + 1]
            frames[0, BEGIN] = frames[0, CURRENT] = frames[0, TREE] = frames[0, FREE] = 0
            frames[0, END], frames[0, UNUSED] = 1, len(positions)
            depth = state[DEPTH] = 0
        frame, below = frames[depth], frames[depth + 1]
        column = frame[CURRENT]
        if column < frame[BEGIN]:
            if depth == 0:
                state[ROOT] -= 1
            else:
                if depth > 1:
                    _push_up(frames[depth - 1], lists, tails, pool)
                frames[depth - 1, CURRENT] -= 1
            state[DEPTH] = depth - 1
            continue

        length, free_count, support = required + depth + 1, frame[FREE], lists[SUPPORT, column]
        pattern[length - 1] = lists[ITEM, column]
        above = (column - frame[BEGIN] if depth else root) if length < max_length else 0
        state[WORK] += _VISIT_OVERHEAD + above + (support if above or not depth else 0)
        if above:
            # Nothing that a later call reads is changed until there is known to be room.
            tids, first_node = pool[lists[TIDS, column] :][: lists[SUPPORT, column]], lists[FIRST_NODE, column]
            unused, end = frame[UNUSED] + support, frame[END]
            if unused > len(pool) or end + above > lists.shape[1]:
                return NEEDS_ROOM
            nodes = pool[frame[UNUSED] : unused]
            for at in range(support):
                nodes[at] = tails[unsigned(tids[at])]
            ends = scratch[: lists[END_NODE, column] - first_node + 1]
            paths = scratch[len(ends) :]
            tree = pool[frame[TREE] :] if depth else window_tree
            walked = _prefix_paths(tree, first_node, nodes, cursors[:above], ends, paths)
            if walked < 0:
                return NEEDS_ROOM
            for item in range(above):
                count, cursors[item] = cursors[item], -1
                if count < min_count:
                    continue
                name = lists[ITEM, frame[BEGIN] + item] if depth else items[item]
                if count == support:
                    free[free_count] = name
                    free_count += 1
                else:
                    lists[SUPPORT, end], lists[ITEM, end], lists[TIDS, end] = count, name, unused
                    cursors[item] = unused
                    unused += count
                    end += 1
            entries = unused - frame[UNUSED] - support
            if unused + 2 * (entries + 1) > len(pool) or entries >= len(scratch):
                return NEEDS_ROOM
            state[WORK] += 2 * walked + 3 * entries
            if entries:
                _map_tids(tids, nodes, first_node, ends, paths, cursors, pool)

            kept = frame[END]
            for candidate in range(frame[END], end):
                for field in (SUPPORT, ITEM, TIDS):
                    lists[field, kept] = lists[field, candidate]
                own = pool[lists[TIDS, kept] :][: lists[SUPPORT, kept]]
                kept += not max_period or _scan(own, ticks, thresholds, lists[:, kept])
            below[BEGIN], below[CURRENT], below[END] = frame[END], kept - 1, kept
            below[TREE], below[FREE] = unused, free_count
            if kept > frame[END] + 1 and length + 1 < max_length:
                _conditional_tree(tids, below, lists, tails, scratch, pool)
            state[DEPTH] = depth + 1
        else:
            frame[CURRENT] -= 1

        if not max_period or meets_ratio(lists[INTERESTING, column], lists[PERIODS, column], thresholds):
            start = out.offsets[row]
            for at in range(length):
                out.items[start + at] = pattern[at]
            for at in range(free_count):
                out.items[start + length + at] = free[at]
            out.offsets[row + 1], out.fixed[row] = start + length + free_count, length
            for field in range(len(out.counts)):
                value = lists[field, column]
                out.counts[field, row] = positions[value] if depth and FIRST <= field <= LAST else value
            state[ROWS] = row + 1
    return DONE
