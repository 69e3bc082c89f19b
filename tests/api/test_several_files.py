"""A transaction that is in several files is stored once, with each of its lines once."""

from collections import Counter
from random import Random
from zipfile import ZipFile

import pytest

import qpfdb

HEADER = "invoice,item,qty,price,customer\n"


@pytest.fixture
def save(tmp_path):
    def write(name, lines):
        """Each of the lines is an invoice, an item and a quantity, as in "7:tea:2"."""
        rows = "".join(f"{line.replace(':', ',')},2,x\n" for line in lines.split())
        (tmp_path / name).write_text(HEADER + rows)
        return tmp_path / name

    return write


def stored(repo):
    query = """SELECT label, item, quantity FROM transaction_items JOIN transactions USING (dataset, tid)
        ORDER BY tid, item"""
    assert repo.check() == []
    return " ".join(f"{row['label']}:{row['item']}:{int(row['quantity'])}" for row in repo.sql(query))


@pytest.mark.parametrize(
    ("files", "expected", "skipped"),
    [
        (["1:a:1 2:b:1 2:c:2", "2:c:2 2:b:1 3:d:1"], "1:a:1 2:b:1 2:c:2 3:d:1", 1),
        (["1:a:1 2:b:1", "3:d:1 1:c:1"], "1:a:1 1:c:1 2:b:1 3:d:1", 0),
        (["1:a:1 1:b:3", "1:b:-1 1:c:1", "1:d:1"], "1:a:1 1:b:2 1:c:1 1:d:1", 0),
        (["1:a:1 2:b:1", "2:c:1 3:d:1", "1:a:1 2:b:1 2:c:1 3:d:1 4:e:1"], "1:a:1 2:b:1 2:c:1 3:d:1 4:e:1", 3),
    ],
    ids=["overlap", "late line", "cut in three", "days and their week"],
)
def test_files_loaded_together(repo, save, files, expected, skipped):
    paths = [save(f"{number}.csv", lines) for number, lines in enumerate(files)]
    notes = " ".join(repo.load(paths).report.notes)
    assert stored(repo) == expected
    assert f"skipped {skipped} transaction" in notes if skipped else "skipped" not in notes
    values = qpfdb.mine(paths, price="price", measure="value", min_support=1, max_length=1)["value"]
    assert sum(values.to_pylist()) == 2 * sum(int(line[-1]) for line in expected.split())


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        ("replace", "1:a:3 2:b:1 3:c:1"),
        ("merge", "1:a:4 2:b:1 3:c:1"),
        ("keep-both", "1:a:1 2:b:1 1:a:3 3:c:1"),
    ],
)
def test_files_that_disagree_are_refused_until_it_is_settled(repo, save, way, expected):
    paths = [save("a.csv", "1:a:1 2:b:1"), save("b.csv", "1:a:3 2:b:1 3:c:1")]
    with pytest.raises(qpfdb.InputError, match=r"disagree on 1 transaction, such as '1' in .*a\.csv and .*b\.csv"):
        repo.load(paths)
    assert repo.datasets() == []
    shop = repo.load(paths, on_conflict=way)
    assert stored(repo) == expected and repo.load_once(paths).name == shop.name
    shop.append([save("a.csv", "1:a:1 2:b:1 4:d:1"), save("b.csv", "1:a:3 2:b:1 3:c:1 5:e:1")], on_conflict=way)
    assert stored(repo) == f"{expected} 4:d:1 5:e:1"


@pytest.mark.parametrize(
    "files",
    [["1:a:1 1:b:1", "1:b:1 1:c:1"], ["1:a:1", "1:a:2"], ["1:a:1 2:b:1", "1:c:1 2:b:1"]],
    ids=["a row twice", "another quantity", "another item in an overlapping export"],
)
def test_what_may_be_a_correction_or_an_overlap_is_not_taken_for_further_lines(repo, save, files):
    with pytest.raises(qpfdb.InputError, match="disagree"):
        repo.load([save(f"{number}.csv", lines) for number, lines in enumerate(files)])


def test_rows_that_agree_by_chance_are_merged_like_the_others(repo, save):
    files = [save("a.csv", "1:a:1 2:b:1 3:c:1 4:x:1"), save("b.csv", "1:a:1 2:d:1 3:e:1")]
    assert qpfdb.mine(files, no_quantity=True, min_support=1, min_length=2).num_rows == 2
    with pytest.raises(qpfdb.InputError, match="disagree on 1"):
        repo.load(files)
    repo.load(files, on_conflict="merge")
    assert stored(repo) == "1:a:2 2:b:1 2:d:1 3:c:1 3:e:1 4:x:1"


def test_labelled_baskets_and_the_members_of_an_archive(repo, save, tmp_path):
    def baskets(name, *rows):
        (tmp_path / name).write_text("id,items\n" + "".join(f'{label},"[{items}]"\n' for label, items in rows))
        return tmp_path / name

    first = baskets("1.csv", ("T1", "'a'"), ("T2", "'b'"))
    overlapping, restarting = baskets("2.csv", ("T2", "'b'"), ("T3", "'c'")), baskets("3.csv", ("T1", "'d'"))
    assert len(repo.load([first, overlapping, restarting], transaction="id", item="items")) == 4
    with ZipFile(tmp_path / "both.zip", "w") as archive:
        for path in (save("a.csv", "1:a:1 2:b:1"), save("b.csv", "2:b:1 3:c:1")):
            archive.write(path, path.name)
    repo.drop_dataset("1")
    repo.load(tmp_path / "both.zip")
    assert stored(repo) == "1:a:1 2:b:1 3:c:1"


