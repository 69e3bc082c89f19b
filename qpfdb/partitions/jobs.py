"""Running the searches of partitions as one search: here one after another, or on a cluster side by side.

A search that proves long is put off with an estimate of its size. So the size of the whole is known early, which
serves to refuse it, to show progress, and to start the longest first.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.progress import progress, without_progress
from qpfdb.counting.workers import Workers, run_tasks
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import too_much_work
from qpfdb.miners.work import Estimate, refuse_if_far_past
from qpfdb.partitions.attempts import Attempt, Finished, Job, PutOff
from qpfdb.partitions.folders import Folder
from qpfdb.partitions.remote import Found, Remote
from qpfdb.partitions.workspace import Workspace

_TASKS_PER_JOB = 2**32

# What the attempts at a round of jobs give, each with its place in the round.
_Steps = Iterator[tuple[int, Families | Found | Finished | PutOff]]


@dataclass
class Spent:
    """The steps of a run's finished jobs, which all count against one `max_work`."""

    steps: int = 0


@dataclass
class Shelf:
    """Where workers leave what they find. A result that is too large to hold is read from here again."""

    folder: Folder
    # Each with its task, in the order in which they were given.
    files: list[tuple[Found, int]] = field(default_factory=list)
    is_complete: bool = False

    def batches(self, first: int = 0) -> Iterator[Families]:
        return (replace(file.read(self.folder), task=task) for file, task in self.files[first:])


def run_jobs(
    jobs: Sequence[Job],
    space: Workspace,
    shelf: Shelf,
    criteria: ResolvedCriteria,
    spent: Spent,
    enough: int,
    puts_off: bool = False,
) -> Iterator[Families]:
    """What the jobs find. A worker stops after `enough` patterns, in case the caller then wants no more."""
    shelf.files.clear()
    waiting: dict[int, PutOff] = {}
    # Summed over the jobs that wait: a row for each independent estimate.
    expected = np.zeros((1, len(Estimate._fields)))

    def attempt(number: int) -> Attempt:
        if (earlier := waiting.get(number)) is None:
            return Attempt(jobs[number], criteria, spent.steps, parts=len(jobs) if puts_off else 1)
        others = Estimate(*(expected - earlier.estimates).min(axis=0))
        return Attempt(jobs[number], criteria, spent.steps, others.work, done=earlier.rows)

    def account(number: int, ending: Finished | PutOff) -> None:
        nonlocal expected
        if isinstance(ending, PutOff):
            waiting[number], expected = ending, expected + ending.estimates
        else:
            spent.steps += ending.work
            expected = expected - waiting.pop(number).estimates if number in waiting else expected
        if spent.steps > criteria.max_work:
            raise too_much_work(criteria)
        if waiting:
            work, patterns = expected.min(axis=0)
            reduced = all(each.reduced for each in waiting.values())
            refuse_if_far_past(Estimate(spent.steps + work, patterns), criteria, reduced)

    def one_round(doing: str, sizes: Mapping[int, float]) -> Iterator[Families]:
        numbers, bar = list(sizes), _Bar(doing, list(sizes.values()))
        attempts, cluster = map(attempt, numbers), space.cluster
        steps = _on_cluster(attempts, len(numbers), cluster, shelf.folder, enough) if cluster else _here(attempts, bar)
        for place, step in steps:
            task = (numbers[place] + 1) * _TASKS_PER_JOB
            if isinstance(step, Families):
                yield replace(step, task=task + step.task)
            elif isinstance(step, Found):
                shelf.files.append((step, task))
                yield from shelf.batches(-1)
            else:
                account(numbers[place], step)
                bar.finish(place)

    if jobs:
        yield from one_round("Mining partitions", dict.fromkeys(range(len(jobs)), 1))
    if waiting:
        longest_first = sorted(waiting, key=lambda number: (-waiting[number].work, number))
        yield from one_round("Mining long partitions", {number: waiting[number].work for number in longest_first})
    shelf.is_complete = space.cluster is not None


class _Bar:
    """The progress of a round of jobs of these sizes."""

    def __init__(self, doing: str, sizes: Sequence[float]) -> None:
        self._doing, self._shares, self._done = doing, (np.array(sizes) / sum(sizes)).tolist(), 0.0
        self._outside = copy_context()
        progress(doing, 0)

    def finish(self, place: int) -> None:
        self._done += self._shares[place]
        self.show(place, 0)

    def show(self, place: int, share: float) -> None:
        """Tell the listener of the whole run, whoever listens to this job."""
        self._outside.copy().run(progress, self._doing, min(self._done + share * self._shares[place], 1))


def _here(attempts: Iterable[Attempt], bar: _Bar) -> _Steps:
    for place, attempt in enumerate(attempts):

        def listen(text: str, share: float | None, place: int = place) -> None:
            if text.startswith("Mining") and share is not None:
                bar.show(place, share)

        # Arrow's pool would keep the last partition's pages beside those that NumPy takes for this one.
        pa.default_memory_pool().release_unused()
        for step in without_progress(attempt.steps(attempt.criteria.threads), listen):
            yield place, step


def _on_cluster(attempts: Iterable[Attempt], count: int, cluster: Workers, folder: Folder, enough: int) -> _Steps:
    tasks = (Remote(attempt, folder, enough) for attempt in attempts)
    for place, steps in without_progress(run_tasks(cluster, Remote.step, tasks, count)):
        yield from ((place, step) for step in steps)
