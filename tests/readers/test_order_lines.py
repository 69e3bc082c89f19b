import csv
import io
import random
from collections import Counter
from dataclasses import fields
from decimal import ROUND_HALF_UP, Decimal

import pandas as pd
import pyarrow as pa
import pytest

import qpfdb
from qpfdb.core.transactions import AMOUNT_SCALE
from qpfdb.ingest.options import INPUT_NAMES
from qpfdb.ingest.readers import feed, read
from qpfdb.ingest.readers.options import Options
from qpfdb.ingest.spill import spilling

HEADER = ["order", "item", "qty", "price", "title", "kind", "country"]
EVERYTHING = {"price": "price", "item_name": "title", "category": "kind", "attribute": "country"}


def plain(*parts):
    """Each transaction as (label, its attributes, {item: its lines})."""
    found = []
    for part in (part.canonical() for part in parts):
        lines = {name: column.to_pylist() for name, column in part.lines.items()}
        for row in range(len(part)):
            places = range(*part.baskets.offsets[row : row + 2])
            items = {
                part.names[part.baskets.values[at]].as_py(): {name: column[at] for name, column in lines.items()}
                for at in places
            }
            assert len(items) == len(places) and list(items) == sorted(items)
            attributes = {name: column[row].as_py() for name, column in part.attributes.items()}
            found.append((part.labels[row].as_py(), attributes, items))
    return found


def naive(rows):
    def commonest(texts):
        counts = Counter(filter(None, texts))
        return min(counts, key=lambda text: (-counts[text], text), default=None)

    def scaled(number):
        return int((number * AMOUNT_SCALE).to_integral_value(ROUND_HALF_UP))

    found = []
    for order in dict.fromkeys(row[0] for row in rows):
        own, items = [row for row in rows if row[0] == order], {}
        for item in {row[1] for row in own} - {""}:
            lines = [row for row in own if row[1] == item]
            items[item] = {
                "quantity": sum(scaled(Decimal(row[2] or 1)) for row in lines),
                "value": max(0, sum(scaled(Decimal(row[2] or 1) * Decimal(row[3] or 0)) for row in lines)),
                "name": commonest(row[4] for row in lines),
                "category": commonest(row[5] for row in lines),
            }
        sold = {item: lines for item, lines in items.items() if lines["quantity"] > 0}
        if sold or not items:
            found.append((order, {"country": next(filter(None, (row[6] for row in own)), None)}, sold))
    return found


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("source", ["file", "shuffled files", "spilled", "frame", "reader", "feed"])
def test_order_lines_agree_with_a_naive_reading(save, monkeypatch, seed, source):
    monkeypatch.setattr("qpfdb.ingest.readers.lines.CHUNK_BYTES", 300)
    monkeypatch.setattr("qpfdb.ingest.readers.texts._SAMPLE_BYTES", 500)
    monkeypatch.setattr("qpfdb.ingest.readers.frames._BLOCK_ROWS", 17)
    monkeypatch.setattr("qpfdb.ingest.readers.sales._SLICE_ROWS", 7)
    draw = random.Random(seed)
    cells = [
        ["é", "b", "c", "d", ""],
        ["1", "2", "-1", "-2", "0", "", "0.355"],
        ["2.55", "0.1", "0.00005", "-3", "", "1234567.891234"],
        ["Tea", "Éclair", "tea", ""],
        ["x", "y", "", ""],
        ["UK", "España", "", ""],
    ]
    rows = [[str(order), *map(draw.choice, cells)] for order in range(25) for _ in range(draw.randint(1, 6))]
    if source in ("shuffled files", "spilled"):
        draw.shuffle(rows)
    options = EVERYTHING | ({"filter": "price > 0.1 or country = 'UK'"} if seed % 2 else {})
    kept = [row for row in rows if not seed % 2 or Decimal(row[3] or 0) > Decimal("0.1") or row[6] == "UK"]

    def saved(part, name):
        csv.writer(text := io.StringIO()).writerows([HEADER, *part])
        return save(text.getvalue(), name)

    path = saved(rows, "all.csv")
    if source == "feed":
        parts = list(feed(path, options))
    elif source == "spilled":
        with spilling(path.parent, 20_000):
            parts = [piece.transactions for piece in read(path, options, canonical=True).pieces]
        assert len(parts) > 1
    elif source == "shuffled files":
        parts = [
            read([saved(rows[:40], "1.csv"), saved(rows[40:], "2.csv")], options, on_conflict="merge").transactions
        ]
    else:
        frame = pd.read_csv(path)
        data = {"file": path, "frame": frame, "reader": pa.Table.from_pandas(frame).to_reader(9)}[source]
        parts = [read(data, options).transactions]
    assert plain(*parts) == naive(kept)


def test_returns_are_counted(save, caplog):
    path = save("order,item,qty\n1,a,1\n1,b,2\n1,b,-2\nC1,a,-1\nC2,post,-1\n2,post,1\n")
    expected = [
        "left out 2 returns, in which no item's quantity adds up to more than 0",
        "left out 1 item of other transactions whose quantity adds up to 0 or less",
    ]
    reading = read(path, {"ignore_item": "post"})
    assert reading.transactions.labels.to_pylist() == ["1", "2"] and set(expected) <= set(reading.notes)
    with caplog.at_level("INFO", "qpfdb"):
        assert sum(map(len, feed(path, {}))) == 2
    assert caplog.messages == [f"Reading {line}." for line in expected]
    assert len(read(path, {"no_quantity": True}).transactions) == 4


