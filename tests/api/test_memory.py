"""A load that is cut into tiny pieces and spilled gives just what one in a single piece does."""

import csv
import gc
import gzip
import os
import resource
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import qpfdb
from qpfdb.core.memory import MEMORY_OPTION
from qpfdb.counting.source import Source
from qpfdb.ingest import spill
from qpfdb.store.tables import SCHEMA

CAP = 10**9
LINES = {"price": "price", "item_name": "title", "category": "kind", "attribute": "country"}
KEYED = LINES | {"transaction": "order"}
# Tidlists and description ids follow the pieces, so those are compared by what they stand for.
STORED = [
    *(f"FROM {SCHEMA}.{table}" for table in ("datasets", "items", "transactions", "attributes", "marks", "deleted")),
    f"FROM {SCHEMA}.contributions",
    f"SELECT * EXCLUDE (location) FROM {SCHEMA}.sources",
    f"SELECT item_id, unnest(tids) FROM {SCHEMA}.tidlists",
    f"SELECT * EXCLUDE (description_id) FROM {SCHEMA}.descriptions",
    "FROM transaction_items",
    "SELECT run, snapshot, pattern, support FROM patterns",
]


@pytest.fixture
def tiny(monkeypatch):
    """Inside, pieces have about so many bytes, and all that waits is on disk."""

    @contextmanager
    def tiny(size):
        with monkeypatch.context() as patch:
            patch.setattr(spill, "PIECE_SHARE", size / CAP)
            patch.setattr(spill, "WAITING_SHARE", 0)
            patch.setattr(spill, "_MOST_WAYS", 8)  # So that the larger inputs take two rounds.
            yield

    return tiny


@pytest.fixture
def both_ways(tiny, monkeypatch):
    """Makes each load in a store with tiny pieces and in one without. Gives their reports or refusals, which agree."""
    monkeypatch.setattr("qpfdb.ingest.readers.lines.CHUNK_BYTES", 900)
    monkeypatch.setattr("qpfdb.ingest.readers.texts._SAMPLE_BYTES", 900)
    monkeypatch.setattr("qpfdb.ingest.readers.frames.TRIED_ROWS", 30)
    monkeypatch.setattr("qpfdb.ingest.readers.sources._PARQUET_ROWS", 20)
    written, write = [], spill._Spill.write
    monkeypatch.setattr(spill._Spill, "write", lambda *given: written.append(1) or write(*given))

    def outcome(repo, data, options):
        try:
            given = data(repo) if callable(data) else data
            said = repr(repo.load(given, "shop", append=bool(repo.datasets()), memory=CAP, **options).report)
        except qpfdb.InputError as error:
            said = error.message
        return said, [sorted(map(repr, repo.sql(query))) for query in STORED]

    def load(data, size=1500, **options):
        expected = outcome(whole, data, options)
        assert not written
        with tiny(size):
            assert outcome(cut, data, options) == expected
        assert len(written) > 3
        written.clear()
        return expected[0]

    with qpfdb.connect() as whole, qpfdb.connect() as cut:
        load.stores = whole, cut
        yield load


def orders(random, numbers, dates="sorted"):
    """Order lines with returns, repeats, empty cells, and many orders at the same time."""
    rows = []
    for number in numbers:
        day = random.randrange(20) if dates == "unsorted" else number // 5
        time = datetime(2026, 3, 1, 9) + timedelta(day)
        for _ in range(random.randint(1, 5)):
            row = {
                "order": f"{number * 7919 % 1000}",
                "item": random.choice(["é", "b", "c", "d", "", f"rare{number}"]),
                "qty": random.choice(["1", "2", "-1", "", "0.355", "3"]),
                "price": random.choice(["2.55", "0.1", "-3", ""]),
                "title": random.choice(["Tea", "Éclair", "tea", ""]),
                "kind": random.choice(["x", "y", ""]),
                "country": random.choice(["UK", "España", ""]),
            }
            moment = time + timedelta(minutes=random.choice([0, 0, 0, 5]))
            if dates == "offsets":
                moment = moment.replace(tzinfo=timezone(timedelta(hours=random.choice([0, 1]))))
            # The order of day and month shows only on the 13th.
            rows.append(row | ({"date": f"{moment:%d/%m/%Y %H:%M%z}"} if dates else {}))
    return rows


def save(path, rows):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize(
    ("source", "dates", "shuffled"),
    [
        ("a.csv", "sorted", False),
        ("a.csv", None, True),
        ("a.csv.gz", "unsorted", False),
        ("folder", "offsets", True),
        ("a.parquet", "unsorted", True),
        ("reader", None, False),
        ("query", "sorted", True),
    ],
)
def test_order_lines(both_ways, tmp_path, source, dates, shuffled):
    rows = orders(random := Random(source), range(70), dates)
    if shuffled:
        random.shuffle(rows)
    table, data = pa.Table.from_pylist(rows), tmp_path / source
    if source == "folder":
        data.mkdir()
        save(data / "1.csv", [{name: cell for name, cell in row.items() if name != "qty"} for row in rows[:90]])
        save(data / "2.csv", rows[90:])
    elif "csv" in source:
        save(data, rows)
    else:
        pq.write_table(table, path := tmp_path / "a.parquet")
        data = {"reader": lambda _: table.to_reader(7), "query": lambda repo: repo.sql(f"FROM '{path}'")}.get(source)
        data = data or path
    if source == "folder":
        assert "The files disagree" in both_ways(data, **LINES)
    report = both_ways(data, on_conflict="merge" if source == "folder" else None, **LINES)
    assert "returns" in report and ("gathered" in report) == shuffled
    assert both_ways.stores[1].check() == []


