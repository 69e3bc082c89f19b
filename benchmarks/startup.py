"""Fixed costs: starting, compiling, and tiny inputs."""

import os
import sys
from itertools import count

import qpfdb
from benchmarks import common
from benchmarks.common import best, command, folder, python, seconds, table

BASKETS = [["bread", "milk", "tea", "jam"][number % 3 :] for number in range(10)]


def first_demo(interpreter, path):
    """The seconds that it takes, and the environment in which the engine is then compiled."""
    path.mkdir()
    common.compile_bytecode(interpreter)
    cold = os.environ | {"NUMBA_CACHE_DIR": str(path / "cache")}
    return seconds(lambda: python(interpreter, "-m", "qpfdb", "demo", path / "demo.duckdb", env=cold)), cold


def main():
    with folder() as path:
        (first, warm), store = first_demo(sys.executable, path / "own"), path / "own" / "demo.duckdb"
        rows = [["first `qpfdb demo`, compile included", first]]
        rows += [["the same in the older checkout", first_demo(each, path / "older")[0]] for each in common.OLDER]
        rows.append(["`qpfdb demo` after that", best(lambda: command("demo", env=warm), rounds=2)])
        rows.append(["`qpfdb --help`", best(lambda: command("--help"))])
        rows.append(["`qpfdb patterns`, small store", best(lambda: command("patterns", store), rounds=3)])
        rows.append(["`qpfdb sql`, small store", best(lambda: command("sql", store, "from patterns limit 10"))])
        (file := path / "ten.txt").write_text("".join(" ".join(basket) + "\n" for basket in BASKETS))
        stores = (path / f"{number}.duckdb" for number in count())
        imports, whole = best(
            lambda: python(sys.executable, "-c", "import numba, duckdb, pyarrow, sqlalchemy"),
            lambda: command("mine", next(stores), file, "--min-support", 2, env=warm),
            rounds=7,
        )
    rows.append(["importing numba, duckdb, pyarrow and sqlalchemy", imports])
    rows.append([f"`qpfdb mine` on ten baskets, into a new store ({whole / imports:.2f}x those imports)", whole])
    rows.append(["`qpfdb.mine` on ten baskets", best(lambda: qpfdb.mine(BASKETS, min_support=2), rounds=50)])
    table(
        "Fixed costs",
        ["What", "Seconds"],
        [[name, f"{time:.2g}" if time < 1 else f"{time:.1f}"] for name, time in rows],
    )
