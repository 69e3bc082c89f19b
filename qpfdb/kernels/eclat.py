"""The depth-first search over bitsets.

Items are ranks, 0 being the most frequent. Each is the root of the patterns in which it is the rarest.
The search keeps a stack of levels, each a list of nodes in rising support. A node's children come from
the nodes after it on its level; the nodes before it, on any level, are *passed*.
"""

from __future__ import annotations

from qpfdb.kernels.jit import (
    ALL,
    LANES,
    ONE,
    ZERO,
    Ints,
    Longs,
    OutInts,
    OutLongs,
    OutTable,
    OutWords,
    Table,
    Words,
    copy_lanes,
    fill_lanes,
    helper,
    kernel,
    popcount,
    unsigned,
)
from qpfdb.kernels.periods import RULER_SIZE, blank_ruler, is_potential, make_ruler, measure_bits
from qpfdb.model.patterns import FIRST, INTERESTING, LAST, MEASURES, PERIODICITY, PERIODS, SUPPORT

# The entries of `settings`. MAX_PERIOD is 0 in a run without one.
(
    MIN_COUNT,
    MAX_PERIOD,
    RATIO_TOP,
    RATIO_BOTTOM,
    FEWEST_PERIODS,
    SPAN,
    MAX_LENGTH,
    REQUIRED,
    MODE,
    SETTINGS_SIZE,
) = range(10)
EVERY, CLOSED, MAXIMAL = range(3)
# The entries of `state`; the saved path follows them.
ROOT, STOP_ROOT, SAVED_DEPTH, ROWS, WORK, PATH = range(6)
DONE, PAUSED, NEEDS_ROOM = range(3)
# A node holds its measures and these. WITNESS is the word that last showed it not to cover another node.
ITEM, WITNESS, NODE_SIZE = MEASURES, MEASURES + 1, MEASURES + 2
# What each level of the stack remembers.
BEGIN, CURRENT, END, PERFECT, LEVEL_SIZE = range(5)

_BUDGET = 60_000_000
_NODE_OVERHEAD = 16
_TABLE_WORDS_PER_ENTRY = 3


@helper
def _intersect(left: Words, right: Words, out: OutWords) -> int:
    count = 0
    for at in range(len(out)):
        word = left[at] & right[at]
        out[at] = word
        count += popcount(word)
    return count


@helper
def _gather(
    tids: Ints, places: Ints, whole_rows: bool, row_offsets: Longs, row_items: Ints, positions: OutInts, flat: OutInts
) -> tuple[int, int]:
    """Lay the root's companions end to end in `flat`, and halfway along it the bit that each one's row gets.

    Returns the numbers of bits and of companions; -1 companions if there is no room.
    """
    half = len(flat) >> 1
    size = entries = 0
    for at in range(len(tids)):
        start = row_offsets[unsigned(tids[at])]
        length = row_offsets[unsigned(tids[at] + 1)] - start if whole_rows else places[at]
        if entries + length + LANES > half:
            return size, -1
        copy_lanes(flat, entries, row_items, start)
        fill_lanes(flat, half + entries, size)
        for done in range(LANES, length, LANES):
            copy_lanes(flat, entries + done, row_items, start + done)
            fill_lanes(flat, half + entries + done, size)
        # Null transactions, and others with nothing to add to the root, get no bit.
        useful = length > whole_rows
        positions[unsigned(size)] = tids[at]
        size += useful
        entries += useful * length
    return size, entries


@helper
def _project_all(
    root: int, words: int, items: Ints, bits: Ints, settings: Longs, counts: OutInts, nodes: OutTable, pool: OutWords
) -> int:
    """Make a bitset over the root's own transactions for every earlier item, and give the frequent ones slots.

    Returns the number of slots, the root's included, or 0 if there is no room.
    """
    if root + 1 > len(nodes) or (2 * root + 1) * words > len(pool):
        return 0
    # Here the items' words lie side by side, so that counting them vectorises.
    table = pool[(root + 1) * words : (2 * root + 1) * words]
    for at in range(len(table)):
        table[at] = ZERO
    for at in range(len(items)):
        table[unsigned((bits[at] >> 6) * root + items[at])] |= ONE << unsigned(bits[at] & 63)
    for word in range(words):
        row = table[word * root : (word + 1) * root]
        for item in range(root):
            counts[item] += popcount(row[item])
    count = 1
    for item in range(root):
        if counts[item] >= settings[MIN_COUNT] and item >= settings[REQUIRED]:
            nodes[count, ITEM], nodes[count, SUPPORT] = item, counts[item]
            for word in range(words):
                pool[unsigned(count * words + word)] = table[unsigned(word * root + item)]
            count += 1
        counts[item] = 0
    return count


