from datetime import UTC, date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from qpfdb.core.errors import InputError
from qpfdb.core.transactions import clean_item
from qpfdb.ingest.readers import read

NUMBERS = [[1, 2], [], [2]]
LONG = {"Order ID": [7, 8, 7], "Product": ["a", "b", "c"], "price": [1.5, 2.0, None]}


@pytest.mark.parametrize(
    "data",
    [
        NUMBERS,
        [(1, "2", None), set(), iter([2.0, float("nan"), pd.NA])],
        np.array([[1, 2], [np.nan, np.nan], [2, np.nan]]),
        np.array([["1", "2"], ["", ""], ["2", ""]]),
        pa.array([[9], *NUMBERS])[1:],
        pa.array([[1, 2], None, [2, None]], pa.large_list(pa.uint8())),
        pa.chunked_array([NUMBERS[:1], NUMBERS[1:]]),
        pa.array([["1", "2"], [], [" 2"]], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        pa.table({"anything": NUMBERS}),
        pa.record_batch({"items": NUMBERS}),
        pa.table({"items": NUMBERS}).to_reader(),
        pd.Series(NUMBERS),
        pd.DataFrame([[1, 2], [None, None], [2, None]]),
        pd.DataFrame({"items": [[1, "2"], [], {2}]}),
        pd.DataFrame({1: [True, False, False], 2: [True, False, True]}),
        pd.DataFrame({1: [3, 0, 0], 2: [1, 0, 2]}).astype(pd.SparseDtype(int, 0)),
        pl.Series(NUMBERS),
        pl.LazyFrame({"items": [["1", "2"], [], ["2"]]}),
    ],
)
def test_baskets_in_memory(load, data):
    assert load(data) == [["1", "2"], [], ["2"]]


@pytest.mark.parametrize(
    "data",
    [
        pa.table(LONG),
        pa.table(LONG).to_pylist(),
        pd.DataFrame(LONG),
        pd.DataFrame(LONG).astype("category"),
        pd.DataFrame(LONG).astype({"Order ID": float}).set_index("Order ID"),
        pl.DataFrame(LONG),
        pl.DataFrame(LONG).cast({"Product": pl.Categorical}),
    ],
)
def test_long_frames(load, data):
    assert load(data) == [("7", ["a", "c"]), ("8", ["b"])]


def test_rows_and_matrices_take_column_options(load):
    assert load([(7, "a"), (7, "b")], transaction=1, item=2) == [("7", ["a", "b"])]
    assert load(np.array([[True, False], [True, True]])) == [["0"], ["0", "1"]]
    assert load(np.array([[-5, 10**12]])) == [["-5", "1000000000000"]]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([pa.array([date(2024, 3, 1)])], "2024-03-01 00:00:00"),
        (
            [pa.array([datetime(2024, 3, 1, 20, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo"))],
            "2024-03-02 05:00:00",
        ),
        ([pa.array([datetime(2024, 3, 1)]), pa.array([time(9, 5)])], "2024-03-01 09:05:00"),
        ([pa.array([4.0])], 4),
    ],
)
def test_typed_times(load, columns, expected):
    names = ["x", "y"][: len(columns)]
    assert load(pa.table([*columns, pa.array([["a"]])], [*names, "items"]), time=names) == [(expected, ["a"])]


def test_arrow_integers_are_not_copied():
    lists = pa.array(NUMBERS, pa.list_(pa.int32()))
    assert np.shares_memory(read(lists, {}).transactions.baskets.values, lists.values.to_numpy())


def test_items_are_cleaned_as_clean_item_does(load):
    spaces = filter(str.isspace, map(chr, range(0x110000)))
    texts = [f"{space}a{space}" for space in spaces] + ["e\u0301", "é", "\u212b", "\u200bA"]
    assert load(pa.array([texts])) == load([texts]) == [[clean_item(text) for text in texts]]
    assert len(read(pa.array([texts]), {}).transactions.names) == 4


@pytest.mark.parametrize("data", [[], iter([]), pa.array([]), pd.DataFrame(), np.zeros((0, 3))])
def test_empty_objects_have_no_transactions(load, data):
    assert load(data) == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["milk", "bread"], "Baskets are lists of items"),
        ([["a"], "bc"], "Basket 2 is the str 'bc'"),
        ([[["a"]]], "holds a list"),
        ([[True, False], [True]], "--format onehot"),
        ({"a": [1]}, "Can't read this dict"),
        (None, "Can't read this NoneType"),
        (pa.array(["a"]), "not lists"),
        (pd.DataFrame({"user": [5, 6], "film": [7, 8]}), "1 'user', 2 'film'.*--transaction"),
        (pd.DataFrame({"order": [1, None], "item": ["a", "b"]}), "row 2: 'order' is empty"),
        (
            pd.DataFrame({"items": [["a"], ["b"]], "date": pd.to_datetime(["2024-01-01", None])}),
            "row 2: the time",
        ),
    ],
)
def test_refusals(refused, data, message):
    with refused(message):
        read(data, {})


