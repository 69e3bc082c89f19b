"""Eclat's search as independent, resumable tasks."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import accumulate, count, pairwise

import numpy as np

from qpfdb.core.patterns import COUNTS, SUPPORT
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Ints, Longs, Ragged, pooled
from qpfdb.counting.source import bitsets_of, rows_of
from qpfdb.counting.workers import Threads
from qpfdb.kernels import DONE, NEEDS_ROOM
from qpfdb.kernels import eclat as kernel
from qpfdb.kernels import eclat_arrays as arrays
from qpfdb.kernels.bit_periods import GAPS_SIZE, Ruler
from qpfdb.kernels.bitsets import padded
from qpfdb.kernels.instructions import LANES
from qpfdb.kernels.jit import as_rows
from qpfdb.kernels.periods import Thresholds
from qpfdb.miners.families import Families, room_for_families

# An item in one transaction of every so many is searched on bitsets over the whole window.
_DENSE_SHARE = 4
TASKS_PER_THREAD = 2
_STEP_ROWS = 2**16
_STEP_WORK = 100_000_000
_NO_SAMPLE = arrays.Sample(0, np.empty(0), np.empty(0))
# A thread keeps a workspace up to this size for its next step.
_KEPT_BYTES = 48 * 2**20


@dataclass(frozen=True, eq=False)
class Problem:
    """What to search. Items are ranks into `items`, and `roots` has the counts of each."""

    items: Ints
    roots: Longs
    tidlists: Ragged
    size: int
    ticks: Longs
    thresholds: Thresholds
    goal: arrays.Goal
    # The roots whose patterns are wanted.
    wanted: range

    def root_ranges(self, wanted: int) -> list[tuple[int, int]]:
        """The roots in about `wanted` ranges. A root's work grows with its support and with its rank."""
        first, count = max(self.goal.required - 1, self.wanted.start), self.wanted.stop
        work = np.cumsum(self.roots[SUPPORT, first:count] * np.log2(np.arange(first, count) - self.goal.required + 3))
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
        if problem.goal.mode != arrays.EVERY and dense < count:
            dense = 0
        rows, places = rows_of(tidlists, size, threads) if dense < count else (Ragged.of([]), np.empty(0, np.int32))
        return cls(problem, dense, bitsets_of(tidlists.slice(0, dense), size, threads), rows, places)


@dataclass(frozen=True, eq=False)
class Task:
    """A range of roots, and how far their search has come."""

    index: Index
    state: Longs
    room: int = 1
    # For its next step.
    budget: int = _STEP_WORK

    @property
    def roots(self) -> int:
        return int(self.state[arrays.STOP_ROOT] - self.state[arrays.ROOT])

    def halves(self) -> list[Task]:
        """The task in two, if it has more than one root."""
        if self.roots < 2:
            return [self]
        first, middle = self.state.copy(), self.state[arrays.ROOT] + self.roots // 2
        first[arrays.STOP_ROOT] = middle
        return [replace(self, state=first), replace(self, state=np.array([middle, self.state[arrays.STOP_ROOT]]))]


_workspaces = threading.local()


