"""The bitsets that the search under one root starts from."""

from __future__ import annotations

from qpfdb.core.patterns import SUPPORT
from qpfdb.kernels.bitsets import clear, padded
from qpfdb.kernels.eclat_arrays import EVERY, ITEM, ITEM_SUPPORT, Baskets, Goal, Items, Projection, Stack
from qpfdb.kernels.instructions import LANES, VECTOR, copy_lanes, fill_lanes, popcount, prefetch
from qpfdb.kernels.jit import ONE, Ints, helper, unsigned

_AHEAD = 12


@helper
def gather(tids: Ints, places: Ints, whole_rows: bool, baskets: Baskets, projection: Projection) -> tuple[int, int]:
    """Lay the root's companions end to end, each with the bit that its transaction gets.

    Returns the numbers of bits and of companions; -1 companions if there is no room.
    """
    row_offsets, row_items = baskets.rows
    _, items, bits, positions = projection
    size = entries = 0
    for at in range(len(tids)):
        # Rows lie far apart, so waiting for memory would take most of the time.
        prefetch(row_offsets, tids[unsigned(min(at + 2 * _AHEAD, len(tids) - 1))])
        ahead = unsigned(min(at + _AHEAD, len(tids) - 1))
        prefetch(row_items, row_offsets[unsigned(tids[ahead])])
        prefetch(row_items, row_offsets[unsigned(tids[ahead])] + LANES - 1)
        start = row_offsets[unsigned(tids[at])]
        length = row_offsets[unsigned(tids[at] + 1)] - start if whole_rows else places[at]
        if entries + length + LANES > len(items):
            return size, -1
        copy_lanes(items, entries, row_items, start)
        fill_lanes(bits, entries, size)
        for done in range(LANES, length, LANES):
            copy_lanes(items, entries + done, row_items, start + done)
            fill_lanes(bits, entries + done, size)
        # Null transactions, and others with nothing to add to the root, get no bit.
        useful = length > whole_rows
        positions[unsigned(size)] = tids[at]
        size += useful
        entries += useful * length
    return size, entries


@helper
def project_all(
    root: int, words: int, entries: int, min_count: int, required: int, projection: Projection, stack: Stack
) -> int:
    """Make a bitset over the root's own transactions for every earlier item, and give the frequent ones slots.

    Returns the number of slots, the root's included, or 0 if there is no room.
    """
    counts, items, bits = projection.counts, projection.items[:entries], projection.bits
    slots, pool, stride = stack.slots, stack.pool, padded(words)
    if (2 * root + 1) * stride > len(pool):
        return 0
    # Here the items' words lie side by side, so that counting them vectorises.
    table = pool[(root + 1) * stride :]
    clear(table, root * words, 0)
    for at in range(len(items)):
        table[unsigned((bits[at] >> 6) * root + items[at])] |= ONE << unsigned(bits[at] & 63)
    for word in range(words):
        row = table[word * root : (word + 1) * root]
        for item in range(root):
            counts[item] += popcount(row[item])
    count = 1
    for item in range(root):
        if counts[item] >= min_count and item >= required:
            slots[count, ITEM], slots[count, ITEM_SUPPORT] = item, counts[item]
            clear(pool, VECTOR, (count + 1) * stride - VECTOR)
            for word in range(words):
                pool[unsigned(count * stride + word)] = table[unsigned(word * root + item)]
            count += 1
        counts[item] = 0
    return count


@helper
def project_frequent(
    root: int, words: int, entries: int, min_count: int, required: int, projection: Projection, stack: Stack
) -> int:
    """Like `project_all`, where there are too many items for that: count first. No loop over `items` branches."""
    counts, items, bits = projection.counts, projection.items[:entries], projection.bits
    slots, pool, found, stride = stack.slots, stack.pool, stack.perfect, padded(words)
    frequent = kept = 0
    for at in range(len(items)):
        seen = counts[unsigned(items[at])] + 1
        counts[unsigned(items[at])] = seen
        found[unsigned(frequent)] = items[at]
        frequent += seen == min_count
    if (frequent + 1) * stride > len(pool):
        return 0
    # From here a negative count is a slot.
    count = 1
    for item in found[:frequent]:
        if item >= required and item != root:
            slots[count, ITEM], slots[count, ITEM_SUPPORT] = item, counts[item]
            counts[item] = -count
            count += 1
    for at in range(len(items)):
        slot = min(counts[unsigned(items[at])], 0)
        counts[unsigned(items[at])] = slot
        items[unsigned(kept)], bits[unsigned(kept)] = -slot, bits[at]
        kept += slot < 0
    clear(pool, count * stride, 0)
    for at in range(kept):
        pool[unsigned(items[at] * stride + (bits[at] >> 6))] |= ONE << unsigned(bits[at] & 63)
    for slot in range(1, count):
        counts[slots[slot, ITEM]] = 0
    return count


@helper
def copy_dense(root: int, words: int, items: Items, goal: Goal, stack: Stack) -> int:
    """Like `project_all`, for a root so frequent that bitsets over the whole window serve as well."""
    bitsets, slots, pool, required, stride = items.bitsets, stack.slots, stack.pool, goal.required, padded(words)
    limit = root + 1 if goal.mode == EVERY else items.dense
    if limit * stride > len(pool):
        return 0
    count = 1
    for item in range(min(required, root), limit):
        if item == root or item >= required:
            slot = 0 if item == root else count
            count += item != root
            slots[slot, ITEM], slots[slot, ITEM_SUPPORT] = item, items.counts[SUPPORT, item]
            source, target = bitsets[item * words :], pool[slot * stride :]
            clear(target, VECTOR, stride - VECTOR)
            for at in range(words):
                target[at] = source[at]
    return count
