"""QPF-trees, and pattern growth over them.

A tree is an array of (parent, item) pairs; node 0 is its root, and an item is a place in the tree's list.
An item's nodes are numbered consecutively, which stands in for node links. Nodes hold no counts. Tid-lists
are at tail nodes only, and are stored from the tid's side: `tails[tid]` is the node whose list holds it.
Pushing a list up is then one write for each tid, and lists never need merging or sorting.
"""

from __future__ import annotations

from qpfdb.core.patterns import FIRST, INTERESTING, LAST, PERIODICITY, PERIODS, SUPPORT
from qpfdb.kernels import DONE, NEEDS_ROOM, PAUSED
from qpfdb.kernels.jit import Ints, Longs, OutInts, OutLongs, OutTable, Table, helper, kernel, unsigned
from qpfdb.kernels.periods import LAST_TICK, add_occurrences, is_potential

# A list has a column for each item: its open measures, its id, where its tids are, and its range of nodes.
ITEM, TIDS, FIRST_NODE, END_NODE, LIST_ROWS = range(LAST_TICK + 1, LAST_TICK + 6)
# What the stack remembers of each tree: its columns, where it and the unused pool begin, its free items.
BEGIN, CURRENT, END, TREE, UNUSED, FREE, FRAME_SIZE = range(7)
# The entries of `state`. Roots are mined from ROOT down to LAST_ROOT; DEPTH is -1 between two of them.
ROOT, LAST_ROOT, DEPTH, ROWS, STATE_SIZE = range(5)

# A scan asks after every so many tids whether it may stop.
_SCAN_STRIDE = 128
_VISIT_OVERHEAD = 32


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
def insert_items(
    offsets: Longs,
    tids: Ints,
    start: int,
    stop: int,
    node_offsets: OutLongs,
    tails: OutInts,
    children: OutInts,
    tree: OutInts,
) -> None:
    """Add items `start` to `stop` to the window's tree. `tails` and `children` start at 0."""
    for item in range(start, stop):
        own = tids[offsets[item] : offsets[item + 1]]
        node_offsets[item + 1] = _insert(item, own, node_offsets[item], tails, children, tree)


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
def _scan(
    tids: Ints,
    ticks: Longs,
    span: int,
    max_period: int,
    fewest_periods: int,
    top: int,
    bottom: int,
    lists: OutTable,
    column: int,
) -> bool:
    """Measure a tid-list into a column, and say whether its pattern is potential.

    The scan stops once the periods left can neither lift the pattern to the ratio nor change that answer.
    The measures are then partial, but fail the ratio just as the whole ones would.
    """
    for row in range(INTERESTING, LAST_TICK + 1):
        lists[row, column] = 0
    for start in range(0, len(tids), _SCAN_STRIDE):
        interesting, periods, left = lists[INTERESTING, column], lists[PERIODS, column], len(tids) - start + 1
        if (interesting + left) * bottom < top * (periods + left):
            if is_potential(interesting, periods, fewest_periods, top, bottom):
                return True
            if not is_potential(interesting + left, periods + left, fewest_periods, top, bottom):
                return False
        add_occurrences(tids[start : start + _SCAN_STRIDE], ticks, max_period, lists, column)
    final = span - lists[LAST_TICK, column]
    lists[INTERESTING, column] += final <= max_period
    lists[PERIODS, column] += 1
    lists[PERIODICITY, column] = max(lists[PERIODICITY, column], final)
    return is_potential(lists[INTERESTING, column], lists[PERIODS, column], fewest_periods, top, bottom)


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
    items: Ints,
    measures: Table,
    tid_offsets: Longs,
    window_tids: Ints,
    node_offsets: Longs,
    window_tree: Ints,
    window_tails: Ints,
    window_ticks: Longs,
    span: int,
    max_period: int,
    fewest_periods: int,
    top: int,
    bottom: int,
    min_count: int,
    max_length: int,
    required: int,
    budget: int,
    state: OutLongs,
    frames: OutTable,
    pattern: OutInts,
    free: OutInts,
    cursors: OutLongs,
    tails: OutInts,
    ticks: OutLongs,
    lists: OutTable,
    pool: OutInts,
    scratch: OutInts,
    out_offsets: OutLongs,
    out_items: OutInts,
    out_fixed: OutInts,
    out_measures: OutTable,
) -> int:
    """Emit the families that end in the roots of `state`, until done, paused or short of room.

    `pattern` starts with the `required` items, and `max_period` is 0 in a run without one. Under a root,
    tids are places in the root's own tid-list. `pool` and `scratch` must each hold twice that list.
    """
    work = 0
    while state[ROOT] >= state[LAST_ROOT]:
        root, depth, row = state[ROOT], state[DEPTH], state[ROWS]
        if work > budget or row == len(out_fixed) or out_offsets[row] + len(pattern) > len(out_items):
            return PAUSED
        positions = window_tids[tid_offsets[root] : tid_offsets[root + 1]]
        if depth < 0:
            # Threads share the window's tree, so each root pushes up a copy of its own tails.
            for at in range(len(positions)):
                pool[at], tails[at] = at, window_tails[unsigned(positions[at])]
                if max_period:
                    ticks[at] = window_ticks[unsigned(positions[at])]
            _lift(window_tree, node_offsets[root + 1], tails[: len(positions)], scratch)
            for measure in range(len(measures)):
                lists[measure, 0] = measures[measure, root]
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
        work += _VISIT_OVERHEAD + above + (support if above or not depth else 0)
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
            work += 2 * walked + 3 * entries
            if entries:
                _map_tids(tids, nodes, first_node, ends, paths, cursors, pool)

            kept = frame[END]
            for candidate in range(frame[END], end):
                for field in (SUPPORT, ITEM, TIDS):
                    lists[field, kept] = lists[field, candidate]
                own = pool[lists[TIDS, kept] :][: lists[SUPPORT, kept]]
                kept += not max_period or _scan(own, ticks, span, max_period, fewest_periods, top, bottom, lists, kept)
            below[BEGIN], below[CURRENT], below[END] = frame[END], kept - 1, kept
            below[TREE], below[FREE] = unused, free_count
            if kept > frame[END] + 1 and length + 1 < max_length:
                _conditional_tree(tids, below, lists, tails, scratch, pool)
            state[DEPTH] = depth + 1
        else:
            frame[CURRENT] -= 1

        if not max_period or lists[INTERESTING, column] * bottom >= top * lists[PERIODS, column]:
            start = out_offsets[row]
            for at in range(length):
                out_items[start + at] = pattern[at]
            for at in range(free_count):
                out_items[start + length + at] = free[at]
            out_offsets[row + 1], out_fixed[row] = start + length + free_count, length
            for measure in range(len(out_measures)):
                value = lists[measure, column]
                out_measures[measure, row] = positions[value] if depth and FIRST <= measure <= LAST else value
            state[ROWS] = row + 1
    return DONE