def test_a_file_of_returns_says_so(load, refused):
    with refused("holds no transactions. Reading left out 1 return"):
        load("order,item,qty\n1,a,-1\n")


def test_units_that_are_words_are_no_quantity(load):
    assert load("order,item,units\n1,a,kg\n") == [("1", ["a"])]


@pytest.mark.parametrize(
    ("prices", "options", "expected"),
    [
        (["1,50", "1.234,50", "1 234,5 €", "1.234"], {}, [1.5, 1234.5, 1234.5, 1234]),
        (["£1.50", "1,234.50", "1,234", "1e3", ".5", "NULL"], {}, [1.5, 1234.5, 1234, 1000, 0.5, 0]),
        (["0,125", "2"], {}, [0.125, 2]),
        (["1,234"], {"decimal_mark": "comma"}, [1.234]),
        (["2.5499999999999998", "99999999999.5"], {}, [2.55, 99999999999.5]),
    ],
)
def test_prices_as_people_write_them(save, prices, options, expected):
    text = "order;item;price\n" + "".join(f"{order};a;{price}\n" for order, price in enumerate(prices))
    values = read(save(text), {"price": "price"} | options).transactions.lines["value"].to_pylist()
    assert values == [Decimal(str(value)) * AMOUNT_SCALE for value in expected]


@pytest.mark.parametrize("quantity", ["-1", "(1)", "1-", "\u22121", "-1,0"])
def test_negative_quantities_as_people_write_them(load, quantity):
    assert load(f"order;item;qty\n1;a;1\n2;a;{quantity}\n") == [("1", ["a"])]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("3,a,two,1", "line 4: 'qty' holds 'two', which is not a number.*--no-quantity"),
        ("3,a,1,free", "line 4: 'price' holds 'free'"),
        ("3,a,5000000000000,500", "line 4: a quantity or a value must be below"),
        ("3,a,90000000000000,0\n3,a,90000000000000,0", "Summed within its transaction"),
    ],
)
def test_bad_amounts(load, refused, rows, message):
    with refused(message):
        load(f"order,item,qty,price\n1,a,1,1\n2,a,1,1\n{rows}\n", price="price")


def test_a_whole_float_attribute_is_an_integer(save):
    path = save("order,item,Customer ID\n1,a,17850.0\n2,a,1.50\n3,a,\n")
    for data, other in ((path, "1.50"), (pd.read_csv(path), "1.5")):
        found = read(data, {"attribute": "customer_id"}).transactions.attributes
        assert found["Customer ID"].to_pylist() == ["17850", other, None]


SALES = "order,item,code,zip,day,n\n1,007,5,01234,3/25/24,9\n2,7,50,1234,11/2/24,10\n3,8,A1,,,\n"


@pytest.mark.parametrize(
    ("condition", "orders"),
    [
        ("n > 9", "2"),
        ("n is null", "3"),
        ("item = '7'", "2"),
        ("\"order\" like '1%'", "1"),
        ("code like '5%' and n > 9", "2"),
        ("code = 'A1'", "3"),
        ("code <> '5'", "23"),
        ("try_cast(code as int) > 5", "2"),
        ("zip = '01234'", "1"),
        ("day >= '2024-04-01'", "2"),
        ("day is not null and month(day) = 3", "1"),
        ("true", "123"),
    ],
)
def test_filter(load, condition, orders):
    assert "".join(order for order, _ in load(SALES, filter=condition, no_time=True)) == orders


def test_the_filter_comes_before_the_times_are_read(load):
    assert len(load(SALES, filter="day is not null")) == 2


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("cost > 0", "'cost'.*The columns are 'order', 'item', 'code'"),
        ("code > 5", "line 4: 'code' holds 'A1'.*try_cast"),
        ("n > (select count(*) from read_csv('data.csv'))", "subquery"),
        ("item > 1", "try_cast"),
        ("n > 99", "no transactions. Reading left out 3 rows by --filter"),
    ],
)
def test_bad_filters(load, refused, condition, message):
    with refused(message):
        load(SALES, filter=condition, no_time=True)


def test_other_shapes_take_attributes_and_filters(save):
    for text in ("a,b,shop\n1,0,x\n1,1,y\n", 'items,shop\na,x\n"a,b",y\n'):
        found = read(save(text), {"attribute": "shop", "filter": "shop = 'y'"}).transactions.canonical()
        assert (found.names.to_pylist(), found.attributes["shop"].to_pylist()) == (["a", "b"], ["y"])


def test_every_declared_option_reaches_the_reader():
    assert tuple(field.name for field in fields(Options)) == INPUT_NAMES


def test_an_option_given_twice_is_an_error(cli, save):
    path = save("order,item,name\n1,a,b\n")
    assert "--item is given twice" in cli("load", "s.duckdb", path, "--item", "item", "--item", "name", status=2).err


def test_online_retail(shared):
    folder = shared / "data" / "online-retail"
    with (shared / "expected" / "measures.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"] == "online-retail"]
    for row, condition in ((rows[0], None), (rows[2], "regexp_matches(StockCode, '^[0-9]{5}')")):
        supports = qpfdb.mine(folder, item="StockCode", min_support="2%", filter=condition)["support"].to_pylist()
        assert (len(supports), sum(supports)) == (int(row["rows"]), int(row["sum_of_supports"]))
    sales = plain(read(folder, {"item": "StockCode", "price": "UnitPrice"}).transactions)
    pairs = [
        items["22469"]["value"] + items["22470"]["value"] for *_, items in sales if {"22469", "22470"} <= set(items)
    ]
    assert (len(sales), len(pairs), sum(pairs)) == (3_875, 198, 157_755_400)
