"""Reading SQL writes nothing, and nothing overwrites a store or a dataset's source."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

import qpfdb
from qpfdb.store import statements

from .stores import change, contents, files, query

LOGGING = "enable_logging(storage = 'file', storage_path = 'new.csv')"
WRITES = [
    "copy (select 1 a) to 'shop.duckdb'",
    "/* select */ COPY patterns TO 'in.csv'",
    "select ';'; copy (select 1) to 'new.csv'; select 1",
    "copy\u00a0patterns to 'new.csv'",
    "with c as (copy (select 1) to 'new.csv') select 1",
    "with c as materialized (delete from qpfdb_private.runs returning 1) select 1",
    "with c as (select 1) delete from qpfdb_private.runs",
    "with c as (select 1) update qpfdb_private.runs set name = 'x'",
    "explain analyze copy (select 1) to 'new.csv'",
    "explain (analyze) delete from qpfdb_private.runs",
    "prepare p as copy (select 1) to 'new.csv'; execute p",
    "export database 'out'",
    "import database 'out'",
    "pragma import_database('out')",
    "attach 'other.duckdb' as o (read_write); create table o.t as select 1",
    "attach 'other.duckdb' as o (read_only false)",
    "attach 'new.duckdb'",
    "copy from database shop to memory",
    "create table t as select 1",
    "create persistent secret s (type http)",
    "set autoinstall_known_extensions = true",
    "reset autoinstall_known_extensions",
    "set log_query_path = 'in.csv'",
    "set temp_directory = 'out'",
    "pragma profiling_output = 'in.csv'",
    "pragma enable_profiling",
    "install './absent.duckdb_extension'",
    "checkpoint",
    "vacuum",
    "call checkpoint()",
    'from main."Force_Checkpoint" /* ( */ ()',
    f"call {LOGGING}",
    f"pivot {LOGGING} on success",
    "from enable_profiling(save_location = 'new.json')",
    "from query('from checkpoint()')",
    "from json_execute_serialized_sql(json_serialize_sql('from checkpoint()'))",
    "from hidden",
    "select count(*) from query_table('hidden')",
    "create temp table t as from hidden",
    "explain analyze from hidden",
    "set variable n = (select count(*) from hidden)",
]
READS = [
    "select 'copy t to x; --' as copy, 1 as \"delete\", (1) as update -- ; drop",
    "select $$;'$$ as a, e'\\';' as b, 'é;' as c;",
    "with query(a) as (select 1) from query",
    "(select 1) union all (select 2)",
    "values (1)",
    "describe patterns",
    "summarize runs",
    "show tables",
    "pivot (select run, length from patterns) on length",
    "explain select 1",
    "explain analyze select 1",
    "explain (format json) select 1",
    "pragma table_info('patterns')",
    "call pragma_version()",
    "from 'in.csv'",
    "from read_parquet('in.parquet')",
    "set memory_limit = '2GB'; set TimeZone = 'UTC'; set variable n = 1; select getvariable('n')",
    "create temp table t as select 1; from t",
    "create temporary function twice(a) as 2 * a; select twice(1)",
    "with recursive query(n) as (select 1) from query",
    "select copy from (select 'a' as copy) where copy similar to 'a'",
    "set integer_division = true; set preserve_insertion_order = false; pragma disable_progress_bar; select 3 / 2",
    "attach 'other.duckdb' as used (read_only); use used; from kept",
    "load json; select 1",
    "attach 'other.duckdb' as o (read_only); from o.kept",
]


@pytest.fixture
def folder(store, tmp_path, monkeypatch):
    """The store, a file that it has loaded, a Parquet file and another database."""
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("order,item\n1,a\n1,b\n")
    with qpfdb.connect(store) as repository:
        repository.load("in.csv", "orders")
    change(store, "COPY (SELECT 1 AS a) TO 'in.parquet'")
    change("other.duckdb", "CREATE TABLE kept AS SELECT ['a', 'b'] AS items")
    return tmp_path


@pytest.mark.parametrize("connection", ["read-only", "writable"])
def test_reading_sql_writes_nothing(store, folder, connection):
    change(store, f"CREATE VIEW hidden AS FROM {LOGGING}")
    before = files(folder)
    with qpfdb.connect(store, read_only=connection == "read-only") as repository:
        for text in WRITES:
            with pytest.raises(qpfdb.InputError, match=r"may only read|is refused|Parser Error"):
                repository.sql(text, read_only=connection == "writable").to_arrow()
                pytest.fail(text)
    assert files(folder) == before


def test_both_commands_that_take_sql_only_read(cli, store, folder):
    before = files(folder)
    assert "--output" in cli("sql", store, WRITES[0], status=2).err
    assert "may only read" in cli("load", store, "--query", "drop view patterns; select 'a'", status=2).err
    assert files(folder) == before
    cli("load", store, "--dataset", "copy", "--query", "attach 'other.duckdb' as o (read_only); from o.kept")


def test_what_reads_still_works(store, folder):
    before = files(folder)
    with qpfdb.connect(store, read_only=True) as repository:
        assert [text for text in READS if not len(repository.sql(text).to_arrow())] == []
        assert list(repository.sql("select 1; select ? as a", [2])) == [{"a": 2}]
    assert files(folder) == before


MEANING = """select list(x order by x), 'a' = 'A', 3 / 2, current_database(), current_schema()
    from (values (1), (2), (null)) t(x)"""


@pytest.mark.parametrize(
    "change_of_meaning",
    [
        "set default_order = 'desc'",
        "set session default_collation = 'nocase'",
        "pragma default_null_order = 'nulls_first'",
        "set global integer_division = true",
        "set schema 'qpfdb_private'",
        "attach if not exists 'other.duckdb' as o (read_only); use o",
    ],
)
def test_what_changes_the_meaning_of_sql_ends_with_the_call(store, folder, change_of_meaning):
    with qpfdb.connect(store) as repository:
        usual = list(repository.sql(MEANING))
        assert list(repository.sql(f"{change_of_meaning}; {MEANING}", read_only=True)) != usual
        assert list(repository.sql(MEANING)) == usual
        for ending, message in (("", "Put your query after it"), ("select error('late')", "late")):
            with pytest.raises(qpfdb.InputError, match=message):
                repository.sql(f"{change_of_meaning}; {ending}")
            assert list(repository.sql(MEANING)) == usual


def test_a_setting_in_a_loading_query_does_not_reach_the_dataset(repo, stored):
    baskets = [["a", "b"], ["c"], ["a"], ["b", "c"], ["a", "b"]]
    rows = repo.sql("set default_order = 'desc'; select unnest(?) as items", [baskets], read_only=True)
    for name, data in (("plain", baskets), ("queried", rows)):
        repo.load(data, name).mine(min_support=1, max_period=2, min_ratio=0.1, run=name)
    assert stored(repo, "queried") == stored(repo, "plain") and repo.check() == []


def test_nothing_temporary_hides_a_view(repo):
    for text in ('create temp table "Rules" as select 1', "create or replace temp view temp.main.patterns as select 1"):
        with pytest.raises(qpfdb.InputError, match="would hide"):
            repo.sql(text)


def test_each_of_duckdbs_table_functions_is_known_to_read_or_is_refused():
    """A new release of DuckDB may add one that writes."""
    reading = ("duckdb_", "pragma_", "read_", "parquet_", "arrow_scan", "python_", "histogram", "repeat", "test_")
    reading += ("generate_series", "glob", "icu_", "json_each", "json_tree", "pandas_scan", "pg_", "query_table")
    reading += ("range", "seq_scan", "sniff_csv", "summary", "unnest", "which_secret")
    with duckdb.connect() as connection:
        names = connection.execute("SELECT function_name FROM duckdb_functions() WHERE function_type = 'table'")
        for name in {name for (name,) in names.fetchall() if not name.startswith(reading)}:
            with pytest.raises(qpfdb.InputError):
                statements.check_operator(name, read_only=True)
                pytest.fail(name)


OWN = ["shop.duckdb", "shop.duckdb.wal", ".shop.duckdb.qpfdb-lock"]
FILE_WRITERS = [
    "copy (select 1 a) to '{}'",
    "copy (select 1 a) to '{}' (format csv, use_tmp_file false)",
    "copy\u00a0patterns to 'file://{}'",
    'copy (select 1 a) to "{}"',
    "copy (select 1 a) to ('' || '{}')",
    "copy (select 1 a) to E'{}'",
    "with c as (copy (select 1) to '{}') select 1",
    "prepare p as copy (select 1) to '{}'; execute p",
    "prepare p as attach '{}' as a; execute p",
    "explain analyze copy (select 1) to '{}'",
    "export database '{}'",
    "attach '{}' as a",
    "attach database 'duckdb:{}' as a",
    "set global log_query_path to '{}'",
    "pragma profiling_output = '{}'",
    "set temp_directory = '{}'",
    "call enable_logging(storage = 'file', storage_path = '{}')",
]


@pytest.mark.parametrize("own", OWN)
def test_nothing_overwrites_the_store_its_log_or_its_lock(store, folder, own):
    with qpfdb.connect(store) as repository:
        repository.load([["a"]], "logged")
        Path("soft.csv").symlink_to(own)
        Path("soft.html").symlink_to(own)
        Path("hard.csv").hardlink_to(own)
        stamps = [(Path(name).stat().st_ino, Path(name).stat().st_mtime_ns) for name in OWN]
        for name in (own, f"../{folder.name}/./{own}", "soft.csv", "hard.csv"):
            for text in FILE_WRITERS:
                with pytest.raises(qpfdb.InputError):
                    repository.sql(text.format(folder / name if "file:" in text else name))
                    pytest.fail(f"{text} with {name}")
            for write in (repository.run("batch").patterns().write, repository.publish):
                with pytest.raises(qpfdb.InputError):
                    write(name)
        with pytest.raises(qpfdb.InputError):
            repository.run("batch").report("soft.html")
        with pytest.raises(qpfdb.InputError, match="holds the store"):
            repository.sql("copy (select 1 a, 2 b) to '.' (partition_by a, overwrite)")
        assert [(Path(name).stat().st_ino, Path(name).stat().st_mtime_ns) for name in OWN] == stamps
    assert contents(store)["datasets"][0] == 3


def test_writing_sql_may_write_other_files(cli, store, folder):
    for text in (
        "copy (select 1 a) to 'new.csv'",
        "create table t (a int); copy t from 'new.csv'",
        f"set temp_directory = '{folder}'; set memory_limit = '2GB'",
        "attach 'other.duckdb' as o; create table o.t as from t",
        "export database 'out'",
    ):
        cli("sql", store, "--write", text)
    assert query("other.duckdb", "FROM t") == [(1,)] and Path("out/schema.sql").exists()


def test_a_datasets_source_is_not_overwritten(cli, store, folder):
    Path("link.csv").symlink_to("in.csv")
    Path("fed.txt").write_text("a b\n" * 4)
    stream = ["--run", "fed", "--window", "landmark", "--window-size", 2, "--pane-size", 2, "--min-support", 1]
    cli("stream", store, "fed.txt", "--dataset", "fed", *stream)
    before = {name: Path(name).read_bytes() for name in ("in.csv", "fed.txt")}
    for name in ("in.csv", folder / "in.csv", "link.csv", "fed.txt"):
        for command in (["patterns"], ["rules", "--min-confidence", 0.5], ["sql", "from patterns"]):
            assert "was loaded from" in cli(command[0], store, *command[1:], "--output", name, status=2).err
        assert "was loaded from" in cli("sql", store, "--write", f"copy (select 1) to '{name}'", status=2).err
    assert {name: Path(name).read_bytes() for name in before} == before
    for _ in range(2):
        cli("patterns", store, "--output", "out.csv")


def test_a_source_beside_the_store_is_safe_after_their_folder_moves(cli, store, folder, tmp_path_factory):
    moved = shutil.copytree(folder, tmp_path_factory.mktemp("elsewhere") / "project")
    assert "was loaded from" in cli("patterns", moved / store.name, "--output", moved / "in.csv", status=2).err
    for _ in range(2):
        cli("patterns", moved / store.name, "--output", moved.parent / "in.csv")


def test_spmf_text_spells_different_items_differently(repo):
    items = ["a\nb", "a\rb", "a\r\nb", "a\\nb", "a\\\nb", "a b", "ab"]
    rows = repo.sql("select [unnest(?)] as items, 1 as support", [items])
    spelled = b"".join(rows.text_chunks("spmf")).decode().replace(" #SUP: 1", "").splitlines()
    assert [json.loads(text) for text in spelled[:-1]] + spelled[-1:] == items
