from datetime import date, datetime

import pyarrow as pa
import pytest

import qpfdb


def dated(*days):
    return pa.table({"items": [["a"]] * len(days), "time": [date(2026, 1, day) for day in days]})


def test_appending_adds_to_supports_and_tidlists(repo):
    shop = repo.load([["a", "b"]])
    shop.append([["b", "a"], ["a"]])
    assert {row["pattern"]: row["support"] for row in shop.mine(min_support=1).patterns()} == {
        "a": 3,
        "b": 2,
        "a, b": 2,
    }
    assert {row["item"]: row["tids"] for row in repo.sql("from tidlists")} == {"a": [1, 2, 3], "b": [1, 2]}


def test_a_dataset_is_never_replaced_or_doubled_in_silence(repo, tmp_path):
    first, copy, more = (tmp_path / name for name in ("shop.dat", "copy.dat", "more.dat"))
    first.write_text("a b\n")
    copy.write_text("a b\n")
    more.write_text("a b\na\n")
    shop = repo.load(first)
    with pytest.raises(qpfdb.InputError, match="already exists"):
        repo.load(more, "shop")
    assert shop.append(copy).notes == ("skipped 1 file read before", "skipped 1 transaction seen before")
    assert len(qpfdb.connect().load([first, copy])) == 1
    first.write_text("a b\nc\n")
    assert shop.append(first).transactions == 1
    assert len(repo.load(more, append=True)) == 4
    assert [dataset.name for dataset in repo.datasets()] == ["shop"]


def test_replacing_or_dropping_a_dataset_with_runs_needs_consent(repo):
    repo.load([["a"]], "shop").mine(min_support=1)
    for attempt in (lambda: repo.load([["b"]], "shop", replace=True), lambda: repo.drop_dataset("shop")):
        with pytest.raises(qpfdb.InputError, match="drop_runs"):
            attempt()
    with pytest.raises(qpfdb.InputError):
        repo.load("absent.dat", "shop", replace=True, drop_runs=True)
    assert len(repo.runs()) == 1
    repo.load([["b"]], "shop", replace=True, drop_runs=True)
    assert repo.runs() == [] and [row["item"] for row in repo.sql("from tidlists")] == ["b"]


def test_time_may_go_back_but_not_change_kind(repo):
    shop = repo.load(dated(3, 5), time="time")
    assert shop.append(dated(4), time="time").notes == ("placed 1 transaction before the dataset's end",)
    with pytest.raises(qpfdb.InputError, match="has dates"):
        shop.append([["a"]])
    shop.append(dated(5, 6), time="time")
    assert (len(shop), shop.first_time, shop.last_time) == (5, datetime(2026, 1, 3), datetime(2026, 1, 6))


def test_a_query_on_the_store_loads_without_an_export(repo):
    repo.sql("create table lines as from (values (1, 'a'), (2, 'a'), (1, 'b'), (1, 'b')) t(invoice, product)")
    shop = repo.load(repo.sql("from lines"), "shop", transaction="invoice", item="product")
    assert [row["items"] for row in repo.sql("from transactions order by tid")] == [["a", "b"], ["a"]]
    assert "merged 1 repeat of an item within its transaction" in shop.report.notes
    assert len(qpfdb.mine(repo.sql("from lines"), transaction="invoice", item="product", min_support=1)) == 3


def test_zoned_times_from_a_query_ignore_the_machine_zone(repo):
    repo.sql("set TimeZone = 'Asia/Tokyo'")
    rows = repo.sql("select ['a'] as items, timestamptz '2026-01-01 23:00:00+00' as sold")
    assert repo.load(rows, time="sold").first_time == datetime(2026, 1, 1, 23)


def test_a_caught_failure_inside_atomic_still_stores_nothing(repo):
    with pytest.raises(qpfdb.StoreError), repo.atomic():
        shop = repo.load([["a", "b"]])
        with pytest.raises(qpfdb.LimitError):
            shop.mine(min_support=1, max_patterns=1)
    assert repo.datasets() == []


