"""The workers of a Dask cluster."""

from __future__ import annotations

import asyncio
import importlib.metadata
import secrets
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from qpfdb.core.errors import InputError, MinerError, QpfdbError
from qpfdb.core.progress import progress
from qpfdb.partitions import budget
from qpfdb.partitions.folders import Folder

_CONNECT_SECONDS = 5
_NO_WORKER_SECONDS = 30
# A wait for a task is broken so often, so that a trial can run out of time.
_POLL_SECONDS = 0.15
_NAP_SECONDS = 0.002
# Replies are awaited in order, so this many tasks for each thread keep the others busy during a long one.
_TASKS_IN_FLIGHT = 8
# Dask pauses a worker that nears its limit, so partitions get only this share of it.
_WORKER_SHARE = 0.4


class Cluster:
    """Its figures are asked for anew each time, since workers come and go."""

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def threads(self) -> int:
        with _failures_explained():
            return max(sum(self._client.nthreads().values()), 1)

    @property
    def in_flight(self) -> int:
        return _TASKS_IN_FLIGHT * self.threads

    @property
    def room(self) -> int:
        """The bytes that one task's transactions may take, on any worker."""
        with _failures_explained():
            workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        shares = [_WORKER_SHARE * each["memory_limit"] / each["nthreads"] for each in workers if each["memory_limit"]]
        return int(min([budget.room(), *shares]))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> _Reply:
        with _failures_explained(), warnings.catch_warnings():
            # A large catalogue makes a large task. Scattering would avoid the warning, but dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            # Without a timeout of 0, Dask would not start tasks in the order in which they are sent.
            future = self._client.submit(_guarded, partial(function, *arguments), pure=False, fifo_timeout="0ms")
            return _Reply(self._client, future)

    def check_folder(self, folder: Folder) -> None:
        """Refuse a folder that some worker cannot see, or cannot write in."""
        with _failures_explained():
            answers = self._client.run(_try_folder, folder, on_error="return")
        for worker, answer in sorted(answers.items()):
            if answer is not None:
                raise InputError(
                    f"The worker {worker} cannot see or write in {folder.location!r}. Give --partition-folder, "
                    "with a folder or a URL that this machine and every worker share under the same name."
                )


def _try_folder(folder: Folder) -> None:
    folder.write(f"trial-{secrets.token_hex(8)}", [])


def _guarded(call: Callable[[], Any]) -> Any:
    """A refusal is an answer. If it were raised, the worker would log it as a fault."""
    try:
        return call()
    except QpfdbError as error:
        return error


@dataclass(frozen=True)
class _Reply:
    client: Any
    future: Any

    def result(self) -> Any:
        if isinstance(answer := self._answer(), QpfdbError):
            raise answer
        return answer

    def _answer(self) -> Any:
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < _NO_WORKER_SECONDS:
            with _failures_explained():
                if self._ends_soon():
                    try:
                        # The worker that holds the result may die before it is fetched.
                        return self.future.result(timeout=_NO_WORKER_SECONDS)
                    except TimeoutError:
                        if self.future.status == "error":
                            raise
                if self.client.nthreads():
                    last_seen = time.monotonic()
            progress("Waiting for the workers")
        raise MinerError("The cluster lost all its workers. Start some with `dask worker`, then run this again.")

    def _ends_soon(self) -> bool:
        """A short timeout on `result` would not do: if one passes as a fetch begins, all later fetches fail."""
        deadline = time.monotonic() + _POLL_SECONDS
        while not self.future.done() and time.monotonic() < deadline:
            time.sleep(_NAP_SECONDS)
        return self.future.done()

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
def connected(scheduler: Any) -> Iterator[Cluster]:
    """The cluster of a Dask client, or of the scheduler at an address."""
    client = _connect(scheduler) if isinstance(scheduler, str) else scheduler
    if getattr(client, "status", None) != "running":
        raise InputError("scheduler must be an address such as 'tcp://127.0.0.1:8786', or an open distributed.Client.")
    try:
        _check_workers(client)
        yield Cluster(client)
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
