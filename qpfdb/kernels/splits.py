"""Finding the supports of the two parts into which itemsets can be split.

A subset of an itemset is a bit mask over its items, which must be ranks in rising order. The lowest bit is its last
item: a search lists itemsets that end alike together, and their subsets of that end are then found only once.
"""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.kernels.itemsets import Lookup, find_itemset
from qpfdb.kernels.jit import Flags, Ints, Longs, OutInts, OutLongs, OutTable, Rows, helper, kernel, signed, unsigned

_BUDGET = 50_000_000
_ROOT = -1


class Memo(NamedTuple):
    """Known supports: a prefix tree in a hash table, whose size is a power of two. All starts at 0."""

    # A node's parent and last item, packed.
    keys: OutLongs
    # 0 until it is counted. A part of a pattern occurs at least once.
    supports: OutInts
    # One entry: how many nodes there are.
    used: OutLongs


class Scratch(NamedTuple):
    """Room for the work on one itemset."""

    # For each subset.
    nodes: OutInts
    supports: OutInts
    # For each item of the longest itemset.
    items: OutInts
    # For each position. All 0 between itemsets.
    masks: OutInts


@helper
def _child(memo: Memo, parent: int, item: int) -> int:
    """The node that extends `parent` by an item. It is made if need be."""
    key, keys = (parent + 2) << 32 | item, memo.keys
    slot = signed(unsigned(key) * unsigned(0x9E3779B97F4A7C15) >> unsigned(33)) & (len(keys) - 1)
    while keys[unsigned(slot)] != key:
        if not keys[unsigned(slot)]:
            keys[slot] = key
            memo.used[0] += 1
            break
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@helper
def _node(memo: Memo, itemset: Ints) -> int:
    node = _ROOT
    for place in range(len(itemset)):
        node = _child(memo, node, itemset[-1 - place])
    return node


@helper
def _item_support(item: int, lookup: Lookup) -> int:
    return lookup.tidlists.offsets[item + 1] - lookup.tidlists.offsets[item]


@helper
def _count_all_subsets(itemset: Ints, lookup: Lookup, scratch: Scratch) -> None:
    """Count the transactions by which of the items they hold, and add each count to those of its subsets."""
    (offsets, tids), supports, masks, subsets = lookup.tidlists, scratch.supports, scratch.masks, 1 << len(itemset)
    for subset in range(subsets):
        supports[subset] = 0
    for place in range(len(itemset)):
        item = itemset[-1 - place]
        for tid in tids[offsets[item] : offsets[item + 1]]:
            masks[unsigned(tid)] |= 1 << place
    for item in itemset:
        for tid in tids[offsets[item] : offsets[item + 1]]:
            supports[unsigned(masks[unsigned(tid)])] += 1
            masks[unsigned(tid)] = 0
    for place in range(len(itemset)):
        for start in range(0, subsets, 2 << place):
            for subset in range(start, start + (1 << place)):
                supports[unsigned(subset)] += supports[unsigned(subset + (1 << place))]


@helper
def _find_all_subsets(itemset: Ints, before: Ints, lookup: Lookup, memo: Memo, scratch: Scratch) -> int:
    """Leave the support of each subset in the scratch, which has those of `before`. Returns the work that took."""
    nodes, supports, subsets = scratch.nodes, scratch.supports, 1 << len(itemset)
    nodes[0], unknown, occurrences, shared = _ROOT, 0, 0, 0
    while shared < min(len(itemset), len(before)) and itemset[-1 - shared] == before[-1 - shared]:
        shared += 1
    for place in range(shared, len(itemset)):
        item = itemset[-1 - place]
        nodes[1 << place] = node = _child(memo, _ROOT, item)
        supports[1 << place] = memo.supports[node] = _item_support(item, lookup)
        for rest in range(1, 1 << place):
            nodes[unsigned((1 << place) + rest)] = node = _child(memo, nodes[unsigned(rest)], item)
            supports[unsigned((1 << place) + rest)] = support = memo.supports[unsigned(node)]
            unknown += not support
    if not unknown:
        return 8 * subsets
    for item in itemset:
        occurrences += _item_support(item, lookup)
    one_by_one, together = unknown * len(lookup.common) * len(itemset) // 4, 4 * occurrences + subsets * len(itemset)
    if together < one_by_one:
        _count_all_subsets(itemset, lookup, scratch)
    for subset in range(1 << shared, subsets):
        if not supports[subset]:
            length = 0
            for place in range(len(itemset)):
                scratch.items[length] = itemset[place]
                length += subset >> (len(itemset) - 1 - place) & 1
            supports[subset] = find_itemset(scratch.items[:length], lookup, False)[0]
        memo.supports[nodes[subset]] = supports[subset]
    return 8 * subsets + min(one_by_one, together)


