"""Counting and listing the members of pattern families."""

from __future__ import annotations

from qpfdb.kernels.jit import Ints, Longs, OutInts, OutLongs, helper, kernel, unsigned

# Counts stop here, far past any result that fits anywhere, so that sums of them cannot overflow.
COUNTLESS = 2**36


@helper
def _binomial(total: int, chosen: int) -> int:
    ways = 1
    for step in range(min(chosen, total - chosen)):
        ways = ways * (total - step) // (step + 1)
        if ways >= COUNTLESS:
            return COUNTLESS
    return ways


@kernel
def count_members(
    offsets: Longs, fixed: Ints, shortest: Ints, longest: Ints, members: OutLongs, entries: OutLongs
) -> None:
    """How many patterns each family has, and how many items those hold in all."""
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


@kernel
def list_members(
    offsets: Longs,
    items: Ints,
    fixed: Ints,
    shortest: Ints,
    longest: Ints,
    name_ranks: Ints,
    keys: OutLongs,
    scratch: OutInts,
    out_offsets: OutLongs,
    out_items: OutInts,
) -> None:
    """Write every member with its items in name order. `out_items` needs one spare entry."""
    room = len(keys)
    ordered, taken = scratch[:room], scratch[room : 2 * room]
    free_places, choice = scratch[2 * room : 3 * room], scratch[3 * room :]
    written = end = 0
    out_offsets[0] = 0
    for row in range(len(fixed)):
        start = offsets[row]
        length = offsets[row + 1] - start
        for at in range(length):
            keys[at] = name_ranks[unsigned(items[unsigned(start + at)])]
        # Counting smaller keys has no branch to mispredict, unlike a sort.
        for at in range(length):
            place = 0
            for other in range(length):
                place += keys[other] < keys[at]
            ordered[unsigned(place)] = items[unsigned(start + at)]
            taken[unsigned(place)] = at < fixed[row]
            free_places[at] = place
        places = free_places[fixed[row] : length]
        free = len(places)
        for chosen in range(max(shortest[row] - fixed[row], 0), min(longest[row] - fixed[row], free) + 1):
            for at in range(chosen):
                choice[at] = at
                taken[unsigned(places[at])] = 1
            while True:
                for at in range(length):
                    out_items[unsigned(end)] = ordered[at]
                    end += taken[at]
                written += 1
                out_offsets[unsigned(written)] = end
                # Step to the next combination.
                moving = chosen - 1
                while moving >= 0 and choice[unsigned(moving)] == free - chosen + moving:
                    taken[unsigned(places[unsigned(choice[unsigned(moving)])])] = 0
                    moving -= 1
                if moving < 0:
                    break
                following = choice[unsigned(moving)] + 1
                taken[unsigned(places[unsigned(following - 1)])] = 0
                for at in range(moving, chosen):
                    choice[unsigned(at)] = following + at - moving
                    taken[unsigned(places[unsigned(following + at - moving)])] = 1
