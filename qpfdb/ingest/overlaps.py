"""Where a file without labels repeats one that was read before, and how sure that is.

Equal baskets are common, so only a stretch of transactions in the same order is evidence. It is looked for at the start
of each of the two files and, to notice an edited copy, at a few places further in.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qpfdb.core.ragged import Longs, Mask
from qpfdb.core.ticks import DAY
from qpfdb.core.transactions import Transactions
from qpfdb.ingest.marks import common_start, found_in
from qpfdb.ingest.spill import KeptColumn

# So many different transactions in the same order are no coincidence, and so many are unlikely to be one.
_CERTAIN, _SUSPECT = 20, 3
_FILTER_STEPS, _CANDIDATES = 32, 4
_COUNTED_AT_ONCE = 2**16


class FileRows:
    """The marks and any times of the transactions that were read from one file."""

    def __init__(self, labelled: bool) -> None:
        self.marks, self.labelled = KeptColumn(), labelled
        self.times: KeptColumn | None = None

    def append(self, new: Transactions, marks: Longs, rows: Longs) -> None:
        """Add these rows of `new`, which has these marks."""
        self.marks.append(marks[rows])
        if new.times is not None and not self.labelled:  # Labels make them needless.
            self.times = self.times or KeptColumn()
            self.times.append(new.times[rows])


@dataclass(frozen=True)
class Overlap:
    """The file's rows `start` to `stop` are a source's from `position`. If `is_whole`, nothing beside them differs."""

    source_id: int
    position: int
    start: int
    stop: int
    is_whole: bool
    is_certain: bool


def find(marks: Longs, times: KeptColumn | None, earlier: dict[int, Longs]) -> list[Overlap]:
    """The overlaps that are unlikely to be coincidences, longest first. `earlier` has each source's marks."""
    found, firsts = set(), np.array([old[0] for old in earlier.values()], np.int64)
    probes = _probes(len(marks))
    for (source_id, old), starts_inside in zip(earlier.items(), np.isin(firsts, marks), strict=True):
        pairs = {(start, position) for start in probes for position in _places(marks[start:], old)}
        pairs |= {(start, 0) for start in (_places(old, marks) if starts_inside else ())}
        found |= {_judged(marks, times, source_id, old, start, position) for start, position in pairs}
    return sorted(filter(None, found), key=lambda each: (each.start - each.stop, -each.source_id, each.position))


def covered(size: int, found: Sequence[Overlap]) -> Mask:
    """Which of a file's rows are in these overlaps."""
    rows = np.zeros(size, np.bool_)
    for each in found:
        rows[each.start : each.stop] = True
    return rows


def in_doubt(marks: Longs, old: Longs, doubts: Sequence[Overlap]) -> tuple[Mask, bool]:
    """The rows that may repeat the earlier file with the marks `old`, and whether the file may be a version of it."""
    recurring = found_in(marks, old)
    # An export that begins earlier or later than another is no new version of it.
    is_shifted = any(bool(each.start) != bool(each.position) for each in doubts)
    is_version = 0 < len(old) <= 2 * int(recurring.sum()) and not is_shifted
    return covered(len(marks), doubts) | (recurring & (is_version or not doubts)), is_version


def among(files: Sequence[FileRows]) -> Iterator[list[Overlap]]:
    """For each file, its overlaps with the earlier ones, whose numbers stand for source ids."""
    for file, others in zip(files, _worth_comparing(files), strict=True):
        earlier = {other: files[other].marks.whole() for other in sorted(others)}
        yield find(file.marks.whole(), file.times, earlier) if earlier else []


def _worth_comparing(files: Sequence[FileRows]) -> list[set[int]]:
    """For each file, the earlier ones that it may overlap. Comparing every pair would take quadratic time."""
    owners: dict[int, set[int]] = {}
    for number, file in enumerate(files):
        probes = np.array(sorted(_probes(len(file.marks))))
        for first, keys in _keys(file):
            for key in keys[probes[(first <= probes) & (probes < first + len(keys))] - first].tolist():
                owners.setdefault(key, set()).add(number)
    wanted, related = np.array(sorted(owners), np.int64), [set[int]() for _ in files]
    for number, file in enumerate(files if owners else ()):
        for _, keys in _keys(file):
            for key in np.unique(keys[wanted.take(wanted.searchsorted(keys), mode="clip") == keys]).tolist():
                for other in owners[key] - {number}:
                    related[max(number, other)].add(min(number, other))
    return related


def _keys(file: FileRows) -> Iterator[tuple[int, Longs]]:
    """A hash of the shortest overlap that could start at each row, in parts. Without times that takes two rows."""
    last = np.empty(0, np.int64)
    for first, marks in file.marks.parts_from(0):
        if file.times is None:
            first, marks = first - len(last), np.concatenate([last, marks])
            last, marks = marks[-1:], 3 * marks[:-1] + marks[1:]
        yield first, marks


def _probes(size: int) -> set[int]:
    return {size * quarter // 4 for quarter in range(4)}


def _places(opening: Longs, within: Longs) -> Iterator[int]:
    """The likeliest places for the start of `opening`: where it goes on longest, or until `within` ends."""
    places = np.flatnonzero(within == opening[0])
    for step in range(1, min(len(opening), _FILTER_STEPS)):
        if len(places) <= 1:
            break
        if places[-1] + step == len(within):
            yield int(places[-1])
            places = places[:-1]
        places = places[within[places + step] == opening[step]]
    yield from places[:_CANDIDATES].tolist()


def _count_distinct(marks: Longs) -> int:
    """Exact up to _CERTAIN. A long stretch is seldom read to its end."""
    distinct = marks[:0]
    for start in range(0, len(marks), _COUNTED_AT_ONCE):
        if len(distinct := np.union1d(distinct, marks[start : start + _COUNTED_AT_ONCE])) >= _CERTAIN:
            break
    return len(distinct)


def _judged(
    marks: Longs, times: KeptColumn | None, source_id: int, old: Longs, start: int, position: int
) -> Overlap | None:
    back = common_start(marks[:start][::-1], old[:position][::-1])
    start, position = start - back, position - back
    length = common_start(marks[start:], old[position:])
    stop, distinct = start + length, _count_distinct(marks[start : start + length])
    if start and position:
        return Overlap(source_id, position, start, stop, False, True) if distinct >= _CERTAIN else None
    ends_file, ends_source = stop == len(marks), position + length == len(old)
    has_grown = start == position == 0 and ends_source
    is_certain = distinct >= _CERTAIN or (has_grown and length >= _CERTAIN)
    if times is None:
        at_an_edge = (start == 0 and ends_source) or (position == 0 and ends_file)
        is_suspect = (has_grown and length > 1) or (at_an_edge and distinct >= _SUSPECT)
    else:
        is_certain |= bool(times[start] != times[stop - 1])
        has_time_of_day = bool(times[start] % DAY)
        is_suspect = (ends_file or ends_source) and (has_grown or has_time_of_day or distinct >= _SUSPECT)
    if not (is_certain or is_suspect):
        return None
    return Overlap(source_id, position, start, stop, ends_file or ends_source, is_certain)
