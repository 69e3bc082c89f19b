import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

QPFDB = [sys.executable, "-m", "qpfdb"]
HOSTILE = ["<script>", "=1+1", "'; drop table x; --", "\x1b[31mred", "@cmd", "a;=2"]


@pytest.fixture
def shop(cli):
    Path("shop.dat").write_text("a b\na\na b c\nc\n")
    cli("mine", "s.duckdb", "shop.dat", "--min-support", "2", "--run", "first")


def test_mine_ends_with_thresholds_patterns_and_how_to_go_on(cli, shop):
    done = cli("mine", "s.duckdb", "--min-support", "50%", "shop.dat", "--max-period", "2")
    assert "at least 2 of 4 transactions" in done.out and "at most 2 transactions apart" in done.out
    assert "a, b" in done.out and "qpfdb patterns s.duckdb --run shop-1" in done.err
    assert "Reused the dataset 'shop'" in done.err
    assert cli("sql", "s.duckdb", "select transactions from datasets", "--format", "csv").out == "transactions\n4\n"


def test_patterns_sort_by_any_column_of_the_run(cli, shop):
    def order(sort):
        shown = cli("patterns", "s.duckdb", "--sort", sort, "--format", "json").out
        return [row["pattern"] for row in json.loads(shown)]

    assert order("length") == ["a, b", "a", "b", "c"] and order("pattern") == ["a", "a, b", "b", "c"]
    assert order("support:asc") == ["b", "c", "a, b", "a"]
    assert "length" in cli("patterns", "s.duckdb", "--sort", "length").out
    for sort, message in (("lift", "--measure"), ("periodicity", "Choose from"), ("support:up", "'support:asc'")):
        assert message in cli("patterns", "s.duckdb", "--sort", sort, status=2).err
    cli("mine", "s.duckdb", "--min-support", "1", "--measure", "lift", "--measure", "p_value")
    assert order("lift")[:4] == ["a, b", "b, c", "a, b, c", "a, c"] and order("p_value")[0] == "a, b"
    assert order("lift:asc")[-3:] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("load STORE absent.dat", "absent.dat"),
        ("load STORE empty.dat", "no transactions"),
        ("load STORE binary.dat", "binary.dat"),
        ("load STORE", "--query"),
        ("mine STORE other.dat --min-support 0", "--min-support"),
        ("mine STORE other.dat --min-support 1 --miner nope", "eclat, qpf-growth"),
        ("mine STORE other.dat --min-support 1 --max-period 1d", "needs dates"),
        ("mine STORE other.dat --min-support 1 --from 9", "--from"),
        ("mine STORE wide.dat --min-support 1", "--max-patterns"),
        (
            "stream STORE other.dat --run w --min-support 1 --window sliding --window-size 2 --pane-size 3",
            "--pane-size",
        ),
        ("stream STORE other.dat --run w --min-support 1 --window sliding --window-size 2d --pane-size 1d", "dates"),
        (
            "stream STORE absent.dat --run w --min-support 1 --window sliding --window-size 2 --pane-size 1",
            "absent.dat",
        ),
        (
            "stream STORE empty.dat --run w --min-support 1 --window sliding --window-size 2 --pane-size 1",
            "no transactions",
        ),
        ("stream STORE other.dat --run w", "--window"),
    ],
)
def test_bad_input_changes_no_store_and_makes_none(cli, shop, line, message):
    Path("empty.dat").write_text("")
    Path("binary.dat").write_bytes(bytes(range(256)))
    Path("other.dat").write_text("x y\n")
    Path("wide.dat").write_text(" ".join(map(str, range(60))))
    before, files = cli("info", "s.duckdb").out, set(Path().iterdir())
    for store in ("s.duckdb", "new.duckdb"):
        assert message in cli(*line.replace("STORE", store).split(), status=2).err
    assert (cli("info", "s.duckdb").out, set(Path().iterdir())) == (before, files)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("patterns s.duckdb --run nope", "'first'"),
        ("patterns s.duckdb --snapshot 2", "only snapshot 1"),
        ("patterns s.duckdb --output out.doc", ".parquet"),
        ("patterns typo.duckdb", "no store at typo.duckdb"),
        ("mine typo.duckdb --min-support 1", "no store at typo.duckdb"),
        ("mine s.duckdb --dataset nope --min-support 1", "'shop'"),
        ("mine s.duckdb --min-support 1 --replace", "needs --run"),
        ("mine shop.dat --min-support 1", "not a qpfdb store"),
        ("load s.duckdb shop.dat", "--append"),
        ("load s.duckdb s.duckdb", "not a data file"),
        ("sql s.duckdb selekt", "syntax error"),
        ("drop s.duckdb --dataset shop", "--drop-runs"),
        ("rules s.duckdb --min-confidence 2", "--min-confidence"),
        ("report s.duckdb --output shop.dat", ".html"),
        ("explain s.duckdb z", "no item 'z'"),
        ("mine s.duckdb --min-suport 1", "qpfdb mine --help"),
    ],
)
def test_a_wrong_name_gets_one_message(cli, shop, line, message):
    files = set(Path().iterdir())
    failed = cli(*line.split(), status=2)
    assert message in failed.err and failed.err.count("qpfdb: ") == 1 and not failed.out
    assert set(Path().iterdir()) == files


