"""Counting and listing the members of pattern families."""

from __future__ import annotations

from typing import NamedTuple

from qpfdb.kernels.instructions import LANES, copy_lanes_with, lanes_below, popcount
from qpfdb.kernels.jit import ALL, Ints, Longs, OutInts, OutLongs, OutRows, Rows, helper, kernel, unsigned

# Counts stop here, far past any result that fits anywhere, so that sums of them cannot overflow.
COUNTLESS = 2**36


class FamilyRows(NamedTuple):
    """Families as kernels take them. See `miners.families.Families`."""

    items: Rows
    fixed: Ints
    shortest: Ints
    longest: Ints


class Listing(NamedTuple):
    """Room to list members in."""

    # Each item's place in name order, for all the rows.
    keys: OutInts
    # Four arrays, each as long as the longest row.
    scratch: OutInts
    # A partial member for each free item that has joined.
    stack: OutInts


@helper
def _binomial(total: int, chosen: int) -> int:
    ways = 1
    for step in range(min(chosen, total - chosen)):
        ways = ways * (total - step) // (step + 1)
        if ways >= COUNTLESS:
            return COUNTLESS
    return ways


@kernel
def count_members(families: FamilyRows, members: OutLongs, entries: OutLongs) -> None:
    """How many patterns each family has, and how many items those hold in all."""
    (offsets, _), fixed, shortest, longest = families
    for row in range(len(fixed)):
        free = offsets[row + 1] - offsets[row] - fixed[row]
        fewest, most = max(shortest[row] - fixed[row], 0), min(longest[row] - fixed[row], free)
        count = total = 0
        if fewest == 0 and most == free and free < 30:
            count = 1 << free
            total = count * fixed[row] + (count >> 1) * free
        else:
            for chosen in range(fewest, most + 1):
                ways = _binomial(free, chosen)
                count = min(count + ways, COUNTLESS)
                total = min(total + ways * (fixed[row] + chosen), COUNTLESS)
        members[row] = count
        entries[row] = total


@helper
def _insert(target: OutInts, at: int, source: Ints, start: int, length: int, place: int, item: int) -> None:
    """Copy a row, with `item` put in at `place`."""
    copy_lanes_with(target, at, source, start, place, item)
    done = LANES
    while done <= length:
        carried = item if place >= done else source[unsigned(start + done - 1)]
        copy_lanes_with(target, at + done, source, start + done, max(place - done, 0), carried)
        done += LANES


@helper
def _place_by_name(keys: Ints, start: int, length: int, at: int) -> int:
    """How many of a row's items come before this one. Counting smaller keys has no branch to mispredict."""
    key, last = keys[unsigned(start + at)], (length - 1) & -LANES
    place = popcount(lanes_below(keys, start + last, key) & ~(ALL << unsigned(length - last)))
    while last:
        last -= LANES
        place += popcount(lanes_below(keys, start + last, key))
    return place


@kernel
def list_members(families: FamilyRows, name_ranks: Ints, room: Listing, out: OutRows, out_families: OutInts) -> None:
    """Write every member with its items in name order, and the row of its family.

    Free items join from the last name to the first, so each has one place in every member that gets it.
    """
    (offsets, items), fixed, shortest, longest = families
    keys, scratch, stack = room
    out_offsets, out_items = out
    stride = len(scratch) // 4
    ordered, free_items, places, untried = scratch, scratch[stride:], scratch[2 * stride :], scratch[3 * stride :]
    for at in range(len(items)):
        keys[at] = name_ranks[unsigned(items[at])]
    written = end = 0
    out_offsets[0] = 0
    for row in range(len(fixed)):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        if fixed[row] == length:
            # In sparse data most families have no free item, and so just one member.
            for at in range(length):
                out_items[unsigned(end + _place_by_name(keys, start, length, at))] = items[unsigned(start + at)]
            if shortest[row] <= length <= longest[row]:
                end += length
                out_families[unsigned(written)] = row
                written += 1
                out_offsets[unsigned(written)] = end
            continue
        for at in range(length):
            # Each item is doubled, plus 1 if it is fixed.
            marked = 2 * items[unsigned(start + at)] + (at < fixed[row])
            ordered[unsigned(_place_by_name(keys, start, length, at))] = marked
        base = free = 0
        for at in range(length):
            item, is_fixed = ordered[at] >> 1, ordered[at] & 1
            stack[unsigned(base)] = out_items[unsigned(end + base)] = free_items[unsigned(free)] = item
            places[unsigned(free)] = base
            base += is_fixed
            free += 1 - is_fixed
        fewest, most = shortest[row] - base, min(longest[row] - base, free)
        if fewest <= 0 <= most:
            end += base
            out_families[unsigned(written)] = row
            written += 1
            out_offsets[unsigned(written)] = end
        depth = 0 if most >= max(fewest, 1) else -1
        untried[0] = free
        while depth >= 0:
            chosen = untried[unsigned(depth)] - 1
            if chosen < max(0, fewest - depth - 1):
                depth -= 1
                continue
            untried[unsigned(depth)] = chosen
            place, item = places[unsigned(chosen)], free_items[unsigned(chosen)]
            if depth + 1 >= fewest:
                _insert(out_items, end, stack, depth * stride, base + depth, place, item)
                end += base + depth + 1
                out_families[unsigned(written)] = row
                written += 1
                out_offsets[unsigned(written)] = end
            if chosen and depth + 1 < most:
                _insert(stack, (depth + 1) * stride, stack, depth * stride, base + depth, place, item)
                depth += 1
                untried[unsigned(depth)] = chosen


@kernel
def copy_to_members(values: Longs, families: Ints, out: OutLongs) -> None:
    """Give each member its family's value."""
    for member in range(len(out)):
        out[member] = values[unsigned(families[member])]