@pytest.mark.parametrize("together", [True, False])
def test_each_file_of_a_split_invoice_may_grow(repo, save, together):
    first, second = save("a.csv", "1:a:1 2:b:1"), save("b.csv", "2:c:1 2:te:1")
    shop = repo.load([first, second] if together else first)
    shop.append(second, on_conflict="merge")
    shop.append(save("a.csv", "1:a:1 2:b:1 3:d:1"))
    assert stored(repo) == "1:a:1 2:b:1 2:c:1 2:te:1 3:d:1"
    shop.append(save("b.csv", "2:c:1 2:te:1 2:b:4 2:te:-1"))
    assert stored(repo) == "1:a:1 2:b:5 2:c:1 3:d:1"
    shop.append([save("a.csv", "1:a:1 2:b:1 3:d:1 2:e:1"), second])
    assert stored(repo) == "1:a:1 2:b:5 2:c:1 2:e:1 3:d:1"


@pytest.mark.parametrize("options", [{"attribute": "customer"}, {"price": "price"}, {"ignore_item": ["b", "d"]}])
def test_other_options_merge_no_line_again(repo, save, options):
    first, second = save("a.csv", "1:a:1 1:b:1 2:a:1 2:b:1"), save("b.csv", "1:a:2 1:d:1")
    shop = repo.load(first)
    shop.append(second, on_conflict="merge")
    for path in (second, first):
        shop.append(path, on_conflict="merge", **options)
        assert stored(repo) == "1:a:3 1:b:1 1:d:1 2:a:1 2:b:1"


def test_a_grown_file_loses_nothing_under_merge(repo, save):
    shop = repo.load(save("a.csv", "1:a:1 2:b:1 3:c:1"))
    shop.append(save("a.csv", "1:a:1 2:b:1 3:c:1 1:d:1"), on_conflict="merge")
    assert stored(repo) == "1:a:1 1:d:1 2:b:1 3:c:1"


def test_a_merged_transaction_can_be_pushed_again_replaced_and_deleted(repo, save):
    def line(item, quantity):
        return [{"invoice": 1, "item": item, "qty": quantity}]

    shop = repo.load(line("a", 1))
    for _ in range(2):
        shop.append(line("a", 2), on_conflict="merge")
    assert stored(repo) == "1:a:3"
    shop.append(line("a", 1), on_conflict="replace")
    shop.append(line("a", 2), on_conflict="merge")
    assert stored(repo) == "1:a:3"
    shop.delete("true")
    assert not len(repo.sql("FROM qpfdb_private.contributions"))


@pytest.mark.parametrize("seed", range(4))
def test_growing_files_give_the_sum_of_their_lines(repo, save, seed):
    random, files, shop = Random(seed), {name: [] for name in ("a.csv", "b.csv", "c.csv")}, None
    for step in range(7):
        names = random.sample(sorted(files), random.randint(1, 3))
        for name in names:
            # A quantity that no other line has keeps two files from agreeing by chance.
            for _ in range(random.randint(1, 3)):
                quantity = 2 ** sum(map(len, files.values())) % 99_991
                files[name].append((random.randint(1, 4), random.choice("abc"), quantity))
        paths = [save(name, " ".join(":".join(map(str, line)) for line in files[name])) for name in names]
        options = {"on_conflict": "merge", "attribute": "customer" if seed % 2 and step % 3 == 2 else None}
        shop = repo.load(paths, "shop", append=bool(shop), **options)
        expected = Counter()
        for invoice, item, quantity in (line for lines in files.values() for line in lines):
            expected[f"{invoice}:{item}"] += quantity
        assert sorted(stored(repo).split()) == sorted(f"{line}:{total}" for line, total in expected.items()), step


@pytest.mark.parametrize("name", ["a.csv", "renamed.csv"])
def test_a_corrected_file_takes_back_what_an_earlier_version_stored(repo, save, name):
    shop = repo.load(save("a.csv", "1:a:1 2:b:1 3:c:1 4:d:1 5:e:1"))
    shop.append(path := save("a.csv", "1:a:1 2:b:1 3:c:1 4:d:2 5:e:1"), on_conflict="replace")
    shop.append(path.rename(path.with_name(name)))
    shop.append(save(name, "1:a:1 2:b:1 3:c:1 4:d:2 5:e:1 2:b:-1 3:e:1"))
    assert stored(repo) == "1:a:1 3:c:1 3:e:1 4:d:2 5:e:1"
    shop.append(save(name, "1:a:1 3:c:1 3:e:1 4:d:2"), on_conflict="replace")
    assert stored(repo) == "1:a:1 3:c:1 3:e:1 4:d:2"
