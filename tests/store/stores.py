"""Sample data, and ways to see what a store holds."""

import random

import duckdb

import qpfdb

CRITERIA = ["--min-support", "4%", "--max-period", "30", "--min-ratio", "0.5"]
STREAM = ["--run", "live", "--window", "sliding", "--window-size", "400", "--pane-size", "100", *CRITERIA]
AWKWARD = ["a, b", 'say "hi"', '"', "o'clock", "naïve ☃", "007", "NULL", "x,", "two\nlines", "back\\slash"]
VIEWS = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal ORDER BY 1"


def baskets(count, seed=0, items=None):
    chance = random.Random(seed)
    items = items or [f"i{number}" for number in range(14)]
    return [chance.sample(items, chance.randint(1, 6)) for _ in range(count)]


def lines(count, seed=0):
    return "".join(" ".join(basket) + "\n" for basket in baskets(count, seed))


def add_batch_run(repository, count=12):
    dataset = repository.load(baskets(count, items=AWKWARD), "shop")
    dataset.mine(run="batch", min_support="25%", max_period=3, min_ratio=0.5)


def add_stream_and_rules(repository):
    window = {"window": "sliding", "window_size": 8, "pane_size": 3}
    repository.dataset("shop").stream(run="live", **window, min_support=3, max_period=3, min_ratio=0.5)
    repository.run("batch").rules(0.7)


def query(path, text):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute(text).fetchall()


def change(path, text):
    with duckdb.connect(path, config={"storage_compatibility_version": "v1.0.0"}) as connection:
        connection.execute(text)


def contents(path):
    """The size and a hash of each view that has rows, in a store that must pass its check."""
    with qpfdb.connect(path, read_only=True) as repository:
        assert repository.check() == []
        digests = " UNION ALL ".join(
            f"SELECT '{view}' AS name, count(*) AS n, sum(hash(v))::VARCHAR AS code "
            f"FROM (SELECT COLUMNS(lambda c: c NOT IN ('created_at', 'revised_at')) FROM {view}) v"
            for view in repository.sql(VIEWS).to_arrow()[0].to_pylist()
        )
        return {
            row["name"]: (row["n"], row["code"]) for row in repository.sql(digests).to_arrow().to_pylist() if row["n"]
        }


def files(folder):
    """Every name in a folder, with a file's bytes."""
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}
