import zipfile
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qpfdb.ingest.readers import data_files, default_name, feed, fingerprint, paths_of, read

BAKERY = {"no_header": True, "transaction": 3, "item": 4, "time": [1, 2]}


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for name, lines in sheets.items():
            sheet = book.create_sheet(name)
            for line in lines:
                sheet.append(line)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


@pytest.mark.parametrize(
    ("name", "count", "first_item"),
    [
        ("worked-example.dat", 10, "a"),
        ("T10I4D100K.dat", 100_000, "25"),
        ("retail.dat", 88_162, "0"),
        ("mushroom.dat", 8_124, "1"),
        ("chess.dat", 3_196, "1"),
        ("connect.dat.gz", 67_557, "1"),
        ("bms1.dat", 59_602, "10307"),
        ("bms2.dat", 77_512, "82475"),
        ("bms1-temporal.csv", 30_000, "10307"),
        ("groceries.csv", 9_835, "citrus fruit"),
        ("bakery.csv", 9_531, "Bread"),
    ],
)
def test_public_data(shared, name, count, first_item):
    path, options = shared / "data" / name, BAKERY if name == "bakery.csv" else {}
    transactions = read(path, options).transactions
    assert len(transactions) == sum(map(len, feed(path, options))) == count
    assert transactions.names[transactions.baskets.values[0]].as_py() == first_item


def test_public_spmf_data_has_its_names(shared):
    transactions = read(shared / "data" / "fruithut.spmf.txt", {}).transactions
    assert len(transactions) == 30_000
    assert not any(name.isdecimal() for name in transactions.names.to_pylist())


def test_bakery_is_not_read_as_baskets(refused, shared):
    with refused("--transaction"):
        read(shared / "data" / "bakery.csv", {})


def test_a_key_may_span_files_with_their_own_headers(load, save, tmp_path):
    pq.write_table(pa.table({"order": [2, 3], "item": ["c", "a"]}), tmp_path / "c.parquet")
    files = [
        save("order,item\n1,a\n2,a\n", "a.csv"),
        str(save("Item;Order\nb;1\n", "b.csv")),
        tmp_path / "c.parquet",
    ]
    assert load(files) == [("1", ["a", "b"]), ("2", ["a", "c"]), ("3", ["a"])]


def test_files_of_different_forms_are_refused(refused, load, save):
    with refused(r"b\.csv, line 1: this file has baskets without times"):
        load([save("order,time,item\n1,1,a\n", "a.csv"), save("a,b\n", "b.csv")])


def test_workbook(refused, load, workbook):
    day = date(2024, 3, 1)
    sales = [
        ["Sales"],
        [],
        ["Order", "Date", "Time", "Item"],
        [7, day, time(9, 5), "007"],
        [7, day, time(9, 6), 12],
    ]
    assert load(workbook(cover=[["About"]], sales=sales)) == [("7", "2024-03-01 09:05:00", ["007", "12"])]
    assert load(workbook(baskets=[["a", "b"], [], ["a"]])) == [["a", "b"], ["a"]]
    with refused("sheets 'march', 'april'"):
        load(workbook(march=sales, april=sales))
    with refused("sheet 'sales', row 7: 'Order' is empty"):
        load(workbook(sales=[[], *sales, [None, day, time(9, 6), "a"]]))


def test_paths_of():
    assert paths_of("a.csv") == [Path("a.csv")]
    assert paths_of(("a", Path("b"))) == [Path("a"), Path("b")]
    assert paths_of([]) == paths_of([["a"]]) == paths_of(["a", 1]) == paths_of(pa.array(["a"])) == []


def test_default_name():
    names = ["x/sales.CSV.gz", "sales.2024.parquet", "sales.2024", "connect.gz"]
    assert list(map(default_name, names)) == ["sales", "sales.2024", "sales.2024", "connect"]


def test_fingerprint_is_content_and_meaning(refused, save, tmp_path):
    first, same, other = save("a\n", "1.csv"), save("a\n", "2.csv"), save("b\n", "3.csv")
    spelled = {"item": 2, "time": ["Sold At"], "separator": "tab", "no_header": False, "encoding": "UTF8"}
    assert fingerprint(first, spelled) == fingerprint(same, {"item": "2", "time": "soldat", "separator": "\t"})
    assert len({fingerprint(first, {}), fingerprint(other, {}), fingerprint(first, spelled)}) == 3
    with refused("is a folder"):
        fingerprint(tmp_path, {})
    with refused("no such file"):
        fingerprint(tmp_path / "absent.csv", {})


