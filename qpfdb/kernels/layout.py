"""Turning baskets into tidlists, tidlists into rows, and tidlists into bitsets."""

from __future__ import annotations

from qpfdb.kernels.instructions import trailing_zeros
from qpfdb.kernels.jit import (
    ONE,
    Ints,
    Longs,
    OutInts,
    OutLongs,
    OutRows,
    OutWords,
    Rows,
    Words,
    helper,
    kernel,
    unsigned,
)

# So many rows' cursors fit in the processor's cache.
BLOCK = 16384


@kernel
def count_items(offsets: Longs, items: Ints, start: int, stop: int, seen: OutInts, counts: OutLongs) -> None:
    """Count the baskets from `start` to `stop` that hold each item. `seen` starts at -1."""
    for position in range(start, stop):
        for at in range(unsigned(offsets[position]), unsigned(offsets[position + 1])):
            item = unsigned(items[at])
            counts[item] += seen[item] != position
            seen[item] = position


@kernel
def fill_tidlists(
    baskets: Rows, start: int, stop: int, seen: OutInts, cursors: OutLongs, out: OutInts, spare: int
) -> None:
    """Append each basket's position to its items' lists. `seen` starts at -1, or above `stop` to skip.

    What is skipped is written to `out[spare]`, which is quicker than a branch.
    """
    offsets, items = baskets
    for position in range(start, stop):
        for at in range(unsigned(offsets[position]), unsigned(offsets[position + 1])):
            item = unsigned(items[at])
            is_new, cursor = seen[item] < position, cursors[item]
            out[unsigned(spare + (cursor - spare) * is_new)] = position
            seen[item], cursors[item] = max(seen[item], position), cursor + is_new


@kernel
def mark_items(offsets: Longs, items: Ints, start: int, stop: int, item_count: int, table: OutWords) -> None:
    """Set each basket's bit for its items, in a table with a row of `item_count` words for each 64 baskets."""
    for position in range(start, stop):
        row, bit = table[(position >> 6) * item_count :], ONE << unsigned(position & 63)
        for at in range(unsigned(offsets[position]), unsigned(offsets[position + 1])):
            row[unsigned(items[at])] |= bit


@kernel
def list_marks(table: Words, item_count: int, items: Ints, offsets: Longs, out: OutInts) -> None:
    """The positions that the table marks for each of these items."""
    for number in range(len(items)):
        cursor = offsets[number]
        for row in range(len(table) // item_count):
            word = table[unsigned(row * item_count + items[number])]
            while word:
                out[unsigned(cursor)] = (row << 6) + trailing_zeros(word)
                word &= word - ONE
                cursor += 1


@helper
def first_at_least(values: Ints, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def fill_rows(
    tidlists: Rows, low: int, high: int, cursors: OutLongs, row_starts: OutLongs, rows: OutRows, places: OutInts
) -> None:
    """For positions `low` to `high`, list the tidlists that hold each, ascending. The rows' offsets start at 0.

    `places` gets, beside each tid, the place of that tidlist in that row. `cursors` and `row_starts` are scratch,
    with an entry for each tidlist and for each position of a block.
    """
    offsets, tids = tidlists
    ends, out = rows.offsets[1:], rows.values
    starts, stops = offsets[:-1], offsets[1:]
    filled = 0
    for item in range(len(starts)):
        cursors[item] = first_at_least(tids, starts[item], stops[item], low)
        filled += cursors[item] - starts[item]
    for block in range(low, high, BLOCK):
        limit = min(block + BLOCK, high)
        for item in range(len(starts)):
            for at in range(unsigned(cursors[item]), unsigned(stops[item])):
                if tids[at] >= limit:
                    break
                ends[unsigned(tids[at])] += 1
        for position in range(block, limit):
            length = ends[position]
            ends[position] = row_starts[position - block] = filled
            filled += length
        for item in range(len(starts)):
            cursor, stop = cursors[item], stops[item]
            while cursor < stop and tids[unsigned(cursor)] < limit:
                row = unsigned(tids[unsigned(cursor)])
                out[unsigned(ends[row])] = item
                places[unsigned(cursor)] = ends[row] - row_starts[row - unsigned(block)]
                ends[row] += 1
                cursor += 1
            cursors[item] = cursor


@kernel
def fill_bitsets(offsets: Longs, tids: Ints, words: int, out: OutWords) -> None:
    """Set each tidlist's bits in its own `words` words of `out`, which starts at 0."""
    for item in range(len(offsets) - 1):
        bits = out[item * words : (item + 1) * words]
        own = tids[offsets[item] : offsets[item + 1]]
        # Four stretches at once, or each update would wait for the one before it to reach memory.
        quarter = len(own) >> 2
        for at in range(quarter):
            for part in range(4):
                tid = unsigned(own[unsigned(at + part * quarter)])
                bits[tid >> unsigned(6)] |= ONE << (tid & unsigned(63))
        for at in range(4 * quarter, len(own)):
            bits[own[at] >> 6] |= ONE << unsigned(own[at] & 63)
