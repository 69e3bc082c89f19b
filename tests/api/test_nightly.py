"""The mishaps of a nightly job, one by one."""

import io
import logging
import shlex
import shutil
from datetime import date, datetime

import pyarrow as pa
import pytest

import qpfdb
from tests.api.test_corrections import views

DAILY = {"window": "sliding", "window_size": "1d", "pane_size": "1d", "min_support": 1}
COUNTED = {"window": "sliding", "window_size": 4, "pane_size": 2, "min_support": 2}
FLAGS = ["--window", "sliding", "--window-size", 4, "--pane-size", 2, "--min-support", 2]
HEADER = "invoice,item,date,customer\n"


def sales(*rows):
    """Rows of an invoice, its items, its day of January 2024 and its customer."""
    return HEADER + "".join(
        f"{invoice},{item},2024-01-{day:02},{customer}\n"
        for invoice, items, day, customer in rows
        for item in items.split()
    )


def dated(*days, items="a"):
    return pa.table({"items": [list(items)] * len(days), "time": list(days)})


def baskets(repo):
    return [" ".join(row["items"]) for row in repo.sql("from transactions order by tid")]


def numbered(start, stop):
    return [f"i{number}" for number in range(start, stop)]


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else "".join(f"{line}\n" for line in content))
        return tmp_path / name

    return write


@pytest.fixture
def feed(repo):
    return lambda *sources, **options: list(repo.stream("live", dataset="shop", **COUNTED).feed(*sources, **options))


def test_a_file_is_stored_whole_or_not_at_all(repo, save, feed):
    feed(save("1.csv", sales((1, "a", 1, "x"), (2, "b", 1, "x"), (1, "c", 1, "x"))))
    with pytest.raises(qpfdb.InputError):
        feed(save("2.csv", sales((3, "a", 2, "x"), (4, "a", 2, "x")) + "5,a,never,x\n"))
    feed(save("holiday.csv", HEADER))
    assert baskets(repo) == ["a c", "b"]


@pytest.mark.parametrize(
    ("way", "expected"),
    [("replace", ["c", "b", "d"]), ("merge", ["a c", "b", "d"]), ("keep-both", ["a", "c", "b", "d"])],
)
def test_a_conflict_is_refused_with_examples_until_it_is_settled(repo, save, feed, way, expected):
    feed(first := save("1.csv", sales((1, "a", 1, "x"), (2, "b", 2, "x"))))
    second = save("2.csv", sales((1, "c", 1, "x"), (2, "b", 2, "x"), (3, "d", 3, "x")))
    with pytest.raises(qpfdb.InputError, match="'1' on 2024-01-01"):
        feed(second)
    assert baskets(repo) == ["a", "b"]
    for _ in range(2):
        feed(first, second, on_conflict=way)
        assert baskets(repo) == expected
    # The first file grows. What it said before stays corrected, and a label on another day is another transaction.
    save("1.csv", sales((1, "a", 1, "x"), (2, "b", 2, "x"), (3, "e", 4, "x")))
    feed(first)
    assert baskets(repo) == [*expected, "e"] and repo.check() == []


def test_a_query_or_a_push_with_labels_is_not_stored_twice(repo, feed):
    query = repo.sql("from (values (1, 'a'), (2, 'b')) t(invoice, item)")
    feed(query)
    feed(query)
    repo.stream("live").push(query)
    feed(io.BytesIO(b"invoice,item\n2,b\n3,c\n"))
    assert baskets(repo) == ["a", "b", "c"]


@pytest.mark.parametrize(("start", "stop"), [(40, 100), (0, 100), (-30, 100), (10, 50)])
def test_an_overlapping_export_without_labels_adds_only_what_is_new(repo, save, feed, start, stop):
    feed(save("1.txt", numbered(0, 60)), format="baskets")
    feed(save("2.txt", numbered(start, stop)))
    assert sorted(baskets(repo)) == sorted({*numbered(0, 60), *numbered(start, stop)})


def test_a_weeks_export_is_known_from_its_days(repo, save, feed):
    feed(*(save(f"{day}.txt", numbered(25 * day, 25 * day + 25)) for day in range(3)), format="baskets")
    feed(save("week.txt", numbered(0, 80)))
    assert baskets(repo) == numbered(0, 80)


