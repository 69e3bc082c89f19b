"""What the page and the notebook figures hold."""

import re
import subprocess
import sys
from datetime import datetime, timedelta
from random import Random

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.charts.scales import marks, scale_top
from qpfdb.charts.wording import share_text

MONDAY = datetime(2026, 1, 5)


@pytest.fixture
def load(repository, request):
    def dataset(baskets, times=None):
        if times is None:
            return repository.load([list(basket) for basket in baskets], request.node.name)
        lines = [(tid, item, times[tid]) for tid, basket in enumerate(baskets) for item in basket]
        table = pa.table(list(zip(*lines, strict=True)), names=["order", "item", "time"])
        return repository.load(table, request.node.name, transaction="order", item="item", time="time")

    return dataset


def patterns(page, table):
    """Each row's pattern, whose one-letter items are joined."""
    return ["".join(page["items"][item][0] for item in items) for items in page["tables"][table]["items"]]


def column(page, table, title):
    [found] = [column for column in page["tables"][table]["columns"] if column["title"] == title]
    return {name: found["texts"][cell] for name, cell in zip(patterns(page, table), found["cells"], strict=True)}


def timelines(page):
    drawn = page["tables"]["patterns"]["timelines"]
    return {name: drawn[str(row)]["values"] for row, name in enumerate(patterns(page, "patterns"))}


def dated(unit, *amounts):
    return [MONDAY + timedelta(**{unit: amount}) for amount in amounts]


IDLE = {"max_period": "1d", "skip_idle": True}


@pytest.mark.parametrize(
    ("times", "options", "timeline", "first", "last"),
    [
        (None, {}, [1, 0, 1, 1], "transaction 1", "transaction 4"),
        (None, {"start": 2}, [0, 1, 1], "transaction 2", "transaction 4"),
        ([-1, 0, 3, 3], {}, [1, 0, 0, 0, 2], "step -1", "step 3"),
        (dated("days", 0, 1, 4, 4), {}, [1, 0, 0, 0, 2], "5 Jan 2026", "9 Jan 2026"),
        (dated("days", 0, 1, 4, 4), {"max_period": "2tx"}, [1, 0, 0, 0, 2], "5 Jan 2026", "9 Jan 2026"),
        (dated("days", 0, 0, 1, 1), {}, [1, 2], "5 Jan 2026", "6 Jan 2026"),
        (dated("hours", 24, 25, 27, 27), {}, [1, 0, 0, 2], "6 Jan 2026 00:00", "6 Jan 2026 03:00"),
        (
            dated("days", 1, 2, 15, 16),
            {"max_period": "1w"},
            [1, 0, 2],
            "the week of 5 Jan 2026",
            "the week of 19 Jan 2026",
        ),
        (dated("days", 0, 1, 4, 9), {"start": "2026-01-08"}, [0, 1, 0, 0, 0, 0, 1], "8 Jan 2026", "14 Jan 2026"),
        (dated("days", 0, 1, 9, 9), IDLE, [1, 0, 2], "5 Jan 2026", "14 Jan 2026"),
        (dated("hours", 1, 72, 96, 96), IDLE | {"start": "2026-01-05T12:00"}, [0, 0, 2], "5 Jan 2026", "9 Jan 2026"),
    ],
)
def test_timelines_follow_the_kind_of_time(load, read, times, options, timeline, first, last):
    ratio = {"min_ratio": 0} if "max_period" in options else {}
    page = read(load(["ab", "a", "ab", "ab"], times).mine(min_support=1, **options, **ratio))
    labels = page["axes"]["stretches"]["labels"]
    assert (timelines(page)["ab"], labels[0], labels[-1]) == (timeline, first, last)
    assert column(page, "patterns", "Last seen")["ab"] == last.removeprefix("the ")


def test_timelines_match_a_recount_of_screened_baskets(load, read):
    chance = Random(1).random
    baskets = [{item for item in "abcd" if chance() < 0.4} for _ in range(401)]
    page = read(load(baskets).mine(min_support=1, screen_nulls=True))
    assert len(timelines(page)) == 15
    for items, timeline in timelines(page).items():
        held = [len(basket) > 1 and set(items) <= basket for basket in baskets]
        assert timeline == [sum(held[start : start + 6]) for start in range(0, 401, 6)]
    assert "6 transactions (the last, 5 transactions)" in page["text"]
    assert page["axes"]["stretches"]["labels"][-1] == "transaction 397 to 401"


def test_a_runs_own_measures_and_long_patterns_are_shown(load, read):
    dataset = load(["abcdefg", "a", "abcdefg", "h"])
    page = read(dataset.mine(min_support=2, closed=True, measure=["all_confidence", "lift"]))
    assert column(page, "patterns", "All confidence") == {"abcdefg": "66.7%", "a": "100.0%"}
    assert column(page, "patterns", "Lift")["abcdefg"] == "1.33"
    assert "0 combinations of up to 6 items were tested" in page["text"]


