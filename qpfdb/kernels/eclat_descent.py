"""The depth-first search under one root.

It keeps a stack of levels, each a list of nodes in rising support. A node's children come from the nodes after it
on its level, and the nodes before it are *passed*. A search for closed or maximal patterns hands the passed items
down, so each level starts with those of the levels above that can still matter.
"""

from __future__ import annotations

from typing import Any

from qpfdb.core.patterns import INTERESTING, PERIODICITY, PERIODS, SUPPORT
from qpfdb.kernels import DONE, NEEDS_ROOM, PAUSED
from qpfdb.kernels.bit_periods import Ruler, count_bit_periods
from qpfdb.kernels.bitsets import count_common, find_difference, intersect
from qpfdb.kernels.eclat_arrays import (
    BEGIN,
    CURRENT,
    DIVES,
    END,
    EVERY,
    ITEM,
    MAXIMAL,
    PATH,
    PAUSE_AT,
    PERFECT,
    ROOT,
    ROWS,
    SAVED_DEPTH,
    STOP,
    WEIGHTED_WORK,
    WITNESS,
    WORK,
    Goal,
    Sample,
    Stack,
)
from qpfdb.kernels.jit import OutFamilies, OutLongs, helper, unsigned
from qpfdb.kernels.periods import Thresholds, is_potential, meets_ratio

_LOW = 2**32 - 1
# Work is counted in steps, of which a core takes a few billion a second. These are the steps that visiting a node
# and comparing two bitsets take, apart from their words.
_VISIT_STEPS, _COMPARISON_STEPS = 100, 6
# Up to this many words, it pays to find out which passed items are still frequent.
_SHORT_WORDS = 128
# Early children have more under them, so a dive prefers them. With 1 it would not.
_SKEW = 3.0


@helper
def _frequent_with(stack: Stack, words: int, bits: int, min_count: int, start: int, stop: int, out: int) -> int:
    """List from `out` the nodes from `start` to `stop` that are frequent with these bits, and return where they end.

    Each is listed as its support there times 2**32, plus its old place. No branch depends on the data.
    """
    nodes = stack.nodes
    while start < stop:
        count = count_common(stack.pool, words, bits, (nodes[unsigned(start)] & _LOW) * words)
        nodes[unsigned(out)] = count << 32 | start
        out += count >= min_count
        start += 1
    return out


@helper
def _sort(nodes: OutLongs, start: int, stop: int) -> None:
    for at in range(start + 1, stop):
        node, place = nodes[unsigned(at)], at
        while place > start and nodes[unsigned(place - 1)] > node:
            nodes[unsigned(place)] = nodes[unsigned(place - 1)]
            place -= 1
        nodes[unsigned(place)] = node


@helper
def _is_covered(stack: Stack, words: int, bits: int, begin: int, current: int) -> bool:
    """Whether a passed item is in all of the current node's transactions, so that nothing from here down is closed."""
    least = stack.nodes[unsigned(current)] & ~_LOW
    for at in range(unsigned(begin), unsigned(current)):
        if stack.nodes[at] >= least:
            slot = stack.nodes[at] & _LOW
            witness = find_difference(stack.pool, words, bits, slot * words, stack.slots[unsigned(slot), WITNESS])
            if witness < 0:
                return True
            stack.slots[unsigned(slot), WITNESS] = witness
    return False


@helper
def _is_extensible(stack: Stack, words: int, bits: int, min_count: int, begin: int, current: int) -> bool:
    """Whether a passed item is frequent with these bits."""
    while current > begin:
        current -= 1
        if count_common(stack.pool, words, bits, (stack.nodes[unsigned(current)] & _LOW) * words) >= min_count:
            return True
    return False


@helper
def _random_child(seed: Any, children: int) -> tuple[Any, int, float]:
    """The next seed, a child, and the chance of picking it."""
    seed = seed * unsigned(6364136223846793005) + unsigned(1442695040888963407)
    later = min(int(children * ((seed >> unsigned(11)) / 2.0**53) ** (1 / _SKEW)), children - 1)
    return seed, children - 1 - later, ((later + 1) / children) ** _SKEW - (later / children) ** _SKEW


