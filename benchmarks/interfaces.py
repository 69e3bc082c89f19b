"""Each other feature through Python, the command line and SQL, on a small and a large store of order lines."""

import shutil
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import duckdb
import pyarrow as pa

import qpfdb
from benchmarks import common
from benchmarks.common import command, flags, ms, seconds

SMALL, LARGE = (10_000, "0.5%"), (300_000, "0.03%")
# A year of orders. The file of late ones has 50 from three days before its end.
ORDER_LINES = """select 'INV' || tid as invoice, item as product, 'Product no. ' || item as name,
    'aisle ' || hash(item) % 40 as aisle, timestamp '2026-01-01' + to_seconds(tid * 365 * 86400 // {size}) as sold,
    1 + hash(item, tid) % 6 as quantity, ((25 + hash(item) % 2000) / 100)::decimal(9, 2) as price,
    hash(tid) % ({size} // 20) as customer, 'country ' || hash(tid) // 7 % 10 as country,
    tid - {size} * 362 // 365 between 0 and 49 as is_late from lines"""
INPUT = {
    "transaction": "invoice",
    "item": "product",
    "time": "sold",
    "item_name": "name",
    "category": "aisle",
    "price": "price",
    "attribute": ["customer", "country"],
}
PERIODIC = {"max_period": "7d", "min_ratio": 0.5}
SEASONAL = {"max_period": "3d", "season_length": 8}
RULES = {"min_confidence": 0.5}
VIEWS = [
    *("patterns", "pattern_items", "pattern_tree", "pattern_measures", "pattern_seasons", "rules"),
    *("transactions", "transaction_items", "transaction_attributes", "items", "tidlists"),
]


class Feature(NamedTuple):
    # Given the open repository.
    call: Callable
    # A command, and its arguments after the store.
    line: list


