"""The page as a reader uses it, in a real browser, with a mouse and by touch."""

import shutil
import subprocess

import pyarrow as pa
import pytest

from qpfdb.analysis import report

both_screens = pytest.mark.parametrize("screen", ["desktop", "phone"])

HOSTILE = [
    "<script>alert(1)</script>",
    "</script><!--<script>",
    "<b>bold</b>",
    '"><img src=x onerror=alert(1)>',
    "\x1b[31mred\u202e",
    "%{z} $x$ &amp; {{ 7*7 }}",
    "-x 'y' `z`",
]
SPELLED = [name.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e") for name in HOSTILE]


def shown(page, section):
    """The items of each row or finding, without their names."""
    return page.locator(f"#{section} .items").evaluate_all(
        "all => all.map(own => [...own.querySelectorAll('.item')].map(item => item.lastChild.textContent))"
    )


def point(target, screen, **position):
    (target.tap if screen == "phone" else target.hover)(force=True, **position)


def draw_charts(page):
    page.locator("#spread").scroll_into_view_if_needed()
    page.wait_for_selector("body[data-charts]")


def fits(page):
    """Whether nothing scrolls sideways."""
    return page.locator("html, .rows").evaluate_all(
        "(boxes, width) => boxes.every(box => box.scrollWidth <= Math.min(box.clientWidth, width))",
        page.viewport_size["width"],
    )


@pytest.fixture
def run_offered(repository, cli, tmp_path):
    """Runs the command that the page offers, with its words as a real shell reads them."""

    def run(page, section="patterns"):
        command = page.text_content(f"#{section} code")
        words = subprocess.run(["bash", "-c", f"printf '%s\\0' {command}"], capture_output=True, check=True).stdout
        program, *arguments = words.decode().split("\0")[:-1]
        assert program == "qpfdb"
        repository.publish(tmp_path / "copy.duckdb")
        shutil.move(tmp_path / "copy.duckdb", tmp_path / repository.path.name)
        return cli(*arguments).out

    return run


@both_screens
def test_findings_lead_and_timelines_answer_a_touch(visit, year, screen, repository):
    page = visit(year)
    assert shown(page, "together")[0] == ["gin", "tonic"]
    assert page.locator("#together .sentence").first.bounding_box()["y"] < page.viewport_size["height"]
    assert page.inner_text("#together .items") == "Gin ginTonic For Gin tonic"
    assert shown(page, "patterns")[0] == ["gin", "tonic"]

    timeline = page.locator("#seasonal .timeline").first
    labels = timeline.locator(".marks span")
    assert labels.all_inner_texts()[:3] == ["Feb", "Mar", "Apr"]
    edges = labels.evaluate_all(
        "all => all.map(one => one.getBoundingClientRect()).flatMap(box => [box.left, box.right])"
    )
    assert edges == sorted(edges)
    width, season = timeline.bounding_box()["width"], timeline.locator(".season").bounding_box()
    assert width > 250 and season["width"] == pytest.approx(width * 13 / 53, abs=1)
    point(timeline, screen, position={"x": width * 25.5 / 53, "y": 15})
    [(count,)] = repository.sql(
        "select count(*) from transaction_items join transactions using (dataset, tid) "
        "where item = 'ice' and time between '2026-06-29' and '2026-07-06'"
    ).to_arrow().to_pandas().values  # fmt: skip
    assert page.text_content(".readout") == f"29 Jun to 5 Jul 2026: {count} transactions, in season"
    assert page.is_visible(".readout") and fits(page)

    first_figure = page.locator("#patterns td.number").first.bounding_box()
    assert 0 <= first_figure["x"] < first_figure["x"] + first_figure["width"] <= page.viewport_size["width"]
    page.click("#stopped .more")
    assert page.input_value("#patterns select") == "stopped"
    assert all("soap" in items for items in shown(page, "patterns"))


@both_screens
def test_changes_show_shares_and_charts_fit(visit, weekly, screen):
    page, changes = visit(weekly), list(weekly.changes())
    assert page.locator("section").first.get_attribute("id") == "changed"
    assert "The newest 10 transactions are left out" in page.inner_text("header")
    assert shown(page, "changes")[:10] == [row["items"] for row in changes[:10]]
    assert page.locator("#changes tbody tr").first.locator(".tag").all_inner_texts() == ["▲ rose", "now a pattern"]

    page.select_option("#changes select", "fell")
    [bag] = [row for row in changes if row["items"] == ["bag"]]
    assert bag["support"] > bag["previous_support"] and shown(page, "changes") == [["bag"]]
    shares = f"{bag['previous_relative_support']:.1%} → {bag['relative_support']:.1%}"
    assert page.locator("#changes td.number").first.text_content() == shares

    draw_charts(page)
    for plot in page.locator(".nsewdrag").all():
        assert plot.bounding_box()["width"] > 250
    point(page.locator("#spread .point").first, screen)
    assert page.text_content(".hovertext").startswith(("tea", "White Bread (bread)"))
    assert page.locator(".js-plotly-plot").count() == 2 and fits(page)


def test_search_sort_and_the_commands_offered(visit, year, run_offered, monkeypatch, tmp_path):
    page, rows = visit(year), list(year.patterns())
    search = page.locator("#patterns input")
    for descending in (True, False):
        page.locator("#patterns th button", has_text="Transactions").click()
        cells = page.locator("#patterns td[data-title=Transactions]").all_inner_texts()
        assert cells == [f"{n:,}" for n in sorted((row["support"] for row in rows), reverse=descending)[:25]]
    page.click("#patterns .show-more")
    assert len(shown(page, "patterns")) == len(rows) > 25

    # The word is in two products' names, and is the whole name of one.
    search.fill("GÍN")
    assert sorted(shown(page, "patterns")) == sorted(row["items"] for row in rows if "gin" in row["items"])
    page.locator(".suggestions button", has_text="Tonic").click()
    assert sorted(shown(page, "patterns")) == sorted(row["items"] for row in rows if "tonic" in row["items"])
    assert page.inner_text(".search-note").endswith("this page holds every one.")

    page.select_option("#patterns select", "single")
    assert page.inner_text(".search-note").startswith(f"The filters hide {len(year.patterns(contains='tonic')) - 1} ")

    search.fill("lid")
    support = year.explain("teapot").support
    assert f"it is in {support} transactions, and a pattern needs 20." in page.inner_text(".search-note")
    assert "teapot" in run_offered(page)
    search.fill("caviar")
    assert page.inner_text(".search-note").startswith("No item in these transactions")
    run_offered(page)
    assert "teapot" in (tmp_path / "items.csv").read_text()

    monkeypatch.setattr(report, "LISTED_PATTERNS", 3)
    visit(year)
    search.fill("ice")
    total = sum("ice" in row["items"] for row in rows)
    assert f"ice is in {total} patterns, of which this page holds 0." in page.inner_text(".search-note")
    assert len(run_offered(page).splitlines()) == total + 2


def test_more_changes_are_offered_where_only_one_snapshot_is_kept(
    visit, repository, run_offered, monkeypatch, tmp_path
):
    windows = {"window": "sliding", "window_size": 1, "pane_size": 1, "keep": 1}
    repository.load([["a", "b"], ["c"]], "kept").stream(run="it's kept", min_support=1, **windows)
    monkeypatch.setattr(report, "LISTED_CHANGES", 2)
    run_offered(visit(repository.run("it's kept")), "changes")
    assert (tmp_path / "changes.csv").read_text().count(",lost,") == 3


def test_one_segment_can_be_picked(visit, shop):
    run = shop.mine(min_support=100, by="town")
    page = visit(run)
    page.select_option("#patterns select[aria-label=Segment]", label="Bath")
    assert sorted(shown(page, "patterns")) == sorted(row["items"] for row in run.patterns(segment="Bath"))


@both_screens
def test_hostile_names_stay_text(visit, repository, screen, run_offered):
    name = f"</title><script>alert(1)</script><b>{screen}"
    segment, lines = "<i>'x</i>", []
    for order in range(240):
        pair = HOSTILE[2 * (order % 3) :][:2] + [HOSTILE[6]] * (order == 200) + ["x" * 3000] * (order % 3 == 0)
        lines += [(order, item, f"<u>{item[:9]}", segment) for item in pair]
    table = pa.table(list(zip(*lines, strict=True)), names=["order", "item", "name", "<s>by"])
    repository.load(table, name, transaction="order", item="item", item_name="name", attribute="<s>by").stream(
        run=name, window="landmark", window_size=120, pane_size=120, min_support=2, by="<s>by", exclude="<i>absent</i>"
    )
    page = visit(repository.run(name))
    assert (page.title(), page.text_content("h1")) == (f"{name} · qpfdb report", name)
    assert "<i>absent</i>" in page.text_content(".definition")
    assert page.text_content("#segments h3") == page.locator("#together .segment").first.text_content() == segment
    for section in ("together", "trends"):
        assert set(SPELLED[:6]) <= {item for items in shown(page, section) for item in items}
    page.fill("#patterns input", "31mred")
    assert sorted(shown(page, "patterns")) == [[SPELLED[4]], SPELLED[4:6]]
    page.fill("#patterns input", HOSTILE[6])
    assert HOSTILE[6] in run_offered(page)
    page.fill("#patterns input", "")
    draw_charts(page)
    point(page.locator("#spread .point").first, screen)
    assert page.text_content(".hovertext").startswith("<u>")
    assert page.locator("b, i, u, s, img, main script").count() == 0
    assert fits(page)
