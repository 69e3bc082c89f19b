"""The page as an analyst uses it, in a real browser."""

from datetime import date, timedelta

import pyarrow as pa
import pytest

from qpfdb.charts.wording import share_text
from qpfdb.cli.demo import synthetic_orders

HOSTILE = [
    "<script>alert(1)</script>",
    "</script><!--<script>",
    "<b>bold</b>",
    "<a href=#x>link</a>",
    "<img src=x onerror=alert(1)>",
    "\x1b[31mred\u202e",
    "%{z} $x$ &amp; $run",
]
SPELLED = [name.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e") for name in HOSTILE]


@pytest.fixture(scope="module")
def weekly(repository):
    shop = repository.load(synthetic_orders(), "shop", transaction="order", item="product", time="sold")
    windows = {"window": "sliding", "window_size": "28d", "pane_size": "7d"}
    shop.stream(run="weekly", min_support="3%", max_period="1d", min_ratio=0.8, **windows)
    return repository.run("weekly")


def shown(page, section):
    return page.locator(f"#{section} td.items").evaluate_all(
        "cells => cells.map(cell => [...cell.children].map(item => item.textContent))"
    )


def hover(page, target, **position):
    page.mouse.move(0, 0)
    page.locator(".hovertext").wait_for(state="detached")
    target.hover(force=True, **position)
    return page.locator(".hovertext").text_content()


def test_tables_sort_and_search(visit, weekly):
    page, rows = visit(weekly), list(weekly.patterns())
    assert shown(page, "patterns") == [row["items"] for row in rows]
    assert page.locator("#patterns tbody svg").count() == len(rows)

    for title, key in (("Longest gap", "periodicity"), ("Support", "support")):
        for descending in (True, False):
            page.locator("#patterns th button", has_text=title).click()
            ordered = sorted(rows, key=lambda row: row[key], reverse=descending)
            assert shown(page, "patterns") == [row["items"] for row in ordered]
    page.locator("#patterns th button", has_text="Pattern").click()
    assert [", ".join(items) for items in shown(page, "patterns")] == sorted(row["pattern"] for row in rows)

    page.fill("#patterns input[type=search]", "STRAW, cream")
    assert shown(page, "patterns") == [["cream", "strawberries"]]
    assert page.inner_text("#patterns .count") == f"1 of {len(rows)} rows"
    page.fill("#patterns input[type=search]", "pasta")
    page.check("#patterns input[type=checkbox]")
    assert shown(page, "patterns") == [["pasta", "tomatoes"]]
    page.hover("#patterns tbody svg", position={"x": 2, "y": 10})
    assert page.text_content("#patterns tbody svg title").startswith("2026-06-08: support ")

    assert shown(page, "changes") == [row["items"] for row in weekly.changes()]
    first = page.locator("#changes tbody tr").first.locator("td").all_text_contents()
    assert first == [
        "cream",
        "newemerged",
        "0",
        "124",
        "+124",
        "0.000",
        "0.875",
        "0%",
        share_text(next(iter(weekly.changes()))["coverage"]),
    ]
    assert page.locator(".js-plotly-plot").count() == 3
    assert "honey, porridge" in page.locator("#trends .ytick").all_text_contents()


def test_hostile_names_stay_text(visit, repository):
    name = "</title><script>alert(1)</script><b>$style"
    baskets = [[item] for place, item in enumerate(HOSTILE) for _ in range(20 - 2 * place)] * 2
    repository.load(baskets, name).stream(
        run=name, window="landmark", window_size=len(baskets) // 2, pane_size=len(baskets) // 2, min_support=1,
        exclude=["<i>absent</i>"],
    )  # fmt: skip
    page = visit(repository.run(name))
    assert (page.title(), page.text_content("h1")) == (f"{name} · qpfdb report", name)
    assert page.text_content(".subtitle").endswith(name)
    assert "<i>absent</i>" in page.text_content(".description")
    assert shown(page, "patterns") == [[item] for item in SPELLED]
    assert sorted(shown(page, "changes")) == sorted([item] for item in SPELLED)
    assert page.locator("#trends .ytick").all_text_contents() == SPELLED
    assert "<b>bold</b>" in page.locator("#spread .textpoint").all_text_contents()
    for place in (2, 3, 6):
        item = SPELLED[place]
        assert hover(page, page.locator("#spread .point").nth(place)).startswith(item + "support")
        assert hover(page, page.locator("#trends .hm image").nth(place), position={"x": 20, "y": 8}).startswith(item)
    markup = "b, i, img, main a:not(.modebar-btn), main script, tspan[style*=bold]:not(.hovertext *)"
    assert page.locator(markup).count() == 0


def test_empty_window_says_so(visit, repository):
    days = [date(2026, 1, 1) + timedelta(days=day) for day in (0, 0, 1, 4)]
    table = pa.table({"order": [1, 2, 3, 4], "item": ["a"] * 4, "day": days})
    sales = repository.load(table, "gappy", transaction="order", item="item", time="day")
    sales.stream(run="gappy", window="sliding", window_size="1d", pane_size="1d", min_support=1, max_period="1d")
    page = visit(repository.run("gappy"), snapshot=3)
    assert page.inner_text("#patterns").split("\n")[::2] == ["No patterns", "This window holds no transactions."]
    assert page.text_content("#changes td.status") == "lostnoise"
    assert page.locator("#trends .ytick").all_text_contents() == ["a"]


def test_long_names_fit_the_page(visit, repository):
    long = "x" * 3000
    repository.load([[long, "y" * 100]] * 4, "long").stream(
        run="long", window="landmark", window_size=2, pane_size=2, min_support=1
    )
    page = visit(repository.run("long"))
    assert shown(page, "patterns")[0] == [long]
    assert page.locator("#trends .ytick").first.text_content() == "x" * 33 + "…"
    for box in ("html", "#patterns .rows", "#changes .rows"):
        assert page.locator(box).evaluate("box => box.scrollWidth <= box.clientWidth")