@pytest.mark.parametrize(
    ("way", "expected"), [("merge", numbered(0, 9)), ("keep-both", numbered(0, 6) + numbered(2, 9))]
)
def test_a_short_overlap_is_refused_until_it_is_settled(repo, save, feed, way, expected):
    feed(save("1.txt", numbered(0, 6)), format="baskets")
    with pytest.raises(qpfdb.InputError, match="4 transactions in a row"):
        feed(second := save("2.txt", numbered(2, 9)))
    feed(second, on_conflict=way)
    assert baskets(repo) == expected


def test_a_short_log_is_followed_through_rotations_but_its_copy_is_in_doubt(repo, save, feed, tmp_path):
    feed(log := save("log.txt", numbered(0, 3)), format="baskets")
    with pytest.raises(qpfdb.InputError, match="cannot be told"):
        feed(save("copy.txt", numbered(0, 5)))
    old = save("log.txt", numbered(0, 5)).rename(tmp_path / "log.1.txt")
    feed(old, save("log.txt", numbered(5, 7)))
    log.rename(old)
    feed(old, save("log.txt", numbered(7, 8)))
    assert baskets(repo) == numbered(0, 8)


def test_an_edited_file_without_labels_replaces_only_its_own_earlier_version(repo, save, feed):
    feed(save("1.txt", ["a", "b", "c", "d"]), save("2.txt", ["e"]), format="baskets")
    repo.dataset().delete("items = ['d']")
    edited = save("1.txt", ["a", "x", "y", "c", "d"])
    with pytest.raises(qpfdb.InputError, match="replace if it corrects"):
        feed(edited)
    feed(edited, on_conflict="replace")
    with pytest.raises(qpfdb.InputError, match="keep-both"):
        feed(save("1.txt", ["p", "q"]), on_conflict="replace")
    assert baskets(repo) == ["a", "x", "y", "c", "e"] and repo.check() == []


@pytest.mark.parametrize(
    ("half", "rest", "expected"),
    [
        ("tea,jam\nmilk,but", "ter\nfigs\n", ["jam tea", "butter milk", "figs"]),
        ("milk,but", "ter\n", ["butter milk"]),
        ("invoice,item\n1,tea\n2,milk\n2,but", "ter\n1,jam\n3,figs\n", ["jam tea", "butter milk", "figs"]),
        ("item,invoice\ntea,101\nmilk,10", "2\n", ["tea", "milk"]),
    ],
)
def test_a_file_caught_half_written_is_completed(repo, save, feed, half, rest, expected):
    feed(save("log.csv", half))
    feed(save("log.csv", half + rest))
    assert baskets(repo) == expected and repo.check() == []
    assert len(repo.sql("from items")) == repo.sql("select items from datasets").to_arrow()[0][0].as_py()


def test_following_completes_a_half_written_line_and_shares_the_file(repo, save, feed):
    feed(save("log.csv", "a,b\na,b\na,b\nmilk,but"))
    log = save("log.csv", "a,b\na,b\na,b\nmilk,butter\na,c\na,d\n")
    first, second = (repo.stream(name, dataset="shop", **COUNTED).feed(log, follow=True) for name in ("live", "other"))
    assert [next(first).last_tid, next(first).last_tid, next(second).last_tid, next(second).last_tid] == [4, 6, 4, 6]
    with log.open("a") as file:
        file.write("x,y\nx,z\n")
    assert next(second).last_tid == next(first).last_tid == 8
    assert baskets(repo)[3:] == ["butter milk", "a c", "a d", "x y", "x z"]


def test_deleted_text_leaves_every_file_and_does_not_come_back(tmp_path, save):
    store, copy = tmp_path / "s.duckdb", tmp_path / "copy.duckdb"
    rows = [("inv-zqzq", "a item-zqzq", 1, "who-zqzq"), (2, "a b", 2, "x"), (3, "b", 3, "x")]
    files = [save("1.csv", sales(*rows)), save("file-zqzq.csv", sales((4, "a", 3, "who-zqzq")))]

    def traces():
        return [path.name for path in tmp_path.glob("*.duckdb*") if b"zqzq" in path.read_bytes()]

    with qpfdb.connect(store) as repo:
        list(repo.stream("live", **DAILY, by="customer", publish=copy).feed(*files, attribute="customer"))
        repo.dataset().mine(min_support=1, by="customer").rules(0.1, segment="who-zqzq")
    assert len(traces()) == 2
    with qpfdb.connect(store) as repo:
        where = "customer = 'who-zqzq'"
        assert repo.dataset().delete(where, dry_run=True).transactions == 2 and len(repo.dataset()) == 4
        assert repo.dataset().delete(where).labels == ("inv-zqzq", "4")
        assert traces() == []
        list(repo.stream("live").feed(*files, save("again.csv", sales(*rows, (5, "c", 4, "x")))))
        assert baskets(repo) == ["a b", "b", "c"] and repo.check() == []
        changed = save("changed.csv", sales(("inv-zqzq", "a", 1, "x")))
        with pytest.raises(qpfdb.InputError, match="deleted"):
            list(repo.stream("live").feed(changed))
    assert traces() == []


