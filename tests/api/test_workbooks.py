"""Excel workbooks, read back with another library."""

import zipfile
from datetime import date, datetime, time

import pytest
from openpyxl import load_workbook

import qpfdb
from qpfdb.store import workbooks

RISKY = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    "{=A1}",
    "https://example.com",
    "mailto:a@example.com",
    "007",
    "<r>x</r>",
    " a",
]


def sheets(path):
    book = load_workbook(path)
    return list(book["Rows"].values), dict(list(book["Settings"].values)[1:])


def test_patterns_rules_changes_and_sql_from_the_command_line(cli, tmp_path):
    (tmp_path / "baskets.dat").write_text("a b\na b\na\nb c\n")
    cli("mine", "s.duckdb", "baskets.dat", "--min-support", "2", "--run", "strict")
    cli("mine", "s.duckdb", "--min-support", "25%", "--max-length", "2", "--run", "loose")

    cli("patterns", "s.duckdb", "--output", "patterns.xlsx")
    (header, *rows), settings = sheets(tmp_path / "patterns.xlsx")
    first = dict(zip(header, rows[0], strict=True))
    assert (len(rows), first["pattern"], first["support"], first["relative_support"]) == (5, "a", 3, 0.75)
    assert settings.items() >= {"run": "loose", "dataset": "baskets", "transactions": 4, "--min-support": "25%"}.items()
    assert load_workbook(tmp_path / "patterns.xlsx")["Rows"].freeze_panes == "A2"

    cli("rules", "s.duckdb", "--min-confidence", "0.9", "--output", "rules.xlsx")
    (header, *rows), settings = sheets(tmp_path / "rules.xlsx")
    assert [row[header.index("lhs")] for row in rows] == ["c"]
    assert float(settings["rules --min-confidence"]) == 0.9

    cli("changes", "s.duckdb", "--status", "new", "--output", "changes.xlsx")
    (header, *rows), settings = sheets(tmp_path / "changes.xlsx")
    assert [row[header.index("significant")] for row in rows] == [False, False]
    assert (settings["now: run"], settings["before: run"], settings["--status"]) == ("loose", "strict", "new")

    cli("sql", "s.duckdb", "select 1 as one where false", "--output", "sql.xlsx")
    rows, settings = sheets(tmp_path / "sql.xlsx")
    assert (rows, settings["query"]) == ([("one",)], "select 1 as one where false")


def test_the_main_columns_lead_and_the_settings_say_which_rows_were_chosen(repo, tmp_path):
    lines = [{"order": 1, "item": "7", "name": "Tea"}, {"order": 1, "item": "8", "name": "Jam"}]
    run = repo.load(lines, transaction="order", item="item", item_name="name").mine(min_support=1)
    run.patterns(contains="7", sort="support").head(1).write(tmp_path / "some.xlsx")
    (header, row), settings = sheets(tmp_path / "some.xlsx")
    assert row[:4] == ("7", 1, 1, "Tea") and sorted(header) == sorted(run.patterns().to_arrow().column_names)
    assert (settings["--contains"], settings["--sort"], settings["--limit"]) == ("7", "support", 1)
    run.rules(0.5)
    run.recommend("8").write(tmp_path / "offers.xlsx")
    assert sheets(tmp_path / "offers.xlsx")[1]["basket"] == "8"


def test_cells_are_typed_unless_excel_would_change_them(repo, tmp_path):
    cells = {
        "true": True,
        "null": None,
        "12.5::decimal(18, 4)": 12.5,
        "999999999999999": 999999999999999,
        "1234567890123456789": "1234567890123456789",
        "1234567890123.4567::decimal(18, 4)": "1234567890123.4567",
        "'inf'::double": "inf",
        "date '2026-01-05'": datetime.combine(date(2026, 1, 5), time()),
        "timestamp '2026-01-05 09:30:00'": datetime(2026, 1, 5, 9, 30),
        "timestamp_ns '2026-01-05 09:30:00'": datetime(2026, 1, 5, 9, 30),
        "time '09:30:00'": time(9, 30),
        "date '1850-01-05'": "1850-01-05",
        "'infinity'::date": "infinity",
        "['a', 'b']": "[a, b]",
        "interval 2 days": "2 days",
    }
    repo.sql(f"select {', '.join(cells)}").write(tmp_path / "types.xlsx")
    assert sheets(tmp_path / "types.xlsx")[0][1] == tuple(cells.values())


def test_text_is_never_a_formula_or_a_link(repo, tmp_path):
    path = tmp_path / "text.xlsx"
    repo.sql('select unnest(?::varchar[]) as "=A1"', [RISKY]).write(path)
    cells = load_workbook(path)["Rows"]["A"]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(t, "s", None) for t in ["=A1", *RISKY]]
    repo.load([["\x1b"]], "=dataset").mine(min_support=1, run="=run").patterns().write(path)
    assert sheets(path)[1]["run"] == "=run"
    with zipfile.ZipFile(path) as book:
        assert not any(b"<f>" in book.read(name) for name in book.namelist())


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("from range(1048576)", "1,048,575 rows"),
        ("select repeat('x', 32768) as long", "'long' has more in row 2"),
        ("select repeat('😀', 16384) as wide", "32,767 characters"),
    ],
)
def test_what_excel_cannot_hold_is_refused(repo, tmp_path, query, message):
    path = tmp_path / "big.xlsx"
    path.write_text("kept")
    with pytest.raises(qpfdb.LimitError, match=message):
        repo.sql(query).write(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "kept")


def test_the_limits_themselves_fit(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_ROWS", 3)
    repo.sql("select repeat('x', 32767) from range(4)").head(3).write(tmp_path / "full.xlsx")
    assert sheets(tmp_path / "full.xlsx")[0][1:] == [("x" * 32767,)] * 3


def test_a_missing_folder_is_named(repo, tmp_path):
    with pytest.raises(qpfdb.InputError, match="There is no folder"):
        repo.sql("select 1").write(tmp_path / "absent" / "x.xlsx")
