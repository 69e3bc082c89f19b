"""One attempt at the search of a partition, within what is left of the run's limit of work."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import too_much_work
from qpfdb.miners.work import Estimate, Overseer, overseen, refuse_if_far_past

# Searches one partition with so many threads. With as many again, it finds the same rows in the same order.
Job = Callable[[int], Iterable[Families]]

# A search is put off only if it is so many times longer than the work that will then be done again.
_LONG = 8


class Finished(NamedTuple):
    work: int


class PutOff(NamedTuple):
    """A long search that stopped after so many rows, with the estimates of its whole size."""

    rows: int
    estimates: Sequence[Estimate]
    reduced: bool

    @property
    def work(self) -> float:
        return fmean(each.work for each in self.estimates)


@dataclass(frozen=True)
class Attempt:
    """Other jobs have `spent` so many steps, and are `expected` to take more. The first `done` rows were given before.

    If the job is one of several `parts` of a search, and proves long, it is put off until the size of all is known.
    """

    job: Job
    criteria: ResolvedCriteria
    spent: int = 0
    expected: float = 0
    parts: int = 1
    done: int = 0

    def steps(self, threads: int) -> Iterator[Families | Finished | PutOff]:
        """The new rows in batches, and last how the attempt ended."""
        meter, batches, rows = _Meter(self), iter(self.job(threads)), 0
        while True:
            try:
                with overseen(meter):
                    batch = next(batches, None)
            except _TooLongError as stop:
                ending: Finished | PutOff = PutOff(rows, *stop.args)
                break
            if batch is None:
                ending = Finished(meter.work)
                break
            seen, rows = max(self.done - rows, 0), rows + len(batch)
            if seen < len(batch):
                yield batch.take(np.arange(seen, len(batch))) if seen else batch
        yield ending


class _TooLongError(Exception):
    pass


class _Meter(Overseer):
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self.parts, self.work = attempt, attempt.parts, 0

    def count(self, steps: int) -> None:
        self.work += steps
        if self._attempt.spent + self.work > self._attempt.criteria.max_work:
            raise too_much_work(self._attempt.criteria)

    def consider(self, estimates: Sequence[Estimate], reduced: bool) -> None:
        attempt, own = self._attempt, min(each.work for each in estimates)
        refuse_if_far_past(Estimate(attempt.spent + attempt.expected + own, 0), attempt.criteria, reduced)
        if self.parts > 1 and fmean(each.work for each in estimates) > _LONG * self.work:
            raise _TooLongError(estimates, reduced)
