"""The default miner's tasks on a Dask cluster."""

from __future__ import annotations

import asyncio
import importlib.metadata
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpfdb.core.errors import InputError, MinerError
from qpfdb.core.patterns import FIRST, LAST, POSITION_NAMES
from qpfdb.core.progress import progress
from qpfdb.core.ragged import Ints, Longs, Ragged
from qpfdb.counting.source import rows_of
from qpfdb.counting.workers import run_tasks
from qpfdb.kernels.eclat_arrays import EVERY
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.eclat_tasks import TASKS_PER_THREAD, Index, Problem, Task, step
from qpfdb.miners.families import Families

_CONNECT_SECONDS = 5
_NO_WORKER_SECONDS = 30
_TASK_ENTRIES = 500_000
_REPLY_BYTES = 32 * 2**20
_REPLY_SECONDS = 5


@dataclass(frozen=True, eq=False)
class Projection:
    """A task with only its own transactions, which stand at `positions` in the window."""

    problem: Problem
    positions: Ints
    state: Longs
    room: int = 1

    @classmethod
    def of(cls, whole: Problem, rows: Ragged, first: int, stop: int) -> Projection:
        wanted = np.zeros(whole.size, np.bool_)
        wanted[whole.tidlists.slice(first, stop).values] = True
        positions = np.flatnonzero(wanted).astype(np.int32)
        count = stop if whole.goal.mode == EVERY else len(whole.items)
        rows = rows.take(positions)
        tidlists = rows.keep_values(rows.values < count).inverted(count)
        roots, ticks = whole.roots[:, :count].copy(), whole.ticks
        if len(ticks):
            roots[FIRST : LAST + 1], ticks = (
                np.searchsorted(positions, roots[FIRST : LAST + 1]),
                ticks[positions],
            )
        problem = Problem(whole.items[:count], roots, tidlists, len(positions), ticks, whole.thresholds, whole.goal)
        return cls(problem, positions, np.array([first, stop]))


def remote_step(projection: Projection) -> tuple[Families, Projection | None]:
    """Take steps on a worker until the reply is large or has taken a while."""
    task: Task | None = Task(Index.build(projection.problem, 1), projection.state, projection.room)
    parts: list[Families] = []
    deadline = time.monotonic() + _REPLY_SECONDS
    while task and (not parts or (sum(part.nbytes for part in parts) < _REPLY_BYTES and time.monotonic() < deadline)):
        found, task = step(task)
        parts.append(found)
    found = Families.concat(parts)
    for name in POSITION_NAMES if found.rows.is_periodic else ():
        found.rows[name][:] = projection.positions[found.rows[name]]
    return found, replace(projection, state=task.state, room=task.room) if task else None


class _Cluster:
    """The workers of a Dask client."""

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def in_flight(self) -> int:
        """Asked anew each time, since workers come and go."""
        with _failures_explained():
            return 2 * max(sum(self._client.nthreads().values()), 1)

    def search(self, problem: Problem, threads: int) -> Iterator[tuple[int, Families]]:
        rows, _ = rows_of(problem.tidlists, problem.size, threads)
        wanted = max(self.in_flight * TASKS_PER_THREAD // 2, len(rows.values) // _TASK_ENTRIES)
        ranges = problem.root_ranges(wanted)
        return run_tasks(self, remote_step, (Projection.of(problem, rows, *roots) for roots in ranges), len(ranges))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> _Reply:
        with _failures_explained(), warnings.catch_warnings():
            # Scattering would avoid Dask's warning, but scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return _Reply(self._client, self._client.submit(function, *arguments, pure=False))


@dataclass(frozen=True)
class _Reply:
    client: Any
    future: Any

    def result(self) -> Any:
        idle = 0
        with _failures_explained():
            while idle < _NO_WORKER_SECONDS:
                try:
                    return self.future.result(timeout=1)
                except TimeoutError:
                    idle = 0 if self.client.nthreads() else idle + 1
        raise MinerError("The cluster lost all its workers. Start some with `dask worker`, then run this again.")

    def cancel(self) -> None:
        self.future.release()


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise MinerError(
            f"A task failed on the cluster ({type(error).__name__}: {error}). Check that the scheduler "
            "and the workers are running and have this version of qpfdb, then run this again."
        ) from error


@contextmanager
def cluster_miner(scheduler: Any) -> Iterator[Eclat]:
    """The default miner on a Dask client, or on the scheduler at an address."""
    client = _connect(scheduler) if isinstance(scheduler, str) else scheduler
    if getattr(client, "status", None) != "running":
        raise InputError("scheduler must be an address such as 'tcp://127.0.0.1:8786', or an open distributed.Client.")
    try:
        _check_workers(client)
        yield Eclat(_Cluster(client).search)
    finally:
        if client is not scheduler:
            client.close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from error
    try:
        with ThreadPoolExecutor(1) as thread:  # In a notebook, this thread runs an event loop already.
            thread.submit(asyncio.run, _check_scheduler(address)).result()
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # Another kind of server can answer with anything.
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Check the address that `dask scheduler` printed, "
            "or leave out --scheduler to mine on this machine."
        ) from error


async def _check_scheduler(address: str) -> None:
    """Dask's client would wait for ever on a port that accepts a connection and then says nothing."""
    from distributed import Security, rpc

    async with asyncio.timeout(_CONNECT_SECONDS):
        async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
            if "workers" not in await server.identity():
                raise ValueError("This server has no list of workers, so it is no scheduler.")


def _await_worker(client: Any) -> None:
    """An adaptive cluster starts a worker only when it has a task, so give it one."""
    progress("Waiting for a worker")
    task = client.submit(int, pure=False)
    try:
        task.result(timeout=_NO_WORKER_SECONDS)
    except TimeoutError:
        raise InputError("The cluster has no workers. Start some with `dask worker`, then run this again.") from None
    finally:
        task.release()


def _check_workers(client: Any) -> None:
    version = importlib.metadata.version("qpfdb")
    if not client.nthreads():
        _await_worker(client)
    versions = client.run(importlib.metadata.version, "qpfdb", on_error="return")
    for worker, found in sorted(versions.items()):
        if found != version:
            has = f"qpfdb {found}" if isinstance(found, str) else "no qpfdb"
            raise InputError(f"The worker {worker} has {has}. Install qpfdb {version} on every worker.")