def test_a_wrong_deletion_changes_nothing(cli):
    with qpfdb.connect("s.duckdb") as repo:
        repo.load([["a"], ["b"]])
    for where in ([], ["--where", " "], ["--where", "nothing = 1"], ["--where", "length"]):
        cli("delete", "s.duckdb", *where, status=2)
    assert "Deleted 0 transactions. The dataset 'default' holds 2." in cli("delete", "s.duckdb", "--where", "false").out


def test_neither_an_emptied_span_nor_an_overflow_blocks_a_correction(repo):
    shop = repo.load(dated(*(date(2024, 1, day) for day in (1, 2, 3))), time="time")
    middle = shop.mine(min_support=1, max_period="1d", start="2024-01-02", end="2024-01-02")
    small, live = shop.mine(min_support=1, max_patterns=2), shop.stream(run="live", **DAILY, max_period="1d")
    shop.delete("time = '2024-01-02'")
    assert (middle.snapshot().transactions, middle.snapshot().patterns) == (0, 0)
    shop.append(dated(date(2024, 1, 2), items="xy"), time="time")
    assert (middle.snapshot().patterns, small.snapshot().status) == (3, "overflow")
    shop.delete("true")
    assert (len(shop), live.snapshots(), repo.check()) == (0, [], [])
    live.push(dated(date(2024, 1, 1), date(2024, 1, 2)), time="time")
    assert len(live.snapshots()) == 1 and repo.check() == []


def test_only_the_snapshots_from_a_late_transaction_on_are_revised(repo):
    live = repo.stream("live", **DAILY)
    live.push(dated(*(date(2024, 1, day) for day in (1, 2, 4, 5))), time="time")
    revised = live.push(dated(date(2024, 1, 3)), time="time")
    assert [(each.snapshot, each.patterns) for each in revised] == [(3, 1), (4, 1)]
    assert [row["revised_at"] is not None for row in repo.sql("from snapshots order by snapshot")] == [0, 0, 1, 1]


def test_a_new_category_revises_runs_at_that_level(repo):
    def lines(*categories, start=0):
        return [{"order": start + number, "item": "tea", "kind": kind} for number, kind in enumerate(categories)]

    shop = repo.load(lines("food"), category="kind")
    run, live = (
        shop.mine(min_support=1, level="category"),
        shop.stream(run="live", **COUNTED | {"window_size": 2}, level="category"),
    )
    live.push(lines("food", start=1), category="kind")
    shop.append(lines("drink", "drink", "drink", start=2), category="kind")
    live.push(lines("drink", start=5), category="kind")
    assert {row["pattern"] for row in repo.sql("from patterns")} == {"drink"}
    assert (run.snapshot().transactions, len(live.snapshots()), repo.check()) == (1, 3, [])


def test_a_correction_needs_a_runs_measures_but_not_its_miner(repo):
    shop = repo.load([["a"], ["b"], ["c"]])
    run = shop.mine(min_support=1)
    repo.sql("update qpfdb_private.runs set miner = 'gone'")
    shop.delete("items = ['a']")
    assert run.snapshot().patterns == 2
    repo.sql("update qpfdb_private.runs set column_names = ['gone'], column_types = ['real']")
    with pytest.raises(qpfdb.InputError, match="not installed"):
        shop.delete("items = ['b']")
    assert len(shop) == 2


def test_through_closes_windows_and_later_data_revises_them(repo):
    live = repo.stream("live", **DAILY)
    assert len(live.push(dated(datetime(2024, 1, 1, 9)), through="2024-01-01 23:59", time="time")) == 0
    assert [each.patterns for each in live.feed(through=date(2024, 1, 2))] == [1, 0]
    assert [each.patterns for each in live.push(dated(datetime(2024, 1, 2, 9)), time="time")] == [1]
    for wrong, message in (("2042-01-02", "leaps"), ("soon", "Give a date")):
        with pytest.raises(qpfdb.InputError, match=message):
            list(live.feed(through=wrong))
    assert (len(live.snapshots()), live.pending) == (2, 0)


