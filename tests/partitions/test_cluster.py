import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import qpfdb
from qpfdb.core.criteria import ResolvedCriteria
from qpfdb.core.patterns import PatternTable
from qpfdb.core.progress import listening
from qpfdb.core.ragged import Ragged
from qpfdb.counting.workers import Threads, run_tasks
from qpfdb.miners.families import Families
from qpfdb.partitions.attempts import Attempt, Finished
from qpfdb.partitions.cluster import Cluster
from qpfdb.partitions.folders import temporary_folder
from qpfdb.partitions.remote import Remote
from qpfdb.partitions.stretches import Spilled
from qpfdb.partitions.workspace import working_in
from qpfdb.streams.spreading import Spreader
from qpfdb.testing import long_case, random_case
from tests.api.test_streams import assert_matches, random_stream
from tests.measures.test_built_in import assert_rows, batch
from tests.miners.test_work import dense
from tests.partitions.test_results import SEEDS

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster, distributed.Client(cluster) as connected:
        yield connected


def test_stored_results_are_those_of_one_machine(repo, stored, client):
    for seed in range(4):
        case = long_case(seed)
        scheduler = client if seed else client.scheduler.address
        run = repo.load(case.data(), f"d{seed}", **case.inputs).mine(
            scheduler=scheduler, **case.criteria, **case.bounds
        )
        assert stored(repo, run.name).get(1, {}) == case.expected(), seed


def test_measures_and_segments_with_no_partition_loaded_here(client, squeeze, monkeypatch):
    monkeypatch.delattr(Spilled, "load")
    seeds = [seed for seed in range(1, 60 * SEEDS) if batch(seed)[2]][: 8 * SEEDS]
    for seed in seeds:
        shop, keywords, expected, _ = batch(seed)
        squeeze(shop.case.baskets, seed)
        assert_rows(qpfdb.mine(shop.data(), scheduler=client, **shop.inputs, **keywords).to_pylist(), expected, seed)
    assert sum("by" in batch(seed)[1] for seed in seeds) > 1 and squeeze.seen["heads"] and squeeze.seen["several"]


def test_the_windows_of_a_replay(repo, stored, client, monkeypatch):
    rounds, mine = [], Spreader._mine
    monkeypatch.setattr(
        Spreader, "_mine", lambda self, searches: mine(self, searches) or rounds.append(len(self._found))
    )
    for seed, model in enumerate(("sliding", "landmark", "damped") * SEEDS):
        case, windows, expected = random_stream(seed, random_case, (model,))
        dataset = repo.load(case.data(), f"d{seed}", **case.inputs)
        dataset.stream(run=f"r{seed}", scheduler=client, **windows, **case.criteria)
        assert_matches(repo, stored, f"r{seed}", expected)
    assert sum(size > 1 for size in rounds) >= 3


def test_segments_and_an_overflow_in_a_replay(repo, client, caplog):
    rows = [{"items": list("abcde" if 6 <= tid < 8 else "ab"), "till": str(tid % 2)} for tid in range(16)]
    dataset = repo.load(pa.Table.from_pylist(rows), attribute="till")
    options = {
        "window": "sliding",
        "window_size": 4,
        "pane_size": 2,
        "min_support": 1,
        "max_patterns": 20,
        "by": "till",
    }
    for run, scheduler in (("here", None), ("there", client)):
        live = dataset.stream(run=run, scheduler=scheduler, **options)
        assert [each.overflowed for each in live.snapshots()] == [False, False, True, True, False, False, False]
        assert caplog.text.count("It fits with") == 2
        caplog.clear()
    here, there = (
        repo.sql("select * exclude run from patterns where run = ? order by all", [run]) for run in ("here", "there")
    )
    assert list(here) == list(there) != []


def test_a_job_that_stopped_early_goes_on_where_it_was(tmp_path):
    def job(threads):
        return (
            Families.of(PatternTable(Ragged.of([[n], [n + 1]]), {"support": np.ones(2, int)})) for n in range(0, 90, 2)
        )

    with temporary_folder(str(tmp_path)) as folder:
        steps = list(run_tasks(Threads(1, 0), Remote.step, [Remote(Attempt(job, ResolvedCriteria(1)), folder, 2)], 1))
        *files, ending = (each for _, own in steps for each in own)
        found = [item for file in files for item in file.read(folder).rows.items.values]
    assert len(steps) == 3 and found == list(range(90)) and ending == Finished(0)


def test_a_refusal_reaches_the_caller(repo, client):
    with pytest.raises(qpfdb.LimitError, match=r"more than 50,000,000 patterns.*It fits with min_support 2, but"):
        repo.load([[str(item) for item in range(40)]]).mine(min_support=1, scheduler=client)
    assert repo.runs() == []


