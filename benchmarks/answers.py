"""Closed and maximal sets and rules beside pyfim; and explain and changes."""

from functools import partial

import fim

import qpfdb
from benchmarks import common
from benchmarks.common import QUASI_PERIODIC, best, ms, table, times

REDUCED = [
    ("T10I4D100K.dat", "0.1%"),
    ("retail.dat", "0.01%"),
    ("bms2.dat", "0.05%"),
    ("mushroom.dat", "1%"),
    ("chess.dat", "50%"),
    ("connect.dat.gz", "30%"),
    ("air-pollution.tsv.gz", "320"),
]
RULES = [("T10I4D100K.dat", "0.1%"), ("retail.dat", "0.1%"), ("mushroom.dat", "10%"), ("chess.dat", "60%")]


def reduced_cases():
    yield from ((file, common.read_rows(file), support) for file, support in REDUCED)
    yield "generated dense", [row.tolist() for row in common.generated_dense(100_000, 30, 13)], "25%"


def reductions():
    for file, rows, support in reduced_cases():
        lists, count = common.arrow(rows), common.min_count(support, len(rows))
        cells = []
        for kind in ("closed", "maximal"):
            ours = partial(qpfdb.mine, lists, min_support=support, **{kind: True})
            peers = [partial(algorithm, rows, target=kind[0], supp=-count) for algorithm in (fim.eclat, fim.fpgrowth)]
            found = sorted(number for number in ours()["support"].to_pylist() if number < len(rows))
            assert found == sorted(number for _, number in peers[1]() if number < len(rows))
            # Only the faster of the two gets more rounds.
            first_times = best(*peers, rounds=1)
            peer = peers[first_times.index(min(first_times))]
            theirs, time = best(peer, ours, rounds=3 if min(first_times) < 1 else 1)
            theirs = [*first_times, theirs]
            cells += [len(found), ms(min(theirs)), f"{ms(time)} ({times(min(theirs) / time)})"]
        yield [common.label(file, support), *cells]


def rules():
    for file, support in RULES:
        rows = common.read_rows(file)
        count = common.min_count(support, len(rows))
        # Mode "o" makes pyfim's support that of the whole rule, as it is here.
        peers = [
            partial(algorithm, rows, target="r", supp=-count, conf=80, zmin=2, mode="o")
            for algorithm in (fim.eclat, fim.fpgrowth)
        ]
        with common.folder() as folder, qpfdb.connect(folder / "store.duckdb") as repo:
            dataset = repo.load(common.DATA / file)
            run = dataset.mine(min_support=support)
            found = len(run.rules(0.8))
            assert found == len(peers[1]())
            whole = lambda: dataset.mine(min_support=support).rules(0.8)  # noqa: B023, E731
            *theirs, alone, both = best(*peers, partial(run.rules, 0.8), whole, rounds=3)
        yield [
            common.label(file, support),
            found,
            ms(min(theirs)),
            *(f"{ms(time)} ({times(min(theirs) / time)})" for time in (alone, both)),
        ]


def questions():
    with common.folder() as folder, qpfdb.connect(folder / "retail.duckdb") as repo:
        retail = repo.load(common.DATA / "retail.dat")
        retail.mine(min_support="0.1%", end=44_000, **QUASI_PERIODIC)
        run = retail.mine(min_support="0.1%", start=44_001, **QUASI_PERIODIC)
        yield ["`explain` of the commonest pair of retail, in process", ms(best(lambda: run.explain(["39", "48"])))]
        yield ["`changes` between the halves of retail at 0.1%, in process", ms(best(run.changes))]


def main():
    table(
        "Closed and maximal sets in memory, ms",
        ["Case", "Closed", "pyfim", "qpfdb", "Maximal", "pyfim", "qpfdb"],
        reductions(),
    )
    table("Rules at confidence 0.8, ms", ["Case", "Rules", "pyfim", "`run.rules`", "`mine` and `rules`"], rules())
    table("Questions", ["What", "ms"], questions())
