"""Storing order lines, and selecting by them, against plain Python."""

import random
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import qpfdb
from qpfdb.core.ragged import Ragged
from qpfdb.core.transactions import Transactions
from qpfdb.core.windows import Window
from qpfdb.ingest import readers
from qpfdb.ingest.pieces import Piece
from qpfdb.runs import selecting
from qpfdb.runs.memory import MemoryLedger
from qpfdb.runs.stored import StoredLedger
from qpfdb.store import datasets, lookup, tables
from tests.store.old_formats import make_old
from tests.store.stores import change

HOUR = 3600
KINDS = ("quantity", "value", "name", "category")
TEXTS = ["Z", "a", "é", "it's", None]


def build(rows):
    """Rows are dicts with `lines` ({item: {kind: value}}) and perhaps label, seconds, offset, source and attributes."""
    names = list(dict.fromkeys(item for row in rows for item in row["lines"]))
    lines = [line for row in rows for line in row["lines"].values()]

    def column(key, kind):
        return pa.array([row.get(key) for row in rows], kind) if any(key in row for row in rows) else None

    def line_column(kind):
        values = [line.get(kind) for line in lines]
        return pa.array(values, pa.int64()) if kind in KINDS[:2] else pa.array(values, pa.string()).dictionary_encode()

    seconds, offsets = column("seconds", pa.int64()), column("offset", pa.int32())
    return Transactions(
        pa.array(names, pa.string()),
        Ragged.of([map(names.index, row["lines"]) for row in rows]),
        labels=column("label", pa.string()),
        times=None if seconds is None else seconds.to_numpy() * 10**6,
        time_kind="none" if seconds is None else "timestamp",
        utc_offsets=None if offsets is None else offsets.to_numpy(),
        sources=column("source", pa.string()),
        attributes={
            name: pa.array([row.get("attributes", {}).get(name) for row in rows], pa.string())
            for name in dict.fromkeys(name for row in rows for name in row.get("attributes", {}))
        },
        lines={kind: line_column(kind) for kind in KINDS if any(kind in line for line in lines)},
    )


@pytest.fixture
def reading(monkeypatch):
    """Makes the next input read as these rows, and gives a placeholder for it."""
    empty = readers.read([["a"]], {})

    def use(rows):
        def read(*_, **__):
            return replace(empty, pieces=[Piece(build(rows).canonical(), np.arange(len(rows)))] if rows else [])

        monkeypatch.setattr(readers, "read", read)
        return [["placeholder"]]

    return use


@pytest.fixture
def ledger(repo):
    def current():
        with repo._database.transaction() as session:
            return StoredLedger(session, lookup.dataset_named(session, None))

    return current


