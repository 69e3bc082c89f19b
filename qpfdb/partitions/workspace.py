"""Where the partitions of the present call are kept, and who works on them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from qpfdb import partitions
from qpfdb.core.progress import progress, without_progress
from qpfdb.counting.workers import SMALL_WORK, Threads, Workers, run_tasks
from qpfdb.partitions import budget

if TYPE_CHECKING:
    from qpfdb.partitions.cluster import Cluster
    from qpfdb.partitions.folders import Folder

Result = TypeVar("Result")


class Workspace:
    """Without a cluster, this machine's threads do the work. A folder that was named for one `is_shared`."""

    def __init__(self, location: str, cluster: Cluster | None = None, is_shared: bool = False) -> None:
        self.location, self.cluster, self._is_shared = location, cluster, is_shared
        self._open: list[ExitStack] = []

    @contextmanager
    def folder(self) -> Iterator[Folder]:
        """A folder that lasts until the block ends. `close` deletes one whose generator was left unfinished."""
        with ExitStack() as stack:
            self._open.append(stack)
            stack.callback(self._open.remove, stack)
            yield stack.enter_context(partitions.folders.temporary_folder(self.location, self._is_shared))

    def close(self) -> None:
        while self._open:
            self._open[-1].close()

    @property
    def room(self) -> int:
        """The bytes that one partition may take."""
        return self.cluster.room if self.cluster else budget.room()

    def stretch_bytes(self, threads: int) -> int:
        """The size of a stretch, of which this process holds several and each thread of a worker one."""
        return budget.stretch_bytes(min(self.room, budget.room() // budget.pass_threads(threads)))

    def workers(self, threads: int) -> Workers:
        """Who makes a pass over stretches."""
        return self.cluster or local_workers(threads)


def local_workers(threads: int) -> Threads:
    count = budget.pass_threads(threads)
    workers = Threads(count, SMALL_WORK)
    workers.in_flight = count + (count > 1)
    return workers


def in_order(workers: Workers, calls: Iterable[Callable[[], Result]], total: int, doing: str) -> Iterator[Result]:
    """The results of `total` calls."""
    for number, result in without_progress(run_tasks(workers, _in_one_step, calls, total)):
        progress(doing, (number + 1) / total)
        yield result


def _in_one_step(call: Callable[[], Result]) -> tuple[Result, None]:
    return call(), None


_current: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


def current() -> Workspace:
    return _current.get() or Workspace(tempfile.gettempdir())


@contextmanager
def without_cluster() -> Iterator[None]:
    """Let this machine do the work of the calls inside."""
    with ExitStack() as stack:
        stack.callback((space := Workspace(current().location)).close)
        stack.callback(_current.reset, _current.set(space))
        yield


@contextmanager
def working_in(default: Path | None, folder: Any = None, scheduler: Any = None) -> Iterator[Workspace]:
    """Set the workspace for the calls inside. With neither a folder nor a scheduler, an outer one is kept.

    `default` is the folder to use if none is given, and None means the temporary one.
    """
    if folder is None and scheduler is None and (outer := _current.get()):
        yield outer
        return
    with ExitStack() as stack:
        cluster = None if scheduler is None else stack.enter_context(partitions.cluster.connected(scheduler))
        space = Workspace(str(folder or default or tempfile.gettempdir()), cluster, is_shared=bool(folder and cluster))
        stack.callback(space.close)
        if folder or cluster:
            with space.folder() as trial:
                if cluster:
                    cluster.check_folder(trial)
        stack.callback(_current.reset, _current.set(space))
        yield space