def test_options_and_measures_are_put_into_words(read, shop):
    run = shop.mine(min_support=20, exclude="bread", min_lift=2, closed=True, measure="typical_gap")
    page = read(run)
    for words in ("they hold none of White Bread (bread)", "their lift is at least 2", "Typical gap The usual time"):
        assert words in page["text"]
    assert "--" not in page["text"]
    [pair] = [row for row in run.patterns() if row["items"] == ["gin", "tonic"]]
    assert column(page, "patterns", "Typical gap")["gintonic"].startswith(f"{pair['typical_gap']} day")
    assert column(page, "patterns", "Next due")["gintonic"] == f"{pair['next_due'].day} {pair['next_due']:%b %Y}"


def test_seven_busy_days_are_not_called_a_week(load, read):
    text = read(load("a" * 430, dated("days", *range(0, 860, 2))).mine(min_support=1, **IDLE))["text"]
    assert "7 days with transactions" in text and "weeks" not in text


def test_the_chart_covers_every_pattern(load, read):
    hovers = read(load(["abcdefghijk", "a"]).mine(min_support=1))["charts"]["spread"]["traces"][0]["hovertext"]
    assert len(hovers) + sum(map(int, re.findall(r"and (\d+) more", " ".join(hovers)))) == 2047


def test_no_patterns_gives_advice(load, read, tmp_path):
    run = load(["a", "b"]).mine(min_support=2)
    assert read(run)["text"].endswith(f"No patterns {run.advice()}")
    assert (tmp_path / "report.html").stat().st_size < 100_000
    assert run.plot().layout.title.text.endswith("no patterns")


def test_an_empty_window_says_so(load, read, repository):
    sales = load("aaaa", dated("days", 0, 0, 1, 4))
    sales.stream(run="gappy", window="sliding", window_size="1d", pane_size="1d", min_support=1, max_period="1d")
    page = read(repository.run("gappy"), snapshot=3)
    assert "No patterns This window holds no transactions." in page["text"]
    assert column(page, "changes", "Transactions") == {"a": "1 → 0"}


def test_a_stream_is_shown_up_to_the_snapshot_asked_for(load, read, repository):
    load("aaabbc").stream(run="moving", window="sliding", window_size=2, pane_size=2, min_support=1)
    run = repository.run("moving")
    first, second = read(run, snapshot=1), read(run, snapshot=2)
    assert "This is the first window" in first["text"] and "The newest 4 transactions are left out" in first["text"]
    assert column(second, "changes", "Share") == {"a": "100.0% → 50.0%", "b": "0% → 50.0%"}
    counts = {trace["name"]: trace["y"] for trace in read(run)["charts"]["counts"]["traces"]}
    assert counts == {"patterns": [1, 2, 2], "new": [None, 1, 1], "lost": [None, 0, 1]}
    assert [trace.z for trace in run.plot(snapshot=2).data[-2:]] == [([1, 0.5],), ([None, 0.5],)]


def test_a_stream_is_described_in_plain_words(read, weekly):
    text = read(weekly)["text"]
    assert "28 Dec 2026 to 3 Jan 2027 · 420 transactions" in text
    assert "found again every 7 days, each time in a window of the last 7 days" in text
    assert not re.search(r"\b(tids?|pane|snapshot|ticks?|edged|min ratio)\b", text, re.IGNORECASE)


def test_overflow_is_named_and_skipped(load, read, repository):
    load(["a", "a", "abcd", "abcd", "a", "b"]).stream(
        run="full", window="sliding", window_size=2, pane_size=2, min_support=1, max_patterns=5
    )
    run = repository.run("full")
    full, after = read(run, snapshot=2), read(run)
    assert "This window overflowed" in full["text"] and not full["tables"]
    assert "1 earlier window overflowed, with too many patterns to store: transaction 3 to 4." in after["text"]
    assert column(after, "changes", "Transactions") == {"a": "2 → 1", "b": "0 → 1"}
    assert after["charts"]["counts"]["traces"][0]["y"] == [1, None, 2]


def test_keeping_one_snapshot_still_shows_what_is_new_and_lost(load, read, repository):
    load(["ac", "ac", "bc", "c"]).stream(
        run="kept", window="sliding", window_size=2, pane_size=2, min_support=1, keep=1
    )
    page = read(repository.run("kept"))
    assert "no longer kept" in page["text"]
    assert column(page, "changes", "Transactions") == {"a": "2 → —", "ac": "2 → —", "b": "— → 1", "bc": "— → 1"}


def test_a_spike_does_not_flatten_the_rest(load, read, repository):
    assert (scale_top([3, 4, 0, 5, 900, 4, 3]), scale_top([3, 4, 5, 6, 7, 8])) == (8, 8)
    load(["a", "a", "abcdef", "a"]).stream(run="spike", window="sliding", window_size=1, pane_size=1, min_support=1)
    assert read(repository.run("spike"))["charts"]["counts"]["layout"]["yaxis"]["type"] == "log"


