"""Each command that a refusal suggests must work and give what it says, and the first must be the right one."""

import io
import pickle
import re
import shlex

import openpyxl
import pytest

import qpfdb
from qpfdb.ingest.readers import UnclearInputError, feed, read

TWO = [["jam", "tea"], ["tea"]]
MANY = [["jam", "tea"], ["tea"]] * 6
SIX = {("jam",): 4, ("tea",): 4, ("oats",): 3, ("figs",): 2, ("jam", "tea"): 3, ("jam", "oats"): 2}
NUMBERED = {"1": "tea", "2": "jam", "3": "oats", "4": "figs"}


@pytest.fixture
def follow_advice(cli, tmp_path):
    """Loads a file, running every command that a refusal suggests. Returns the baskets that the first one gives."""

    def stored():
        with qpfdb.connect("s.duckdb", read_only=True) as repo:
            baskets = [sorted(row["items"]) for row in repo.sql("select items from transactions order by tid")]
        (tmp_path / "s.duckdb").unlink()
        return baskets

    def follow(path, *options):
        refusal = cli("load", "s.duckdb", path, *options, status=2).err
        assert not (tmp_path / "s.duckdb").exists()
        results = []
        for command, size in re.findall(r"(?m)^  qpfdb (.*)\n +gives (\d+ transactions? with \d+ items?)", refusal):
            assert f"Loaded {size}" in cli(*shlex.split(command)).out
            results.append(stored())
        assert len(results) == refusal.count("\n  qpfdb ") > 0, refusal
        return results[0]

    return follow


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Beleg,Ware\n1,tea\n1,jam\n2,tea\n", [], TWO),
        ("Beleg;Ware;Preis\n1;tea;1,50\n1;jam;2,50\n2;tea;1,50\n", ["--transaction=Beleg"], TWO),
        ("o1,tea\no1,jam\no2,tea\no3,tea\n", [], [*TWO, ["tea"]]),
        ("1,tea\n1,jam\n2,tea\n", ["--transaction", "1", "--item", "2"], TWO),
        ("2024-03-01,9:05,1,tea\n2024-03-01,9:05,1,jam\n2024-03-01,9:07,2,tea\n", [], TWO),
        ("2024-01-01,tea,jam\n2024-01-02,tea\n", [], TWO),
        ("1,tea,jam\n2,tea\n", [], TWO),
        ("".join(f"x{n * 7 % 12},tea{',jam' * (1 - n % 2)}\n" for n in range(12)), [], MANY),
        ("tea jam\ntea\n", [], TWO),
        ('"tea,jam"\n"tea"\n', [], TWO),
        ("March sales\n\n" + "tea,jam\ntea\n" * 6, [], MANY),
        ("first,second\n" + "tea,jam\ntea,\n" * 6, [], MANY),
        ('order,item\n1,"tea, jam"\n2,"tea,"\n', [], TWO),
        ("order,sku,description\n1,tea,Tea\n1,jam,Jam\n2,tea,Tea\n", [], TWO),
        ("order,sku,-x,description,date\n1,tea,,T,01/02/2024\n1,jam,,J,01/02/2024\n2,tea,,T,02/02/2024\n", [], TWO),
        ("order,item,date\n1,tea,20240301\n1,jam,20240301\n2,tea,20240302\n", [], TWO),
        ("order,item,date\n1,tea,45365.38\n1,jam,45365.38\n2,tea,45366.5\n", [], TWO),
        ("tea,jam,Remarks\ntea,,ok\n" + "tea,jam,ok\ntea,,ok\n" * 5, [], MANY),
        ("order,item,paid,sent\n1,tea,2024-03-01,2024-03-04\n", [], [["tea"]]),
        ("order,item,date\n1,tea,2024-03-01\n1,jam,2024-03-01\n1,tea,2024-03-02\n", [], TWO),
        ("order,item\n1,tea\n1,jam\n2,tea\nSumme,3\n", ["--filter", "item <> ''"], TWO),
        ('order,item,qty\n1,tea,"1,000"\n1,tea,-2\n1,jam,1\n2,tea,1\n', [], TWO),
        ("tea,jam,Total\n1,1,2\n1,0,1\n0,0,0\n", ["--format", "onehot"], [*TWO, []]),
        ("customer,tea,jam\n7,1,1\n7,1,0\n", [], TWO),
        ("0,1,1\n1,0,1\n", [], [["2", "3"], ["1", "3"]]),
        ("1\ttea\tjam\n", [], TWO[:1]),
        ("1\t70\t80\n2\t70\n3\t90\n", [], [["70", "80"], ["70"], ["90"]]),
        ("tid items\n1 tea|jam\n2 tea\n", [], TWO),
        ('items\n"1;2"\n"3;2"\n"4;1"\n', [], [["1", "2"], ["2", "3"], ["1", "4"]]),
        ("order,items\n1,7\n1,8\n", [], [["7", "8"]]),
        ("id,tea,jam\n0,2,2\n1,2,0\n", [], TWO),
        (",0,1,2\n0,2,2,0\n1,0,0,2\n", [], [["0", "1"], ["2"]]),
        ("7 8\nTrue True\n", ["--separator", "space"], [["7", "8"]]),
        ("tea=2,jam\ntea\n", [], TWO),
        ("thé,jam\nthé\n".encode("cp1252"), [], [["jam", "thé"], ["thé"]]),
        ("tea,jam\ntea\n".encode("utf-16"), [], TWO),
    ],
)
def test_the_suggested_commands_work(follow_advice, save, text, options, expected):
    assert follow_advice(save(text, "my shop.csv"), *options) == expected


