"""Running the searches of partitions: here one after another, or on a cluster side by side."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.errors import MinerError
from qpfdb.core.patterns import PatternTable
from qpfdb.core.progress import listening, progress, without_progress
from qpfdb.core.ragged import Ragged, offsets_of
from qpfdb.counting.workers import run_tasks
from qpfdb.miners.families import Families
from qpfdb.miners.narrowing import too_much_work
from qpfdb.partitions.folders import Arrays, Folder
from qpfdb.partitions.workspace import Workspace

# Searches one partition with so many threads. With one, it always finds the same rows in the same order.
Job = Callable[[int], Iterable[Families]]

_FILE_BYTES = 16 * 2**20
# A search that stopped early goes so many times further when it is run again.
_GROWTH = 16
_TASKS_PER_JOB = 2**32


def run_jobs(jobs: Sequence[Job], space: Workspace, criteria: ResolvedCriteria, enough: int) -> Iterator[Families]:
    """What the jobs find. A worker stops after `enough` patterns, in case the caller then wants no more."""
    work = 0
    for batch in _here(jobs, criteria.threads) if space.cluster is None else _on_cluster(jobs, space, enough):
        if (work := work + batch.work) > criteria.max_work:
            raise too_much_work(criteria)
        if len(batch):
            yield batch


def _here(jobs: Sequence[Job], threads: int) -> Iterator[Families]:
    for number, job in enumerate(jobs):
        progress("Mining partitions", number / len(jobs))
        # Arrow's pool would keep the last partition's pages beside those that NumPy takes for this one.
        pa.default_memory_pool().release_unused()
        for batch in without_progress(job(threads)):
            yield replace(batch, task=(number + 1) * _TASKS_PER_JOB + batch.task)


def _on_cluster(jobs: Sequence[Job], space: Workspace, enough: int) -> Iterator[Families]:
    assert space.cluster is not None
    with space.folder() as folder:
        tasks = (Remote(job, folder, enough) for job in jobs)
        for number, (files, work) in run_tasks(space.cluster, Remote.step, tasks, len(jobs)):
            yield replace(Families.of(PatternTable.none(False)), work=work)
            for file in files:
                yield replace(file.read(folder), task=number + 1)


class Found(NamedTuple):
    """A file of families."""

    name: str
    reduced: bool

    @classmethod
    def write(cls, folder: Folder, batches: Sequence[Families]) -> Found:
        found = cls(f"found-{secrets.token_hex(8)}", all(batch.reduced for batch in batches))
        folder.write(found.name, [_to_arrays(Families.concat(batches))])
        return found

    def read(self, folder: Folder) -> Families:
        # No measure's column starts with a dot.
        arrays = folder.read(self.name)
        items = Ragged(offsets_of(arrays.pop(".length")), arrays.pop(".items"))
        fixed, shortest, longest = (arrays.pop(name) for name in (".fixed", ".shortest", ".longest"))
        return Families(PatternTable(items, arrays), fixed, shortest, longest, self.reduced)


def _to_arrays(batch: Families) -> Arrays:
    own = {".fixed": batch.fixed, ".shortest": batch.shortest, ".longest": batch.longest}
    return {".length": batch.rows.items.lengths, ".items": batch.rows.items.values, **own, **batch.rows.columns}


@dataclass(frozen=True)
class Remote:
    """A job for a worker, which leaves what it finds in a folder. The first `done` rows have been given before."""

    job: Job
    folder: Folder
    enough: int
    done: int = 0

    def step(self) -> tuple[tuple[list[Found], int], Remote | None]:
        """The files and the work, and the rest of the job if it stopped early."""
        files: list[Found] = []
        waiting: list[Families] = []
        rows = patterns = held = work = 0
        rest = None
        with listening(while_in_use(self.folder)):
            for batch in self.job(1):
                seen, rows, work = self.done - rows, rows + len(batch), work + batch.work
                if max(seen, 0) >= len(batch):
                    continue
                waiting.append(batch.take(np.arange(seen, len(batch))) if seen > 0 else batch)
                patterns, held = patterns + waiting[-1].count, held + waiting[-1].nbytes
                if patterns > self.enough:
                    rest = replace(self, enough=max(self.enough, patterns) * _GROWTH, done=rows)
                    break
                if held > _FILE_BYTES:
                    files, waiting, held = [*files, Found.write(self.folder, waiting)], [], 0
        return (files + ([Found.write(self.folder, waiting)] if waiting else []), work), rest


def while_in_use(folder: Folder) -> Callable[[str, float | None], None]:
    """A listener that stops a worker's search soon after its run has ended. Dask cannot stop a task."""
    checked = time.monotonic()

    def check(text: str, share: float | None) -> None:
        nonlocal checked
        if time.monotonic() - checked > 1:
            checked = time.monotonic()
            if not folder.is_in_use:
                raise MinerError("The run has ended.")

    return check