def searches(size, support):
    """The criteria of each kind of run."""
    frequent = {"min_support": support}
    return {
        "mine": frequent,
        "automatic support": {},
        "top 100": {"top": 100},
        "where": frequent | {"where": "country <> 'country 0' and length <= 20"},
        "by country": {"min_support": "0.5%", "min_count": 10, "by": "country"},
        "by customer": {"min_support": "25%", "min_count": 5, "by": "customer"},
        "level category": {"min_support": "1%", "level": "category"},
        "coverage": frequent | {"max_period": "7d", "min_coverage": 0.8},
        "lability": frequent | {"max_period": "7d", "max_lability": 14},
        "seasons": frequent | SEASONAL,
        "typical gap": frequent | {"measure": ["typical_gap"]},
        "all-confidence": frequent | {"min_all_confidence": 0.1},
        "rare share": frequent | {"min_rare_share": 0.3},
        "lift": frequent | {"min_lift": 2},
        "significant patterns": frequent | {"significant": True},
        "value": {"min_value": 5_000 + size // 30},
    }


def mining(criteria):
    options = criteria | {"run": "trial", "replace": True}
    return Feature(lambda repo: repo.dataset().mine(**options), ["mine", *flags(options)])


def reading(call, name, *arguments):
    return Feature(lambda repo: call(repo.run("b")), [name, "--run", "b", *arguments])


def finding_rules(options):
    return reading(lambda run: run.rules(**options).head(20).to_arrow(), "rules", *flags(options), "--limit", 20)


def writing(path):
    return reading(lambda run: run.patterns().write(path), "patterns", "--output", path)


def answers(folder, basket):
    """The features that leave the transactions as they are."""
    page, copy, item = folder / "report.html", folder / "published.duckdb", basket[0]
    return {
        "first 20 patterns": reading(lambda run: run.patterns().head(20).to_arrow(), "patterns", "--limit", 20),
        "patterns with an item": reading(
            lambda run: run.patterns(contains=item).to_arrow(), "patterns", "--contains", item
        ),
        "significant rules": finding_rules(RULES | {"significant": True, "non_redundant": True}),
        "rules": finding_rules(RULES),
        "recommend": reading(lambda run: run.recommend(basket).to_arrow(), "recommend", *basket),
        "explain": reading(lambda run: run.explain(basket), "explain", *basket),
        "changes": reading(lambda run: run.changes().head(20).to_arrow(), "changes", "--limit", 20),
        "report": reading(lambda run: run.report(page), "report", "--output", page),
        **{f"write {ending}": writing(folder / f"out.{ending}") for ending in ("csv", "jsonl", "parquet", "xlsx")},
        "publish": Feature(lambda repo: repo.publish(copy), ["publish", copy]),
        "check": Feature(lambda repo: repo.check(), ["info", "--check"]),
    }


def corrections(late):
    where = "customer = '7'"
    return {
        "late append": Feature(
            lambda repo: repo.dataset().append(late, **INPUT), ["load", late, "--append", *flags(INPUT)]
        ),
        "delete": Feature(lambda repo: repo.dataset().delete(where), ["delete", "--where", where]),
    }


def write_orders(folder, size):
    baskets, files = common.generated(size), (folder / "orders.csv", folder / "late.csv")
    with duckdb.connect() as connection:
        connection.register("lines", pa.table({"tid": baskets.row_numbers().astype("int64"), "item": baskets.values}))
        for file, test in zip(files, ("not is_late", "is_late"), strict=True):
            rows = f"select * exclude (is_late) from ({ORDER_LINES.format(size=size)}) where {test}"
            connection.execute(f"copy ({rows}) to '{file}' (header)")
    return files


def timed(function, *arguments, again_under):
    """Seconds for a call: the better of two if the first is quick, since then it may mostly have been imports."""
    call = partial(function, *arguments)
    return min(first, seconds(call)) if (first := seconds(call)) < again_under else first


def measure(folder, size, support, again_under):
    """The store's description, each feature's seconds in Python and as a command, and each query's seconds."""
    (orders, late), store, scratch = write_orders(folder, size), folder / "store.duckdb", folder / "scratch.duckdb"
    with qpfdb.connect(store) as repo:
        python = {"load": timed(partial(repo.load, orders, replace=True, **INPUT), again_under=again_under)}
        repo.dataset().mine(run="seasons", min_support=support, **SEASONAL)
        repo.dataset().mine(run="a", min_support=support, end="2026-06-30", **PERIODIC)
        run = repo.dataset().mine(run="b", min_support=support, start="2026-07-01", measure=["lift"], **PERIODIC)
        title = f"{size:,} transactions, {len(run.patterns()):,} patterns, {len(run.rules(**RULES)):,} rules"
        (basket,) = repo.sql("select lhs_items from rules order by len(lhs_items) <> 2, support desc, lhs limit 1")
        basket = basket["lhs_items"]
        queries = {view: f"from {view} limit 1000" for view in VIEWS} | {
            "recommend": f"from recommend('b', 1, {basket})"
        }
        sql = {name: timed(repo.sql(query).to_arrow, again_under=1) for name, query in queries.items()}
    cli = {"load": seconds(partial(command, "load", scratch, orders, *flags(INPUT)))}

    # Each of these starts from a copy, and so revises the same three runs.
    for name, (call, (word, *rest)) in corrections(late).items():
        with qpfdb.connect(shutil.copy(store, scratch)) as repo:
            python[name] = seconds(partial(call, repo))
        cli[name] = seconds(partial(command, word, shutil.copy(store, scratch), *rest))
    python["repair"], cli["repair"] = (
        seconds(partial(qpfdb.repair, scratch)),
        seconds(partial(command, "repair", scratch)),
    )

    features = answers(folder, basket) | {name: mining(criteria) for name, criteria in searches(size, support).items()}
    with qpfdb.connect(store) as repo:
        python |= {name: timed(call, repo, again_under=again_under) for name, (call, _) in features.items()}
        repo.drop_run("trial")
    cli |= {name: seconds(partial(command, word, store, *rest)) for name, (_, (word, *rest)) in features.items()}
    return title, python, cli, sql


def main():
    # The small store goes first, with every call made twice, so that no later one waits for the compiler.
    with common.folder() as first, common.folder() as second:
        small, *of_small = measure(first, *SMALL, again_under=float("inf"))
        large, *of_large = measure(second, *LARGE, again_under=0.2)
    common.table(
        f"Features, ms. Small: {small}. Large: {large}",
        ["Feature", "Python, small", "CLI, small", "Python, large", "CLI, large"],
        ([name, *(ms(times[name]) for times in (*of_small[:2], *of_large[:2]))] for name in of_small[0]),
    )
    common.table(
        "SQL: the first 1,000 rows of a view, and the macro, ms",
        ["Query", "Small", "Large"],
        ([name, ms(time), ms(of_large[2][name])] for name, time in of_small[2].items()),
    )
