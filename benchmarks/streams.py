"""Streams: a replay beside pyfim mining each window, and live pushes beside those of an older checkout."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import fim

import qpfdb
from benchmarks import common
from benchmarks.common import mean, ms, seconds, table, times

CASES = [("bms1.dat", "0.2%"), ("bms2.dat", "0.1%"), ("retail.dat", "0.1%")]
WINDOW, PANE = 40_000, 1_000
# Each stream's window model and other criteria.
STREAMS = {
    "landmark": ("landmark", {}),
    "sliding": ("sliding", {}),
    "sliding, quasi-periodic": ("sliding", common.QUASI_PERIODIC),
}


def settings(stream, support):
    model, criteria = STREAMS[stream]
    return {"window": model, "window_size": WINDOW, "pane_size": PANE, "min_support": support, **criteria}


def windows(rows, model):
    return (rows[stop - WINDOW if model == "sliding" else 0 : stop] for stop in range(WINDOW, len(rows) + 1, PANE))


def remine(rows, model, support):
    """The seconds that the faster of pyfim's miners takes for all windows, and how many patterns each window has."""
    found = []

    def mine(algorithm):
        found[:] = [len(algorithm(each, supp=-common.min_count(support, len(each)))) for each in windows(rows, model)]

    return min(common.best(partial(mine, fim.eclat), partial(mine, fim.fpgrowth), rounds=2)), found


def replay(store, options, expected):
    with qpfdb.connect(shutil.copy(store, store.with_name("replay.duckdb"))) as repo:
        time = seconds(lambda: repo.dataset().stream(run="r", **options))
        assert [snapshot.patterns for snapshot in repo.run().snapshots()] == expected
    return time


def replays():
    rows, ratios = [], []
    for file, support in CASES:
        baskets = common.read_rows(file)
        peers = {model: remine(baskets, model, support) for model in ("landmark", "sliding")}
        with common.folder() as folder:
            with qpfdb.connect(store := folder / "loaded.duckdb") as repo:
                repo.load(common.DATA / file)
            for stream, (model, criteria) in STREAMS.items():
                peer, expected = peers[model]
                if criteria:
                    alone = partial(qpfdb.mine, min_support=support, **criteria)
                    expected = [len(alone(each)) for each in windows(common.arrow(baskets), model)]
                ours = min(replay(store, settings(stream, support), expected) for _ in range(4))
                ratios.append(peer / ours)
                case = f"{common.label(file, support)} {stream}"
                rows.append([case, len(expected), sum(expected), ms(peer), ms(ours), times(ratios[-1])])
    rows.append(["geometric mean", "", "", "", "", mean(ratios)])
    table("Replay of a stored dataset, ms", ["Case", "Snapshots", "Rows", "pyfim", "qpfdb", "Speed-up"], rows)


def pushes():
    rows, script = [], Path(__file__).resolve().with_name("pushes.py")
    for file, support in CASES:
        arguments = common.DATA / file, json.dumps([settings(stream, support) for stream in STREAMS])
        results = [json.loads(common.python(each, script, *arguments)) for each in (sys.executable, *common.OLDER)]
        for stream, ours, *older in zip(STREAMS, *results, strict=True):
            beside = [f"{ms(time)} ({times(time / ours)})" for time in older]
            rows.append([f"{common.label(file, support)} {stream}", ms(ours), *beside])
    table("One `push`, ms", ["Case", "qpfdb", *["Older checkout"] * len(common.OLDER)], rows)


def main():
    replays()
    pushes()
