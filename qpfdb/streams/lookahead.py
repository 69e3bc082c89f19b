"""Mining a group of consecutive windows with one search, when their transactions are all stored already.

What is frequent in any of the windows has at least the lowest of their minimum counts in their union. One search of
the union finds those *candidates*, and one pass over them counts each in every window. Later groups are mined on
other threads while the present one is written.
"""

from __future__ import annotations

import contextvars
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import COUNTS, PatternTable
from qpfdb.core.picked import Picked
from qpfdb.core.ragged import Longs, Ragged, pooled
from qpfdb.core.records import Snapshot
from qpfdb.core.selection import Selection
from qpfdb.counting.counter import NO_TICKS, Counter, thresholds_of
from qpfdb.counting.population import Population
from qpfdb.counting.source import Source
from qpfdb.kernels.jit import as_rows
from qpfdb.kernels.periods import LAST_TICK
from qpfdb.kernels.windows import Found, Room, Windows, count_in_windows
from qpfdb.miners.engine import Method
from qpfdb.runs.searching import Search
from qpfdb.streams.tracked import frequent_itemsets, items_in, reported

MIN_WINDOWS, MAX_WINDOWS = 3, 32
# A union is at most so many times as long as its first window. A longer one would have many more candidates.
MAX_GROWTH = 1.25
# A group has at most so many candidates times windows, which bounds its memory.
MAX_CELLS = 3_000_000
# So many groups are mined while one is written.
_GROUPS_AHEAD = 2

Step = tuple[Snapshot, Selection]
# Gives the snapshots that follow this one, as far as their transactions are held in memory.
Forecast = Callable[[Snapshot], Iterator[Step]]


class _Counted(NamedTuple):
    """A group's candidates, their items, and those that qualify in each window."""

    candidates: Ragged
    items: Longs
    tables: list[PatternTable]


class _Group(NamedTuple):
    steps: Sequence[Step]
    spans: Sequence[int]
    # Gives None if the union has too many candidates.
    result: Callable[[], _Counted | None]

    def place_of(self, snapshot: Snapshot, selection: Selection) -> int | None:
        place = snapshot.snapshot - self.steps[0][0].snapshot
        return place if 0 <= place < len(self.steps) and self.steps[place][1] == selection else None


class Lookahead:
    def __init__(self, method: Method) -> None:
        self._method, self._most_windows = method, MAX_WINDOWS
        self._groups: deque[_Group] = deque()
        self._workers: ThreadPoolExecutor | None = None

    def patterns(
        self, search: Search, snapshot: Snapshot, criteria: ResolvedCriteria, forecast: Forecast
    ) -> Iterable[PatternTable] | None:
        """The snapshot's patterns, or None if its window is better mined alone."""
        groups, is_new = self._groups, not self._groups
        while groups and groups[0].place_of(snapshot, search.selection) is None:
            groups.popleft()
            is_new = True
        if not groups:
            self._start(search, criteria, chain([(snapshot, search.selection)], forecast(snapshot)))
        if not groups:
            return None
        while is_new and len(groups) <= _GROUPS_AHEAD:
            is_new = self._start(search, criteria, forecast(groups[-1].steps[-1][0]))
        group, place = groups[0], snapshot.snapshot - groups[0].steps[0][0].snapshot
        if (counted := group.result()) is None:
            self._most_windows = len(group.steps) // 2
            groups.clear()
            return None
        population = search.population.of_items(counted.items, group.spans[place])
        found = list(reported(counted.tables[place], self._method, population, criteria))
        if len(counted.candidates) > 16 * sum(map(len, found)) + 20_000:
            # A search of one window can leave out most of these candidates.
            self._most_windows = 0
        if (snapshot.snapshot, len(groups)) == (group.steps[-1][0].snapshot, 1):
            groups.clear()  # The stream may now wait for a long time.
        return found

    def _start(self, search: Search, criteria: ResolvedCriteria, upcoming: Iterable[Step]) -> bool:
        """Start on a group of the first of these windows, and say whether there were enough for one."""
        steps: list[Step] = []
        for step in islice(upcoming, self._most_windows):
            first, last = (steps[0] if steps else step)[0].window, step[0].window
            if last.first_tid > first.last_tid or last.last_tid - first.first_tid >= MAX_GROWTH * len(first):
                break
            steps.append(step)
        if len(steps) < MIN_WINDOWS:
            return False
        source, windows, spans = _read_union(search, [snapshot for snapshot, _ in steps])
        count = partial(_count, source, windows, criteria)
        self._groups.append(_Group(steps, spans, self._submit(count).result if search.threads > 1 else cache(count)))
        return True

    def _submit(self, count: Callable[[], _Counted | None]) -> Future[_Counted | None]:
        # The search waits for the shared pool's threads, so it must not occupy one of them.
        self._workers = self._workers or ThreadPoolExecutor(_GROUPS_AHEAD, "qpfdb-lookahead")
        return self._workers.submit(contextvars.copy_context().run, count)


