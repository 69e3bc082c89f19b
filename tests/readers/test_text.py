import csv
import gzip
import io
import random

import pytest

from qpfdb.core.errors import LimitError
from qpfdb.core.limits import MAX_LINE_BYTES
from qpfdb.ingest.readers import read

LONG = "order,sold,product,qty\n7,2024-03-01,milk,1\n7,2024-03-01,café,2\n8,2024-03-02,007,1\n"
ORDERS = [("7", "2024-03-01 00:00:00", ["café", "milk"]), ("8", "2024-03-02 00:00:00", ["007"])]
IDS = [("T1", ["a", "b"]), ("T2", ["a"])]
NAMED = {"transaction": "order", "item": "product", "time": "sold"}


@pytest.mark.parametrize("options", [{}, NAMED, {"transaction": 1, "item": "3", "time": 2}])
@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG.rstrip(),
        "\ufeff" + LONG,
        LONG.replace("\n", "\r\n"),
        LONG.replace("\n", "\r"),
        LONG.replace("\n", "\n\n"),
        LONG.replace("\n", ",,\n"),
        LONG.replace(",", ";"),
        LONG.replace(",", "\t"),
        LONG.replace(",", " | "),
        LONG.replace("é", "e\u0301"),
        LONG.replace("order,sold,product", " ORDER ,Sold,Pro duct"),
        LONG.replace("milk", ' "milk" '),
        LONG.replace("8,", "\ufefforder,sold,product,qty\n8,"),
        "sep=;\n" + LONG.replace(",", ";"),
        "Sales in March\n\n" + LONG,
        "Sales in March,,,\n,,,\n" + LONG + ",,,\nTotal,,,4\n",
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in LONG.splitlines()),
    ],
)
def test_a_long_table_as_people_save_it(load, text, options):
    assert load(text, **options) == ORDERS


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("a.dat", "1 2  3 \n\n 4\t5\n", {}, [["1", "2", "3"], ["4", "5"]]),
        ("a.dat", "# made on Monday\na b\nc\n", {}, [["a", "b"], ["c"]]),
        ("a.txt", '"whole milk" tea\ntea\n', {}, [["whole milk", "tea"], ["tea"]]),
        ("a.txt", "whole milk\ntea,jam\n", {}, [["whole milk"], ["tea", "jam"]]),
        ("a.csv", "1 2\n3\n", {}, [["1", "2"], ["3"]]),
        ("a.csv", "x;y\nx;y\n", {"separator": ";"}, [["x", "y"], ["x", "y"]]),
        ("a.csv", 'x::"y::z"\nx\n', {"separator": "::"}, [["x", "y::z"], ["x"]]),
        ("a.csv", "a,\na,\n", {}, [["a"], ["a"]]),
        ("a.csv", "a,a,b\na\n", {}, [["a", "a", "b"], ["a"]]),
        ("a.csv", "a,b\nb\n", {"ignore_item": " b"}, [["a"], []]),
        ("a.csv", "items\na,b\nc\n", {}, [["a", "b"], ["c"]]),
        ("a.csv", "items,\na,b\nc,\n", {}, [["a", "b"], ["c"]]),
        ("a.csv", "order,item,sold\n1,a,9\n2,b,3\n", {}, [("1", ["a"]), ("2", ["b"])]),
        ("a.csv", "order,time,item,new\n1,1,a,0\n", {}, [("1", 1, ["a"])]),
        ("a.tsv", "a, b\tc\na, b\n", {}, [["a, b", "c"], ["a, b"]]),
        ("a.csv", "Item 1,Item 2\na,b\nc,\n", {}, [["a", "b"], ["c"]]),
        ("a.csv", "item1,item2\nitem2\n", {}, [["item1", "item2"], ["item2"]]),
        ("a.csv", 'tid,items\n1,"a, b"\n2,c\n', {}, [("1", ["a", "b"]), ("2", ["c"])]),
        ("a.csv", '12" pizza,"Big" mac\n"say ""hi"""\n', {}, [['12" pizza', '"Big" mac'], ['say "hi"']]),
        ("a.csv", '007,1.10,NA\nc #4,"tea, green"\n', {}, [["007", "1.10", "NA"], ["c #4", "tea, green"]]),
        ("a.csv", "501,502\n1,0\n0,0\n1,1\n", {}, [["501"], [], ["501", "502"]]),
        ("a.csv", ",a,b\n0,True,False\n1,True,True\n", {}, [("0", ["a"]), ("1", ["a", "b"])]),
        ("a.csv", "tid,date,stock,tea\n5,1,0,1\n6,0,1,0\n", {}, [("5", ["date", "tea"]), ("6", ["stock"])]),
        ("a.csv", "order,a,b\n5,1,0\n6,0,1\n5,0,1\nTotal,1,2\n", {}, [("5", ["a", "b"]), ("6", ["b"])]),
        ("a.csv", "Unnamed: 0,a,b\n1,1,0\n1,0,1\n", {}, [("1", ["a"]), ("1", ["b"])]),
        ("a.csv", "a,Total\n1,1\n0,0\n", {"ignore_item": "Total"}, [["a"], []]),
        ("a.csv", "a,Total\n1,0\n0,1\n", {}, [["a"], ["Total"]]),
        ("a.csv", "order,item\n1,a\n1 Total,\nGrand Total,\n", {}, [("1", ["a"])]),
        ("a.csv", "order,item,birthday\n1,a,1980-01-02\n", {}, [("1", ["a"])]),
        ("a.csv", "T1,a,b\nT2,a\n", {"format": "baskets", "no_header": True, "transaction": 1}, IDS),
        ("a.csv", 'order,item\nT1,"a, b"\nT2,a\n', {"format": "baskets", "item": "item"}, IDS),
        ("a.csv", "a,b\n2,0\n0,3\n", {}, [["a"], ["b"]]),
        ("a.csv", "a,b\n2,\n1,x\n", {"format": "onehot"}, [["a"], ["a", "b"]]),
        ("a.csv", "1\ta\tb\n3\tb\n", {}, [(1, ["a", "b"]), (3, ["b"])]),
        ("a.txt", "9 1 2\n3\n", {"format": "temporal"}, [(3, []), (9, ["1", "2"])]),
        ("a.txt", "@ITEM=1=tea, green\n@ITEM=2=a=b\n% x\n1 2\n3\n", {}, [["tea, green", "a=b"], ["3"]]),
        ("a.jsonl", '["a", 1.10, null]\n\n[]\n', {}, [["a", "1.10"], []]),
        ("a.jsonl", '{"tid": 4, "items": ["a", 7]}\n{"tid": 5}\n', {}, [("4", ["a", "7"]), ("5", [])]),
        ("a.jsonl", '{"order": 4, "item": "a"}\n{"item": "b", "order": 4}\n', {}, [("4", ["a", "b"])]),
        ("a.csv", "1,\n2,a\n", {"no_header": True, "transaction": 1, "item": 2}, [("1", []), ("2", ["a"])]),
        ("a.csv", ",o,p\n0,5,a\n1,5,b\n", {"transaction": 2, "item": 3}, [("5", ["a", "b"])]),
        ("a.csv", "café,b\nb\n".encode("cp1252"), {"encoding": "cp1252"}, [["café", "b"], ["b"]]),
        ("a.csv", "café,b\nb\n".encode("utf-16"), {"encoding": "utf-16"}, [["café", "b"], ["b"]]),
        ("a.txt", "['a', 'b']\n['c']\n", {}, [["a", "b"], ["c"]]),
        ("a.txt", "{a b,c}\n{}\n", {}, [["a b", "c"], []]),
        ("a.txt", "a b\n# remark\nc\n", {}, [["a", "b"], ["c"]]),
        ("a.csv", "a\n# 10 envelope,b\n", {}, [["a"], ["# 10 envelope", "b"]]),
        ("a.csv", "a\xa0b,c\na b\n", {}, [["a b", "c"], ["a b"]]),
        ("a.csv", "TID,Items\nT1,a,b\nT2,a\n", {}, IDS),
        ("a.csv", "```csv\norder,item\nT1,a\nT1,b\nT2,a\n```\n", {}, IDS),
        ("a.csv", 'items\n"a,b,c"\nd\n"e,f"\ng\n', {}, [["a", "b", "c"], ["d"], ["e", "f"], ["g"]]),
        ("a.dat", "T1 a\nT2 a\nT3 a\nT4 a\n", {}, [(f"T{n}", ["a"]) for n in (1, 2, 3, 4)]),
        ("a.dat", "i1 a\ni2 a\ni3 a\ni4 a\n", {}, [[f"i{n}", "a"] for n in (1, 2, 3, 4)]),
        ("a.csv", "V1,V2\na,b\nc,\n", {}, [["a", "b"], ["c"]]),
        ("a.csv", ",0,1\n0,a,b\n1,c,\n", {}, [("0", ["a", "b"]), ("1", ["c"])]),
        ("a.csv", "0,1,2\n3,4,5\n", {}, [["0", "1", "2"], ["3", "4", "5"]]),
        ("a.csv", "0,1,2\n1,0,1\n0,1,0\n", {}, [["0", "2"], ["1"]]),
        ("a.csv", "first,second\na,b\nc\n", {"header": True}, [["a", "b"], ["c"]]),
        ("a.csv", "Shop\nMay\na,b\n", {"skip_rows": 2}, [["a", "b"]]),
        ("a.csv", '"order,item"\n"T1,a"\n"T1,b"\n"T2,a"\n', {}, IDS),
        ("a.csv", 'order,item\nT1,"{a,b}"\nT2,{a}\n', {}, IDS),
        ("a.csv", "order,item\nT1,['a' 'b']\nT2,[a]\n", {}, IDS),
        ("a.csv", "a,b\nx,\ny,1\n", {"format": "attributes"}, [["a=x"], ["a=y", "b=1"]]),
        ("a.csv", "x,\nx,1\n", {"format": "attributes"}, [["1=x"], ["1=x", "2=1"]]),
        ("a.csv", "id,a\nT1,x\n", {"format": "attributes", "transaction": "id"}, [("T1", ["a=x"])]),
        ("a.csv", "o,p,d\n1,a,2024-03-01\n", {"transaction": "o", "item": "p"}, [("1", "2024-03-01 00:00:00", ["a"])]),
        ("a.csv", "order,item,date\n1,a,2024-03-01\n", {"no_time": True}, [("1", ["a"])]),
        ("a.csv", "1\ta\tb\n3\tb\n2\tc\n4\ta\n", {}, [(1, ["a", "b"]), (2, ["c"]), (3, ["b"]), (4, ["a"])]),
        ("a.dat", "Item1 Item2\na b\nc\n", {}, [["a", "b"], ["c"]]),
        ("a.dat", "item1 item2\nitem3\n", {}, [["item1", "item2"], ["item3"]]),
        ("a.dat", "x1 x2\na\n", {}, [["x1", "x2"], ["a"]]),
        ("a.csv", "Item1\na\n", {}, [["a"]]),
        ("a.txt", '"V1" "V2"\n"1" "a b" "c"\n"2" "c" "d"\n', {}, [("1", ["a b", "c"]), ("2", ["c", "d"])]),
        ("a.txt", '"a" "b"\n"1" TRUE FALSE\n"2" TRUE TRUE\n', {}, [("1", ["a"]), ("2", ["a", "b"])]),
        ("a.tsv", "1\t2\n2\t3\n3\t4\n", {}, [["1", "2"], ["2", "3"], ["3", "4"]]),
        ("a.dat", '"a\tb"\tc d\n"e"\n', {"separator": "space"}, [["a\tb", "c", "d"], ["e"]]),
        ("a.csv", 'a,b§"c§d"\ne\n', {"separator": "§"}, [["a,b", "c§d"], ["e"]]),
        ("a.csv.gz", gzip.compress(b"a b,c\nc\n"), {}, [["a b", "c"], ["c"]]),
    ],
)
def test_shapes(load, name, text, options, expected):
    assert load(text, name, **options) == expected


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("a.csv", "", {}, "a.csv holds no transactions"),
        ("a.csv", "order,item\n", {}, "holds no transactions"),
        ("a.csv", "order,item\n1,\n", {}, "item column is empty"),
        ("a.csv", b"a,b\ncaf\xe9\n", {}, "line 2: this is not UTF-8 text.*--encoding"),
        ("a.csv", b"\x7fELF\0\0", {}, "line 1: this is not UTF-8"),
        ("a.csv.gz", gzip.compress(b"a b\n")[:-5], {}, "can't be read"),
        ("a.parquet", "a b\n", {}, "can't be read as Parquet"),
        ("a.xlsx", "a b\n", {}, "can't be read as a workbook"),
        ("a.csv", "a b\nc d\n", {}, "--separator space.*--separator comma"),
        ("a.dat", "a b\n" * 300 + "a,b\n", {}, "line 301.*--separator"),
        ("a.csv", "Beleg,Ware\n1,Tee\n1,Brot\n2,Tee\n", {}, "--transaction Beleg --item Ware"),
        ("a.csv", "o1,tea\no1,jam\no2,tea\no3,jam\n", {}, "table with a row per item"),
        ("a.csv", "ann,tea\nann,jam\nbob,tea\ncy,jam\n", {}, "table with a row per item"),
        ("a.csv", "".join(f"c{n % 11},p{n % 3}\n" for n in range(30)), {}, "table with a row per item"),
        ("a.csv", "customer,thing\nann,tea\nbob,jam\n", {}, "may be a header"),
        ("a.dat", "1 10\n1 11\n2 10\n3 12\n", {}, "table with a row per item"),
        ("a.csv", "2024-01-01,a,b\n2024-01-02,a\n", {}, "'2024-01-01' looks like a time"),
        ("a.csv", "1,a,b\n2,a\n", {}, "--format temporal"),
        ("a.csv", "25.03.24;a;b\n26.03.24;a\n", {}, "'25.03.24' looks like a time"),
        ("a.csv", "".join(f"T{n * 7 % 12},a{',b' * (n % 2)}\n" for n in range(12)), {}, "like an id.*--transaction 1"),
        ("a.csv", '"a,b"\n"c"\n', {}, "one cell that seems to hold several"),
        ("a.csv", 'order,item\n1,"a, b"\n2,"a, c"\n', {}, "--format baskets --item item"),
        ("a.csv", "product,sale\na,2.50\nb,2.50\n", {}, "which column tells the transactions apart"),
        ("a.csv", "order,item\n1.23457E+12,a\n", {}, "has rounded the key"),
        ("a.csv", "order,date,item,shipped\n1,20240301,a,2024-03-05\n", {}, "--time could be 'date' or 'shipped'"),
        ("a.csv", "a,b,Total\n1,0,1\n0,0,0\n", {}, "--ignore-item Total"),
        ("a.jsonl", '{"order": 1, "item": "a", "tags": ["x"]}\n', {}, "--item could be 'tags' or 'item'"),
        ("a.csv", "0,1,1\n1,0,1\n", {}, "one-hot data without a header"),
        ("a.csv", "user,film,refund\n5,7,0\n6,8,0\n", {}, "may be a header.*user,film,refund"),
        ("a.csv", "tid,items,\n1,a,b\n1,c,\n", {}, "line 2: the table has 2 columns"),
        ("a.csv", "Products\nBeleg,Ware\n1,Tee\n1,Brot\n", {}, "looks like a table"),
        ("a.dat", "My shop\n1 2\n3\n", {}, "may be a header"),
        ("a.csv", "March sales\n\n" + "a,b\nc\n" * 5, {}, "'March sales', may be a title"),
        ("a.csv", "order,sku,description\n1,a,b\n", {}, "--item could be 'sku' or 'description'"),
        (
            "a.csv",
            LONG,
            {"transaction": "order", "item": "name"},
            "--item 'name' is not a column.*3 'product'",
        ),
        ("a.csv", "1,a\n2,b\n", {"transaction": 1, "item": 2}, "--no-header"),
        ("a.csv", LONG + "9,2024-03-02,tea, green,1\n", {}, "line 5: the table has 4 columns.*has 5"),
        ("a.csv", LONG + "9,2024-03\n", {}, "line 5: the table has 4 columns.*has 2"),
        ("a.csv", LONG + ",2024-03-02,tea,1\n", {}, "line 5: 'order' is empty"),
        ("a.csv", LONG + '9,2024-03-02,"a\nb",1\n9,,tea,1\n', {}, "line 7: the time is empty"),
        ("a.csv", 'a,b\n"c,d\ne\n', {}, "line 2: a quote opens"),
        ("a.csv", 'a,"b\nb"\n"c,d\n"e",f\n', {}, "line 3: a quote opens"),
        ("a.csv", "a,b\n1,0\n1,-2\n", {"format": "onehot"}, "line 3: column 'b' holds '-2'"),
        ("a.txt", "1 -1 2 -1 -2\n", {}, "line 1: these are sequences"),
        ("a.jsonl", '["a"]\n["a"\n', {}, "line 2"),
        ("a.jsonl", '[["a"], ["b"]]\n', {}, "line 1: expected text or a number"),
        ("a.csv", LONG, {"items": "product"}, "Unknown input option 'items'"),
        ("a.csv", LONG, {"format": "wide"}, "--format must be one of"),
        ("a.csv", LONG, {"header": True, "no_header": True}, "cannot be combined"),
        ("a.csv", LONG, {"sheet": "sales"}, "not a workbook"),
        ("a.csv", LONG, {"price": "cost"}, "--price 'cost' is not a column.*4 'qty'"),
        ("a.csv", "a,b\nc\n", {"filter": "true"}, "no columns.*--where"),
        ("a.csv", "a,b\n1,0\n", {"price": "b"}, "--price needs a row per item"),
        ("a.txt", "1 2:7:4 3\n1 2:7:7\n", {}, "line 2: the line has not as many utilities"),
        ("a.arff", "@attribute a {t}\n@data\nt\nt,t\n", {}, "line 4: 1 attributes are declared"),
        ("a.zip", "a b\n", {}, "can't be read"),
        ("a.csv", LONG, {"item": 0}, "position from 1"),
        ("a.csv", LONG, {"encoding": "klingon"}, "--encoding 'klingon' is not possible"),
    ],
)
def test_refusals_name_the_cause(refused, load, name, text, options, message):
    with refused(message):
        load(text, name, **options)


