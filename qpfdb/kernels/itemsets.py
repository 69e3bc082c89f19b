"""Loops over given itemsets: counting them, finding them, and finding their supersets."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.core.patterns import SUPPORT
from qpfdb.kernels.instructions import popcount, trailing_zeros
from qpfdb.kernels.jit import (
    ONE,
    ZERO,
    Flags,
    Ints,
    Longs,
    OutFlags,
    OutInts,
    OutLongs,
    OutRows,
    OutTable,
    OutWords,
    Rows,
    Words,
    helper,
    kernel,
    signed,
    unsigned,
)
from qpfdb.kernels.layout import first_at_least
from qpfdb.kernels.periods import add_occurrences

_BUDGET = 50_000_000


class Lookup(NamedTuple):
    """What finds an itemset's transactions. Items are ranks by falling support, and the first ones have bitsets."""

    tidlists: Rows
    bitsets: Words
    # Room for one bitset, and for one more than the window's positions.
    common: OutWords
    positions: OutInts


class ItemLists(NamedTuple):
    """For each item, the kept itemsets of one group that hold it."""

    starts: Longs
    ends: OutLongs
    rows: OutInts
    # A bit for each item of that row, modulo 64.
    signatures: OutWords
    # The group that each item's list belongs to.
    groups: OutLongs


@helper
def is_held(item: int, tid: int, lookup: Lookup) -> bool:
    """Whether the transaction at this position holds the item."""
    (tid_offsets, tids), words = lookup.tidlists, len(lookup.common)
    if item * words < len(lookup.bitsets):
        return lookup.bitsets[unsigned(item * words + (tid >> 6))] >> unsigned(tid & 63) & ONE == ONE
    found = first_at_least(tids, tid_offsets[item], tid_offsets[item + 1], tid)
    return found < tid_offsets[item + 1] and tids[found] == tid


@helper
def find_itemset(itemset: Ints, lookup: Lookup, listing: bool) -> tuple[int, int]:
    """An itemset's support, and the work that took. With `listing`, its positions are left in the lookup."""
    (tid_offsets, tids), bitsets, common, positions = lookup
    words = len(common)
    with_bits = len(bitsets) // words
    rarest = 0
    for item in itemset:
        rarest = max(rarest, item)
    own = tids[tid_offsets[rarest] : tid_offsets[rarest + 1]]
    count = 0
    if rarest < with_bits and words < 8 * len(own):
        for at in range(words):
            common[at] = ~ZERO
        for item in itemset:
            bits = bitsets[item * words : (item + 1) * words]
            for at in range(words):
                common[at] &= bits[at]
        for at in range(words if listing else 0):
            word = common[at]
            while word:
                positions[unsigned(count)] = (at << 6) + trailing_zeros(word)
                word &= word - ONE
                count += 1
        for at in range(0 if listing else words):
            count += popcount(common[at])
        return count, words * len(itemset) + 4 * count * listing
    for tid in own:
        present = True
        for item in itemset:
            present = item == rarest or is_held(item, tid, lookup)
            if not present:
                break
        positions[unsigned(count)] = tid
        count += present
    return count, 8 * len(own)


@kernel
def recount(itemsets: Rows, first_row: int, lookup: Lookup, ticks: Longs, max_period: int, table: OutTable) -> int:
    """Add each itemset's occurrences to its open counts, and return the row to go on from.

    With `max_period` 0, only the support is counted.
    """
    work = 0
    for row in range(first_row, len(itemsets.offsets) - 1):
        if work > _BUDGET:
            return row
        count, spent = find_itemset(
            itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]], lookup, max_period > 0
        )
        work += spent
        table[SUPPORT, row] += count
        if max_period:
            add_occurrences(lookup.positions[:count], ticks, max_period, table[:, row])
    return len(itemsets.offsets) - 1


@kernel
def list_positions(itemsets: Rows, lookup: Lookup, out: OutRows) -> None:
    """Write the positions that hold each itemset. `out` comes with its offsets."""
    for row in range(len(itemsets.offsets) - 1):
        count, _ = find_itemset(itemsets.values[itemsets.offsets[row] : itemsets.offsets[row + 1]], lookup, True)
        own = out.values[out.offsets[row] : out.offsets[row + 1]]
        for at in range(min(count, len(own))):
            own[at] = lookup.positions[at]


@helper
def _slot(itemset: Ints, offsets: Longs, items: Ints, slots: Ints) -> int:
    """The slot of the hash table that holds this itemset's row, or the empty one where it would go."""
    code = ZERO
    for item in itemset:
        code = (code ^ unsigned(item + 1)) * unsigned(0x5851F42D4C957F2D)
        code ^= code >> unsigned(29)
    mask = len(slots) - 1
    slot = signed(code >> unsigned(33)) & mask
    while slots[slot] >= 0:
        start = offsets[slots[slot]]
        same = offsets[slots[slot] + 1] - start == len(itemset)
        for at in range(len(itemset) if same else 0):
            same &= items[unsigned(start + at)] == itemset[at]
        if same:
            break
        slot = (slot + 1) & mask
    return slot


@kernel
def index_rows(offsets: Longs, items: Ints, slots: OutInts) -> None:
    """Fill a hash table, which starts at -1 and is a power of two long, with each itemset's first row."""
    for row in range(len(offsets) - 1):
        slot = _slot(items[offsets[row] : offsets[row + 1]], offsets, items, slots)
        if slots[slot] < 0:
            slots[slot] = row


@kernel
def find_rows(offsets: Longs, items: Ints, slots: Ints, wanted_offsets: Longs, wanted: Ints, out: OutInts) -> None:
    """The indexed row that equals each wanted itemset, or -1."""
    for row in range(len(out)):
        out[row] = slots[_slot(wanted[wanted_offsets[row] : wanted_offsets[row + 1]], offsets, items, slots)]


@kernel
def mark_uncovered(
    itemsets: Rows, group_starts: Flags, first_row: int, lists: ItemLists, marks: OutLongs, keep: OutFlags
) -> int:
    """Keep each itemset that no earlier one of its group contains, and return the row to go on from.

    Rows come grouped, longest first. `marks` has an entry for each item, and starts at -1.
    """
    offsets, items = itemsets
    list_starts, list_ends, list_rows, list_signatures, list_groups = lists
    group = first_row
    while not group_starts[group]:
        group -= 1
    work = 0
    for row in range(first_row, len(keep)):
        if work > _BUDGET:
            return row
        group = row if group_starts[row] else group
        itemset = items[offsets[row] : offsets[row + 1]]
        signature, rarest = ZERO, itemset[0]
        for item in itemset:
            if list_groups[item] != group:
                list_groups[item], list_ends[item] = group, list_starts[item]
            if list_ends[item] - list_starts[item] < list_ends[rarest] - list_starts[rarest]:
                rarest = item
            signature |= ONE << unsigned(item & 63)
            marks[item] = row
        covered = False
        for at in range(list_ends[rarest] - 1, list_starts[rarest] - 1, -1):
            work += 1
            if not signature & ~list_signatures[unsigned(at)]:
                other = items[offsets[list_rows[at]] : offsets[list_rows[at] + 1]]
                shared = 0
                for item in other:
                    shared += marks[unsigned(item)] == row
                work += len(other)
                if shared == len(itemset):
                    covered = True
                    break
        keep[row] = not covered
        for item in itemset[: 0 if covered else len(itemset)]:
            list_rows[list_ends[item]], list_signatures[list_ends[item]] = row, signature
            list_ends[item] += 1
    return len(keep)
