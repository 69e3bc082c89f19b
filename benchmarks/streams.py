"""Streams: a replay beside pyfim mining each window, live pushes, and the cost of a long history."""

import shutil
from functools import partial
from statistics import median

import fim

import qpfdb
from benchmarks import common
from benchmarks.common import mean, ms, seconds, table, times

CASES = [("bms1.dat", "0.2%"), ("bms2.dat", "0.1%"), ("retail.dat", "0.1%")]
WINDOW, PANE = 40_000, 1_000
SIZES = {"window_size": WINDOW, "pane_size": PANE}


def remine(algorithm, rows, model, support):
    windows = (rows[stop - WINDOW if model == "sliding" else 0 : stop] for stop in range(WINDOW, len(rows) + 1, PANE))
    return [len(algorithm(window, supp=-common.min_count(support, len(window)))) for window in windows]


def replay(store, model, support, expected):
    with qpfdb.connect(shutil.copy(store, store.with_name("replay.duckdb"))) as repo:
        time = seconds(lambda: repo.dataset().stream(run="r", window=model, min_support=support, **SIZES))
        assert [snapshot.patterns for snapshot in repo.run().snapshots()] == expected
    return time


def pushes(store, lists, model, support):
    with qpfdb.connect(store) as repo:
        live = repo.load(lists[:WINDOW]).stream(run="r", window=model, min_support=support, **SIZES)
        return median(
            seconds(partial(live.push, lists[start : start + PANE])) for start in range(WINDOW, len(lists) - PANE, PANE)
        )


def replays():
    rows, ratios = [], []
    for file, support in CASES:
        baskets = common.read_rows(file)
        for model in ("landmark", "sliding"):
            with common.folder() as folder:
                with qpfdb.connect(folder / "loaded.duckdb") as repo:
                    repo.load(common.DATA / file)
                expected = remine(fim.eclat, baskets, model, support)
                peer = min(
                    common.best(
                        *(partial(remine, each, baskets, model, support) for each in (fim.eclat, fim.fpgrowth)),
                        rounds=2,
                    )
                )
                ours = min(replay(folder / "loaded.duckdb", model, support, expected) for _ in range(3))
                push = pushes(folder / "live.duckdb", common.arrow(baskets), model, support)
            ratios.append(peer / ours)
            rows.append(
                [
                    f"{common.label(file, support)} {model}",
                    len(expected),
                    sum(expected),
                    ms(peer),
                    ms(ours),
                    times(ratios[-1]),
                    ms(push),
                ]
            )
    rows.append(["geometric mean", "", "", "", "", mean(ratios), ""])
    table(
        "Replay of a stored dataset, ms",
        ["Case", "Snapshots", "Rows", "pyfim", "qpfdb", "Speed-up", "One `push`"],
        rows,
    )


def long_stream(folder, options, history):
    """A stream pushed from the start: a pane's median and mean seconds at its end, and the peak memory."""
    panes = []
    with qpfdb.connect(folder / f"{history}.duckdb") as repo, (folder / "all.dat").open() as lines:
        live = repo.load([]).stream(run="r", min_support="0.2%", **SIZES, **options)
        for _ in range(history // PANE):
            panes.append(seconds(partial(live.push, [next(lines).split() for _ in range(PANE)])))
    return median(panes[-50:]), sum(panes[-50:]) / 50, common.peak_megabytes()


def histories():
    rows = []
    for name, options in (
        ("landmark", {"window": "landmark"}),
        ("landmark, quasi-periodic", {"window": "landmark", "max_period": 500, "min_ratio": 0.5}),
        ("sliding", {"window": "sliding"}),
    ):
        with common.folder() as folder:
            common.write_baskets(common.generated(1_000_000), folder / "all.dat")
            short, long = (common.in_process(long_stream, folder, options, history) for history in (100_000, 1_000_000))
        cells = [f"{ms(short[at])} / {ms(long[at])} ({long[at] / short[at]:.2f}x)" for at in (0, 1)]
        rows.append([name, *cells, f"{short[2]:.0f} / {long[2]:.0f} ({long[2] / short[2]:.2f}x)"])
    table(
        "After 100,000 / 1,000,000 pushed transactions", ["Window", "Median push, ms", "Mean push, ms", "Peak MB"], rows
    )


def main():
    replays()
    histories()
