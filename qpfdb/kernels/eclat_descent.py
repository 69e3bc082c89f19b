"""The depth-first search under one root.

It keeps a stack of levels, each a list of nodes in rising support. A node's children come from the nodes after it
on its level; the nodes before it, on any level, are *passed*.
"""

from __future__ import annotations

from qpfdb.core.patterns import INTERESTING, PERIODICITY, PERIODS, SUPPORT
from qpfdb.kernels import DONE, NEEDS_ROOM, PAUSED
from qpfdb.kernels.eclat_arrays import (
    BEGIN,
    BUDGET,
    CURRENT,
    END,
    EVERY,
    FEWEST_PERIODS,
    GREEDY,
    ITEM,
    MAX_LENGTH,
    MAX_PERIOD,
    MAXIMAL,
    MIN_COUNT,
    MODE,
    PATH,
    PERFECT,
    RATIO_BOTTOM,
    RATIO_TOP,
    REQUIRED,
    ROOT,
    ROWS,
    SAVED_DEPTH,
    SPAN,
    WITNESS,
    WORK,
)
from qpfdb.kernels.instructions import popcount
from qpfdb.kernels.jit import Ints, Longs, OutInts, OutLongs, OutTable, OutWords, Table, Words, helper, unsigned
from qpfdb.kernels.periods import is_potential, measure_bits

_NODE_OVERHEAD = 16


@helper
def _intersect(left: Words, right: Words, out: OutWords) -> int:
    count = 0
    for at in range(len(out)):
        word = left[at] & right[at]
        out[at] = word
        count += popcount(word)
    return count


@helper
def _is_covered(
    bits: Words, support: int, depth: int, levels: Table, order: Ints, nodes: OutTable, pool: Words
) -> bool:
    """Whether a passed item is in all of these transactions, so that nothing from here down is closed."""
    words = len(bits)
    for level in range(depth, -1, -1):
        for at in range(levels[level, BEGIN], levels[level, CURRENT]):
            slot = order[at]
            if nodes[slot, SUPPORT] < support:
                continue
            other = pool[slot * words : (slot + 1) * words]
            word = nodes[slot, WITNESS]
            left = words
            while left and not bits[unsigned(word)] & ~other[unsigned(word)]:
                word = word + 1 if word + 1 < words else 0
                left -= 1
            if not left:
                return True
            nodes[slot, WITNESS] = word
    return False


@helper
def _is_extensible(
    bits: Words, min_count: int, depth: int, levels: Table, order: Ints, pool: Words, spare: OutWords
) -> bool:
    """Whether a passed item is frequent in these transactions."""
    words = len(bits)
    for level in range(depth, -1, -1):
        for at in range(levels[level, CURRENT] - 1, levels[level, BEGIN] - 1, -1):
            if _intersect(bits, pool[order[at] * words : (order[at] + 1) * words], spare) >= min_count:
                return True
    return False


