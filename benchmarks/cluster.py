"""A Dask cluster of one-thread workers on this machine: the coordinator's memory, and what a second worker gains.

`python -m benchmarks.cluster [--millions N] [--dense N]` sets the sizes.
"""

import argparse
from contextlib import contextmanager

from distributed import Client, LocalCluster

import qpfdb
from benchmarks import common
from benchmarks.scale import CRITERIA

COORDINATOR_MEMORY = "400MB"
# About a minute on one worker. No partition has more than a quarter of the work.
LONG_SEARCH = {"min_support": "27%", "maximal": True, "max_work": 10**6}


@contextmanager
def local_cluster(workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": "4GB"}
    with LocalCluster(n_workers=workers, **options, silence_logs=50) as cluster, Client(cluster) as client:
        yield client


def coordinator(millions):
    rows = []
    with local_cluster(2) as client:
        for size in (millions, 10 * millions):
            with common.folder() as folder:
                common.command("load", store := folder / "store.duckdb", common.generated_file(int(size * 10**6)))
                options = "--scheduler", client.scheduler.address, "--memory", COORDINATOR_MEMORY
                seconds, megabytes = common.measured_command("mine", store, *CRITERIA, *options)
                rows.append([f"{size:g} million", common.fingerprint(store)[0], f"{seconds:.1f}", round(megabytes)])
    title = f"`qpfdb mine --memory {COORDINATOR_MEMORY}` with two workers"
    common.table(title, ["Transactions", "Patterns", "Seconds", "Coordinator's peak MB"], rows)


def second_worker(size):
    baskets, seconds, found = common.arrow(common.generated_dense(size, 60)), [], set()
    for workers in (1, 2):
        with local_cluster(workers) as client:
            # Each worker loads the compiled kernels first.
            qpfdb.mine(baskets[:1000], scheduler=client, **LONG_SEARCH | {"min_support": "80%"})
            seconds.append(common.seconds(lambda: found.add(len(qpfdb.mine(baskets, scheduler=client, **LONG_SEARCH)))))
    [patterns] = found
    row = [f"{size:,} x 60, {LONG_SEARCH['min_support']}, `--maximal`", patterns, *(f"{each:.1f}" for each in seconds)]
    header = ["Generated dense records", "Patterns", "One worker", "Two workers", "Gain"]
    common.table("A long search, seconds", header, [[*row, f"{seconds[0] / seconds[1]:.2f}x"]])


def main(millions=1, dense=200_000):
    coordinator(millions)
    second_worker(dense)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=1, help="the smaller of the coordinator's two sizes")
    parser.add_argument("--dense", type=int, default=200_000, help="the records of the long search")
    main(**vars(parser.parse_args()))