def test_the_suggested_sheets_work(follow_advice, tmp_path):
    book = openpyxl.Workbook()
    for name, rows in (("old", [[1, "figs"]]), ("it's new", [[1, "tea"], [1, "jam"], [2, "tea"]])):
        sheet = book.create_sheet(name)
        for row in [["order", "item"], *rows]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert follow_advice("book.xlsx") == TWO


def test_a_pipe_gets_the_same_advice(rows):
    text = b"Beleg,Ware\n1,tea\n1,jam\n2,tea\n"
    with pytest.raises(UnclearInputError) as refusal:
        list(feed(io.BytesIO(text), {}))
    assert rows(*feed(io.BytesIO(text), refusal.value.alternatives[0].options))[0] == ("1", ["tea", "jam"])
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_a_large_file_is_tried_on_its_start(save, monkeypatch):
    monkeypatch.setattr("qpfdb.ingest.readers.lines.CHUNK_BYTES", 1000)
    monkeypatch.setattr("qpfdb.ingest.readers.texts._SAMPLE_BYTES", 2000)
    text = "Beleg,Ware,Tag\n" + "".join(f"{n // 2},p{n % 5},01/02/2024\n" for n in range(900)) + "900,p1,13/02/2024\n"
    with pytest.raises(UnclearInputError, match="gives, from the first rows") as refusal:
        read(save(text), {})
    options = refusal.value.alternatives[0].options
    assert "date_format" not in options and len(read(save(text), options).transactions) == 451


def patterns(data, **options):
    found = qpfdb.mine(data, min_support=2, **options).to_pylist()
    return {tuple(sorted(NUMBERED.get(item, item) for item in row["items"])): row["support"] for row in found}


@pytest.mark.parametrize(
    "name",
    [
        "returns.csv",
        "shop.arff",
        "utility.txt",
        "comments.spmf",
        "numbered_header.csv",
        "r_rownames.csv",
        "id_first.csv",
        "customer_onehot.csv",
        "list_as_text.csv",
        "quoted_lines.csv",
    ],
)
def test_ordinary_files_need_no_options(shared, name):
    path = shared / "inputs" / name
    assert patterns(path) == SIX and len(read(path, {}).transactions) == sum(map(len, feed(path, {}))) == 6


@pytest.mark.parametrize(
    ("name", "transactions", "items", "count"),
    [
        ("daily_receipts.csv", 5, 4, 2),
        ("coded_attributes.data", 8, 8, 33),
        ("categorical.csv", 6, 6, 13),
        ("quantities.basket", 6, 4, 6),
        ("epoch.csv", 3, 2, 3),
    ],
)
def test_ambiguous_files_are_right_after_the_advice(follow_advice, shared, name, transactions, items, count):
    baskets = follow_advice(shared / "inputs" / name)
    assert (len(baskets), len(set().union(*baskets)), len(patterns(baskets))) == (transactions, items, count)


@pytest.mark.parametrize(
    ("name", "options", "pair", "value"),
    [("returns.csv", {"price": "price"}, {"jam", "tea"}, 18), ("utility.txt", {}, {"1", "2"}, 21)],
)
def test_values(shared, name, options, pair, value):
    found = read(shared / "inputs" / name, options).transactions
    items, values = found.names.take(found.baskets.values).to_pylist(), found.lines["value"].to_pylist()
    spans = [range(*found.baskets.offsets[row : row + 2]) for row in range(len(found))]
    baskets = [{items[at]: values[at] for at in span} for span in spans]
    assert sum(basket[item] for basket in baskets if pair <= set(basket) for item in pair) == value * 10_000


def test_sequences_are_named(refused, shared):
    with refused("these are sequences"):
        read(shared / "inputs" / "timed_sequences.txt", {})


def test_seconds_since_1970_are_pointed_to_their_format(refused, save):
    path = save("order,item,timestamp\n1,a,1700000000\n2,a,1700086400\n")
    with refused("--date-format unix"):
        qpfdb.mine(path, min_support=2, max_period="1d")
    assert qpfdb.mine(path, min_support=2, max_period="1d", date_format="unix")["periodicity"].to_pylist() == [1]
