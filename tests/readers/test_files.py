from datetime import date, time
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qpfdb.core.errors import InputError
from qpfdb.ingest.readers import default_name, feed, fingerprint, paths_of, read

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


def test_bakery_is_not_read_as_baskets(shared):
    with pytest.raises(InputError, match="--transaction"):
        read(shared / "data" / "bakery.csv", {})


def test_a_key_may_span_files_with_their_own_headers(load, save, tmp_path):
    pq.write_table(pa.table({"order": [2, 3], "item": ["c", "a"]}), tmp_path / "c.parquet")
    files = [
        save("order,item\n1,a\n2,a\n", "a.csv"),
        str(save("Item;Order\nb;1\n", "b.csv")),
        tmp_path / "c.parquet",
    ]
    assert load(files) == [("1", ["a", "b"]), ("2", ["a", "c"]), ("3", ["a"])]


def test_files_of_different_forms_are_refused(load, save):
    with pytest.raises(InputError, match=r"b\.csv, line 1: this file has baskets without times"):
        load([save("order,time,item\n1,1,a\n", "a.csv"), save("a,b\n", "b.csv")])


def test_workbook(load, workbook):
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
    with pytest.raises(InputError, match="sheets 'march', 'april'"):
        load(workbook(march=sales, april=sales))
    with pytest.raises(InputError, match="sheet 'sales', row 7: 'Order' is empty"):
        load(workbook(sales=[[], *sales, [None, day, time(9, 6), "a"]]))


def test_paths_of():
    assert paths_of("a.csv") == [Path("a.csv")]
    assert paths_of(("a", Path("b"))) == [Path("a"), Path("b")]
    assert paths_of([]) == paths_of([["a"]]) == paths_of(["a", 1]) == paths_of(pa.array(["a"])) == []


def test_default_name():
    names = ["x/sales.CSV.gz", "sales.2024.parquet", "sales.2024", "connect.gz"]
    assert list(map(default_name, names)) == ["sales", "sales.2024", "sales.2024", "connect"]


def test_fingerprint_is_content_and_meaning(save, tmp_path):
    first, same, other = save("a\n", "1.csv"), save("a\n", "2.csv"), save("b\n", "3.csv")
    spelled = {"item": 2, "time": ["Sold At"], "separator": "tab", "no_header": False, "encoding": "UTF8"}
    assert fingerprint(first, spelled) == fingerprint(same, {"item": "2", "time": "soldat", "separator": "\t"})
    assert len({fingerprint(first, {}), fingerprint(other, {}), fingerprint(first, spelled)}) == 3
    with pytest.raises(InputError, match="is a folder"):
        fingerprint(tmp_path, {})
    with pytest.raises(InputError, match="no such file"):
        fingerprint(tmp_path / "absent.csv", {})