@pytest.mark.parametrize("way", [None, "replace", "merge", "keep-both"])
def test_files_that_overlap(both_ways, tmp_path, way):
    rows = orders(Random(4), range(70))
    cut = next(place for place in range(150, 200) if rows[place]["order"] != rows[place - 1]["order"])
    edited = [row | {"item": "new"} if place % 40 == 0 else row for place, row in enumerate(rows)]
    files = [save(tmp_path / "a.csv", rows[:cut]), save(tmp_path / "b.csv", edited)]
    assert ("an earlier file has too" if way else "disagree on 4") in both_ways(files, on_conflict=way, **LINES)


def test_one_key_that_comes_back_far_on_is_gathered(both_ways, tmp_path):
    rows = orders(Random(0), range(70), None)
    assert "gathered 1 transaction " in both_ways(save(tmp_path / "a.csv", [*rows, rows[0]]), **LINES)


def test_the_same_fault_is_named(both_ways, tmp_path):
    rows = orders(random := Random(1), range(70))
    again = [row | {"date": "25/03/2026 09:00"} for row in random.sample(rows, 8)]
    huge = [rows[0] | {"item": "b", "qty": "9" * 14, "price": ""}] * 2
    assert "different days" in both_ways(save(tmp_path / "a.csv", huge + rows + again), **LINES)
    assert "Summed within" in both_ways(save(tmp_path / "a.csv", huge + rows), **LINES)
    assert "no other date settles" in both_ways(save(tmp_path / "a.csv", rows[:150]), **LINES)
    undated = save(tmp_path / "b.csv", orders(random, range(5), None))
    assert "an earlier one has" in both_ways([save(tmp_path / "a.csv", rows), undated], **LINES)


@pytest.mark.parametrize(
    ("way", "dates", "words"),
    [("replace", "unsorted", "replaced"), ("replace", None, "removed"), ("merge", "sorted", "merged")],
)
def test_corrections(both_ways, tmp_path, way, dates, words):
    random = Random(way)
    rows = orders(random, range(90), dates)
    both_ways(save(tmp_path / "a.csv", rows[40:200]), size=3000, date_format="%d/%m/%Y" if dates else None, **KEYED)
    for repo in both_ways.stores:
        repo.dataset().mine(run="all", min_support=9, level="category")
        repo.dataset().delete("step = 9")
    edited = [row | {"item": "new"} if random.random() < 0.05 else row for row in rows]
    withdrawn = repo.sql("SELECT label FROM transactions WHERE tid = 30").to_arrow()[0][0].as_py()
    edited = [row for row in edited if row["order"] != withdrawn]
    options = KEYED | {"size": 3000, "date_format": "%d/%m/%Y" if dates else None}
    assert "--on-conflict" in both_ways(save(tmp_path / "a.csv", edited), **options)
    assert words in both_ways(tmp_path / "a.csv", on_conflict=way, **options)
    assert both_ways.stores[1].check() == []


