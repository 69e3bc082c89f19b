"""What a Dask cluster costs: two worker processes on this machine, beside two threads."""

from functools import partial

from distributed import Client, LocalCluster

import qpfdb
from benchmarks import common

CASES = [("retail.dat", "0.1%", {}), ("mushroom.dat", "10%", {}), ("connect.dat.gz", "20%", {"closed": True})]


def main():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    rows = []
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster) as client:
        for file, support, narrowing in CASES:
            mine = partial(qpfdb.mine, common.arrow(common.read_rows(file)), min_support=support, **narrowing)
            assert len(mine()) == len(mine(scheduler=client))
            times = common.best(partial(mine, threads=2), partial(mine, scheduler=client), rounds=2)
            rows.append([common.label(file, support) + ", closed" * bool(narrowing), *map(common.ms, times)])
    common.table("Threads and a local cluster, ms", ["Case", "Two threads", "Two workers"], rows)
