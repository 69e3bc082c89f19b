"""Files without labels that are given together fare as they would one at a time."""

from datetime import datetime, timedelta
from random import Random
from zipfile import ZipFile

import pytest

import qpfdb
from qpfdb.ingest import spill
from tests.api.test_corrections import views
from tests.api.test_nightly import COUNTED, baskets, numbered

BASKETS = {"format": "baskets"}


@pytest.fixture
def save(tmp_path):
    def write(name, lines):
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))
        return path

    return write


def zipped(paths):
    with ZipFile(target := paths[0].parent.parent / "all.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.name)
    return target


@pytest.mark.parametrize("spans", [[(0, 30), (0, 30)], [(0, 30), (60, 70), (5, 50), (0, 55)], [(0, 0), (0, 9), (0, 0)]])
def test_overlaps_are_skipped_by_every_route(repo, save, spans):
    paths = [save(f"{number}.txt", numbered(*span)) for number, span in enumerate(spans)]
    expected, folder = list(dict.fromkeys(line for span in spans for line in numbered(*span))), paths[0].parent
    assert len(qpfdb.mine(paths, min_support=2, **BASKETS)) == 0
    for data in (zipped(paths), folder):
        shop = repo.load(data, "shop", replace=True, **BASKETS)
        assert baskets(repo) == expected and shop.report.transactions == len(expected)
    assert "skipped" in " ".join(shop.report.notes)
    assert repo.load_once(folder, "shop", **BASKETS).report is None
    assert shop.append(folder, **BASKETS).layout == "nothing new"
    repo.drop_dataset("shop")
    repo.stream("live", **COUNTED).push(paths, **BASKETS)
    assert baskets(repo) == expected


@pytest.mark.parametrize("archive", [False, True])
@pytest.mark.parametrize(("way", "count"), [("keep-both", 20), ("merge", 15)])
def test_a_doubt_in_mine_names_a_fix_that_works(cli, save, archive, way, count):
    paths = [save("a.txt", numbered(0, 10)), save("b.txt", numbered(5, 15))]
    data = ["s.duckdb", *([zipped(paths)] if archive else paths), "--format", "baskets"]
    refusal = cli("mine", *data, "--min-support", 1, status=2).err
    assert "5 transactions in a row" in refusal and "load" in refusal.lower() and way in refusal
    cli("load", *data, "--on-conflict", way)
    assert f": {count} transactions." in cli("mine", *data, "--min-support", 1).err


@pytest.mark.parametrize(("last", "way"), [("i2", None), ("wrong", "replace")], ids=["half written", "corrected"])
def test_a_file_whose_place_another_took_is_not_read_again(repo, save, last, way):
    first = save("a.txt", [])
    first.write_text("\n".join([*numbered(0, 29), last]))
    save("b.txt", numbered(0, 40))
    shop = repo.load(first.parent, on_conflict=way, **BASKETS)
    assert shop.append(first.parent, **BASKETS).layout == "nothing new"
    assert baskets(repo) == numbered(0, 40) and repo.load_once(first.parent, **BASKETS).report is None


def test_a_grown_log_and_its_successor_are_loaded_together(repo, save):
    log = save("log.txt", numbered(0, 5))
    shop = repo.load(log, **BASKETS)
    old = save("log.txt", numbered(0, 8)).rename(log.with_name("log.1.txt"))
    shop.append([old, save("log.txt", numbered(8, 12))], **BASKETS)
    assert baskets(repo) == numbered(0, 12)


@pytest.mark.parametrize("seed", range(4))
def test_together_is_the_same_as_one_at_a_time(save, seed, monkeypatch):
    monkeypatch.setattr(spill, "PIECE_SHARE", 4e-6)
    random, dated = Random(seed), seed % 2
    lines = [" ".join(random.sample("abcdefgh", random.randint(1, 3))) for _ in range(200)]
    if dated:
        lines = [f"{datetime(2026, 3, 2) + timedelta(hours=row // 2)},{line}" for row, line in enumerate(lines)]
    starts = [random.randrange(160) for _ in range(5)]
    paths = [save(f"{n}.csv", ["time,items"] * dated + lines[start : start + 40]) for n, start in enumerate(starts)]
    options = {"on_conflict": "merge", "memory": "256MB", **BASKETS} | (
        {"item": "items"} if dated else {"separator": " "}
    )
    found = []
    for loads in ([paths[:1], paths[1:]], paths):
        with qpfdb.connect() as repo:
            shop = repo.load(loads[0], "shop", **options)
            live = shop.stream(run="live", window="sliding", window_size=40, pane_size=20, min_support=5)
            for data in loads[1:]:
                shop.append(data, **options)
            list(live.catch_up())
            assert len(shop) < 200
            found.append(views(repo))
    assert found[0] == found[1]