def test_sql_writes_only_when_told_to(cli, shop):
    create = "create table mine as from (values ('1', 'x'), ('1', 'y')) t(k, i)"
    assert "--write" in cli("sql", "s.duckdb", create, status=2).err
    cli("sql", "s.duckdb", create, "--write")
    assert (
        "1 transaction with 2 items"
        in cli("load", "s.duckdb", "--query", "from mine", "--transaction", "k", "--item", "i").out
    )
    for query in ("select 1 as n; -- note", "select 1 as n -- note", "select 2; select 1 as n;"):
        assert json.loads(cli("sql", "s.duckdb", query, "--format", "json").out) == [{"n": 1}]


def test_drop(cli, shop):
    cli("drop", "s.duckdb", "--run", "first")
    cli("drop", "s.duckdb", "--dataset", "shop")
    assert cli("info", "s.duckdb", "--check").out.split("\n\n")[:2] == ["No datasets.", "No runs."]


def test_output_formats(cli, shop):
    for name in ("p.csv", "p.jsonl", "p.parquet", "p.spmf"):
        cli("patterns", "s.duckdb", "--contains", "b", "--output", name)
    expected = [("b", 2), ("a, b", 2)]
    assert [
        (row["pattern"], int(row["support"])) for row in csv.DictReader(Path("p.csv").read_text().splitlines())
    ] == expected
    for rows in (map(json.loads, Path("p.jsonl").read_text().splitlines()), pq.read_table("p.parquet").to_pylist()):
        assert [(", ".join(row["items"]), row["support"]) for row in rows] == expected
    assert Path("p.spmf").read_text() == "b #SUP: 2\na b #SUP: 2\n"
    assert cli("rules", "s.duckdb", "--min-confidence", "1", "--format", "spmf").out.startswith(
        "b ==> a #SUP: 2 #CONF: 1.0"
    )
    assert json.loads(cli("rules", "s.duckdb", "--min-confidence", "1", "--format", "jsonl").out)["conviction"] is None


