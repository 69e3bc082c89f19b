"""QPF-growth, the pattern-growth algorithm of Kiran and Kitsuregawa."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import LimitError
from qpfdb.core.patterns import SUPPORT, PatternTable
from qpfdb.core.ragged import Ragged
from qpfdb.counting.counter import NO_TICKS, meets, potential_items, thresholds_of
from qpfdb.counting.source import Source
from qpfdb.counting.workers import Threads, run_tasks
from qpfdb.kernels import NEEDS_ROOM, PAUSED
from qpfdb.kernels import qpf_tree as kernel
from qpfdb.kernels.jit import as_rows
from qpfdb.kernels.periods import Thresholds
from qpfdb.miners.eclat import problem_of
from qpfdb.miners.eclat_tasks import Index
from qpfdb.miners.families import Families, room_for_families
from qpfdb.miners.protocol import FamilyMiner
from qpfdb.miners.work import within_limits

_TASKS_PER_THREAD = 16
_STEP_ROWS = 2**14
# Both are counted in array entries.
_STEP_WORK = 8_000_000
_FIRST_ROOM = 2**18
_STEPS_PER_ENTRY = 8
# Nodes are numbered in 32 bits, and each occurrence of an item can make one.
_MAX_OCCURRENCES = 2**31 - 2


def _build_tree(tidlists: Ragged, size: int) -> kernel.QpfTree:
    occurrences = len(tidlists.values)
    if occurrences > _MAX_OCCURRENCES:
        raise LimitError(
            f"qpf-growth takes at most {_MAX_OCCURRENCES:,} occurrences of items, and this run has "
            f"{occurrences:,}. Raise --min-support, or use the default miner."
        )
    nodes, children = np.zeros(2 * occurrences + 2, np.int32), np.zeros(occurrences + 1, np.int32)
    tree = kernel.QpfTree(nodes, np.ones(len(tidlists) + 1, np.int64), np.zeros(size, np.int32))
    for start, stop in _item_ranges(tidlists, occurrences // _STEP_WORK + 1):
        kernel.insert_items(as_rows(tidlists), start, stop, children, tree)
    return tree._replace(nodes=nodes[: 2 * tree.node_offsets[-1]])


def tree_bytes(source: Source, criteria: ResolvedCriteria) -> int:
    """The size of the QPF-tree: its nodes, its node links and its tid-lists."""
    _, tidlists, _ = potential_items(source, thresholds_of(source, criteria))
    return sum(array.nbytes for array in _build_tree(tidlists, source.size))


def _item_ranges(tidlists: Ragged, wanted: int) -> list[tuple[int, int]]:
    """At most `wanted` ranges of items, with about as many occurrences each."""
    cuts = np.searchsorted(tidlists.offsets, len(tidlists.values) * np.arange(1, wanted) // max(wanted, 1))
    return list(pairwise(sorted({0, len(tidlists), *cuts.tolist()})))


@dataclass(frozen=True, eq=False)
class _Problem:
    """What all tasks share: the QPF-list without the required items, and its tree."""

    qpf_list: kernel.QpfList
    tree: kernel.QpfTree
    thresholds: Thresholds
    criteria: ResolvedCriteria


class _Task:
    """A range of the list's items, mined from the bottom up, and the stack of trees where that stands."""

    def __init__(self, problem: _Problem, start: int, stop: int) -> None:
        self._problem = problem
        required, support = problem.criteria.require, int(problem.qpf_list.counts[SUPPORT, start])
        self._state = np.zeros(kernel.STATE_SIZE, np.int64)
        self._state[[kernel.ROOT, kernel.LAST_ROOT, kernel.DEPTH]] = stop - 1, start, -1
        self._growth = kernel.Growth(
            # Support falls at every level, which bounds the depth too.
            frames=np.empty((min(stop, support) + 2, kernel.FRAME_SIZE), np.int64),
            pattern=np.concatenate([required, np.zeros(stop)]).astype(np.int32),
            free=np.empty(len(required) + stop, np.int32),
            cursors=np.empty(stop, np.int64),
            tails=np.empty(support, np.int32),
            ticks=np.empty(support, np.int64),
            lists=np.empty((kernel.LIST_ROWS, stop + _FIRST_ROOM // 1024), np.int64),
            pool=np.empty(2 * support + _FIRST_ROOM, np.int32),
            scratch=np.empty(2 * support + _FIRST_ROOM, np.int32),
        )

    def step(self) -> tuple[Families, _Task | None]:
        problem, state = self._problem, self._state
        limits = kernel.Limits(problem.criteria.max_length, len(problem.criteria.require), _STEP_WORK)
        out = room_for_families(_STEP_ROWS, len(self._growth.pattern), len(problem.qpf_list.counts))
        state[kernel.ROWS] = state[kernel.WORK] = 0
        while True:
            status = kernel.grow(problem.qpf_list, problem.tree, problem.thresholds, limits, state, self._growth, out)
            if status != NEEDS_ROOM:
                break
            self._enlarge()
        work = _STEPS_PER_ENTRY * int(state[kernel.WORK])
        return Families.written(out, state[kernel.ROWS], True, work), self if status == PAUSED else None

    def _enlarge(self) -> None:
        old = self._growth
        frame = old.frames[self._state[kernel.DEPTH]]
        columns, entries = frame[kernel.END], frame[kernel.UNUSED]
        lists = np.empty((kernel.LIST_ROWS, 2 * columns + len(old.cursors)), np.int64)
        pool = np.empty(2 * len(old.pool), np.int32)
        lists[:, :columns], pool[:entries] = old.lists[:, :columns], old.pool[:entries]
        self._growth = old._replace(lists=lists, pool=pool, scratch=np.empty_like(pool))


class QpfGrowth(FamilyMiner):
    """Pattern growth on a QPF-tree, as in the paper that defines quasi-periodic-frequent patterns."""

    def families(self, source: Source, criteria: ResolvedCriteria) -> Iterator[Families]:
        thresholds = thresholds_of(source, criteria)
        items, tidlists, counts = potential_items(source, thresholds)
        if criteria.require:
            # Every transaction that counts holds the required items, so they stay out of the tree.
            required = np.isin(items, criteria.require)
            if np.count_nonzero(required) < len(criteria.require):
                return
            alone = PatternTable.counted(Ragged.of([criteria.require]), counts[:, required][:, :1])
            yield Families.of(alone.take(meets(alone, criteria)))
            items, tidlists = items[~required], tidlists.take(~required)
            counts = np.ascontiguousarray(counts[:, ~required])
        qpf_list = kernel.QpfList(
            items, counts, as_rows(tidlists), source.timeline.ticks if source.timeline else NO_TICKS
        )
        problem = _Problem(qpf_list, _build_tree(tidlists, source.size), thresholds, criteria)
        workers = Threads(criteria.threads, len(tidlists.values) * min(len(items), 8))
        # A waiting task keeps its trees, so few may wait.
        workers.in_flight = min(workers.in_flight, 3 * criteria.threads)
        ranges = _item_ranges(tidlists, workers.tasks(_TASKS_PER_THREAD if len(tidlists.values) > 2_000_000 else 5))[
            ::-1
        ]
        tasks = (_Task(problem, *roots) for roots in ranges)
        steps = (replace(found, task=number) for number, found in run_tasks(workers, _Task.step, tasks, len(ranges)))

        @cache
        def index() -> Index:
            # This search visits the same patterns as Eclat's for all of them, at no less cost.
            eclat_problem = problem_of(source, replace(criteria, closed=False, maximal=False))
            assert eclat_problem is not None
            return Index.build(eclat_problem, criteria.threads)

        yield from within_limits(steps, criteria, len(tidlists.values), index)