def test_a_file_never_stands_for_more_or_is_stored_twice(repo, tmp_path):
    jan, feb, mar = paths = [tmp_path / f"{name}.dat" for name in ("jan", "feb", "mar")]
    for path in paths:
        path.write_text(f"{path.stem}\n")
    shop = repo.load(jan)
    shop.append([feb, mar])
    with pytest.raises(qpfdb.InputError, match="more than this file"):
        repo.load_once(jan)
    mar.write_text("mar\nmore\n")
    live = shop.stream(run="r", window="landmark", window_size=9, pane_size=1, min_support=1)
    list(live.feed(mar))
    shop.append(paths)
    assert [row["basket"] for row in repo.sql("from transactions order by tid")] == ["jan", "feb", "mar", "more"]


WINDOW = ["--run", "live", "--window", "landmark", "--window-size", "2", "--pane-size", "1", "--min-support", "1"]
ROWS = "from (values (1, 'a'), (1, 'b'), (2, 'a')) t(invoice, product)"
COLUMNS = ["--transaction", "invoice", "--item", "product"]


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "days.2026").mkdir()
    (path / "2.dat").write_text("c\n")
    (path / "1.dat").write_text("a b\na\n")
    return path


def baskets(cli):
    query = "select dataset || ':' || basket.replace(', ', '') from transactions order by dataset, tid"
    return cli("sql", "s.duckdb", query, "--format", "csv").out.splitlines()[1:]


@pytest.mark.parametrize("command", [["load"], ["mine", "--min-support", "1"], ["stream", *WINDOW]], ids=lambda c: c[0])
def test_each_command_takes_files_folders_and_queries(cli, folder, command):
    def stored(*source):
        cli(command[0], "s.duckdb", *source, *command[1:])
        found = baskets(cli)
        folder.with_name("s.duckdb").unlink()
        return found

    assert stored(f"{folder}/") == ["days.2026:ab", "days.2026:a", "days.2026:c"]
    assert stored(folder / "2.dat", folder / "1.dat") == ["2:c", "2:ab", "2:a"]
    assert stored("--query", ROWS, *COLUMNS) == ["default:ab", "default:a"]
    folder.with_name("empty").mkdir()
    assert "no data file" in cli(command[0], "s.duckdb", "empty", *command[1:], status=2).err
    assert "one or the other" in cli(command[0], "s.duckdb", folder, "--query", ROWS, *command[1:], status=2).err
    assert not folder.with_name("s.duckdb").exists()


def test_mining_a_folder_or_a_query_again_reuses_its_dataset_only_if_unchanged(cli, folder):
    mine = ["mine", "s.duckdb", "--min-support", "1"]
    for source in ([folder], ["--query", ROWS, *COLUMNS]):
        assert "Loaded" in cli(*mine, *source).err
        assert "Reused" in cli(*mine, *source).err
    assert "other content" in cli(*mine, "--query", ROWS.replace("'b'", "'c'"), *COLUMNS, status=2).err
    assert "Loaded 2" in cli(*mine, folder / "1.dat").err
    (folder / "3.dat").write_text("d\n")
    assert "other content" in cli(*mine, folder, status=2).err
    assert "Loaded 4" in cli(*mine, folder, "--dataset", "more").err


def test_streaming_a_folder_again_adds_only_its_new_files(repo, folder):
    live = repo.stream("live", window="landmark", window_size=2, pane_size=1, min_support=1)
    assert len(list(live.feed(folder))) == 2
    (folder / "3.dat").write_text("d\n")
    assert len(list(live.feed(folder))) == 1
    live.push([["e"]])
    sources = [row["source"] for row in repo.sql("from transactions order by tid")]
    assert sources == ["1.dat", "1.dat", "2.dat", "3.dat", None]
    with pytest.raises(qpfdb.InputError, match="not a folder"):
        list(live.feed(folder, follow=True))
