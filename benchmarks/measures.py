"""Each measure beside a peer's algorithm for it, with their results compared; and the cost of lift and significance."""

import contextlib
import io
import math
import time
from collections import Counter
from fractions import Fraction
from functools import cache, partial
from importlib import import_module

import numpy as np
import pyarrow as pa
from rusket import _rusket

import qpfdb
from benchmarks import common
from benchmarks.common import best, mean, ms, table, times

# For each measure: PAMI's miner, and whether its input starts each line with a time.
PAMI = {
    "rare share": ("multipleMinimumSupportBasedFrequentPattern.basic.MSECLAT", False),
    "all-confidence": ("correlatedPattern.basic.CoMine", False),
    "lability": ("stablePeriodicFrequentPattern.basic.SPPGrowth", True),
    "seasons": ("recurringPattern.basic.RPGrowth", True),
}


def criteria_at(count):
    """Each measure's criteria, in the order of the peer's arguments."""
    return {
        "rare share": {"min_support": count, "min_rare_share": "0.1"},
        "all-confidence": {"min_support": count, "min_all_confidence": 0.1},
        "lability": {"min_support": count, "max_period": 1000, "max_lability": 1000},
        "seasons": {"max_period": 200, "season_length": 30, "min_seasons": 2},
    }


# No code was tuned to bms1, nor to the generated baskets.
PAMI_CASES = {"retail.dat": criteria_at(88), "T10I4D100K.dat": criteria_at(100), "bms1.dat": criteria_at(88)}
# The least value, as a share of all.
VALUE_CASES = [("retail.dat", "0.05%"), ("T10I4D100K.dat", "0.05%"), ("generated", "0.1%")]
SPARSE_CASES = [
    ("retail.dat", "0.1%"),
    ("retail.dat", "0.01%"),
    ("T10I4D100K.dat", "0.1%"),
    ("bms2.dat", "0.1%"),
    ("bms1.dat", "0.1%"),
]
read_rows = cache(common.read_rows)


def run_pami(module, path, arguments):
    """The seconds that one of PAMI's miners takes, without its import, and its patterns."""
    kind = getattr(import_module(f"PAMI.{module}"), module.rpartition(".")[2])
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        miner = kind(str(path), *arguments, "\t")
        miner.mine()
    seconds = time.perf_counter() - start
    return seconds, {frozenset(key.split() if isinstance(key, str) else key) for key in miner.getPatterns()}


def write_lines(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def beside_pami(file, measure, criteria):
    """The patterns, and the seconds of PAMI, and of qpfdb from the file and from memory."""
    rows, (module, timed), arguments = read_rows(file), PAMI[measure], list(criteria.values())
    from_file = partial(qpfdb.mine, common.DATA / file, **criteria)
    with common.folder() as folder:
        path = write_lines(folder / "baskets.csv", ([tid] * timed + row for tid, row in enumerate(rows, 1)))
        if measure == "rare share":
            least, share = arguments[0], Fraction(arguments[1])
            supports = Counter(item for row in rows for item in row)
            minimums = ([item, max(math.ceil(share * support), least)] for item, support in supports.items())
            arguments = [str(write_lines(folder / "minimums.csv", minimums))]
        seconds, found = common.in_process(run_pami, module, path, arguments)
    expected = set(map(frozenset, from_file()["items"].to_pylist()))
    assert found == expected, f"{module} disagrees on {file}: {len(found)} patterns against {len(expected)}"
    return len(found), seconds, *best(from_file, partial(qpfdb.mine, common.arrow(rows), **criteria), rounds=9)


def pami_rows():
    ratios = []
    for file, cases in PAMI_CASES.items():
        for measure, criteria in cases.items():
            patterns, peer, *ours = beside_pami(file, measure, criteria)
            ratios.append([peer / seconds for seconds in ours])
            name = f"{file.partition('.')[0]} `{' '.join(common.flags(criteria))}`"
            cells = [f"{ms(seconds)} ({times(peer / seconds)})" for seconds in ours]
            yield [name, patterns, PAMI[measure][0].rpartition(".")[2], ms(peer), *cells]
    yield ["geometric mean", "", "", "", *map(mean, zip(*ratios, strict=True))]


def priced(file):
    """A file's baskets with seeded whole values: a log-normal price for each item, times 1 to 5 units."""
    rows = common.generated(50_000, seed=14) if file == "generated" else read_rows(file)
    baskets, random = common.coded(rows)[1], np.random.default_rng(0)
    prices = np.ceil(random.lognormal(1, 0.7, baskets.values.max() + 1)).astype(np.int64)
    return baskets, prices[baskets.values] * random.integers(1, 6, len(baskets.values))


def value_rows():
    for file, share in VALUE_CASES:
        baskets, values = priced(file)
        least = common.min_count(share, int(values.sum()))
        lines = pa.table({"order": baskets.row_numbers(), "item": baskets.values, "price": values})
        ours = partial(qpfdb.mine, lines, transaction="order", item="item", price="price", min_value=least)
        utilities = [row.tolist() for row in np.split(values.astype(float), baskets.offsets[1:-1])]
        peer = partial(_rusket.hupm_mine_py, [row.tolist() for row in baskets], utilities, float(least), None)
        found = {frozenset(map(int, row["items"])): row["value"] for row in ours().to_pylist()}
        start, (totals, itemsets) = time.perf_counter(), peer()
        theirs, seconds = time.perf_counter() - start, best(ours, rounds=3)
        assert found == dict(zip(map(frozenset, itemsets), totals, strict=True)), f"rusket disagrees on {file}"
        yield [common.label(file, share), len(found), ms(theirs), f"{ms(seconds)} ({times(theirs / seconds)})"]


def split_rows():
    for file, support in SPARSE_CASES:
        plain = partial(qpfdb.mine, common.arrow(read_rows(file)), min_support=support)
        base, *others = best(plain, partial(plain, min_lift=2), partial(plain, significant=True), rounds=9)
        cells = [f"{ms(seconds)} ({times(seconds / base)})" for seconds in others]
        yield [common.label(file, support), len(plain()), ms(base), *cells]


def main():
    header = ["Case", "Patterns", "PAMI's miner", "PAMI", "qpfdb from the file", "from memory"]
    table("Measures beside PAMI, ms", header, pami_rows())
    table("Value beside rusket, in memory, ms", ["Case", "Patterns", "rusket", "qpfdb"], value_rows())
    header = ["Case", "Frequent", "plain", "`--min-lift 2`", "`--significant`"]
    table("Lift and significance against the plain run, in memory, ms", header, split_rows())