def _read_union(search: Search, snapshots: Sequence[Snapshot]) -> tuple[Source, Windows, list[int]]:
    """The source of all the snapshots' windows, where each lies in it, and how many ticks each spans."""
    ledger, skip_idle, windows = search.ledger, search.criteria.skip_idle, [each.window for each in snapshots]
    union = replace(windows[0], last_tid=windows[-1].last_tid, end=windows[-1].end)
    source = ledger.source(search.selection.over(union), search.unit, skip_idle)
    bounds = np.array([*(each.first_tid for each in windows), *(each.last_tid + 1 for each in windows)])
    bounds -= union.first_tid
    before, spans = np.zeros((2, len(windows)), np.int64)
    if source.timeline is not None and search.unit is not None:
        for place, window in enumerate(windows):
            own = ledger.timeline(window, search.unit, skip_idle)
            before[place], spans[place] = source.timeline.ticks[bounds[place]] - own.ticks[0], own.span
    min_counts = np.array([each.min_count for each in snapshots])
    return source, Windows(bounds, min_counts, before, before + spans), spans.tolist()


def _count(source: Source, windows: Windows, criteria: ResolvedCriteria) -> _Counted | None:
    source, count = Population.of(source, None).shared_source, len(windows.min_counts)
    criteria, untimed = replace(criteria, min_count=int(windows.min_counts.min())), replace(source, timeline=None)
    try:
        candidates = frequent_itemsets(untimed, criteria, criteria.min_count, None, MAX_CELLS // count).items
    except LimitError:
        return None
    if not len(candidates):
        return _Counted(candidates, items_in(candidates), [PatternTable.none(source.timeline is not None)] * count)
    items = items_in(candidates)
    ranked, lookup = Counter(source, items.astype(np.int32), None).prepared(candidates)
    roots, words = np.maximum.reduceat(ranked.values, ranked.offsets[:-1]), np.diff(lookup.tidlists.offsets) // 64 + 1
    # On dense data, a search of each window shares more work between patterns than counting them one by one does.
    if words[roots] @ ranked.lengths > count * (32 * int(lookup.tidlists.offsets[-1]) + 256 * len(candidates)):
        return None
    thresholds = thresholds_of(source, criteria)._replace(span=int(windows.last_ticks.max()))
    kinds, ticks = (1, NO_TICKS) if source.timeline is None else (COUNTS, source.timeline.ticks)
    found = Found(
        np.zeros(count, np.int64), *(pooled((rows, len(candidates)), np.int64) for rows in (count, count * kinds))
    )
    order = np.argsort(roots, kind="stable")
    count_in_windows(as_rows(ranked), roots, order, lookup, windows, ticks, thresholds, _room(words, count), found)
    tables = [
        PatternTable.counted(Picked(candidates, rows[:size]), counts[:, :size])
        for size, rows, counts in zip(found.sizes, found.rows, np.split(found.counts, count), strict=True)
    ]
    return _Counted(candidates, items, tables)


def _room(words: Longs, windows: int) -> Room:
    """For items whose bitsets, as roots, have so many words. A root needs one for itself and each item before it."""
    return Room(
        made_for=np.full(len(words), -1, np.int32),
        bits=np.empty((words * np.arange(1, len(words) + 1)).max(), np.uint64),
        common=np.empty(words.max(), np.uint64),
        before=np.empty(words.max(), np.int32),
        root_places=np.empty(2 * windows, np.int32),
        places=np.empty(2 * windows, np.int32),
        sums=np.empty((windows + 2, LAST_TICK + 1), np.int64),
        origin=np.zeros(1, np.int32),
        opening=np.empty(1, np.int64),
    )
