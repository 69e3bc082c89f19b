import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

import qpfdb
from qpfdb.core.progress import listening
from qpfdb.counting.workers import run_tasks
from qpfdb.miners.cluster import _Cluster
from qpfdb.testing import long_case

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster, distributed.Client(cluster) as connected:
        yield connected


def test_stored_results_are_those_of_one_machine(repo, stored, client):
    for seed in range(14):
        case = long_case(seed)
        scheduler = client if seed else client.scheduler.address
        run = repo.load(case.data(), f"d{seed}", **case.inputs).mine(
            scheduler=scheduler, **case.criteria, **case.bounds
        )
        assert stored(repo, run.name).get(1, {}) == case.expected(), seed


def test_a_worker_killed_mid_run_changes_nothing(client):
    baskets = [[item for item in range(40) if (tid * (item + 7)) % 97 < 30] for tid in range(3000)]
    criteria = {"min_support": 90, "max_period": 40, "min_ratio": 0.5}
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_once(text, share):
        if text == "Mining" and victims and share < 1:
            os.kill(victims.pop(), signal.SIGKILL)

    with listening(kill_once):
        found = qpfdb.mine(baskets, scheduler=client, **criteria)
    assert not victims and len(found) > 1000
    assert sorted(map(str, found.to_pylist())) == sorted(map(str, qpfdb.mine(baskets, **criteria).to_pylist()))


@contextmanager
def worker_without_qpfdb(client, folder):
    """A worker whose Python sees every package here but qpfdb."""
    for entry in os.scandir(distributed.__path__[0] + "/.."):
        if "qpfdb" not in entry.name:
            (folder / entry.name).symlink_to(entry.path)
    line = f"-S -m distributed.cli.dask_worker {client.scheduler.address} --host 127.0.0.1 --no-nanny --no-dashboard"
    client.wait_for_workers(2, timeout=60)
    with subprocess.Popen([sys.executable, *line.split()], cwd=folder, stderr=subprocess.DEVNULL) as worker:
        try:
            client.wait_for_workers(3, timeout=60)
            yield
        finally:
            worker.kill()


def test_a_worker_without_qpfdb_is_named(repo, client, tmp_path):
    with worker_without_qpfdb(client, tmp_path), pytest.raises(qpfdb.InputError, match=r"127.0.0.1:\d+ has no qpfdb"):
        repo.load([["a"]]).mine(min_support=1, scheduler=client)
    assert repo.runs() == []


@pytest.mark.parametrize(("scheme", "listens"), [("tcp", False), ("tcp", True), ("tls", False)])
def test_an_unreachable_scheduler_stores_nothing(repo, monkeypatch, scheme, listens):
    monkeypatch.setattr("qpfdb.miners.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as silent, pytest.raises(qpfdb.InputError, match="No Dask scheduler"):
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        repo.load([["a"]]).mine(min_support=1, scheduler=f"{scheme}://127.0.0.1:{silent.getsockname()[1]}")
    assert repo.runs() == []


def test_an_adaptive_cluster_starts_its_first_worker_and_an_empty_one_is_refused(monkeypatch):
    options = {"n_workers": 0, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster, distributed.Client(cluster) as client:
        with monkeypatch.context() as patch, pytest.raises(qpfdb.InputError, match="no workers"):
            patch.setattr("qpfdb.miners.cluster._NO_WORKER_SECONDS", 0.2)
            qpfdb.mine([["a", "b"]], min_support=1, scheduler=client)
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        assert len(qpfdb.mine([["a", "b"]], min_support=1, scheduler=client)) == 3


def test_workers_that_join_mid_run_get_tasks():
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster, distributed.Client(cluster) as client:
        unsent = iter(range(10))
        results = run_tasks(_Cluster(client), lambda task: (task, None), unsent, 10)
        next(results)
        cluster.scale(2)
        client.wait_for_workers(2, timeout=60)
        next(results)
        results.close()
        assert next(unsent) == 1 + 4  # One was done, and two were in flight for each worker.
