"""Quasi-periodic patterns from a file, beside PAMI's two miners, with their results compared."""

import contextlib
import io
import time
from functools import partial
from importlib import import_module

import qpfdb
from benchmarks import common
from benchmarks.common import PAPER_CASES, QUASI_PERIODIC, best, mean, table, times


def run_pami(name, path, count, period):
    """The seconds that one of PAMI's miners takes, without its import, and each pattern's support."""
    module = import_module(f"PAMI.partialPeriodicFrequentPattern.basic.{name}")
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        miner = getattr(module, name)(str(path), count, period, 0.5, "\t")
        miner.mine()
    seconds = time.perf_counter() - start
    items = lambda key: frozenset(key.split() if isinstance(key, str) else key)  # noqa: E731
    return seconds, {items(key): measures[0] for key, measures in miner.getPatterns().items()}


def main():
    rows, ratios = [], []
    for file, support in PAPER_CASES:
        baskets, path = common.read_rows(file), common.DATA / file
        count, period = common.min_count(support, len(baskets)), len(baskets) // 200
        growth = partial(qpfdb.mine, path, miner="qpf-growth", min_support=support, **QUASI_PERIODIC)
        expected = {frozenset(row["items"]): row["support"] for row in growth().to_pylist()}
        with common.folder() as folder:
            temporal = folder / "temporal.csv"
            temporal.write_text(
                "".join("\t".join(map(str, [tid, *sorted(map(str, row))])) + "\n" for tid, row in enumerate(baskets, 1))
            )
            peers = []
            for name in ("GPFgrowth", "PPF_DFS"):
                seconds, found = common.in_process(run_pami, name, temporal, count, period)
                assert found == expected, f"{name} disagrees on {file}: {len(found)} patterns against {len(expected)}"
                peers.append(seconds)
            stores = (folder / f"{number}.duckdb" for number in range(99))
            options = common.flags({"min_support": support} | QUASI_PERIODIC)
            tree = best(growth)
            whole = best(lambda: common.command("mine", next(stores), path, *options), rounds=3)  # noqa: B023
            count = common.command("sql", folder / "0.duckdb", "select count(*) from patterns").split()[-1]
            assert int(count) == len(expected)
        ratios.append((peers[0] / tree, min(peers) / whole))
        ours = [f"{seconds:.2f} ({times(ratio)})" for seconds, ratio in zip((tree, whole), ratios[-1], strict=True)]
        rows.append([common.label(file, support), len(expected), *(f"{seconds:.1f}" for seconds in peers), *ours])
    rows.append(["geometric mean", "", "", "", *map(mean, zip(*ratios, strict=True))])
    header = [
        "Case",
        "Patterns",
        "GPFgrowth",
        "PPF_DFS",
        "`qpf-growth` (against GPFgrowth)",
        "`qpfdb mine` (against the faster)",
    ]
    table("Beside PAMI, seconds", header, rows)
