"""`--by` with 5,000 segments, beside a plain run on the same data that finds about as many patterns."""

from functools import partial

import numpy as np
import pyarrow as pa

import qpfdb
from benchmarks import common
from benchmarks.common import best, ms, times

SEGMENTS = 5_000


def plain_support(dataset, patterns):
    """The minimum count at which a plain run finds at least so many patterns, and as few more as it can."""
    return min(row["support"] for row in dataset.mine(top=patterns, run="plain", replace=True).patterns())


def compare(name, baskets, weights, **criteria):
    customers = np.random.default_rng(5).choice(SEGMENTS, len(baskets), p=weights / weights.sum())
    customers[:SEGMENTS] = np.arange(SEGMENTS)
    table = pa.table({"items": common.arrow(baskets), "customer": customers})
    with common.folder() as folder, qpfdb.connect(folder / "store.duckdb") as repo:
        dataset = repo.load(table, item="items", attribute="customer")
        by = partial(dataset.mine, by="customer", run="by", replace=True, **criteria)
        patterns = by().snapshot().patterns
        plain = partial(dataset.mine, min_support=plain_support(dataset, patterns), run="plain", replace=True)
        seconds = best(by, plain, rounds=3)
        return [
            name,
            patterns,
            ms(seconds[0]),
            plain().snapshot().patterns,
            ms(seconds[1]),
            times(seconds[0] / seconds[1]),
        ]


def main():
    retail, generated = common.read_rows("retail.dat"), common.generated(500_000, 21)
    even, skewed = np.ones(SEGMENTS), 1 / np.arange(1, SEGMENTS + 1) ** 0.8
    rows = [
        compare("retail, even segments, 20%, at least 3", retail, even, min_support="20%", min_count=3),
        compare("retail, skewed segments, 10%, at least 3", retail, skewed, min_support="10%", min_count=3),
        compare("generated, even segments, 4%", generated, even, min_support="4%"),
        compare("generated, skewed segments, 5%, at least 4", generated, skewed, min_support="5%", min_count=4),
    ]
    header = ["Case", "Patterns", "`--by`", "Plain patterns", "Plain", "Ratio"]
    common.table(f"Stored runs with {SEGMENTS:,} segments, ms", header, rows)
