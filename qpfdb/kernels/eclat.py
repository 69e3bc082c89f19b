"""Eclat over bitsets. Items are ranks, 0 the most frequent; each is the root of the patterns where it is the rarest."""

from __future__ import annotations

from qpfdb.core.patterns import FIRST, LAST, SUPPORT
from qpfdb.kernels import DONE, NEEDS_ROOM, PAUSED
from qpfdb.kernels.bit_periods import Ruler, blank_ruler, make_ruler
from qpfdb.kernels.bitsets import clear, padded
from qpfdb.kernels.eclat_arrays import (
    BEGIN,
    CURRENT,
    END,
    EVERY,
    ITEM,
    ITEM_SUPPORT,
    PAUSE_AT,
    PERFECT,
    PROJECTION_WORK,
    ROOT,
    ROWS,
    SAVED_DEPTH,
    STOP,
    STOP_ROOT,
    WITNESS,
    WORK,
    Baskets,
    Goal,
    Items,
    Projection,
    Sample,
    Stack,
)
from qpfdb.kernels.eclat_descent import descend
from qpfdb.kernels.eclat_roots import copy_dense, gather, project_all, project_frequent
from qpfdb.kernels.jit import ALL, OutFamilies, OutLongs, kernel, unsigned
from qpfdb.kernels.periods import Thresholds

_TABLE_WORDS_PER_ENTRY = 3
_STEPS_PER_ENTRY = 4


@kernel
def search(
    items: Items,
    baskets: Baskets,
    thresholds: Thresholds,
    goal: Goal,
    state: OutLongs,
    projection: Projection,
    stack: Stack,
    ruler: Ruler,
    sample: Sample,
    out: OutFamilies,
) -> int:
    """Emit the families under the roots from ROOT to STOP_ROOT, until done, paused or short of room.

    `state` is updated so that the next call goes on where this one stopped.
    """
    roots, dense, ticks, positions = items.counts, items.dense, baskets.ticks, projection.positions
    levels, nodes, slots, pool = stack.levels, stack.nodes, stack.slots, stack.pool
    for item in range(goal.required):
        stack.pattern[item] = item
    window_is_ruled = False  # Dense roots all have the window's ticks, and so share one ruler.
    while state[ROOT] < state[STOP_ROOT]:
        root, first_row = state[ROOT], state[ROWS]
        if root < dense:
            size, words = len(ticks), len(items.bitsets) // dense
            count, entries = copy_dense(root, words, items, goal, stack), words * root >> 2
        else:
            low, high = items.tidlists.offsets[root], items.tidlists.offsets[root + 1]
            tids, whole_rows = items.tidlists.values[low:high], goal.mode != EVERY
            size, entries = gather(tids, baskets.places[low:high], whole_rows, baskets, projection)
            if entries < 0:
                return NEEDS_ROOM
            words = (size + 63) >> 6
            if not whole_rows and root * (words + 1) < _TABLE_WORDS_PER_ENTRY * entries:
                count = project_all(root, words, entries, thresholds.min_count, goal.required, projection, stack)
            else:
                count = project_frequent(root, words, entries, thresholds.min_count, goal.required, projection, stack)
            clear(pool, padded(words) if count else 0, 0)
            for word in range(words if count else 0):
                pool[word] = ALL >> unsigned(max(0, ((word + 1) << 6) - size))
        if not count or count > len(nodes):
            return NEEDS_ROOM
        if thresholds.max_period and count > 1 and not (root < dense and window_is_ruled):
            for bit in range(size):
                ruler.ticks[bit] = ticks[unsigned(bit if root < dense else positions[bit])]
            occurrences = 0
            for slot in range(1, count):
                occurrences += slots[slot, ITEM_SUPPORT] if 4 * slots[slot, ITEM_SUPPORT] > size else 0
            window_is_ruled = root < dense
            if window_is_ruled or occurrences > 2 * size:
                make_ruler(ruler, size)
            else:
                blank_ruler(ruler)

        # Level 0 lists the rarer companions as passed, then the root, then the others.
        passed, others = 0, count
        for slot in range(1, count):
            is_passed = slots[slot, ITEM] > root
            others -= not is_passed
            nodes[passed if is_passed else others] = slots[slot, ITEM_SUPPORT] << 32 | slot
            passed += is_passed
            slots[slot, WITNESS] = 0
        nodes[passed], slots[0, ITEM] = roots[SUPPORT, root] << 32, root
        for field in range(len(roots) if thresholds.max_period else 0):
            stack.counts[passed, field] = roots[field, root]
        level = levels[0]
        level[BEGIN], level[CURRENT], level[STOP], level[END], level[PERFECT] = 0, passed, passed + 1, count, 0

        # A resumed root is projected again, so it gets a budget that makes that worth while.
        state[PAUSE_AT] += 8 * _STEPS_PER_ENTRY * entries if state[SAVED_DEPTH] else 0
        if sample.seed:
            sample.totals[PROJECTION_WORK] = _STEPS_PER_ENTRY * entries
        status = descend(padded(words), thresholds, goal, state, stack, ruler, sample, out)
        if thresholds.max_period and root >= dense:
            for row in range(unsigned(first_row), unsigned(state[ROWS])):
                if out.counts[SUPPORT, row] < roots[SUPPORT, root]:
                    out.counts[FIRST, row] = positions[unsigned(out.counts[FIRST, row])]
                    out.counts[LAST, row] = positions[unsigned(out.counts[LAST, row])]
        for at in range(out.offsets[first_row], out.offsets[state[ROWS]]):
            out.items[unsigned(at)] = items.ids[unsigned(out.items[unsigned(at)])]
        if status != DONE:
            return status
        state[ROOT], state[SAVED_DEPTH] = root + 1, 0
        state[WORK] += _STEPS_PER_ENTRY * entries
        if state[WORK] > state[PAUSE_AT]:
            break
    return DONE if state[ROOT] == state[STOP_ROOT] else PAUSED