@helper
def _add_split(one: int, other: int, out: OutTable, start: int, stop: int) -> int:
    """Add a split to the columns from `start` to `stop`, keeping those that no other outdoes. Returns the new stop."""
    commoner, rarer = max(one, other), min(one, other)
    for at in range(start, stop):
        if out[0, at] >= commoner and out[1, at] >= rarer:
            return stop
    kept = start
    for at in range(start, stop):
        out[0, kept], out[1, kept] = out[0, at], out[1, at]
        kept += out[0, at] > commoner or out[1, at] > rarer
    out[0, kept], out[1, kept] = commoner, rarer
    return kept + 1


@helper
def _add_best_splits(supports: OutInts, out: OutTable, start: int) -> int:
    """Write the splits that no other outdoes from `start`, given each subset's support. Returns where they stop."""
    whole, stop = len(supports) - 1, start
    # Each split is packed, so that the highest has the commonest part, and beside that the commonest other part.
    left, best = 0, 0
    for part in range(1, len(supports) // 2):
        one, other = signed(supports[unsigned(part)]), signed(supports[unsigned(whole - part)])
        packed = max(one, other) << 32 | min(one, other)
        out[0, unsigned(start + left)], left, best = packed, left + 1, max(best, packed)
    while left:
        rarer, count, chosen, left, best = best & 0xFFFFFFFF, left, best, 0, 0
        # The splits that the chosen one does not outdo stay, without a branch that could be mispredicted.
        for at in range(count):
            packed = out[0, unsigned(start + at)]
            stays = (packed & 0xFFFFFFFF) > rarer
            out[0, unsigned(start + left)], left, best = packed, left + stays, max(best, packed * stays)
        out[1, stop], stop = chosen, stop + 1
    for at in range(start, stop):
        out[0, at], out[1, at] = out[1, at] >> 32, out[1, at] & 0xFFFFFFFF
    return stop


@kernel
def remember(itemsets: Rows, supports: Longs, first_row: int, memo: Memo) -> None:
    """Note the supports of itemsets from this row on, until half of the memo is used."""
    for row in range(first_row, len(supports)):
        itemset = itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]]
        if 2 * (memo.used[0] + len(itemset)) > len(memo.keys):
            return
        memo.supports[_node(memo, itemset)] = supports[row]


@kernel
def list_splits(
    itemsets: Rows,
    thorough: Flags,
    first_row: int,
    lookup: Lookup,
    memo: Memo,
    scratch: Scratch,
    counts: OutLongs,
    out: OutTable,
) -> tuple[int, int]:
    """List the splits of each itemset that no other outdoes in both supports, and put their number in `counts`.

    Where `thorough` is false, only single items are split off. Returns the row to go on from, and the number of
    splits. It stops before the memo is three quarters full.
    """
    written = work = 0
    before = itemsets.values[:0]
    for row in range(first_row, len(counts)):
        itemset = itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]]
        length, start = len(itemset), written
        nodes, splits = (1 << length, 1 << (length - 1)) if thorough[row] else (length * length, length)
        if work > _BUDGET or 4 * (memo.used[0] + nodes) > 3 * len(memo.keys) or written + splits > out.shape[1]:
            return row, written
        if length == 2:
            one, other = _item_support(itemset[0], lookup), _item_support(itemset[1], lookup)
            written = _add_split(one, other, out, start, written)
        elif length > 2 and thorough[row]:
            work += _find_all_subsets(itemset, before, lookup, memo, scratch)
            before, written = itemset, _add_best_splits(scratch.supports[:nodes], out, start)
        elif length > 2:
            rest = scratch.items[: length - 1]
            for left_out in range(length):
                for place in range(length - 1):
                    rest[place] = itemset[place + (place >= left_out)]
                node = _node(memo, rest)
                if not memo.supports[node]:
                    memo.supports[node], spent = find_itemset(rest, lookup, False)
                    work += spent
                written = _add_split(memo.supports[node], _item_support(itemset[left_out], lookup), out, start, written)
            work += 8 * nodes
        counts[row] = written - start
    return len(counts), written
