"""Running independent tasks on threads or a cluster, with a bounded number in flight."""

from __future__ import annotations

import contextvars
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import islice, pairwise
from typing import Any, Protocol, TypeVar

from qpfdb.core.progress import progress
from qpfdb.core.thresholds import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below so many array entries, handing work to a thread costs more than doing it.
SMALL_WORK = 50_000


class Workers(Protocol):
    """Somewhere to run functions."""

    @property
    def in_flight(self) -> int:
        """How many calls to keep submitted."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Start a call, and return a future with `result` and `cancel`."""


def thread_count(threads: int | None) -> int:
    """The number asked for, or else one for each core that this process may use."""
    if threads is not None:
        return min(whole_number(threads, "--threads"), 1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Pool:
    """Threads, one fewer than asked for: whoever waits for a result works too, which spares waking one and then it."""

    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads - 1, "qpfdb")
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        future = _Job[Result](self)
        self._waiting.append((future, partial(contextvars.copy_context().run, call)))
        self._threads.submit(self.work)
        return future

    def work(self) -> bool:
        """Make the call that has waited longest. False if there is none."""
        try:
            future, call = self._waiting.popleft()
        except IndexError:
            return False
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
                if not isinstance(error, Exception):
                    raise
        return True


class _Job(Future[Result]):
    def __init__(self, pool: _Pool) -> None:
        super().__init__()
        self._pool = pool

    def result(self, timeout: float | None = None) -> Result:
        while not self.done() and self._pool.work():
            pass
        return super().result(timeout)


@cache
def _pool(threads: int, _process: int) -> _Pool:
    # Keyed by process, because a forked child has none of its parent's threads.
    return _Pool(threads)


class Threads:
    """This machine's threads, the caller's included. Small work runs in the caller's alone."""

    def __init__(self, threads: int, work: int) -> None:
        self.count = threads if threads > 1 and work >= SMALL_WORK else 0
        self.in_flight = max(1, 8 * self.count)

    def tasks(self, per_thread: int) -> int:
        """Into how many tasks to cut work so that the threads finish together. Each task has a cost in Python."""
        return self.count * per_thread if self.count > 1 else 1

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        if self.count:
            return _pool(self.count, os.getpid()).submit(partial(function, *arguments))
        done: Future[Result] = Future()
        done.set_result(function(*arguments))
        return done

    def shared(self, function: Callable[[int, int], Result], total: int) -> list[Result]:
        """Call `function(start, stop)` on an equal share of `range(total)` in each thread, the caller's included."""
        parts = max(1, self.count)
        own, *others = pairwise(total * part // parts for part in range(parts + 1))
        futures = [self.submit(function, *share) for share in others]
        return [function(*own), *(future.result() for future in futures)]

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """The results in order, with few computed ahead."""
        steps = _run(self, lambda task: (function(task), None), tasks, lambda: 3 * self.count + 1)
        return (result for _, result, _ in steps)


def run_tasks(
    workers: Workers, step: Callable[[Task], tuple[Result, Task | None]], tasks: Iterable[Task], total: int
) -> Iterator[tuple[int, Result]]:
    """Yield (task number, result) for each step of `total` tasks.

    A step returns what it found and the rest of its task, if any. Short steps keep memory bounded and
    let Ctrl-C through.
    """
    done = 0
    for number, result, finished in _run(workers, step, tasks, lambda: workers.in_flight):
        done += finished
        progress("Mining", done / total)
        yield number, result


def _run(
    workers: Workers,
    step: Callable[[Task], tuple[Result, Task | None]],
    tasks: Iterable[Task],
    in_flight: Callable[[], int],
) -> Iterator[tuple[int, Result, bool]]:
    waiting = enumerate(tasks)
    running: deque[tuple[int, Any]] = deque()
    try:
        while True:
            for number, task in islice(waiting, max(in_flight() - len(running), 0)):
                running.append((number, workers.submit(step, task)))
            if not running:
                return
            number, future = running.popleft()
            result, rest = future.result()
            if rest is not None:
                running.append((number, workers.submit(step, rest)))
            yield number, result, rest is None
    finally:
        for _, future in running:
            future.cancel()