def test_quoting_agrees_with_the_csv_module(load):
    choose = random.Random(1)
    baskets = [
        ["x" + "".join(choose.choices('ab,"\n é', k=4)) + "y" for _ in range(choose.randint(1, 4))] for _ in range(300)
    ]
    text = io.StringIO()
    csv.writer(text).writerows(baskets)
    options = {"format": "baskets", "separator": ","}
    assert load(text.getvalue(), **options) == baskets
    assert load(text.getvalue() + '5" nail\n', **options) == [*baskets, ['5" nail']]


def test_notes_count_what_was_skipped_or_merged(save, rows):
    text = "Title\n\norder,time,item\n1,9,a\n2,5,b\n1,8,NONE\n2,5,\n3,5,c\n"
    reading = read(save(text), {"ignore_item": ["NONE"]})
    assert rows(reading.transactions) == [("2", 5, ["b"]), ("3", 5, ["c"]), ("1", 8, ["a"])]
    assert reading.layout == "long form: transaction 'order', item 'item', time 'time' (separator: comma)"
    assert reading.notes == (
        "skipped 1 title row above the data",
        "read 1 header row",
        "skipped 1 blank line",
        "skipped 1 empty cell",
        "gathered 2 transactions from rows that were not adjacent",
        "1 key came back at another time; if keys are reused, add the date or the till to --transaction",
        "gave 1 transaction whose rows differ in time the earliest of them",
        "left out 1 item named by --ignore-item",
        "ordered by time, as 2 transactions came after a later one",
    )