def test_a_result_that_is_too_large_to_hold_is_searched_for_once(client, monkeypatch):
    baskets, heard = dense(10, 400, 0.6), []
    whole = qpfdb.mine(baskets, min_support=20)
    monkeypatch.setattr("qpfdb.miners.engine._HELD_BYTES", 0)
    with listening(lambda *report: heard.append(report)):
        found = qpfdb.mine(baskets, min_support=20, scheduler=client)
    assert sorted(map(str, found.to_pylist())) == sorted(map(str, whole.to_pylist()))
    assert heard.count(("Mining partitions", 0)) == 1 and len(whole) > 100


def test_a_window_that_does_not_fit_here_is_tried_on_the_cluster(repo, client, squeeze, monkeypatch):
    monkeypatch.delattr(Spilled, "load")
    sales = repo.load(baskets := dense(10, 400, 0.6))
    squeeze(baskets)
    with pytest.raises(qpfdb.LimitError) as refusal:
        sales.mine(min_support=20, max_patterns=200, scheduler=client)
    support = re.search(r"It fits with min_support (\d+)\.", str(refusal.value))[1]
    assert 0 < len(sales.mine(min_support=support, max_patterns=200, scheduler=client).patterns()) <= 200


def test_only_a_folder_that_was_named_for_a_cluster_is_open_to_other_users(client, tmp_path):
    def mode(**options):
        with working_in(tmp_path, **options) as space, space.folder() as folder:
            return Path(folder.path).stat().st_mode & 0o777

    tmp_path.chmod(0o775)
    assert mode() == mode(folder=tmp_path) == mode(scheduler=client) == 0o700
    assert mode(folder=tmp_path, scheduler=client) == 0o770
    for parent in (0o755, 0o1777):
        tmp_path.chmod(parent)
        assert mode(folder=tmp_path, scheduler=client) == 0o700


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that means another folder in each process")
def test_a_folder_that_the_workers_cannot_see(repo, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset, private = repo.load([["a"], ["a"]]), {"scheduler": client, "partition_folder": "file:///proc/self/cwd"}
    message = r"worker .*127.0.0.1.* cannot see or write in 'file:///proc/self/cwd'. Give partition_folder"
    with pytest.raises(qpfdb.InputError, match=message):
        dataset.mine(min_support=1, **private)
    with pytest.raises(qpfdb.InputError, match=message):
        dataset.stream(run="live", window="landmark", window_size=1, pane_size=1, min_support=1, **private)
    assert repo.runs() == []
    assert len(dataset.mine(min_support=1, scheduler=client, partition_folder=tmp_path.as_uri()).patterns()) == 1


@pytest.mark.parametrize("phase", ["Counting pairs", "Mining partitions"])
def test_a_worker_killed_mid_run_changes_nothing(client, phase):
    client.wait_for_workers(2, timeout=60)
    baskets = [[item for item in range(40) if (tid * (item + 7)) % 97 < 30] for tid in range(3000)]
    criteria = {"min_support": 90, "max_period": 40, "min_ratio": 0.5}
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_once(text, share):
        if text == phase and share and victims:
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
    monkeypatch.setattr("qpfdb.partitions.cluster._CONNECT_SECONDS", 0.3)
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
            patch.setattr("qpfdb.partitions.cluster._NO_WORKER_SECONDS", 0.2)
            qpfdb.mine([["a", "b"]], min_support=1, scheduler=client)
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        assert len(qpfdb.mine([["a", "b"]], min_support=1, scheduler=client)) == 3


def test_workers_that_join_mid_run_get_tasks():
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster, distributed.Client(cluster) as client:
        unsent = iter(range(30))
        results = run_tasks(Cluster(client), lambda task: (task, None), unsent, 30)
        next(results)
        cluster.scale(2)
        client.wait_for_workers(2, timeout=60)
        next(results)
        results.close()
        assert next(unsent) == 1 + 16  # One was done, and eight were in flight for each worker.


FETCHES = []


def fetch_slowly():
    FETCHES.append(True)
    time.sleep(0.1)
    return "answer"


class SlowToFetch:
    def __reduce__(self):
        return fetch_slowly, ()


def test_fetching_a_result_is_never_broken_off(client, monkeypatch):
    """Breaking it off at the wrong moment would make every later fetch of that client fail."""
    monkeypatch.setattr("qpfdb.partitions.cluster._POLL_SECONDS", 0.03)
    reply = Cluster(client).submit(SlowToFetch)
    distributed.wait(reply.future)
    assert reply.result() == "answer" and len(FETCHES) == 1


def test_a_task_that_times_out_itself_is_a_failure(client):
    def late():
        raise TimeoutError("the disk")

    with pytest.raises(qpfdb.MinerError, match="TimeoutError: the disk"):
        Cluster(client).submit(late).result()