def test_months_are_marked_where_they_begin():
    assert marks(dated("weeks", *range(14)), "day") == [(3.86, "Feb"), (7.86, "Mar"), (12.29, "Apr")]
    assert [label for _, label in marks(dated("weeks", *range(0, 140, 4)), "day")][2:5] == ["Oct", "2027", "Apr"]


def test_a_store_in_memory_gets_python_calls(repo, read):
    page = read(repo.load([["it's\x1b", "b"], ["b"]]).mine(min_support=1))
    argument, names = page["items"][1][4], {"repository": repo}
    assert len(eval(argument.join(page["commands"]["containing"]), names)) == 2
    assert eval(argument.join(page["commands"]["explain"]), names).support == 1


def test_plots_show_just_the_chosen_patterns(load):
    run = load(["ab", "a", "a", "ab", "c"]).mine(min_support=1, max_period=2, min_ratio=0)
    figure = run.patterns(contains=["b"]).plot()
    assert figure.layout.yaxis.ticktext == ("b", "a, b")
    assert (figure.data[-1].x, figure.data[-1].y) == ((2,), (2 / 3,))
    assert run.patterns().head(1).plot().data[-1].x == (4,)
    assert run.plot().data[-1].x == (4, 2, 1)


def test_names_and_coverage_are_shown(repository, read):
    lines = {"order": [1, 1, 2, 3, 3, 4], "item": list("abaaba"), "name": ["Tea", None, "Tea", "Tea", None, "Tea"]}
    named = repository.load(pa.table(lines), "named", transaction="order", item="item", item_name="name")
    named.stream(run="named", window="landmark", window_size=2, pane_size=2, min_support=1, max_period=1, min_ratio=0)
    run = repository.run("named")
    page = read(run)
    assert column(page, "patterns", "Coverage") == {"a": "100.0%", "b": "50.0%", "ab": "50.0%"}
    assert [item[:2] for item in page["items"]] == [["a", "Tea"], ["b", ""]]
    figure = run.plot()
    assert figure.layout.yaxis.ticktext == figure.layout.yaxis4.ticktext == ("Tea (a)", "b", "Tea (a), b")
    assert re.fullmatch("<b>Tea .a.</b>.*coverage 100.0%", figure.data[3].hovertext[0])


def test_plots_escape_the_run_name(load):
    title = load(["a"]).mine(min_support=1, run="<a href=#>$x$</a>").plot().layout.title.text
    assert title == "Run &lt;a href=#&gt;&#36;x&#36;&lt;/a&gt;, snapshot 1"


def test_rounding_never_claims_all_or_nothing():
    assert (share_text(0.99999), share_text(1), share_text(0.00002)) == ("99.9%", "100.0%", "0.002%")


def test_the_page_is_the_same_each_time_and_spares_the_store(tmp_path):
    store = tmp_path / "store.duckdb"
    with qpfdb.connect(store) as repository:
        run = repository.load([["a", "b"], ["a"], ["c"]], "few").mine(min_support=1)
        run.report(tmp_path / "here.html")
        with pytest.raises(qpfdb.InputError, match="not named like one"):
            run.report(store)
    without_pandas = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import qpfdb
run = qpfdb.connect(sys.argv[1], read_only=True).run()
run.report(sys.argv[2])
run.plot().to_json()
"""
    subprocess.run([sys.executable, "-c", without_pandas, store, tmp_path / "there.html"], check=True)
    assert (tmp_path / "here.html").read_bytes() == (tmp_path / "there.html").read_bytes()


def test_half_a_million_patterns_make_a_small_page(repository, read, shared, tmp_path):
    run = repository.load(shared / "data" / "mushroom.dat").mine(min_support="10%", max_period="0.5%", min_ratio=0.5)
    assert "The search covers 20,000 of the 574,431 patterns" in read(run)["text"]
    assert (tmp_path / "report.html").stat().st_size < 10_000_000


def test_chance_is_not_blamed_where_nothing_was_tested(load, tmp_path):
    dataset, path = load(["ab", "a", "b"]), tmp_path / "page.html"
    for length, said in ((1, "No combination of items was tested"), (2, "No combination that was tested is clearly")):
        dataset.mine(min_support=1, max_length=length).report(path)
        assert said in path.read_text()


def test_the_page_says_how_overlapping_windows_are_compared(load, tmp_path):
    dataset, path = load(["a", "a", "a", "b"]), tmp_path / "page.html"
    for pane in (1, 2):
        dataset.stream(run=f"by {pane}", window="sliding", window_size=2, pane_size=pane, min_support=1).report(path)
        assert ("The windows overlap" in path.read_text()) == (pane == 1)