def test_hostile_items_stay_text(cli):
    Path("shop.jsonl").write_text("".join(json.dumps({"items": [item]}) + "\n" for item in HOSTILE))
    shown = [cli("mine", "s.duckdb", "shop.jsonl", "--min-support", "1"), cli("patterns", "s.duckdb")]
    shown += [cli("explain", "s.duckdb", HOSTILE[3]), cli("sql", "s.duckdb", "select items from patterns")]
    assert all("\x1b" not in done.out + done.err and "\\x1b[31mred" in done.out for done in shown)
    assert HOSTILE[2] in cli("patterns", "s.duckdb", "--contains", HOSTILE[2]).out

    def patterns(*options):
        done = cli("patterns", "s.duckdb", *options)
        return {row["pattern"] for row in csv.DictReader(io.StringIO(done.out))}, done

    guarded, done = patterns("--format", "csv")
    assert guarded == {*HOSTILE, "'=1+1", "'@cmd"} - {"=1+1", "@cmd"}
    assert "2 cells" in done.err and '"a;=2"' in done.out
    assert patterns("--format", "csv", "--raw")[0] == set(HOSTILE)
    assert {row["pattern"] for row in json.loads(cli("patterns", "s.duckdb", "--format", "json").out)} == set(HOSTILE)


def test_demo_shows_what_each_kind_of_mining_misses(cli):
    sections = cli("demo").out.split("\n\n")
    assert "synthetic" in sections[0] and list(Path().iterdir()) == []
    pairs = ["bread, butter", "coffee, croissant", "beer, crisps", "2026-03-16  2026-04-06", "champagne, oysters"]
    for section, pair in zip(sections[1:], pairs, strict=True):
        assert pair in section


def test_demo_keeps_out_of_a_store_with_real_data(cli, shop):
    assert "your own data" in cli("demo", "s.duckdb", status=2).err


def test_a_snapshot_appears_as_soon_as_its_pane_fills(tmp_path):
    line = "stream s.duckdb - --run live --min-support 2 --window sliding --window-size 2 --pane-size 2"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*QPFDB, *line.split()], cwd=tmp_path, text=True, bufsize=1, **pipes) as process:
        process.stdin.write("a b\na b\n")
        assert process.stdout.readline() == "snapshot 1: tids 1 to 2: 3 patterns, 3 new, 0 lost\n"
        out, err = process.communicate("a\na\nc\n", timeout=60)
    assert out == "snapshot 2: tids 3 to 4: 1 pattern, 0 new, 2 lost\n"
    assert "1 transaction waits" in err


def test_reading_a_store_imports_no_compiler(cli, shop):
    for line, absent in (("--help", "duckdb"), ("patterns s.duckdb", "numba"), ("sql s.duckdb from(runs)", "alembic")):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *QPFDB[1:], *line.split()], capture_output=True, text=True
        )
        assert "qpfdb.cli" in done.stderr and f" {absent}\n" not in done.stderr


PLUGIN = '''
from qpfdb.miners import PatternBatch

class Singles:
    """Only single items."""

    def mine(self, source, criteria):
        items, tidlists = source.tidlists(criteria.min_count)
        yield PatternBatch.of([([item], len(tids)) for item, tids in zip(items, tidlists)])
'''
PLUGIN_PROJECT = """
[project]
name = "third-party"
version = "1"
[project.entry-points."qpfdb.miners"]
singles = "third_party:Singles"
broken = "no_such_module:Miner"
"""


def test_an_installed_plugin_mines_and_a_broken_one_stops_nothing(cli, shop):
    Path("plugin").mkdir()
    Path("plugin/third_party.py").write_text(PLUGIN)
    Path("plugin/pyproject.toml").write_text(PLUGIN_PROJECT)
    install = "-m pip install --quiet --no-index --no-deps --no-build-isolation --target site ./plugin"
    subprocess.run([sys.executable, *install.split()], check=True, capture_output=True)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(["site", os.environ.get("PYTHONPATH", "")])}

    def qpfdb(line):
        return subprocess.run([*QPFDB, *line.split()], env=environment, capture_output=True, text=True)

    listed = qpfdb("miners").stdout
    assert "Only single items." in listed and "BROKEN" in listed and "eclat" in listed
    assert (
        "2 periodic-frequent patterns" in qpfdb("mine s.duckdb --miner singles --min-support 2 --max-period 2").stdout
    )
    broken = qpfdb("mine s.duckdb --miner broken --min-support 2")
    assert broken.returncode == 1 and "third-party" in broken.stderr and "Traceback" not in broken.stderr
