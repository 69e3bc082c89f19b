"""Fixed costs: starting, compiling, and tiny inputs."""

import os

import qpfdb
from benchmarks.common import best, command, folder, seconds, table


def main():
    with folder() as path:
        cold = os.environ | {"NUMBA_CACHE_DIR": str(path / "cache")}
        store = path / "demo.duckdb"
        rows = [["first `qpfdb demo`, compile included", seconds(lambda: command("demo", store, env=cold))]]
        rows.append(["`qpfdb demo` after that", best(lambda: command("demo", env=cold), rounds=3)])
        rows.append(["`qpfdb --help`", best(lambda: command("--help"))])
        rows.append(["`qpfdb patterns`, small store", best(lambda: command("patterns", store))])
        rows.append(["`qpfdb sql`, small store", best(lambda: command("sql", store, "from patterns limit 10"))])
    baskets = [["bread", "milk", "tea", "jam"][number % 3 :] for number in range(10)]
    rows.append(["`qpfdb.mine` on ten baskets", best(lambda: qpfdb.mine(baskets, min_support=2), rounds=50)])
    table(
        "Fixed costs",
        ["What", "Seconds"],
        [[name, f"{time:.2g}" if time < 1 else f"{time:.1f}"] for name, time in rows],
    )
