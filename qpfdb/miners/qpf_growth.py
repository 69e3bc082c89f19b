"""QPF-growth, the pattern-growth algorithm of Kiran and Kitsuregawa."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import SUPPORT, Patterns
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.kernels import NEEDS_ROOM, PAUSED
from qpfdb.kernels import qpf_tree as kernel
from qpfdb.miners.families import Families
from qpfdb.miners.measures import potential_items
from qpfdb.miners.source import Source
from qpfdb.miners.workers import Threads, run_tasks

_TASKS_PER_THREAD = 16
_STEP_ROWS = 2**14
# Both are counted in array entries.
_STEP_WORK = 8_000_000
_FIRST_ROOM = 2**18
# Nodes are numbered in 32 bits, and each occurrence of an item can make one.
_MAX_OCCURRENCES = 2**31 - 2


@dataclass(frozen=True, eq=False)
class Tree:
    """A window's QPF-tree, laid out as the kernel describes. Item `i` starts at `node_offsets[i]`."""

    nodes: Ints
    node_offsets: Longs
    tails: Ints

    @classmethod
    def build(cls, tidlists: Ragged, size: int) -> Tree:
        occurrences = len(tidlists.values)
        if occurrences > _MAX_OCCURRENCES:
            raise LimitError(
                f"qpf-growth takes at most {_MAX_OCCURRENCES:,} occurrences of items, and this run has "
                f"{occurrences:,}. Raise --min-support, or use the default miner."
            )
        nodes, children = np.zeros(2 * occurrences + 2, np.int32), np.zeros(occurrences + 1, np.int32)
        node_offsets, tails = np.ones(len(tidlists) + 1, np.int64), np.zeros(size, np.int32)
        for start, stop in _item_ranges(tidlists, occurrences // _STEP_WORK + 1):
            kernel.insert_items(tidlists.offsets, tidlists.values, start, stop, node_offsets, tails, children, nodes)
        return cls(nodes[: 2 * node_offsets[-1]], node_offsets, tails)


def tree_bytes(source: Source, criteria: ResolvedCriteria) -> int:
    """The size of the QPF-tree: its nodes, its node links and its tid-lists."""
    tree = Tree.build(potential_items(source, criteria)[1], source.size)
    return tree.nodes.nbytes + tree.node_offsets.nbytes + tree.tails.nbytes


def _item_ranges(tidlists: Ragged, wanted: int) -> list[tuple[int, int]]:
    """At most `wanted` ranges of items, with about as many occurrences each."""
    cuts = np.searchsorted(tidlists.offsets, len(tidlists.values) * np.arange(1, wanted) // max(wanted, 1))
    return list(pairwise(sorted({0, len(tidlists), *cuts.tolist()})))


@dataclass(frozen=True, eq=False)
class _Problem:
    """What all tasks share: the QPF-list without the required items, and its tree."""

    items: Ints
    measures: Longs
    tidlists: Ragged
    tree: Tree
    fewest_periods: int
    source: Source
    criteria: ResolvedCriteria


class _Task:
    """A range of the list's items, mined from the bottom up, and the stack of trees where that stands."""

    def __init__(self, problem: _Problem, start: int, stop: int) -> None:
        self._problem = problem
        required, support = problem.criteria.require, int(problem.measures[SUPPORT, start])
        self._state = np.zeros(kernel.STATE_SIZE, np.int64)
        self._state[[kernel.ROOT, kernel.LAST_ROOT, kernel.DEPTH]] = stop - 1, start, -1
        # Support falls at every level, which bounds the depth too.
        self._frames = np.empty((min(stop, support) + 2, kernel.FRAME_SIZE), np.int64)
        self._pattern, self._free = np.empty((2, len(required) + stop), np.int32)
        self._pattern[: len(required)] = required
        self._cursors = np.empty(stop, np.int64)
        self._tails, self._ticks = np.empty(support, np.int32), np.empty(support, np.int64)
        self._lists = np.empty((kernel.LIST_ROWS, stop + _FIRST_ROOM // 1024), np.int64)
        self._pool = np.empty(2 * support + _FIRST_ROOM, np.int32)

    def step(self) -> tuple[Families, _Task | None]:
        problem, state = self._problem, self._state
        criteria, timeline, tree = problem.criteria, problem.source.timeline, problem.tree
        offsets, fixed = np.empty(_STEP_ROWS + 1, np.int64), np.empty(_STEP_ROWS, np.int32)
        items = np.empty(12 * _STEP_ROWS + len(self._pattern), np.int32)
        measures = np.empty((len(problem.measures), _STEP_ROWS), np.int64)
        offsets[0] = state[kernel.ROWS] = 0
        while True:
            status = kernel.grow(
                problem.items, problem.measures, problem.tidlists.offsets, problem.tidlists.values,
                tree.node_offsets, tree.nodes, tree.tails,
                timeline.ticks if timeline else np.empty(0, np.int64), timeline.span if timeline else 0,
                criteria.max_period or 0, problem.fewest_periods, *criteria.min_ratio.as_integer_ratio(),
                criteria.min_count, criteria.max_length, len(criteria.require), _STEP_WORK,
                state, self._frames, self._pattern, self._free, self._cursors, self._tails, self._ticks,
                self._lists, self._pool, np.empty_like(self._pool), offsets, items, fixed, measures,
            )  # fmt: skip
            if status != NEEDS_ROOM:
                break
            self._enlarge()
        rows = state[kernel.ROWS]
        itemsets = Ragged(offsets[: rows + 1].copy(), items[: offsets[rows]].copy())
        found = Families.of(Patterns(itemsets, measures[:, :rows].copy()), fixed[:rows].copy())
        return found, self if status == PAUSED else None

    def _enlarge(self) -> None:
        frame = self._frames[self._state[kernel.DEPTH]]
        columns, entries = frame[kernel.END], frame[kernel.UNUSED]
        lists = np.empty((kernel.LIST_ROWS, 2 * columns + len(self._cursors)), np.int64)
        pool = np.empty(2 * len(self._pool), np.int32)
        lists[:, :columns], pool[:entries] = self._lists[:, :columns], self._pool[:entries]
        self._lists, self._pool = lists, pool


class QpfGrowth:
    """Pattern growth on a QPF-tree, as in the paper that defines quasi-periodic-frequent patterns."""

    def mine(self, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
        items, tidlists, measures, fewest_periods = potential_items(source, criteria)
        if criteria.require:
            # Every transaction that counts holds the required items, so they stay out of the tree.
            required = np.isin(items, criteria.require)
            if np.count_nonzero(required) < len(criteria.require):
                return
            alone = Patterns(Ragged.of([criteria.require]), measures[:, required][:, :1])
            yield Families.of(alone.take(alone.meets(criteria.min_count, criteria.min_ratio)))
            items, tidlists = items[~required], tidlists.take(~required)
            measures = np.ascontiguousarray(measures[:, ~required])
        tree = Tree.build(tidlists, source.size)
        problem = _Problem(items, measures, tidlists, tree, fewest_periods, source, criteria)
        workers = Threads(criteria.threads, len(tidlists.values) * min(len(items), 8))
        # A waiting task keeps its trees, so few may wait.
        workers.in_flight = min(workers.in_flight, 3 * criteria.threads)
        ranges = _item_ranges(tidlists, workers.count * _TASKS_PER_THREAD)[::-1]
        tasks = (_Task(problem, *roots) for roots in ranges)
        for number, found in run_tasks(workers, _Task.step, tasks, len(ranges)):
            yield replace(found, task=number)
