"""Each other feature through Python, the command line and SQL, on a small and a large store."""

from functools import partial

import numpy as np
import pyarrow as pa

import qpfdb
from benchmarks import common
from benchmarks.common import best, command, ms

CRITERIA = {"max_period": "2d", "min_ratio": 0.5}


def features(folder):
    """Each feature's call on a run, and its command."""
    out = {ending: folder / f"out.{ending}" for ending in ("csv", "jsonl", "parquet", "html", "duckdb")}
    pairs = {
        "top 100": (
            lambda repo, run: repo.dataset().mine(top=100, run="top", replace=True),
            "mine --top 100 --run top --replace",
        ),
        "first 20 patterns": (lambda repo, run: run.patterns().head(20).to_arrow(), "patterns --run b --limit 20"),
        "patterns with an item": (
            lambda repo, run: run.patterns(contains="7").to_arrow(),
            "patterns --run b --contains 7",
        ),
        "rules": (lambda repo, run: run.rules(0.8), "rules --run b --min-confidence 0.8 --limit 20"),
        "explain": (lambda repo, run: run.explain("7"), "explain --run b 7"),
        "changes": (lambda repo, run: run.changes(), "changes --run b --limit 20"),
        "report": (lambda repo, run: run.report(out["html"]), f"report --run b --output {out['html']}"),
        "publish": (lambda repo, run: repo.publish(out["duckdb"]), f"publish {out['duckdb']}"),
        "check": (lambda repo, run: repo.check(), "info --check"),
    }
    for ending in ("csv", "jsonl", "parquet"):
        pairs[f"write {ending}"] = (
            lambda repo, run, path=out[ending]: run.patterns().write(path),
            f"patterns --run b --output {out[ending]}",
        )
    return pairs


VIEWS = ["patterns", "pattern_items", "pattern_tree", "rules", "transactions", "transaction_items", "tidlists"]


def measure(size, support):
    times = np.datetime64("2026-01-01", "s") + np.arange(size) * 365 * 86_400 // size
    with common.folder() as folder:
        store, pairs = folder / "store.duckdb", features(folder)
        with qpfdb.connect(store) as repo:
            dataset = repo.load(pa.table({"items": common.arrow(common.generated(size)), "time": times}), time="time")
            dataset.mine(run="a", min_support=support, end="2026-06-30", **CRITERIA)
            run = dataset.mine(run="b", min_support=support, start="2026-07-01", **CRITERIA)
            python = [best(partial(call, repo, run), rounds=2) for call, _ in pairs.values()]
            sql = [best(repo.sql(f"from {view} limit 1000").to_arrow, rounds=2) for view in VIEWS]
            title = f"{size:,} transactions, {len(run.patterns()):,} patterns"
        lines = [line.split() for _, line in pairs.values()]
        return (
            title,
            list(pairs),
            python,
            [best(partial(command, name, store, *rest), rounds=2) for name, *rest in lines],
            sql,
        )


def main():
    (small, names, *first), (large, _, *second) = measure(10_000, "0.5%"), measure(1_000_000, "0.02%")
    rows = zip(names, *(map(ms, times) for times in (*first[:2], *second[:2])), strict=True)
    common.table(
        f"Features, ms. Small: {small}. Large: {large}",
        ["Feature", "Python, small", "CLI, small", "Python, large", "CLI, large"],
        rows,
    )
    common.table(
        "The first 1,000 rows of a view, ms",
        ["View", "Small", "Large"],
        zip(VIEWS, map(ms, first[2]), map(ms, second[2]), strict=True),
    )
