"""Eclat over bitsets. Items are ranks, 0 the most frequent; each is the root of the patterns where it is the rarest."""

from __future__ import annotations

from qpfdb.core.patterns import FIRST, LAST, SUPPORT
from qpfdb.kernels import DONE, NEEDS_ROOM, PAUSED
from qpfdb.kernels.eclat_arrays import (
    BEGIN,
    BUDGET,
    CURRENT,
    END,
    EVERY,
    ITEM,
    MAX_PERIOD,
    MODE,
    PERFECT,
    REQUIRED,
    ROOT,
    ROWS,
    SAVED_DEPTH,
    STOP_ROOT,
    WITNESS,
    WORK,
)
from qpfdb.kernels.eclat_descent import descend
from qpfdb.kernels.eclat_roots import copy_dense, gather, project_all, project_frequent
from qpfdb.kernels.jit import (
    ALL,
    Ints,
    Longs,
    OutInts,
    OutLongs,
    OutTable,
    OutWords,
    Table,
    Words,
    kernel,
    unsigned,
)
from qpfdb.kernels.periods import RULER_SIZE, blank_ruler, make_ruler

_TABLE_WORDS_PER_ENTRY = 3


@kernel
def search(
    tid_offsets: Longs,
    tids: Ints,
    places: Ints,
    row_offsets: Longs,
    row_items: Ints,
    bitsets: Words,
    dense: int,
    ticks: Longs,
    item_ids: Ints,
    roots: Table,
    settings: Longs,
    state: OutLongs,
    levels: OutTable,
    nodes: OutTable,
    pool: OutWords,
    order: OutInts,
    counts: OutInts,
    flat: OutInts,
    stacks: OutInts,
    positions: OutInts,
    own_ticks: OutLongs,
    tick_ends: OutWords,
    out_offsets: OutLongs,
    out_items: OutInts,
    out_fixed: OutInts,
    out_measures: OutTable,
) -> int:
    """Emit the families under the roots from ROOT to STOP_ROOT, until done, paused or short of room.

    `counts` starts at 0. `state` is updated so that the next call goes on where this one stopped.
    """
    pattern, perfect = stacks[: len(counts)], stacks[len(counts) :]
    for item in range(settings[REQUIRED]):
        pattern[item] = item
    window_is_ruled = False  # Dense roots all have the window's ticks, and so share one ruler.
    while state[ROOT] < state[STOP_ROOT]:
        root, first_row = state[ROOT], state[ROWS]
        if root < dense:
            size, words = len(ticks), len(bitsets) // dense
            count, entries = copy_dense(root, bitsets, words, settings, roots, nodes, pool), words * root
        else:
            low, high = tid_offsets[root], tid_offsets[root + 1]
            whole_rows = settings[MODE] != EVERY
            size, entries = gather(
                tids[low:high], places[low:high], whole_rows, row_offsets, row_items, positions, flat
            )
            if entries < 0:
                return NEEDS_ROOM
            items, bits, words = flat[:entries], flat[len(flat) >> 1 :], (size + 63) >> 6
            if not whole_rows and root * (words + 1) < _TABLE_WORDS_PER_ENTRY * entries:
                count = project_all(root, words, items, bits, settings, counts, nodes, pool)
            else:
                count = project_frequent(root, words, items, bits, settings, counts, perfect, nodes, pool)
            for word in range(words if count else 0):
                pool[word] = ALL >> unsigned(max(0, ((word + 1) << 6) - size))
        if not count:
            return NEEDS_ROOM
        ruler = own_ticks[:RULER_SIZE]
        local_ticks = own_ticks[RULER_SIZE : RULER_SIZE + size]
        if settings[MAX_PERIOD] and count > 1 and not (root < dense and window_is_ruled):
            for bit in range(size):
                local_ticks[bit] = ticks[bit if root < dense else positions[bit]]
            occurrences = 0
            for slot in range(1, count):
                occurrences += nodes[slot, SUPPORT] if 4 * nodes[slot, SUPPORT] > size else 0
            window_is_ruled = root < dense
            if window_is_ruled or occurrences > 2 * size:
                make_ruler(local_ticks, ruler, tick_ends)
            else:
                blank_ruler(ruler)

        # Level 0 lists the rarer companions as passed, then the root, then the others.
        for measure in range(len(roots)):
            nodes[0, measure] = roots[measure, root]
        nodes[0, ITEM] = root
        passed, others = 0, count
        for slot in range(1, count):
            nodes[slot, WITNESS] = 0
            if nodes[slot, ITEM] > root:
                order[passed] = slot
                passed += 1
            else:
                others -= 1
                order[others] = slot
        order[passed] = 0
        levels[0, BEGIN], levels[0, CURRENT], levels[0, END], levels[0, PERFECT] = 0, passed, count, 0

        # A resumed root is projected again, so it gets a budget that makes that worth while.
        resumed = state[SAVED_DEPTH] > 0
        state[WORK] -= 32 * entries if resumed else 0
        status = descend(
            words, local_ticks, ruler, tick_ends, settings, state, levels, order, nodes, pool, pattern, perfect,
            out_offsets, out_items, out_fixed, out_measures,
        )  # fmt: skip
        if settings[MAX_PERIOD] and root >= dense:
            for row in range(first_row, state[ROWS]):
                if out_measures[SUPPORT, row] < roots[SUPPORT, root]:
                    out_measures[FIRST, row] = positions[out_measures[FIRST, row]]
                    out_measures[LAST, row] = positions[out_measures[LAST, row]]
        for at in range(out_offsets[first_row], out_offsets[state[ROWS]]):
            out_items[unsigned(at)] = item_ids[unsigned(out_items[unsigned(at)])]
        if status != DONE:
            return status
        state[ROOT], state[SAVED_DEPTH] = root + 1, 0
        state[WORK] += 4 * entries
        if state[WORK] > BUDGET:
            break
    return DONE if state[ROOT] == state[STOP_ROOT] else PAUSED
