"""The default miner: Eclat over bitsets."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from qpfdb.kernels import eclat as kernel
from qpfdb.kernels import eclat_arrays as arrays
from qpfdb.kernels.jit import LANES
from qpfdb.kernels.periods import RULER_SIZE
from qpfdb.miners.families import Families
from qpfdb.miners.measures import potential_items
from qpfdb.miners.narrowing import too_many_patterns
from qpfdb.miners.source import Source, bitsets_of, rows_of
from qpfdb.miners.workers import Threads, run_tasks
from qpfdb.model.criteria import NO_MAX_LENGTH, ResolvedCriteria
from qpfdb.model.patterns import SUPPORT, Patterns
from qpfdb.model.progress import without_progress
from qpfdb.model.ragged import Ints, Longs, Ragged, pooled
from qpfdb.model.ticks import Timeline

# An item in one transaction of every so many is searched on bitsets over the whole window.
_DENSE_SHARE = 4
TASKS_PER_THREAD = 8
_STEP_ROWS = 2**16
_PROBE_AFTER_SECONDS, _PROBE_SECONDS = 1.0, 2.0


@dataclass(frozen=True, eq=False)
class Problem:
    """What to search. Items are ranks into `items`, and `roots` has the measures of each."""

    items: Ints
    roots: Longs
    tidlists: Ragged
    size: int
    ticks: Longs
    settings: Longs

    def root_ranges(self, wanted: int) -> list[tuple[int, int]]:
        """The roots in about `wanted` ranges. A root's work grows with its support and with its rank."""
        first, count = max(int(self.settings[arrays.REQUIRED]) - 1, 0), len(self.items)
        work = np.cumsum(self.roots[SUPPORT, first:] * np.log2(np.arange(2, count - first + 2)))
        cuts = np.searchsorted(work, work[-1] * np.arange(1, wanted) / max(wanted, 1)) + first
        return list(pairwise(sorted({first, count, *cuts.tolist()})))


@dataclass(frozen=True, eq=False)
class Index:
    """A problem laid out for the search: bitsets for its first `dense` items, and rows for the rest."""

    problem: Problem
    dense: int
    bitsets: np.ndarray
    rows: Ragged
    places: Ints

    @classmethod
    def build(cls, problem: Problem, threads: int) -> Index:
        tidlists, size, count = problem.tidlists, problem.size, len(problem.items)
        dense = int(np.count_nonzero(problem.roots[SUPPORT] * _DENSE_SHARE >= size))
        # Closed and maximal searches look at rarer items too, so they need bitsets for all or none.
        if problem.settings[arrays.MODE] != arrays.EVERY and dense < count:
            dense = 0
        rows, places = rows_of(tidlists, size, threads) if dense < count else (Ragged.of([]), np.empty(0, np.int32))
        return cls(problem, dense, bitsets_of(tidlists.slice(0, dense), size, threads), rows, places)


@dataclass(frozen=True, eq=False)
class Task:
    """A range of roots, and how far their search has come."""

    index: Index
    state: Longs
    room: int = 1