def random_load(chance, earlier):
    kinds = [kind for kind in KINDS if chance.random() < 0.6]
    attributes = [name for name in ("Country", "Till No") if chance.random() < 0.6]

    def line():
        return {kind: chance.randrange(2**62) if kind in KINDS[:2] else chance.choice(TEXTS) for kind in kinds}

    return [
        {
            "lines": {item: line() for item in chance.sample("edcba"[: 3 + earlier // 4], chance.randint(0, 3))},
            "label": f"n{tid}",
            "seconds": tid * 5 * HOUR + (offset := chance.choice([0, 9 * HOUR])),
            "offset": offset,
            "attributes": {name: chance.choice(TEXTS) for name in attributes},
        }
        for tid in range(earlier + 1, earlier + chance.randint(2, 8))
    ]


def commonest(rows, kind):
    counts = Counter((item, line[kind]) for row in rows for item, line in row["lines"].items() if line.get(kind))
    best = {item: None for row in rows for item in row["lines"]}
    for item, text in sorted(counts, key=lambda pair: (-counts[pair], pair)):
        best[item] = best[item] or text
    return best


def amount(units):
    return None if units is None else Decimal(units).scaleb(-4)


CONDITIONS = {
    "length >= 2 and 'e' in items": lambda row: len(row["lines"]) >= 2 and "e" in row["lines"],
    "items[1] = 'c'": lambda row: min(row["lines"], default="") == "c",
    "label like '%1' or hour(time) < 9": lambda row: row["label"].endswith("1") or row["seconds"] // HOUR % 24 < 9,
    "step is null and source is null": lambda row: True,
    "1 = 2": lambda row: False,
}


@pytest.mark.parametrize("seed", range(12))
def test_loads_with_any_columns_are_stored_and_selected_as_given(repo, reading, ledger, monkeypatch, seed):
    monkeypatch.setattr(datasets, "_STRETCH_ENTRIES", 5)
    monkeypatch.setattr(selecting, "_CHUNK", 7)
    chance, rows, version = random.Random(seed), [], 0
    for _ in range(4):
        before, added = commonest(rows, "category"), random_load(chance, len(rows))
        repo.load(reading(added), "shop", append=True)
        rows += added
        version += not before.items() <= commonest(rows, "category").items()
        assert ledger().dataset.category_version == version
    assert repo.check() == []

    def view(query):
        return Counter(tuple(row.values()) for row in repo.sql(query))

    numbered = list(enumerate(rows, 1))
    assert view("select tid, item, quantity, value from transaction_items") == Counter(
        (tid, item, amount(line.get("quantity")), amount(line.get("value")))
        for tid, row in numbered
        for item, line in row["lines"].items()
    )
    assert view("select tid, attribute, value from transaction_attributes") == Counter(
        (tid, name, value) for tid, row in numbered for name, value in row["attributes"].items() if value
    )
    assert view("select tid, time, utc_offset from transactions") == Counter(
        (tid, datetime(1970, 1, 1) + timedelta(seconds=row["seconds"]), row["offset"]) for tid, row in numbered
    )
    assert view("select item, name, category, support from items") == Counter(
        (item, name, commonest(rows, "category")[item], sum(item in row["lines"] for row in rows))
        for item, name in commonest(rows, "name").items()
    )

    window = Window(chance.randint(1, 3), len(rows) - chance.randint(0, 1))
    part = rows[window.first_tid - 1 : window.last_tid]
    for each in (ledger(), MemoryLedger(build(rows), 1)):
        names = each.names.to_pylist()
        for where, passes in CONDITIONS.items():
            assert each.passing(window, where).tolist() == list(map(passes, part)), where
            assert each.passing(Window(3, 2), where).tolist() == []
        for name in each.attribute_names:
            given = [row["attributes"].get(name) for row in part]
            assert each.passing(window, f"\"{name}\" <> 'a'").tolist() == [text not in ("a", None) for text in given]
            values, codes = each.segments(window, name.upper())
            assert values.to_pylist() == sorted(set(given) - {None}) and codes.dtype == np.int32
            assert [None if code == -1 else values[code].as_py() for code in codes] == given
        for kind in KINDS[2:]:
            assert dict(zip(names, each.descriptions(kind).to_pylist(), strict=True)) == commonest(rows, kind)
        assert each.utc_offsets(window).tolist() == [row["offset"] for row in part]
        if any("value" in line for row in rows for line in row["lines"].values()):
            baskets, values = each.line_values(window)
            assert sorted(
                zip(baskets.row_numbers(), (names[i] for i in baskets.values), values, strict=True)
            ) == sorted(
                (at, item, line.get("value", 0)) for at, row in enumerate(part) for item, line in row["lines"].items()
            )
        else:
            assert each.line_values(window) is None

    repo.drop_dataset("shop")
    for table in tables.metadata.tables:
        assert len(repo.sql(f"from {table}")) == 0, table


def at(hour, offset=None):
    return [{"lines": {"a": {}}, "seconds": hour * HOUR} | ({} if offset is None else {"offset": offset * HOUR})]


def test_appends_go_by_instant_and_a_time_without_an_offset_takes_the_nearest(repo, reading, ledger):
    shop = repo.load(reading(at(1)))
    assert ledger().utc_offsets(Window(1, 1)) is None
    assert "the earlier transactions have no UTC offset" in shop.append(reading(at(5, 2))).notes[0]
    assert shop.append(reading(at(4, 1))).notes == ()
    assert "these transactions have no UTC offset" in shop.append(reading(at(6))).notes[0]
    assert ledger().utc_offsets(Window(1, 4)).tolist() == [2 * HOUR, 2 * HOUR, HOUR, HOUR]
    assert repo.check() == []
    shop.append(reading(at(7, 3)))
    assert ledger().utc_offsets(Window(1, 5)).tolist() == [2 * HOUR, 2 * HOUR, HOUR, 3 * HOUR, HOUR]
    assert repo.check() == []


def test_an_append_says_which_columns_differ_and_ignores_their_case(repo, reading):
    shop = repo.load(reading([{"lines": {"a": {"value": 1}}, "attributes": {"Country": "UK", "Till": "1"}}]))
    assert shop.append(reading([{"lines": {"a": {}}, "attributes": {"country": "FR", "Clerk": "x"}}])).notes == (
        "these transactions have no prices, so they add nothing to a pattern's value",
        "these transactions lack the attribute 'Till'",
        "the earlier transactions lack the attribute 'Clerk'",
    )
    with pytest.raises(qpfdb.InputError, match="differ only in case"):
        shop.append(reading([{"lines": {"a": {}}, "attributes": {"till": "1", "TILL": "2"}}]))
    assert [(row["transactions"], row["attributes"]) for row in repo.sql("from datasets")] == [
        (2, ["Country", "Till", "Clerk"])
    ]


def test_wrong_and_ambiguous_names_are_refused_with_the_choices():
    rows = [{"lines": {"a": {}}, "source": "x.csv", "attributes": {"Source": name}} for name in ("web", "shop")]
    memory, window = MemoryLedger(build(rows), 1), Window(1, 2)
    with pytest.raises(qpfdb.InputError, match=r"'contry'.*'label', 'time'.*'attribute_Source'"):
        memory.passing(window, "contry = 'UK'")
    with pytest.raises(qpfdb.InputError, match=r"'till' is no attribute. The attributes are 'Source'"):
        memory.segments(window, "till")
    with pytest.raises(qpfdb.InputError, match=r"transaction_source .* attribute_source"):
        memory.passing(window, "SOURCE = 'web'")
    assert memory.passing(window, "attribute_source = 'web' and transaction_source = 'x.csv'").tolist() == [True, False]


def test_a_repeated_item_counts_once_in_memory():
    memory = MemoryLedger(Transactions(pa.array(["b", "a"]), Ragged.of([[0, 1, 0], [0, 0]])), 1)
    assert memory.passing(Window(1, 2), "length = 2").tolist() == [True, False]
    assert memory.passing(Window(2, 2), "items = ['b']").tolist() == [True]


def test_each_transaction_knows_its_file(repo, ledger, tmp_path):
    for name, days in (("a", [2]), ("b", [1, 3]), ("c", [5])):
        (tmp_path / f"{name}.dat").write_text("order,item,date\n" + "".join(f"{n},x,2026-01-0{n}\n" for n in days))
    shop = repo.load([tmp_path / "a.dat", tmp_path / "b.dat"])
    shop.append([{"order": 4, "item": "x", "date": "2026-01-04"}])
    shop.append(tmp_path / "c.dat")
    assert [row["source"] for row in repo.sql("from transactions order by tid")] == [
        "b.dat", "a.dat", "b.dat", None, "c.dat",
    ]  # fmt: skip
    assert ledger().passing(Window(2, 5), "source <> 'b.dat'").tolist() == [True, False, False, True]


def test_an_older_store_knows_the_file_only_where_it_was_loaded_alone(tmp_path):
    make_old(path := tmp_path / "old.duckdb", "0002")
    rows = "(1, 1, 1, 2, 'a.dat'), (1, 2, 4, 12, 'b.dat'), (1, 3, 4, 12, 'c.dat')"
    change(path, f"INSERT INTO {tables.sources} (dataset_id, source_id, first_tid, last_tid, name) VALUES {rows}")
    with qpfdb.connect(path) as repository, repository._database.transaction() as session:
        stored = StoredLedger(session, lookup.dataset_named(session, None))
        assert repository.check() == []
        assert stored.passing(Window(1, 3), "source = 'a.dat'").tolist() == [True, True, False]
        with pytest.raises(qpfdb.InputError, match="no record of which file"):
            stored.passing(Window(1, 4), "source = 'b.dat'")


@pytest.mark.parametrize("line", [{"value": 2, "name": "A"}, {"value": 1, "name": "B"}, {"value": 1}])
def test_rows_whose_lines_differ_are_not_taken_for_the_stored_ones(repo, reading, line):
    for _ in range(2):
        assert len(repo.load_once(reading([{"lines": {"a": {"value": 1, "name": "A"}}}]))) == 1
    with pytest.raises(qpfdb.InputError, match="other content"):
        repo.load_once(reading([{"lines": {"a": line}}]))


def test_a_stream_notices_an_edited_price_in_a_file_that_grew(repo, tmp_path):
    live = repo.stream("live", window="landmark", window_size=9, pane_size=1, min_support=1)

    def feed(*prices):
        rows = "".join(f"{order},a,{price}\n" for order, price in enumerate(prices))
        (path := tmp_path / "log.csv").write_text(f"order,item,price\n{rows}")
        list(live.feed(path, price="price"))

    feed(1)
    feed(1, 2)
    with pytest.raises(qpfdb.InputError, match="other content, such as '1'"):
        feed(1, 5, 3)
    assert live.stored == 2
