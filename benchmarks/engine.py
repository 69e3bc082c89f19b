"""`qpfdb.mine` beside pyfim and rusket, each on its own fastest input, with their results compared."""

import os
from functools import partial

import fim
import numpy as np
import pyarrow as pa
from rusket import _rusket

import qpfdb
from benchmarks import common
from benchmarks.chart import write_chart
from benchmarks.common import QUASI_PERIODIC, best, mean, ms, table, times

CASES = [
    ("T10I4D100K.dat", "0.1%"),
    ("retail.dat", "0.1%"),
    ("retail.dat", "0.01%"),
    ("bms1.dat", "0.1%"),
    ("bms2.dat", "0.05%"),
    ("mushroom.dat", "10%"),
    ("chess.dat", "60%"),
    ("connect.dat.gz", "85%"),
]
OTHER_CASES = [
    ("T10I4D100K.dat", "0.01%"),
    ("bms1.dat", "0.06%"),
    ("mushroom.dat", "40%"),
    ("chess.dat", "45%"),
    ("connect.dat.gz", "70%"),
]


def signature(offsets, items, supports):
    """A result in a form that does not depend on any order."""
    codes = np.random.default_rng(0).integers(0, 2**63, int(np.max(items)) + 1, np.uint64)
    sums = np.add.reduceat(codes[items], np.asarray(offsets[:-1], np.int64))
    return np.sort(sums * np.asarray(supports, np.uint64))


def check_agreement(ours, rusket, pyfim, items, size):
    lists = common.Ragged.from_arrow(ours["items"].cast(pa.list_(pa.string())).cast(pa.list_(pa.int32())))
    expected = signature(lists.offsets, lists.values, ours["support"].to_numpy())
    supports, offsets, codes = rusket
    assert np.array_equal(expected, signature(offsets, items[codes], supports)), "rusket disagrees"
    # pyfim leaves out the itemsets that are in every transaction.
    partial = ours["support"].to_numpy() < size
    found = [pattern for pattern in pyfim if pattern[1] < size]
    lists, theirs = lists.take(partial), common.Ragged.of(pattern for pattern, _ in found)
    expected = signature(lists.offsets, lists.values, ours["support"].to_numpy()[partial])
    assert np.array_equal(expected, signature(theirs.offsets, theirs.values, [count for _, count in found])), (
        "pyfim disagrees"
    )


def measure(rows, support, rounds):
    """The patterns, and the seconds of pyfim, rusket, and qpfdb: frequent, on one thread, quasi-periodic."""
    count, (items, baskets) = common.min_count(support, len(rows)), common.coded(rows)
    ours = partial(qpfdb.mine, common.arrow(rows), min_support=support)
    rusket = partial(
        _rusket.fpgrowth_from_csr, baskets.offsets.astype(np.int32), baskets.values, len(items), count, None
    )
    eclat, growth = partial(fim.eclat, rows, supp=-count), partial(fim.fpgrowth, rows, supp=-count)
    result = ours()
    check_agreement(result, rusket(), eclat(), items, len(rows))
    assert ours(threads=1).equals(result)
    patterns = len(result)
    del result
    *pyfim, rusket, two, one, periodic = best(
        eclat, growth, rusket, ours, partial(ours, threads=1), partial(ours, **QUASI_PERIODIC), rounds=rounds
    )
    return patterns, min(pyfim), rusket, two, one, periodic


def compare(title, cases, rounds):
    rows, ratios = [], {}
    for name, data, support in cases:
        patterns, pyfim, rusket, *ours = measure(data, support, rounds)
        ratios[name] = [min(pyfim, rusket) / time for time in ours]
        rows.append(
            [
                name,
                patterns,
                ms(pyfim),
                ms(rusket),
                *(f"{ms(time)} ({times(ratio)})" for time, ratio in zip(ours, ratios[name], strict=True)),
            ]
        )
    rows.append(["geometric mean", "", "", "", *map(mean, zip(*ratios.values(), strict=True))])
    table(title, ["Case", "Patterns", "pyfim", "rusket", "qpfdb", "one thread", "quasi-periodic"], rows)
    return ratios


def files(cases):
    return ((common.label(*case), common.read_rows(case[0]), case[1]) for case in cases)


def other_cases():
    yield from files(OTHER_CASES)
    for name, baskets, support in (
        ("generated sparse", common.generated(300_000, 11, items=20_000, themes=10_000), "0.01%"),
        ("generated long", common.generated(50_000, 12, items=500, themes=300, picks=10), "2%"),
        ("generated dense", common.generated_dense(100_000, 30, 13), "25%"),
    ):
        yield f"{name} {support}", [row.tolist() for row in baskets], support


def day_ticks():
    """The same dated transactions, with a period in days and one as long in transactions."""
    rows = []
    for file, support in CASES:
        lists = common.arrow(common.read_rows(file))
        dated = pa.table(
            {
                "items": lists,
                "time": np.datetime64("2026-01-01", "s") + np.arange(len(lists)) * 365 * 86_400 // len(lists),
            }
        )
        ours = partial(qpfdb.mine, dated, time="time", min_support=support, min_ratio=0.5)
        tids, days = best(
            partial(ours, max_period=f"{2 * len(lists) // 365}tx"), partial(ours, max_period="2d"), rounds=7
        )
        rows.append([common.label(file, support), ms(tids), ms(days), times(days / tids)])
    table("Day ticks against tid ticks, spread over a year, ms", ["Case", "tids", "2d", "ratio"], rows)


def main():
    ratios = compare("In memory, ms, and the speed-up over the faster peer", files(CASES), rounds=9)
    if chart := os.environ.get("QPFDB_CHART"):
        write_chart(ratios, chart)
    compare("Other thresholds and generated data", other_cases(), rounds=2)
    day_ticks()