@helper
def descend(
    words: int,
    ticks: Longs,
    ruler: Longs,
    tick_ends: Words,
    settings: Longs,
    state: OutLongs,
    levels: OutTable,
    order: OutInts,
    nodes: OutTable,
    pool: OutWords,
    pattern: OutInts,
    perfect: OutInts,
    out_offsets: OutLongs,
    out_items: OutInts,
    out_fixed: OutInts,
    out_measures: OutTable,
) -> int:
    """Search under the root that level 0 holds, starting from the saved path."""
    min_count, max_period, max_length, mode = (
        settings[MIN_COUNT],
        settings[MAX_PERIOD],
        settings[MAX_LENGTH],
        settings[MODE],
    )
    top, bottom = settings[RATIO_TOP], settings[RATIO_BOTTOM]
    prefix = min(settings[REQUIRED], state[ROOT])
    resume = state[SAVED_DEPTH]
    depth = 0
    while True:
        current, end = levels[depth, CURRENT], levels[depth, END]
        if current == end or (depth == 0 and order[current] != 0):
            if depth == 0:
                return DONE
            depth -= 1
            levels[depth, CURRENT] += 1
            continue
        row = state[ROWS]
        replaying = depth < resume
        cramped = 2 * end - current + 2 > len(nodes) or (2 * end - current + 2) * words > len(pool)
        if not replaying:
            resume = 0
            full = row == len(out_fixed) or out_offsets[row] + len(pattern) > len(out_items)
            if cramped or full or state[WORK] > BUDGET:
                state[SAVED_DEPTH] = depth
                for level in range(depth + 1):
                    state[PATH + level] = levels[level, CURRENT]
                return NEEDS_ROOM if cramped else PAUSED
            state[WORK] += (end - current + depth) * (words + _NODE_OVERHEAD)
        elif cramped:
            return NEEDS_ROOM

        node = nodes[order[current]]
        bits = pool[order[current] * words : (order[current] + 1) * words]
        support, length, extras = node[SUPPORT], prefix + depth + 1, levels[depth, PERFECT]
        pattern[length - 1] = node[ITEM]
        covered = mode != EVERY and _is_covered(bits, support, depth, levels, order, nodes, pool)
        if covered and length + extras + end - current - 1 < max_length:
            levels[depth, CURRENT] += 1
            continue

        free = end
        for at in range(current + 1, end if length < max_length else 0):
            other = order[unsigned(at)]
            child_bits = pool[free * words : (free + 1) * words]
            count = _intersect(bits, pool[other * words : (other + 1) * words], child_bits)
            if count < min_count:
                continue
            if count == support:
                perfect[extras] = nodes[other, ITEM]
                extras += 1
                continue
            child = nodes[free]
            child[SUPPORT], child[ITEM], child[WITNESS] = count, nodes[other, ITEM], 0
            if max_period:
                child[PERIODICITY] = max(node[PERIODICITY], nodes[other, PERIODICITY] if depth else 0)
                measure_bits(child_bits, ticks, ruler, tick_ends, settings[SPAN], max_period, child)
                state[WORK] += 0 if replaying else 2 * min(count, 16 * words)
                if not is_potential(child[INTERESTING], child[PERIODS], settings[FEWEST_PERIODS], top, bottom):
                    continue
            place = free
            while place > end and nodes[unsigned(order[unsigned(place - 1)]), SUPPORT] > count:
                order[unsigned(place)] = order[unsigned(place - 1)]
                place -= 1
            order[unsigned(place)] = free
            free += 1

        union, spare = pool[free * words : (free + 1) * words], pool[(free + 1) * words : (free + 2) * words]
        if settings[GREEDY] and length == max_length:
            _intersect(bits, bits, union)
            for at in range(end - 1, current, -1):
                if _intersect(union, pool[order[at] * words : (order[at] + 1) * words], spare) >= min_count:
                    union, spare = spare, union
                    perfect[extras] = nodes[order[at], ITEM]
                    extras += 1

        wanted = not replaying and (not max_period or node[INTERESTING] * bottom >= top * node[PERIODS])
        if mode == MAXIMAL:
            # If all the children are frequent together, their union is the only candidate here.
            _intersect(bits, bits, union)
            for at in range(end, free):
                if support >= min_count:
                    support = _intersect(union, pool[order[at] * words : (order[at] + 1) * words], spare)
                    union, spare = spare, union
            wanted = wanted and support >= min_count
            if support >= min_count:
                for at in range(end, free):
                    perfect[extras] = nodes[order[at], ITEM]
                    extras += 1
                free = end
                wanted = wanted and not _is_extensible(union, min_count, depth, levels, order, pool, spare)
        whole = mode != EVERY and length + extras < max_length
        if wanted and not (whole and covered):
            start = out_offsets[row]
            for at in range(length):
                out_items[unsigned(start + at)] = pattern[at]
            for at in range(extras):
                out_items[unsigned(start + length + at)] = perfect[at]
            out_offsets[row + 1] = start + length + extras
            out_fixed[row] = length + extras if whole else length
            out_measures[SUPPORT, row] = support
            for measure in range(1, len(out_measures)):
                out_measures[measure, row] = node[measure]
            state[ROWS] = row + 1

        if free == end:
            levels[depth, CURRENT] += 1
        else:
            depth += 1
            levels[depth, BEGIN], levels[depth, END], levels[depth, PERFECT] = end, free, extras
            levels[depth, CURRENT] = state[PATH + depth] if replaying else end