@helper
def descend(
    words: int,
    thresholds: Thresholds,
    goal: Goal,
    state: OutLongs,
    stack: Stack,
    ruler: Ruler,
    sample: Sample,
    out: OutFamilies,
) -> int:
    """Search under the root that level 0 holds, starting from the saved path. Each bitset has `words` words."""
    levels, nodes, counts, slots, pool, pattern, perfect = stack
    min_count, max_period, max_length, mode = thresholds.min_count, thresholds.max_period, goal.max_length, goal.mode
    prefix, slot_count = min(goal.required, state[ROOT]), levels[0, END]
    resume, seed, weight = state[SAVED_DEPTH], unsigned(sample.seed), 1.0
    comparison = _COMPARISON_STEPS + (words >> 2)
    depth = 0
    while True:
        level = levels[unsigned(depth)]
        begin, current, end = level[BEGIN], level[CURRENT], level[END]
        if current == level[STOP]:
            if depth:
                depth -= 1
                levels[unsigned(depth), CURRENT] += 1
            elif sample.seed:
                level[CURRENT], weight = current - 1, 1.0
                sample.totals[DIVES] += 1
            else:
                return DONE
            continue
        row, replaying = state[ROWS], depth < resume
        bits, spare = (slot_count + depth) * words, (slot_count + depth + 1) * words
        cramped = 2 * end - begin + 1 > len(nodes) or spare + words > len(pool)
        if not replaying:
            resume = 0
            full = row == len(out.fixed) or out.offsets[unsigned(row)] + len(pattern) > len(out.items)
            if cramped or full or state[WORK] > state[PAUSE_AT]:
                state[SAVED_DEPTH] = depth
                for above in range(depth + 1):
                    state[PATH + above] = levels[above, CURRENT]
                return NEEDS_ROOM if cramped else PAUSED
        elif cramped:
            return NEEDS_ROOM

        support, slot = nodes[unsigned(current)] >> 32, nodes[unsigned(current)] & _LOW
        length, extras = prefix + depth + 1, level[PERFECT]
        pattern[unsigned(length - 1)] = slots[unsigned(slot), ITEM]
        later = end - current - 1 if length < max_length else 0
        if later or mode != EVERY:
            intersect(pool, words, bits - words if depth else 0, slot * words, bits)
        covered = mode != EVERY and _is_covered(stack, words, bits, begin, current)
        skipped = covered and length + extras + end - current - 1 < max_length
        later = 0 if skipped else later
        steps = _VISIT_STEPS + (later + 1) * comparison + (current - begin) * _COMPARISON_STEPS * (mode != EVERY)

        # The children go after room for the passed items.
        first_child = stop = end + (current - begin) * (mode != EVERY)
        found = _frequent_with(stack, words, bits, min_count, current + 1, current + 1 + later, first_child)
        _sort(nodes, first_child, found)
        for at in range(unsigned(first_child), unsigned(found)):
            count, sibling = nodes[at] >> 32, unsigned(nodes[at] & _LOW)
            added = nodes[sibling] & _LOW
            if count == support:
                perfect[unsigned(extras)] = slots[unsigned(added), ITEM]
                extras += 1
                continue
            if max_period:
                child = counts[unsigned(stop)]
                child[SUPPORT] = count
                child[PERIODICITY] = max(
                    counts[unsigned(current), PERIODICITY], counts[sibling, PERIODICITY] if depth else 0
                )
                intersect(pool, words, bits, added * words, spare)
                steps += _VISIT_STEPS + words + count_bit_periods(pool[spare : spare + words], ruler, thresholds, child)
                if not is_potential(child, thresholds):
                    continue
            nodes[unsigned(stop)] = count << 32 | added
            stop += 1

        wanted = not (replaying or skipped)
        if max_period:
            node = counts[unsigned(current)]
            wanted = wanted and meets_ratio(node[INTERESTING], node[PERIODS], thresholds)
        if mode == MAXIMAL and not skipped:
            # If all the children are frequent together, their union is the only candidate here.
            union, child_at = bits, first_child
            while child_at < stop and support >= min_count:
                added = nodes[unsigned(child_at)] & _LOW
                support = count_common(pool, words, union, added * words)
                intersect(pool, words, union, added * words, spare)
                union, child_at, steps = spare, child_at + 1, steps + 2 * comparison
            wanted = wanted and support >= min_count
            if support >= min_count:
                for at in range(unsigned(first_child), unsigned(stop)):
                    perfect[unsigned(extras)] = slots[unsigned(nodes[at] & _LOW), ITEM]
                    extras += 1
                stop = first_child
                wanted = wanted and not _is_extensible(stack, words, union, min_count, begin, current)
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
                out.counts[unsigned(field), unsigned(row)] = counts[unsigned(current), unsigned(field)]
            if sample.seed:
                sample.weights[row] = weight
            state[ROWS] = row + 1

        first_passed = first_child
        if stop > first_child and mode != EVERY:
            for at in range(current - 1, begin - 1, -1):
                node_here = nodes[unsigned(at)]
                if words <= _SHORT_WORDS or mode == MAXIMAL:
                    count = count_common(pool, words, bits, (node_here & _LOW) * words)
                    node_here, steps = count << 32 | node_here & _LOW, steps + comparison
                nodes[unsigned(first_passed - 1)] = node_here
                first_passed -= node_here >> 32 >= min_count
        state[WORK] += 0 if replaying else steps
        if sample.seed:
            sample.totals[WEIGHTED_WORK] += weight * steps

        if stop == first_child:
            level[CURRENT] += 1
            continue
        depth += 1
        level = levels[unsigned(depth)]
        level[BEGIN], level[STOP], level[END], level[PERFECT] = first_passed, stop, stop, extras
        level[CURRENT] = state[PATH + depth] if replaying else first_child
        if sample.seed:
            seed, picked, chance = _random_child(seed, stop - first_child)
            level[CURRENT], level[STOP], weight = first_child + picked, first_child + picked + 1, weight / chance
