"""What the report finds, in a shop whose habits are known and in noise."""

from datetime import datetime
from random import Random

import pytest

from qpfdb.analysis import report
from qpfdb.charts.wording import share_text


def card(text, title):
    """What a card says, up to the next heading."""
    return text.split(title)[1].split("What ")[0].split("Look up")[0]


def test_a_plain_run_gets_every_kind_of_finding(read, year, repository):
    text = read(year)["text"]
    pair = year.explain(["gin", "tonic"]).support
    assert f"Gin gin Tonic For Gin tonic {4000 / pair:.1f} times as often as chance" in text
    assert f"Together in {pair} transactions ({pair / 4000:.1%}), worth {pair * 5:,.2f}." in text
    steady = card(text, "What is steady")
    assert "bread In all 53 active weeks" in steady and "soap" not in steady and " ice" not in steady
    # Ice is in season from 1 June to 30 August, and every day then has 10 orders.
    sold = repository.sql(
        "select time from transaction_items join transactions using (dataset, tid) where item = 'ice'"
    )
    summer = sorted(row["time"] for row in sold if datetime(2026, 6, 1) < row["time"] < datetime(2026, 8, 31))
    orders = 10 * ((summer[-1] - summer[0]).days + 1)
    assert (
        f"ice Season: {summer[0].day} Jun to {summer[-1].day} Aug 2026. In {len(summer) / orders:.1%} of transactions "
        f"then, and {share_text((len(sold) - len(summer)) / (4000 - orders))} otherwise."
    ) in card(text, "What is in season")
    last = year.explain("soap").last_seen
    assert f"soap Last seen: {last.time.day} Oct 2026." in card(text, "What has stopped")
    assert f"in none of the {4000 - last.tid:,} since" in text
    assert f"The search covers every pattern: {len(year.patterns())} in all." in text


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_findings(read, repository, seed):
    chance = Random(seed).random
    baskets = [[item for item in range(30) if chance() < 0.1] for _ in range(1500)]
    table = read(repository.load(baskets, f"noise{seed}").mine(min_support=3))["tables"]["patterns"]
    assert table["total"] > 500
    assert set(table["labels"]) <= {"steady"}


def test_associations_are_those_that_mining_finds_significant(read, shop, year):
    page = read(year)
    table = page["tables"]["patterns"]
    marked = [items for items, tags in zip(table["items"], table["tags"], strict=True) if "together" in tags]
    mined = shop.mine(min_support=20, significant=True).patterns()
    assert sorted([page["items"][item][0] for item in items] for items in marked) == sorted(
        row["items"] for row in mined
    )


def test_a_run_with_seasons_shows_its_own(read, shop, repository):
    run = shop.mine(min_support=20, max_period="1d", season_length=14, require="ice", max_length=1)
    seasons = list(repository.sql("select * from pattern_seasons where run = ? order by season", [run.name]))
    page = read(run)
    assert len(page["tables"]["patterns"]["timelines"]["0"]["seasons"]) == len(seasons)
    first, last = seasons[0]["first_time"], seasons[0]["last_time"]
    assert f"Season: {first.day} {first:%b} to {last.day} {last:%b %Y}" in page["text"]


def test_segments_share_a_page(read, shop, monkeypatch):
    run = shop.mine(min_support=20, by="town")
    page = read(run)
    for town in ("York", "Bath"):
        part, pair = run.snapshot(segment=town), run.explain(["gin", "tonic"], segment=town).support
        assert f"{town} Gin gin Tonic For Gin tonic {part.transactions / pair:.1f} times" in page["text"]
        assert f"{town} {part.transactions:,} transactions, {part.patterns} patterns" in page["text"]
    assert page["tables"]["patterns"]["segments"]["texts"] == ["Bath", "York"]
    assert "<br>in York" in page["charts"]["spread"]["traces"][0]["hovertext"][0]
    assert "York" not in read(run, segment="Bath")["text"]
    monkeypatch.setattr(report, "EXAMINED_SEGMENTS", 1)
    assert "Findings were sought in 1 of the 2 segments" in read(run)["text"]


def test_what_fades_is_not_steady(read, repository):
    baskets = [["level"] + ["fading"] * (tid < 420 or tid % 10 == 0) for tid in range(700)]
    steady = card(read(repository.load(baskets, "fading").mine(min_support=1))["text"], "What is steady")
    assert "level In all 70" in steady
    table = read(repository.run())["tables"]["patterns"]
    assert sum("steady" in tags for tags in table["tags"]) == 1


@pytest.mark.parametrize(("newest", "stopped"), [(["tea"], True), (["tea", "jam"], False), (["jam"], True)])
def test_what_is_back_in_newer_transactions_has_not_stopped(read, repository, newest, stopped):
    """Nulls are screened, so jam alone brings nothing back."""
    name, baskets = " ".join(newest), [["tea", "jam"]] * 60 + [["tea", "milk"]] * 40 + [newest]
    window = {"window": "landmark", "window_size": 100, "pane_size": 100}
    repository.load(baskets, name).stream(run=name, min_support=2, screen_nulls=True, **window)
    text = card(read(repository.run(name))["text"], "What has stopped")
    assert ("jam tea Last seen together: transaction 60." in text) == stopped


def test_huge_baskets_are_named_as_the_cause(read, repository):
    baskets = [["tea", "jam"]] * 200 + [list(range(30))] * 2
    run = repository.load(baskets, "wholesale").mine(min_support=2, max_length=2)
    assert "frequent only because of 2 baskets of more than 20 items" in read(run)["text"]


def test_segments_share_out_the_timelines_that_they_need(read, shop, monkeypatch):
    run = shop.mine(min_support=100, by="town")
    assert len({part.patterns for part in run.segments()}) == 2
    monkeypatch.setattr(report, "TRACED_PATTERNS", len(run.patterns()))
    assert "for every pattern" in read(run)["text"]
    text = read(shop.mine(min_support=1000, by="town"))["text"]
    assert "1 of the 2 segments has no pattern." in text and "Findings were sought" not in text


def test_the_page_says_how_far_it_reaches(read, year, monkeypatch):
    monkeypatch.setattr(report, "LISTED_PATTERNS", 12)
    monkeypatch.setattr(report, "TRACED_PATTERNS", 4)
    page = read(year)
    assert f"The search covers 12 of the {len(year.patterns())} patterns" in page["text"]
    assert "for 4 patterns" in page["text"] and len(page["tables"]["patterns"]["timelines"]) == 4
    assert "among the 4 patterns examined" in card(page["text"], "What has stopped")
    for item, _, support, patterns, *_ in page["items"]:
        assert (support, patterns) == (year.explain(item).support, len(year.patterns(contains=item)))