@pytest.mark.parametrize("keep", [None, 2])
@pytest.mark.parametrize("model", [{}, {"window": "adaptive", "max_drift": 0.3}])
def test_a_mistyped_through_is_taken_back_only_when_asked(keep, model, caplog):
    first, second = dated(*(date(2024, 1, day) for day in (1, 2, 3, 3))), dated(date(2024, 1, 4), items="ab")
    found = []
    for is_mistyped in (False, True):
        with qpfdb.connect() as repo:
            shop = repo.load(first, time="time")
            live, other = (shop.stream(run=name, **DAILY | model, keep=keep) for name in ("live", "other"))
            if is_mistyped:
                assert len([*live.feed(through="2024-01-23"), *other.catch_up()]) == 2 * 21
            live.push(second, time="time")
            with caplog.at_level(logging.INFO, "qpfdb"):
                list(live.feed(through="2024-01-02"))
            assert (live.snapshots()[-1].snapshot == 23) == ("up to 2024-01-23" in caplog.text) == is_mistyped
            list(live.feed(through="2024-01-04", reopen=is_mistyped))
            list(other.catch_up())
            found.append(views(repo))
            live.push(dated(date(2024, 1, 5), date(2024, 1, 6)), time="time")
            assert [each.snapshot for each in other.catch_up()] == [5] and repo.check() == []
            found.append(views(repo))
    assert found[:2] == found[2:] and found[0]["patterns"]


def test_reopening_can_take_back_every_snapshot_and_needs_a_time(repo):
    live = repo.stream("live", **DAILY, keep=1)
    live.push(dated(date(2024, 1, 2)), time="time", through="2024-01-09")
    with pytest.raises(qpfdb.InputError, match="needs through"):
        list(live.feed(reopen=True))
    list(live.feed(through="2024-01-01", reopen=True))
    assert (live.snapshots(), live.pending, repo.check()) == ([], 1, [])


@pytest.mark.parametrize("stray", [date(2042, 1, 3), date(2025, 1, 3), date(2023, 1, 3)])
def test_a_leap_in_time_is_refused_until_it_is_accepted(repo, stray):
    live = repo.stream("live", **DAILY, keep=2)
    live.push(dated(date(2024, 1, 1), date(2024, 1, 2), date(2024, 1, 3)), time="time")
    before = repo.sql("from patterns order by all").to_arrow()
    for send in (live.push, repo.dataset().append):
        with pytest.raises(qpfdb.LimitError, match="accept_leap"):
            send(dated(stray), time="time")
    if stray.year < 2042:
        assert live.push(dated(stray), time="time", accept_leap=True)[-1].snapshot > 360
        repo.dataset().delete("year(time) <> 2024")
    assert repo.sql("from patterns order by all").to_arrow() == before


def test_an_overflow_is_named_and_skipped_and_the_run_can_be_replaced(repo, caplog):
    settings = COUNTED | {"window_size": 2}
    live = repo.stream("live", **settings, max_patterns=3, keep=1)
    with caplog.at_level(logging.WARNING, "qpfdb"):
        overflow = live.push([["a", "b"]] * 2 + [["x", "y", "z"]] * 2)[-1]
    assert "overflow" in str(overflow) and "Snapshot 2 of the run 'live' (tids 3 to 4)" in caplog.text
    assert len(repo.sql("from pattern_changes")) == 0 and repo.check() == []
    [after] = repo.stream("live").push([["a"]] * 2)
    assert (after.patterns, after.new, after.lost) == (1, 0, 2)
    with pytest.raises(qpfdb.InputError, match="give its criteria"):
        repo.stream("live", replace=True)
    again = repo.dataset().stream(run="live", replace=True, **settings, max_length=1)
    assert [each.patterns for each in again.snapshots()] == [2, 3, 1]


def test_real_nights_in_any_order_give_the_same_store(shared):
    nights = sorted((shared / "data/online-retail").iterdir())[42:47]
    found = []
    for order in (nights, [nights[number] for number in (1, 2, 4, 0, 3)]):
        with qpfdb.connect() as repo:
            live = repo.stream("live", dataset="shop", **DAILY | {"min_support": "10%"}, max_length=2)
            list(live.feed(*order, item="StockCode"))
            found.append([repo.sql(f"from {view} order by all").to_arrow() for view in ("transactions", "patterns")])
    assert found[0] == found[1] and len(found[0][1])


