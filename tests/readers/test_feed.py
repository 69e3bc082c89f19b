import io
import os
from itertools import islice

import pytest

from qpfdb.ingest.readers import feed

ORDERS = "".join(f'{n // 3},{1 + n // 12:02}/03/2024,"é,\r\n""{n % 7}"\r\n' for n in range(300))


class Trickle(io.BytesIO):
    def __init__(self, text, size):
        super().__init__(text.encode() if isinstance(text, str) else text)
        self.size = size

    def read1(self, _):
        return super().read1(self.size)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("qpfdb.ingest.readers.lines.IDLE_SECONDS", 0.01)


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as reader, os.fdopen(writing, "wb", buffering=0) as writer:
        yield reader, writer


@pytest.mark.parametrize("size", [3, 41, 10**6])
@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMarch\r\n\r\norder,date,item\r\n" + ORDERS,
        "".join(f"{n % 5} é{n % 3} x\n\n" * (n % 2) + "x\n" for n in range(150)),
        "".join(f"{n}\t7" + "\t8" * (n % 2) + "\n" for n in range(220)),
        "@ITEM=1=a\n" + "1 2\n1\n" * 110,
        "".join(f'{{"order": {n // 2}, "item": "{n % 3}"}}\n' for n in range(220)),
        "".join(f"1 {2 + n % 3}:{n + 1}:1 {n}\n" for n in range(220)),
        "@relation r\n@attribute a {t}\n@attribute b real\n@data\n" + "t,1\n?,2\n" * 110,
    ],
    ids=["long", "baskets", "temporal", "spmf", "json", "utilities", "arff"],
)
def test_any_cut_gives_what_read_gives(load, rows, text, size):
    assert rows(*feed(Trickle(text, size), {})) == load(text, "a.txt")


def test_lines_come_as_they_arrive(pipe, rows):
    reader, writer = pipe
    parts = feed(reader, {})
    assert [len(part) for part in islice(parts, 2)] == [0, 0]
    writer.write(b"a b\nc")
    assert rows(*islice(parts, 3)) == [["a", "b"]]
    writer.write(b"d\n")
    assert rows(next(parts)) == [["cd"]]
    writer.close()
    assert rows(*parts) == []


def test_the_last_long_transaction_waits_for_the_end(pipe, rows):
    reader, writer = pipe
    parts = feed(reader, {})
    writer.write(b"order,item\n")
    assert rows(*islice(parts, 3)) == []
    writer.write(b"1,a\n2,b\n")
    assert rows(*islice(parts, 3)) == [("1", ["a"])]
    writer.write(b"2,c")
    writer.close()
    assert rows(*parts) == [("2", ["b", "c"])]


def test_a_layout_that_later_lines_contradict_is_an_error(refused, pipe):
    reader, writer = pipe
    parts = feed(reader, {})
    writer.write(b"a;b\n")
    assert sum(map(len, islice(parts, 3))) == 1
    writer.write(b"a,b\nb,c,d\n")
    writer.close()
    with refused(r"semicolon.*comma.*--separator"):
        list(parts)


@pytest.mark.parametrize("change", ["shrink", "replace"])
def test_follow(refused, save, rows, change):
    path = save("order,item\n1,a\n2,b\n2,")
    parts = feed(path, {}, follow=True)
    assert rows(*islice(parts, 3)) == [("1", ["a"])]
    with path.open("a") as file:
        file.write("c\n3,d\n")
    assert rows(*islice(parts, 3)) == [("2", ["b", "c"])]
    if change == "shrink":
        path.write_text("order,item\n")
    else:
        save(path.read_text(), "new.csv").replace(path)
    with refused("only grows"):
        rows(*islice(parts, 3))


def test_follow_needs_lines(refused, save):
    with refused("--follow needs plain text"):
        next(feed(save("", "a.parquet"), {}, follow=True))


@pytest.mark.parametrize("size", [1, 10**6])
@pytest.mark.parametrize(
    ("ending", "good", "message"),
    [
        (b"1,7,c\n", 2, "line 4: transaction '1' came earlier"),
        (b"3,4,c\n4,9,d\n", 2, "line 4: this transaction is earlier"),
        (b"3,7,c\n3,x,d\n", 2, "line 5: the time 'x'"),
        (b"3,7,c\n4,8,d,e\n", 2, "line 5: the table has 3 columns"),
        (b"3,7,c\n4,8,\xff\n", 2, "line 5: this is not UTF-8"),
        (b'2,7,"c\n', 1, "line 4: a quote opens"),
    ],
)
def test_good_transactions_come_before_the_error(refused, rows, ending, good, message, size):
    parts = []
    with refused(f"standard input, {message}"):
        parts.extend(feed(Trickle(b"order,time,item\n1,5,a\n2,6,b\n" + ending, size), {}))
    assert rows(*parts) == [("1", 5, ["a"]), ("2", 6, ["b"])][:good]