@helper
def _project_frequent(
    root: int,
    words: int,
    items: OutInts,
    bits: OutInts,
    settings: Longs,
    counts: OutInts,
    found: OutInts,
    nodes: OutTable,
    pool: OutWords,
) -> int:
    """Like `_project_all`, where there are too many items for that: count first. No loop over `items` branches."""
    min_count = settings[MIN_COUNT]
    frequent = kept = 0
    for at in range(len(items)):
        seen = counts[unsigned(items[at])] + 1
        counts[unsigned(items[at])] = seen
        found[unsigned(frequent)] = items[at]
        frequent += seen == min_count
    if frequent + 1 > len(nodes) or (frequent + 1) * words > len(pool):
        return 0
    # From here a negative count is a slot.
    count = 1
    for item in found[:frequent]:
        if item >= settings[REQUIRED] and item != root:
            nodes[count, ITEM], nodes[count, SUPPORT] = item, counts[item]
            counts[item] = -count
            count += 1
    for at in range(len(items)):
        slot = min(counts[unsigned(items[at])], 0)
        counts[unsigned(items[at])] = slot
        items[unsigned(kept)], bits[unsigned(kept)] = -slot, bits[at]
        kept += slot < 0
    for at in range(count * words):
        pool[at] = ZERO
    for at in range(kept):
        pool[unsigned(items[at] * words + (bits[at] >> 6))] |= ONE << unsigned(bits[at] & 63)
    for slot in range(1, count):
        counts[nodes[slot, ITEM]] = 0
    return count


@helper
def _copy_dense(
    root: int, bitsets: Words, words: int, settings: Longs, roots: Table, nodes: OutTable, pool: OutWords
) -> int:
    """Like `_project_all`, for a root so frequent that bitsets over the whole window serve as well."""
    limit = root + 1 if settings[MODE] == EVERY else len(bitsets) // words
    if limit > len(nodes) or limit * words > len(pool):
        return 0
    count = 1
    for item in range(min(settings[REQUIRED], root), limit):
        if item == root or item >= settings[REQUIRED]:
            slot = 0 if item == root else count
            count += item != root
            nodes[slot, ITEM] = item
            nodes[slot, SUPPORT] = roots[SUPPORT, item]
            source, target = (
                bitsets[item * words : (item + 1) * words],
                pool[slot * words : (slot + 1) * words],
            )
            for at in range(words):
                target[at] = source[at]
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
def _descend(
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
            if cramped or full or state[WORK] > _BUDGET:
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

        wanted = not replaying and (not max_period or node[INTERESTING] * bottom >= top * node[PERIODS])
        if mode == MAXIMAL:
            # If all the children are frequent together, their union is the only candidate here.
            union, spare = (
                pool[free * words : (free + 1) * words],
                pool[(free + 1) * words : (free + 2) * words],
            )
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
    while state[ROOT] < state[STOP_ROOT]:
        root, first_row = state[ROOT], state[ROWS]
        if root < dense:
            size, words = len(ticks), len(bitsets) // dense
            count, entries = _copy_dense(root, bitsets, words, settings, roots, nodes, pool), words * root
        else:
            low, high = tid_offsets[root], tid_offsets[root + 1]
            whole_rows = settings[MODE] != EVERY
            size, entries = _gather(
                tids[low:high], places[low:high], whole_rows, row_offsets, row_items, positions, flat
            )
            if entries < 0:
                return NEEDS_ROOM
            items, bits, words = flat[:entries], flat[len(flat) >> 1 :], (size + 63) >> 6
            if not whole_rows and root * (words + 1) < _TABLE_WORDS_PER_ENTRY * entries:
                count = _project_all(root, words, items, bits, settings, counts, nodes, pool)
            else:
                count = _project_frequent(root, words, items, bits, settings, counts, perfect, nodes, pool)
            for word in range(words if count else 0):
                pool[word] = ALL >> unsigned(max(0, ((word + 1) << 6) - size))
        if not count:
            return NEEDS_ROOM
        ruler = own_ticks[:RULER_SIZE]
        local_ticks = own_ticks[RULER_SIZE : RULER_SIZE + size]
        if settings[MAX_PERIOD] and count > 1:
            for bit in range(size):
                local_ticks[bit] = ticks[bit if root < dense else positions[bit]]
            occurrences = 0
            for slot in range(1, count):
                occurrences += nodes[slot, SUPPORT] if 4 * nodes[slot, SUPPORT] > size else 0
            if occurrences > 2 * size:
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
        status = _descend(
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
        if state[WORK] > _BUDGET:
            break
    return DONE if state[ROOT] == state[STOP_ROOT] else PAUSED
