"""The two papers' experiments, repeated."""

from functools import partial
from itertools import product

import qpfdb
from benchmarks import common
from benchmarks.common import best, ms, table
from qpfdb.miners.qpf_growth import tree_bytes

GRID = {"T10I4D100K.dat": ("0.1%", "1%"), "retail.dat": ("0.1%", "1%"), "mushroom.dat": ("10%", "20%")}
COLUMNS = list(product(("0.1%", "0.5%"), (0.5, 0.75, 1)))


def tree_cell(lists, **criteria):
    sizes = []

    class Sizer:
        def mine(self, source, criteria):
            sizes.append(tree_bytes(source, criteria))
            return []

    qpfdb.mine(lists, miner=Sizer, **criteria)
    time = best(partial(qpfdb.mine, lists, miner="qpf-growth", **criteria), rounds=3)
    return f"{sizes[0] / 1e6:.2f} / {ms(time)}"


def grid():
    for file, supports in GRID.items():
        lists = common.arrow(common.read_rows(file))
        for support in supports:
            cells = [
                tree_cell(lists, min_support=support, max_period=period, min_ratio=ratio) for period, ratio in COLUMNS
            ]
            yield [common.label(file, support), *cells]


def scalability():
    lists = common.arrow(common.generated(1_000_000))
    criteria = {"min_support": "0.1%"} | common.QUASI_PERIODIC
    for size in range(200_000, 1_000_001, 200_000):
        eclat = partial(qpfdb.mine, lists[:size], **criteria)
        yield [size, len(eclat()), tree_cell(lists[:size], **criteria), ms(best(eclat, rounds=3))]


def screened_stream(store, path, options):
    with qpfdb.connect(store) as repo:
        dataset = repo.load(path)
        settings = {"window_size": 10_000, "pane_size": 4_000, "min_support": "0.5%"} | options
        names = map(str, range(9))
        time = best(lambda: dataset.stream(run=next(names), **settings), rounds=3)
        patterns = [snapshot.patterns for snapshot in repo.run().snapshots()]
    return len(patterns), sum(patterns), patterns[-1], ms(time), round(common.peak_megabytes())


def screening():
    for file, model, screen in product(("bms1.dat", "bms2.dat"), ("landmark", "sliding"), (False, True)):
        with common.folder() as folder:
            options = {"window": model, "screen_nulls": screen}
            found = common.in_process(screened_stream, folder / "store.duckdb", common.DATA / file, options)
        yield [f"{file[:4]} {model}{', screened' * screen}", *found]


def main():
    table(
        "QPF-tree MB / `qpf-growth` ms, by period and ratio",
        ["Case", *(f"{period}, {ratio}" for period, ratio in COLUMNS)],
        grid(),
    )
    table(
        "Scalability on generated data", ["Transactions", "Patterns", "QPF-tree MB / ms", "`eclat` ms"], scalability()
    )
    table("Null screening", ["Stream", "Snapshots", "Patterns in all", "In the last", "ms", "Peak MB"], screening())