@pytest.mark.parametrize("dated", [False, True])
def test_baskets_that_grow_and_overlap(both_ways, tmp_path, dated):
    random = Random(2)
    lines = [
        "\t".join([str(number // 3)] * dated + random.choices("abcdefghijk", k=random.randint(2, 5))) + "\n"
        for number in range(400)
    ]
    options, path = {"format": "temporal" if dated else "baskets", "size": 1000}, tmp_path / "a.txt"
    path.write_text("".join(lines[:150])[:-3])
    assert "repeats" in both_ways(path, **options)
    path.write_text("".join(lines[:300]))
    assert "seen before" in both_ways(path, **options)
    (tmp_path / "b.txt").write_text("".join(lines[200:]))
    assert "skipped 100 transactions seen before" in both_ways(tmp_path / "b.txt", **options)
    assert len(both_ways.stores[1].dataset()) == 400


def test_a_query_is_reused_and_may_replace_what_it_reads(repo, tiny):
    repo.load([[f"a{number % 7}", "b"] for number in range(200)], "shop")
    query = repo.sql("SELECT items FROM transactions WHERE dataset = 'shop' ORDER BY tid")
    with tiny(800):
        assert repo.load_once(query, "shop", memory=CAP).report is None
        assert len(repo.load(query, "shop", replace=True, memory=CAP)) == 200


def test_a_query_that_fails_far_on_stores_nothing(repo):
    with pytest.raises(qpfdb.InputError, match=r"The query failed.*'x'"):
        repo.load(repo.sql("SELECT [if(n = 400000, 'x', '1')::INT] AS items FROM range(500000) t(n)"), "shop")
    assert not repo.datasets()


def test_too_many_items_are_refused_though_no_piece_has_them(both_ways, monkeypatch):
    monkeypatch.setattr("qpfdb.ingest.pieces.MAX_ITEMS", 150)
    monkeypatch.setattr("qpfdb.ingest.readers.frames._BLOCK_ROWS", 20)
    assert "more than 150 distinct" in both_ways(pa.table({"items": [[f"id{number}"] for number in range(200)]}))


def test_a_streamed_file_gives_the_same_snapshots_and_refusals(tmp_path, tiny):
    rows = orders(Random(3), range(80), "unsorted")
    good, stray = (
        save(tmp_path / "a.csv", rows),
        [rows[0] | {"order": "1000", "qty": 1, "item": "b", "date": "1/1/2062"}],
    )
    settings = {"window": "sliding", "window_size": "8d", "pane_size": "4d", "min_support": 3, "memory": CAP}
    found = []
    for size in (CAP, 2000):
        with tiny(size), qpfdb.connect() as repo:
            with pytest.raises(qpfdb.LimitError, match="leaps from 2026-03-20"):
                list(repo.stream("live", **settings).feed(save(tmp_path / "b.csv", rows + stray)))
            assert len(list(repo.stream("live", **settings).feed(good))) == 3
            found.append(sorted(map(repr, repo.sql("FROM patterns"))))
    assert found[0] == found[1]


def test_a_replay_frees_each_window_without_the_garbage_collector(repo):
    shop = repo.load([["tea", f"jam{number % 7}"] for number in range(400)])
    gc.collect()
    gc.disable()
    try:
        shop.stream(run="live", window="sliding", window_size=20, pane_size=20, min_support=2)
        assert sum(type(each) is Source for each in gc.get_objects()) < 5
    finally:
        gc.enable()


def test_a_full_spill_disk_is_named_and_leaves_nothing(cli, tmp_path, tiny):
    (tmp_path / "a.dat").write_text("".join(f"{number % 50} {number % 70 + 50} 200\n" for number in range(20_000)))
    cli("load", "s.duckdb", "--query", "SELECT ['tea'] AS items")
    before, handles = sorted(tmp_path.iterdir()), len(os.listdir("/dev/fd"))  # noqa: PTH208
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with qpfdb.connect("s.duckdb") as repo, tiny(20_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            with pytest.raises(qpfdb.StoreError, match=f"cannot be spilled to {tmp_path}") as raised:
                repo.load("a.dat", memory=CAP)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert len(repo.datasets()) == 1
    assert raised and (sorted(tmp_path.iterdir()), len(os.listdir("/dev/fd"))) == (before, handles)  # noqa: PTH208


def test_a_full_disk_under_a_query_is_not_blamed_on_the_query(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with qpfdb.connect(tmp_path / "s.duckdb") as repo:
        rows = repo.sql("SELECT [n % 9] AS items FROM range(300000) t(n) ORDER BY repeat(md5(n::TEXT), 20)")
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            with pytest.raises(qpfdb.StoreError, match=f"cannot be spilled to disk .*{tmp_path}.*Free some space"):
                repo.load(rows, memory="256MB")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert repo.datasets() == []
    assert [path.name for path in tmp_path.iterdir()] == ["s.duckdb"]


@pytest.mark.parametrize(
    ("given", "size"), [("1GB", 10**9), ("1.5 gib", 3 * 2**29), ("512M", 512 * 10**6), (10**9, 10**9)]
)
def test_sizes(given, size):
    assert MEMORY_OPTION.parsed(given) == size


@pytest.mark.parametrize("command", [["load"], ["mine"], ["stream", "--run", "live"]])
@pytest.mark.parametrize(("size", "words"), [("10MB", "Give at least"), ("1", "too little"), ("lots", "such as 1GB")])
def test_an_impossible_cap_is_refused(cli, tmp_path, command, size, words):
    (tmp_path / "a.dat").write_text("1 2\n")
    error = cli(command[0], "s.duckdb", "a.dat", "--memory", size, *command[1:], status=2).err
    assert f"--memory '{size}'" in error and words in error
    assert [path.name for path in tmp_path.iterdir()] == ["a.dat"]


def test_duckdb_follows_the_cap_and_then_has_its_own_limit_again(repo):
    limit = "SELECT [current_setting('memory_limit')] AS items"
    repo.sql("SET memory_limit = '2GiB'")
    repo.load(repo.sql(limit), "capped", memory="1000MiB")
    repo.load(repo.sql(limit), "generous", memory="1TB")
    assert repo.sql("SELECT item FROM items ORDER BY dataset").to_arrow()[0].to_pylist() == ["350.0 MiB", "2.0 GiB"]
    assert list(repo.sql(limit)) == [{"items": ["2.0 GiB"]}]