def test_files_given_twice_or_with_one_name_are_each_stored_once(repo, save, feed, tmp_path):
    (tmp_path / "other").mkdir()
    repo.load([save("x.txt", ["a"]), save("other/x.txt", ["b"])], "shop", format="baskets")
    feed(save("x.txt", ["a", "c"]), save("y.txt", ["d"]), save("y.txt", ["d"]), save("z.txt", ["d"]), format="baskets")
    assert baskets(repo) == ["a", "b", "c", "d"]


def test_a_copy_whose_first_row_was_edited_is_not_doubled(repo, save, feed):
    feed(save("1.txt", numbered(0, 40)), format="baskets")
    with pytest.raises(qpfdb.InputError, match="39 transactions in a row"):
        feed(edited := save("2.txt", ["first", *numbered(1, 40)]))
    feed(edited, on_conflict="replace")
    assert baskets(repo) == ["first", *numbered(1, 40)]


def test_answers_name_an_overflow_or_skip_it(repo, tmp_path):
    live = repo.stream("live", **COUNTED | {"window_size": 2}, max_patterns=3)
    live.push([["a", "b"]] * 2 + [["x", "y", "z"]] * 2)
    for ask in (live.patterns, live.changes, lambda: live.rules(0.5), lambda: live.recommend("a")):
        with pytest.raises(qpfdb.InputError, match="Snapshot 2 of the run 'live' overflowed"):
            ask()
    live.report(tmp_path / "r.html")
    for text in (
        str(live),
        live.advice(),
        str(live.explain("x")),
        live._repr_html_(),
        (tmp_path / "r.html").read_text(),
    ):
        assert "an overflow" in text or "overflowed" in text
    live.push([["a"]] * 2)
    live.report(tmp_path / "r.html")
    assert {row["pattern"] for row in live.changes()} == {"b", "a, b"}


DAY = [(1, "a", 1, "x"), (2, "b", 1, "x"), (3, "c", 1, "x"), (4, "d", 1, "x")]


@pytest.mark.parametrize(
    ("version", "replaced", "kept"),
    [([*DAY[:2], DAY[3]], "abd", "abcd"), ([*DAY[:2], DAY[3], (3, "c", 2, "x")], "abdc", "abcdc")],
)
@pytest.mark.parametrize("way", ["replace", "keep-both"])
def test_a_new_version_that_loses_or_moves_a_transaction_is_refused(repo, save, feed, version, replaced, kept, way):
    feed(save("1.csv", sales(*DAY)))
    with pytest.raises(qpfdb.InputError, match=r"1\.csv: The input no longer has 1 transaction .* '3' on 2024-01-01"):
        feed(path := save("1.csv", sales(*version)))
    for _ in range(2):
        feed(path, on_conflict=way)
        assert baskets(repo) == list(replaced if way == "replace" else kept)
    assert repo.check() == []


def test_a_rolling_export_and_another_files_transactions_are_not_withdrawn(repo, save, feed):
    feed(save("recent.csv", sales(*DAY)), save("other.csv", sales(DAY[2])))
    feed(save("recent.csv", sales(DAY[1], DAY[3], (5, "e", 2, "x"))), on_conflict="replace")
    assert baskets(repo) == list("abcde")


def test_an_edit_can_be_undone(repo, save, feed):
    for items in "bxbx":
        feed(save("1.csv", sales(DAY[0], (2, items, 1, "x"))), on_conflict="replace")
        assert baskets(repo) == ["a", items]


@pytest.mark.parametrize(("way", "expected"), [("merge", [("a", 1), ("b", 1)]), ("replace", [("b", 1)])])
def test_a_new_filter_neither_repeats_nor_undoes_a_correction(repo, save, feed, way, expected):
    files = [save(f"{item}.csv", f"invoice,item,quantity\n1,{item},1\n") for item in "ab"]
    feed(*files, on_conflict=way)
    feed(*files[::-1], on_conflict=way, filter="quantity > 0")
    if way == "merge":
        feed(save("again.csv", "invoice,item,quantity\n1,b,1\n\n"), on_conflict=way)
    rows = repo.sql("select item, quantity from transaction_items order by item")
    assert [tuple(row.values()) for row in rows] == expected


def test_an_export_that_starts_with_another_is_a_source_of_its_own(repo, save, feed):
    feed(save("1.csv", sales(*DAY[:2])), save("2.csv", sales(*DAY)))
    assert repo.dataset().delete("source = '2.csv'").labels == ("3", "4")