def test_baskets_after_an_id_have_any_length(load):
    found = load("T0,a\n" + "T1,a,b\n" * 300 + "T2,a,b,c\n", format="baskets", no_header=True, transaction=1)
    assert (found[0], found[-1]) == (("T0", ["a"]), ("T2", ["a", "b", "c"]))


def test_a_key_of_several_columns(load):
    text = "who,day,what\na b,c,x\na,b c,y\na b ,c,z\n"
    assert load(text, transaction=["who", "day"], item="what") == [
        ("a b / c", ["x", "z"]),
        ("a / b c", ["y"]),
    ]


@pytest.mark.parametrize("start", [b"", b'"a\n'])
def test_a_line_past_the_limit(load, start):
    filler = b"a\n" if start else b"aa"
    content = gzip.compress(b"a,b\n" * 300 + start + filler * (MAX_LINE_BYTES // 2 + 1), 1)
    with pytest.raises(LimitError, match="line 301: the line is longer than 16 MiB"):
        load(content, "a.csv.gz")


def test_too_many_items(load, monkeypatch):
    monkeypatch.setattr("qpfdb.ingest.pieces.MAX_ITEMS", 2)
    for data in ("a,b\nc\n", [["a", "b", "c"]]):
        with pytest.raises(LimitError, match="more than 2 distinct items"):
            load(data)