def _carved(kind: type[np.generic], *sizes: int) -> list[np.ndarray]:
    """Arrays of these sizes, valid until this thread's next step. Memory that is used again costs no page faults."""
    # Each array starts on a cache line.
    starts = [0, *accumulate(-(-size // 16) * 16 for size in sizes)]
    memory = getattr(_workspaces, kind.__name__, None)
    if memory is None or len(memory) < starts[-1]:
        memory = pooled(starts[-1], kind)
        if memory.nbytes <= _KEPT_BYTES:
            setattr(_workspaces, kind.__name__, memory)
    return [memory[start : start + size] for start, size in zip(starts, sizes, strict=False)]


def _search(task: Task, budget: int, sample: arrays.Sample) -> tuple[int, Longs, Families]:
    """Call the kernel for about `budget` steps. Returns its status, its state and what it found."""
    index, problem = task.index, task.index.problem
    count = len(problem.items)
    state = np.zeros(arrays.PATH + count + 2, np.int64)
    state[: len(task.state)] = task.state
    state[arrays.ROWS], state[arrays.WORK], state[arrays.PAUSE_AT] = 0, 0, budget
    root = state[arrays.ROOT]
    # In a partition with required items, a later root can have more transactions.
    size = problem.size if root < index.dense else int(problem.roots[SUPPORT, root : state[arrays.STOP_ROOT]].max())
    capacity, words = task.room * (8 * count + 1024), padded(size // 64 + 1)
    entries = task.room * min(size * count + LANES, 16 * size + 2**16)
    pool, levels, nodes, counts, slots, ticks, gaps, tick_ends, marks = _carved(
        np.int64,
        task.room * min((2 * count + 4) * words, 2**22),
        (count + 2) * arrays.LEVEL_SIZE,
        capacity,
        capacity * COUNTS if problem.thresholds.max_period else 0,
        (count + 1) * arrays.SLOT_SIZE,
        size,
        GAPS_SIZE,
        words,
        64,
    )
    pattern, perfect, companions, bits, positions, places = _carved(
        np.int32, count, count + 1, entries, entries, size + 1, size + LANES
    )
    tables = levels.reshape(-1, arrays.LEVEL_SIZE), nodes, counts.reshape(-1, COUNTS), slots.reshape(count + 1, -1)
    out = room_for_families(_STEP_ROWS, count, len(problem.roots))
    status = kernel.search(
        arrays.Items(problem.items, problem.roots, as_rows(problem.tidlists), index.dense, index.bitsets),
        arrays.Baskets(as_rows(index.rows), index.places, problem.ticks),
        problem.thresholds,
        problem.goal,
        state,
        arrays.Projection(np.zeros(count, np.int32), companions, bits, positions),
        arrays.Stack(*tables, pool.view(np.uint64), pattern, perfect),
        Ruler(ticks, gaps, tick_ends.view(np.uint64), marks.view(np.uint64), places),
        sample,
        out,
    )
    rows = int(state[arrays.ROWS])
    return status, state, Families.written(out, rows, rows < _STEP_ROWS // 4, int(state[arrays.WORK]))


def step(task: Task) -> tuple[Families, Task | None]:
    """Search for a moment. Nothing is kept between steps, so any thread or machine can take the next."""
    status, state, found = _search(task, task.budget, _NO_SAMPLE)
    if status == DONE:
        return found, None
    room = task.room * (2 if status == NEEDS_ROOM else 1)
    path = state[: arrays.PATH + state[arrays.SAVED_DEPTH] + 1].copy()
    return found, Task(task.index, path, room, min(2 * task.budget, _STEP_WORK))


def dive(index: Index, root: int, seed: int, budget: int) -> tuple[float, Families, np.ndarray]:
    """Sample the search under a root. Returns its estimated work, and families with how many each stands for."""
    for doublings in count():
        sample = arrays.Sample(seed, np.array([1.0, 0.0, 0.0]), np.empty(_STEP_ROWS))
        status, _, found = _search(Task(index, np.array([root, root + 1]), 2**doublings), budget, sample)
        if status != NEEDS_ROOM:
            break
    dives, work, projection = sample.totals
    return projection + work / dives, found, sample.weights[: len(found)] / dives


def search_here(index: Index, threads: int) -> Iterator[tuple[int, Families]]:
    """Search on this machine's threads, and yield what each step finds with the root that it started at.

    Each step costs a fraction of a millisecond in Python, so the threads start with one task each. A task that turns
    out to be long is then halved, for as long as a thread could run out of work.
    """
    problem = index.problem
    workers = Threads(threads, len(problem.tidlists.values) * min(len(problem.items), 8))
    ranges = problem.root_ranges(workers.tasks(1))
    roots = unfinished = ranges[-1][1] - ranges[0][0]
    running: deque[tuple[Task, Future[tuple[Families, Task | None]]]] = deque()

    def start(tasks: Iterable[Task]) -> None:
        running.extend((task, workers.submit(step, task)) for task in tasks)

    try:
        start(Task(index, np.array(pair), budget=_STEP_WORK // 8 if workers.count else _STEP_WORK) for pair in ranges)
        while running:
            task, future = running.popleft()
            found, rest = future.result()
            if rest is not None:
                start(rest.halves() if len(running) < TASKS_PER_THREAD * workers.count else [rest])
            unfinished -= task.roots - (rest.roots if rest else 0)
            progress("Mining", 1 - unfinished / roots)
            yield int(task.state[arrays.ROOT]), found
    finally:
        for _, future in running:
            future.cancel()