def test_items_in_the_index_and_periods_as_times(load):
    frame = pd.DataFrame({"order": [1, 1], "item": ["a", "b"], "n": 1, "date": pd.Period("2024-03-01", "D")})
    assert load(frame.set_index(["order", "item"])) == [("1", "2024-03-01 00:00:00", ["a", "b"])]


def test_a_tables_rows_are_not_baskets(refused, load):
    records = [(n // 2, "ab"[n % 2]) for n in range(12)]
    with refused("looks like a table"):
        load(records)
    assert load(records, transaction=1, item=2)[0] == ("0", ["a", "b"])


def test_lists_of_flags_are_read_as_the_array_is(load):
    for flags in ([[1, 0, 1], [0, 1, 0]], [[True, False, True], [False, True, False]]):
        assert load(flags) == load(np.array(flags)) == [["0", "2"], ["1"]]
    assert load([[1, 0, 1]], format="baskets") == [["1", "0", "1"]]


def test_a_column_of_separated_text(load):
    frame = pd.DataFrame({"order": [1, 2], "bought": ["a;b", "a"]})
    assert load(frame, item="bought", separator=";") == [("1", ["a", "b"]), ("2", ["a"])]
    assert load(frame[["bought"]], item="bought", separator=";") == [["a", "b"], ["a"]]
    assert load("bought\na;b\na\n", item="bought", separator=";") == [["a", "b"], ["a"]]


def test_a_sparse_matrix(load, refused):
    sparse = pytest.importorskip("scipy.sparse")
    assert load(sparse.coo_matrix([[2, 0, 1], [0, 0, 0], [0, 1, 0]])) == [["0", "2"], [], ["1"]]
    with refused("0 or more"):
        load(sparse.csr_array([[-1]]))


def test_binned_numbers_are_items(load):
    frame = pd.DataFrame({"order": [1, 1, 2], "item": pd.cut([1, 7, np.nan], [0, 5, 10])})
    assert load(frame) == [("1", ["(0, 5]", "(5, 10]"]), ("2", [])]
    assert load(frame[["item"]], format="attributes") == [["item=(0, 5]"], ["item=(5, 10]"], []]


def test_a_frame_with_much_text_is_read_in_blocks(load, monkeypatch):
    monkeypatch.setattr("qpfdb.ingest.readers.frames._BLOCK_BYTES", 100)
    table = pa.table({"order": np.arange(900) // 7, "item": pa.array(map(str, range(900)), pa.large_string())})
    assert load(table) == [(str(n), list(map(str, range(7 * n, min(7 * n + 7, 900))))) for n in range(129)]


def test_a_refusal_gives_keywords_that_work(load):
    frame = pd.DataFrame({"user": [5, 5, 6], "film": ["a", "b", "a"]})
    with pytest.raises(InputError, match=r"transaction='user', item='film'\n +gives 2 transactions") as refusal:
        load(frame)
    assert "--" not in str(refusal.value)
    assert load(frame, **refusal.value.alternatives[0].options) == [("5", ["a", "b"]), ("6", ["a"])]