def step(task: Task) -> tuple[Families, Task | None]:
    """Search for a moment. Nothing is kept between steps, so any thread or machine can take the next."""
    index, problem = task.index, task.index.problem
    count = len(problem.items)
    state = np.zeros(arrays.PATH + count + 2, np.int64)
    state[: len(task.state)] = task.state
    root = state[arrays.ROOT]
    size = problem.size if root < index.dense else int(problem.roots[SUPPORT, root])
    capacity = task.room * (4 * count + 256)
    offsets, fixed = pooled(_STEP_ROWS + 1, np.int64), pooled(_STEP_ROWS, np.int32)
    items, measures = pooled(12 * _STEP_ROWS + count, np.int32), pooled((len(problem.roots), _STEP_ROWS), np.int64)
    offsets[0] = 0
    status = kernel.search(
        problem.tidlists.offsets, problem.tidlists.values, index.places, index.rows.offsets, index.rows.values,
        index.bitsets, index.dense, problem.ticks, problem.items, problem.roots, problem.settings, state,
        pooled((count + 2, arrays.LEVEL_SIZE), np.int64),
        pooled((capacity, arrays.NODE_SIZE), np.int64),
        pooled(task.room * min(capacity * (size // 64 + 1), 2**22), np.uint64),
        pooled(capacity, np.int32),
        np.zeros(count, np.int32),
        pooled(task.room * 2 * min(size * count + LANES, 16 * size + 2**16), np.int32),
        pooled(2 * count + 1, np.int32),
        pooled(size + 1, np.int32),
        pooled(size + RULER_SIZE, np.int64),
        pooled(size // 64 + 1, np.uint64),
        offsets, items, fixed, measures,
    )  # fmt: skip
    rows = state[arrays.ROWS]
    found = Families.of(Patterns(Ragged(offsets[: rows + 1], items[: offsets[rows]]), measures[:, :rows]), fixed[:rows])
    if status == arrays.DONE:
        return found, None
    if rows < _STEP_ROWS // 2:
        found = deepcopy(found)  # A long search must not keep a nearly empty buffer for each step.
    state[arrays.ROWS] = state[arrays.WORK] = 0
    room = task.room * (2 if status == arrays.NEEDS_ROOM else 1)
    return found, replace(task, state=state[: arrays.PATH + state[arrays.SAVED_DEPTH] + 1].copy(), room=room)


class Eclat:
    """Vertical search over bitsets: the fastest, and it narrows as it searches."""

    def mine(self, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
        items, tidlists, roots, fewest_periods = potential_items(source, criteria)
        if criteria.require:
            # Only transactions with the required items count, so none is more frequent than they are.
            required = np.isin(items, criteria.require)
            if np.count_nonzero(required) < len(criteria.require):
                return
            items = items[np.argsort(~required, kind="stable")]
        if not len(items):
            return
        mode = _mode(criteria)
        settings = np.zeros(arrays.SETTINGS_SIZE, np.int64)
        settings[arrays.MIN_COUNT], settings[arrays.MAX_LENGTH] = criteria.min_count, criteria.max_length
        settings[arrays.REQUIRED], settings[arrays.MODE] = len(criteria.require), mode
        ticks = np.empty(0, np.int64)
        if source.timeline is not None and criteria.max_period is not None:
            ticks, settings[arrays.SPAN] = source.timeline.ticks, source.timeline.span
            settings[arrays.MAX_PERIOD], settings[arrays.FEWEST_PERIODS] = criteria.max_period, fewest_periods
            settings[[arrays.RATIO_TOP, arrays.RATIO_BOTTOM]] = criteria.min_ratio.as_integer_ratio()
        problem = Problem(items, roots, tidlists, source.size, ticks, settings)
        probe_at = time.monotonic() + _PROBE_AFTER_SECONDS if mode == arrays.EVERY and not criteria.top else math.inf
        for number, found in self.search(problem, criteria.threads):
            if time.monotonic() > probe_at:
                probe_at = math.inf
                with without_progress():
                    _refuse_explosion(problem, criteria)
            if mode == arrays.CLOSED and criteria.max_length < NO_MAX_LENGTH:
                # Of a family that outgrows the limit, just the longest members have no superset left.
                found = found.within(np.minimum(found.longest, criteria.max_length), NO_MAX_LENGTH)
            yield replace(found, reduced=mode == arrays.MAXIMAL or not criteria.maximal, task=number)

    def search(self, problem: Problem, threads: int) -> Iterator[tuple[int, Families]]:
        index = Index.build(problem, threads)
        workers = Threads(threads, len(problem.tidlists.values) * min(len(problem.items), 8))
        # Each task costs a fraction of a millisecond in Python, which shows in all but large searches.
        ranges = problem.root_ranges(workers.count * (TASKS_PER_THREAD if problem.size > 200_000 else 3))
        return run_tasks(workers, step, (Task(index, np.array(roots)) for roots in ranges), len(ranges))


def _refuse_explosion(problem: Problem, criteria: ResolvedCriteria) -> None:
    """Try for a moment to prove that there are too many patterns, which counting on long bitsets is slow to do."""
    settings = problem.settings.copy()
    settings[arrays.GREEDY], settings[arrays.MAX_PERIOD] = True, 0
    if criteria.max_period is not None and criteria.min_ratio:
        # Only so many long periods fit in the window, so enough occurrences meet the ratio for certain.
        timeline = Timeline(problem.ticks, int(settings[arrays.SPAN]))
        long_periods = timeline.span // (criteria.max_period + 1)
        if criteria.min_ratio == 1 and long_periods:
            return
        periods = math.ceil(long_periods / (1 - criteria.min_ratio or 1))
        while timeline.fewest_ticks(int(settings[arrays.MIN_COUNT])) + 1 < periods:
            settings[arrays.MIN_COUNT] += settings[arrays.MIN_COUNT] // 8 + 1
            if settings[arrays.MIN_COUNT] > problem.size:
                return
    deadline = time.monotonic() + _PROBE_SECONDS
    for length in range(len(criteria.require) + 1, min(criteria.max_length, len(problem.items)) + 1):
        settings[arrays.MAX_LENGTH], proved = length, 0
        for _, found in Eclat().search(replace(problem, settings=settings.copy()), criteria.threads):
            certain = found.rows.support >= settings[arrays.MIN_COUNT]
            proved += int(found.within(criteria.min_length, criteria.max_length).members[certain].sum())
            if proved > criteria.max_patterns:
                raise too_many_patterns(criteria)
            if time.monotonic() > deadline:
                return


def _mode(criteria: ResolvedCriteria) -> int:
    # A maximal pattern is closed. Finding it directly needs supersets to fail whenever a subset does.
    if criteria.maximal and criteria.max_period is None and criteria.max_length == NO_MAX_LENGTH:
        return arrays.MAXIMAL
    return arrays.CLOSED if criteria.closed or criteria.maximal else arrays.EVERY