def test_a_folders_notes_are_summed_and_returns_do_not_stop_it(cli, save, tmp_path):
    (tmp_path / "days").mkdir()
    for day, rows in enumerate(["1,a,-1\n", "2,a,1\n3,a,-1\n", "4,b,1\n5,a,-1\n"]):
        save(f"days/{day}.csv", "invoice,item,quantity\n" + rows)
    said = cli("stream", "s.duckdb", "days", "--run", "r", *FLAGS).err
    assert said.count("left out") == 1 and "3 files: read 3 header rows; left out 3 returns" in said
    assert "no transactions in days/0.csv" in said and "the dataset holds 2" in said


def test_a_later_files_refusal_gives_whole_commands_that_work(cli, save, tmp_path):
    header = "invoice,item,customer\n"
    cli("stream", "s.duckdb", save("1.csv", header + "1,a,x\n"), "--run", "r", *FLAGS, "--attribute", "customer")
    said = cli("stream", "s.duckdb", save("2.csv", header + "2,a,y\n3,b,y\nEnd,2,y\n"), "--run", "r", status=2).err
    commands = [shlex.split(line)[1:] for line in said.splitlines() if line.startswith("  qpfdb stream")]
    assert len(commands) == 2 and "keeps its 1 transaction" in said
    for number, command in enumerate(commands):
        command[1] = shutil.copy(tmp_path / "s.duckdb", tmp_path / f"{number}.duckdb")
        cli(*command)
        with qpfdb.connect(command[1]) as repo:
            assert len(repo.sql("from transaction_attributes")) == len(repo.dataset()) == 3 + number


def test_the_real_folder_is_streamed_as_it_is_loaded(repo, shared):
    folder, inputs = shared / "data/online-retail", {"item": "StockCode", "price": "UnitPrice"}
    repo.load(folder, "loaded", **inputs)
    list(repo.stream("live", dataset="streamed", **DAILY | {"window_size": "1000d"}).feed(folder, **inputs))
    query = "select * exclude (dataset) from transaction_items where dataset = ? order by all"
    loaded, streamed = (repo.sql(query, [name]).to_arrow() for name in ("loaded", "streamed"))
    assert streamed == loaded and len(loaded) == 101_300


def test_quantities_in_only_some_loads(repo):
    def lines(*rows):
        return [dict(zip(["order", "item", "qty"], row, strict=True)) for row in rows]

    def quantities():
        return [row["quantity"] for row in repo.sql("SELECT quantity FROM transaction_items ORDER BY tid, item")]

    first, second = lines(("1", "tea", 2)), lines(("2", "tea", 3))
    shop = repo.load(first, no_quantity=True)
    assert "the earlier transactions have no quantities" in repr(shop.append(second))
    assert "these transactions have no quantities" in repr(shop.append(lines(("3", "jam", -1)), no_quantity=True))
    assert "skipped 2 transactions seen before" in repr(shop.append(first + second))
    assert quantities() == [None, 3, None]
    shop.append(lines(("1", "tea", 4), ("1", "jam", 2)), on_conflict="merge")
    assert quantities() == [2, 5, 3, None]


def test_a_stream_says_once_that_new_files_lack_an_attribute(cli, save):
    cli("load", "s.duckdb", save("1.csv", sales((1, "a", 1, "x"))), "--attribute", "customer")
    files = [save(f"{day}.csv", sales((day, "a", day, "x"))) for day in (2, 3)]
    notes = cli("stream", "s.duckdb", *files, "--dataset", "1", "--run", "r", *FLAGS).err
    assert notes.count("lack the attribute 'customer'") == 1


@pytest.mark.parametrize("route", ["load", "feed", "push"])
def test_no_export_overwrites_a_file_that_was_read_or_its_copy(repo, save, route):
    files = [save(name, sales((1, "a", 1, "x"))) for name in ("a.csv", "copy.csv")]
    live = repo.stream("live", **COUNTED)
    {"load": repo.load, "feed": lambda paths: list(live.feed(*paths)), "push": live.push}[route](files)
    assert baskets(repo) == ["a"]
    for file in files:
        with pytest.raises(qpfdb.InputError, match="left alone"):
            repo.sql("select 1").write(file)


def test_a_file_without_transactions_is_left_alone_and_may_be_filled_later(repo, save, feed):
    feed(save("first.txt", ["a"]))
    feed(today := save("today.txt", ""))
    with pytest.raises(qpfdb.InputError, match="left alone"):
        repo.sql("select 1").write(today)
    feed(save("today.txt", ["b"]))
    assert baskets(repo) == ["a", "b"]
