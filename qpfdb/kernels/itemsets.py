"""Loops over given itemsets: counting them, finding them, and finding their supersets."""

from __future__ import annotations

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
    OutTable,
    OutWords,
    Words,
    helper,
    kernel,
    signed,
    unsigned,
)
from qpfdb.kernels.layout import first_at_least
from qpfdb.kernels.periods import add_occurrences

_BUDGET = 50_000_000


@kernel
def recount(
    offsets: Longs,
    items: Ints,
    first_row: int,
    tid_offsets: Longs,
    tids: Ints,
    bitsets: Words,
    ticks: Longs,
    max_period: int,
    common: OutWords,
    positions: OutInts,
    table: OutTable,
) -> int:
    """Add each itemset's occurrences to its open measures, and return the row to go on from.

    Items are ranks by falling support, and the first ones have bitsets. `max_period` 0 counts only.
    """
    words = len(common)
    with_bits = len(bitsets) // words
    work = 0
    for row in range(first_row, len(offsets) - 1):
        if work > _BUDGET:
            return row
        itemset = items[offsets[row] : offsets[row + 1]]
        rarest = 0
        for item in itemset:
            rarest = max(rarest, item)
        own = tids[tid_offsets[rarest] : tid_offsets[rarest + 1]]
        count = 0
        if rarest < with_bits and words < 8 * len(own):
            work += words * len(itemset)
            for at in range(words):
                common[at] = ~ZERO
            for item in itemset:
                bits = bitsets[item * words : (item + 1) * words]
                for at in range(words):
                    common[at] &= bits[at]
            for at in range(words if max_period else 0):
                word = common[at]
                while word:
                    positions[unsigned(count)] = (at << 6) + trailing_zeros(word)
                    word &= word - ONE
                    count += 1
            for at in range(0 if max_period else words):
                count += popcount(common[at])
        else:
            work += 8 * len(own)
            for tid in own:
                present = True
                for item in itemset:
                    if item < with_bits:
                        present = bitsets[unsigned(item * words + (tid >> 6))] >> unsigned(tid & 63) & ONE == ONE
                    elif item != rarest:
                        found = first_at_least(tids, tid_offsets[item], tid_offsets[item + 1], tid)
                        present = found < tid_offsets[item + 1] and tids[found] == tid
                    if not present:
                        break
                positions[unsigned(count)] = tid
                count += present
        table[SUPPORT, row] += count
        if max_period:
            work += 4 * count
            add_occurrences(positions[:count], ticks, max_period, table, row)
    return len(offsets) - 1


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
    offsets: Longs,
    items: Ints,
    group_starts: Flags,
    first_row: int,
    list_starts: Longs,
    list_ends: OutLongs,
    list_rows: OutInts,
    list_signatures: OutWords,
    list_groups: OutLongs,
    marks: OutLongs,
    keep: OutFlags,
) -> int:
    """Keep each itemset that no earlier one of its group contains, and return the row to go on from.

    Rows come grouped, longest first. Each item lists the kept rows of the current group that hold it.
    """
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