def test_sheet(load, refused, workbook):
    book = workbook(march=[["order", "item"], [1, "a"]], April=[["order", "item"], [2, "b"]])
    assert load(book, sheet="april") == load(book, sheet=3) == [("2", ["b"])]
    with refused("--sheet 'may' is not in.*'march', 'April'"):
        load(book, sheet="may")


def test_a_folder_is_its_data_files_in_name_order(load, refused, save, tmp_path):
    with refused("has no data file"):
        data_files(tmp_path)
    second, first = save("order,item\n2,b\n1,c\n", "b.csv"), save("Order,Item,Qty\n1,a,2\n", "a.txt")
    closed = save("order,item\n", "c.csv")
    for name in ("README.txt", ".hidden.csv", "~$book.xlsx", "chart.png"):
        save("x", name)
    assert data_files(tmp_path) == [first, second, closed] and data_files(first) == [first]
    assert load(tmp_path) == [("1", ["a", "c"]), ("2", ["b"])]
    reading = read(tmp_path, {})
    assert reading.transactions.lines["quantity"].to_pylist() == [20_000, 10_000, 10_000]
    assert reading.transactions.sources.to_pylist() == ["a.txt", "b.csv"]
    assert default_name(tmp_path) == tmp_path.name


def test_a_zip_file(load, rows, save, tmp_path, workbook):
    with zipfile.ZipFile(path := tmp_path / "shop.zip", "w") as archive:
        archive.write(workbook(sales=[["order", "item"], [2, "b"]]), "shop/2.xlsx")
        archive.writestr("shop/1.csv", "order,item\n1,a\n")
        archive.writestr("__MACOSX/shop/._1.csv", b"\0")
    assert load(path) == rows(*feed(path, {})) == [("1", ["a"]), ("2", ["b"])]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("baskets", "a b\n")
    assert load(path) == [["a", "b"]]
    assert fingerprint(path, {}) == fingerprint(save("a b\n"), {}) and default_name(path) == "shop"


def test_parquet_dates(load, tmp_path):
    frame = pd.DataFrame({"items": [["a"]]}, index=pd.to_datetime(["2024-03-01"]))
    frame.to_parquet(path := tmp_path / "a.parquet")
    assert load(path) == load(frame) == [("2024-03-01 00:00:00", ["a"])]
    table = pa.table({"items": [["a"]], "date": [datetime(9999, 12, 31)]})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert load(path) == [("9999-12-31 00:00:00", ["a"])]


def test_arff(load):
    text = """% A remark
        @RELATION 'my shop'
        @attribute 'green tea' { t }
        @ATTRIBUTE size {small, 'very, big'} % Another
        @attribute age numeric
        @data
        t, 'very, big', 30
        ?, small, ?
        {0 t, 2 '5%'}
    """
    expected = [["green tea", "size=very, big", "age=30"], ["size=small"], ["green tea", "age=5%"]]
    assert load(text, "a.arff") == load(text, "a.txt") == expected
    assert load(text, "a.arff", filter="size = 'small'") == [["size=small"]]


def test_a_large_file_is_read_ahead_and_its_errors_keep_their_line(load, refused, monkeypatch):
    monkeypatch.setattr("qpfdb.ingest.readers.lines.CHUNK_BYTES", 999)
    monkeypatch.setattr("qpfdb.ingest.readers.texts._SAMPLE_BYTES", 500)
    text = "order,item\n" + "".join(f"{n // 2},p{n % 7}\n" for n in range(2000))
    assert load(text) == [(str(n), [f"p{2 * n % 7}", f"p{(2 * n + 1) % 7}"]) for n in range(1000)]
    for ending, message in (('1,"a\n', "a quote opens"), (",a\n", "'order' is empty")):
        with refused(f"line 2002: {message}"):
            load(text + ending)


def test_a_loaded_folder_knows_each_transactions_file(repo, save, tmp_path):
    save("order,item\n1,a\n", "may.csv")
    save("order,item\n2,a\n3,b\n", "june.csv")
    repo.load(tmp_path, "shop")
    stored = repo.sql("select label, source from transactions order by label")
    assert [row["source"] for row in stored] == ["may.csv", "june.csv", "june.csv"]
