"""The depth-first search under one root.

It keeps a stack of levels, each a list of nodes in rising support. A node's children come from the nodes after it
on its level; the nodes before it, on any level, are *passed*.
"""

from __future__ import annotations

from qpfdb.core.patterns import INTERESTING, PERIODICITY, PERIODS, SUPPORT
from qpfdb.kernels import DONE, NEEDS_ROOM, PAUSED
from qpfdb.kernels.bit_periods import Ruler, count_bit_periods
from qpfdb.kernels.eclat_arrays import (
    BEGIN,
    BUDGET,
    CURRENT,
    END,
    EVERY,
    ITEM,
    MAXIMAL,
    PATH,
    PERFECT,
    ROOT,
    ROWS,
    SAVED_DEPTH,
    WITNESS,
    WORK,
    Goal,
    Stack,
)
from qpfdb.kernels.instructions import popcount
from qpfdb.kernels.jit import OutFamilies, OutLongs, OutWords, Words, helper, unsigned
from qpfdb.kernels.periods import Thresholds, is_potential, meets_ratio

_NODE_OVERHEAD = 16
_SHORT_WORDS = 8


@helper
def _intersect(left: Words, right: Words, out: OutWords) -> int:
    count = 0
    for at in range(len(out)):
        word = left[at] & right[at]
        out[at] = word
        count += popcount(word)
    return count


@helper
def _intersect_slots(pool: OutWords, words: int, left: int, right: int, out: int) -> int:
    """`_intersect` for three slots of the pool. Most bitsets are too short for its vector loop to pay."""
    if words > _SHORT_WORDS:
        return _intersect(pool[left * words :], pool[right * words :], pool[out * words : (out + 1) * words])
    count = 0
    for at in range(_SHORT_WORDS):
        word = pool[unsigned(left * words + at)] & pool[unsigned(right * words + at)]
        pool[unsigned(out * words + at)] = word
        count += popcount(word)
        if at + 1 == words:
            break
    return count


@helper
def _is_covered(bits: Words, support: int, depth: int, stack: Stack) -> bool:
    """Whether a passed item is in all of these transactions, so that nothing from here down is closed."""
    levels, order, nodes, pool, words = stack.levels, stack.order, stack.nodes, stack.pool, len(bits)
    for level in range(depth, -1, -1):
        for at in range(unsigned(levels[unsigned(level), BEGIN]), unsigned(levels[unsigned(level), CURRENT])):
            slot, other = unsigned(order[at]), order[at] * words
            if nodes[slot, SUPPORT] < support:
                continue
            word = nodes[slot, WITNESS]
            left = words
            while left and not bits[unsigned(word)] & ~pool[unsigned(other + word)]:
                word = word + 1 if word + 1 < words else 0
                left -= 1
            if not left:
                return True
            nodes[slot, WITNESS] = word
    return False


@helper
def _is_extensible(bits: Words, min_count: int, depth: int, stack: Stack, spare: OutWords) -> bool:
    """Whether a passed item is frequent in these transactions."""
    levels, order, pool, words = stack.levels, stack.order, stack.pool, len(bits)
    for level in range(depth, -1, -1):
        for at in range(levels[level, CURRENT] - 1, levels[level, BEGIN] - 1, -1):
            if _intersect(bits, pool[order[at] * words : (order[at] + 1) * words], spare) >= min_count:
                return True
    return False


@helper
def descend(
    words: int, thresholds: Thresholds, goal: Goal, state: OutLongs, stack: Stack, ruler: Ruler, out: OutFamilies
) -> int:
    """Search under the root that level 0 holds, starting from the saved path. Each bitset has `words` words."""
    levels, order, nodes, pool, pattern, perfect = stack
    min_count, max_period, max_length, mode = thresholds.min_count, thresholds.max_period, goal.max_length, goal.mode
    prefix = min(goal.required, state[ROOT])
    resume = state[SAVED_DEPTH]
    depth = 0
    while True:
        current, end = levels[unsigned(depth), CURRENT], levels[unsigned(depth), END]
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
            full = row == len(out.fixed) or out.offsets[unsigned(row)] + len(pattern) > len(out.items)
            if cramped or full or state[WORK] > BUDGET:
                state[SAVED_DEPTH] = depth
                for level in range(depth + 1):
                    state[PATH + level] = levels[level, CURRENT]
                return NEEDS_ROOM if cramped else PAUSED
            state[WORK] += (end - current + depth) * (words + _NODE_OVERHEAD)
        elif cramped:
            return NEEDS_ROOM

        slot = order[unsigned(current)]
        node, bits = nodes[unsigned(slot)], pool[slot * words : (slot + 1) * words]
        support, length, extras = node[SUPPORT], prefix + depth + 1, levels[depth, PERFECT]
        pattern[length - 1] = node[ITEM]
        covered = mode != EVERY and _is_covered(bits, support, depth, stack)
        if covered and length + extras + end - current - 1 < max_length:
            levels[depth, CURRENT] += 1
            continue

        free = end
        for at in range(current + 1, end if length < max_length else 0):
            other = order[unsigned(at)]
            count = _intersect_slots(pool, words, slot, other, free)
            if count < min_count:
                continue
            if count == support:
                perfect[unsigned(extras)] = nodes[unsigned(other), ITEM]
                extras += 1
                continue
            child = nodes[unsigned(free)]
            child[SUPPORT], child[ITEM], child[WITNESS] = count, nodes[unsigned(other), ITEM], 0
            if max_period:
                child[PERIODICITY] = max(node[PERIODICITY], nodes[unsigned(other), PERIODICITY] if depth else 0)
                count_bit_periods(pool[free * words : (free + 1) * words], ruler, thresholds, child)
                state[WORK] += 0 if replaying else 2 * min(count, 16 * words)
                if not is_potential(child, thresholds):
                    continue
            place = free
            while place > end and nodes[unsigned(order[unsigned(place - 1)]), SUPPORT] > count:
                order[unsigned(place)] = order[unsigned(place - 1)]
                place -= 1
            order[unsigned(place)] = free
            free += 1

        union, spare = pool[free * words : (free + 1) * words], pool[(free + 1) * words : (free + 2) * words]
        if goal.greedy and length == max_length:
            _intersect(bits, bits, union)
            for at in range(end - 1, current, -1):
                if _intersect(union, pool[order[at] * words : (order[at] + 1) * words], spare) >= min_count:
                    union, spare = spare, union
                    perfect[extras] = nodes[order[at], ITEM]
                    extras += 1

        wanted = not replaying and (not max_period or meets_ratio(node[INTERESTING], node[PERIODS], thresholds))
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
                wanted = wanted and not _is_extensible(union, min_count, depth, stack, spare)
        whole = mode != EVERY and length + extras < max_length
        if wanted and not (whole and covered):
            start = out.offsets[unsigned(row)]
            for at in range(length):
                out.items[unsigned(start + at)] = pattern[unsigned(at)]
            for at in range(extras):
                out.items[unsigned(start + length + at)] = perfect[unsigned(at)]
            out.offsets[unsigned(row + 1)] = start + length + extras
            out.fixed[unsigned(row)] = length + extras if whole else length
            out.counts[SUPPORT, unsigned(row)] = support
            for field in range(1, len(out.counts)):
                out.counts[unsigned(field), unsigned(row)] = node[unsigned(field)]
            state[ROWS] = row + 1

        if free == end:
            levels[depth, CURRENT] += 1
        else:
            depth += 1
            levels[depth, BEGIN], levels[depth, END], levels[depth, PERFECT] = end, free, extras
            levels[depth, CURRENT] = state[PATH + depth] if replaying else end
