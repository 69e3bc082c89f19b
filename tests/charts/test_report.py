"""What the page and the notebook figures hold."""

import json
import re
import subprocess
import sys
from datetime import datetime, timedelta
from random import Random

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.charts.wording import ratio_text, share_text

MONDAY = datetime(2026, 1, 5)


@pytest.fixture
def read(tmp_path):
    def sections(run, **options):
        run.report(tmp_path / "report.html", **options)
        text = re.search(r'id="sections">(.*?)</script>', (tmp_path / "report.html").read_text(encoding="utf-8"))[1]
        return {section["id"]: section for section in json.loads(text)}

    return sections


@pytest.fixture
def load(repository, request):
    def dataset(baskets, times=None):
        if times is None:
            return repository.load([list(basket) for basket in baskets], request.node.name)
        lines = [(tid, item, times[tid]) for tid, basket in enumerate(baskets) for item in basket]
        table = pa.table(list(zip(*lines, strict=True)), names=["order", "item", "time"])
        return repository.load(table, request.node.name, transaction="order", item="item", time="time")

    return dataset


def column(table, title):
    """What the column shows for each pattern, whose one-letter items are joined."""
    at = [column["title"] for column in table["columns"]].index(title)
    return {"".join(table["items"][item] for item in row[0][1]): row[at][1] for row in table["rows"]}


def dated(unit, *amounts):
    return [MONDAY + timedelta(**{unit: amount}) for amount in amounts]


@pytest.mark.parametrize(
    ("times", "options", "timeline", "ends", "last_seen"),
    [
        (None, {}, [1, 0, 1, 1], ("tid 1", "tid 4"), "tid 4"),
        (None, {"start": 2}, [0, 1, 1], ("tid 2", "tid 4"), "tid 4"),
        ([-1, 0, 3, 3], {}, [1, 0, 0, 0, 2], ("-1", "3"), "3"),
        (dated("days", 0, 1, 4, 4), {}, [1, 0, 0, 0, 2], ("2026-01-05", "2026-01-09"), "2026-01-09"),
        (dated("days", 0, 0, 1, 1), {}, [1, 2], ("2026-01-05", "2026-01-06"), "2026-01-06"),
        (dated("hours", 24, 25, 27, 27), {}, [1, 0, 0, 2], ("2026-01-06", "2026-01-06 03:00:00"), None),
        (dated("days", 1, 2, 15, 16), {"max_period": "1w"}, [1, 0, 2], ("2026-01-05", "2026-01-19"), "2026-01-21"),
        (dated("days", 0, 1, 4, 9), {"start": "2026-01-08"}, [0, 1, 0, 0, 0, 0, 1], ("2026-01-08", "2026-01-14"), None),
        (
            dated("days", 0, 1, 9, 9),
            {"max_period": "1d", "skip_idle": True},
            [1, 0, 2],
            ("2026-01-05", "2026-01-14"),
            None,
        ),
        (
            dated("hours", 1, 72, 96, 96),
            {"max_period": "1d", "skip_idle": True, "start": "2026-01-05T12:00"},
            [0, 0, 2],
            ("2026-01-05", "2026-01-09"),
            None,
        ),
    ],
)
def test_timelines_follow_the_kind_of_time(load, read, times, options, timeline, ends, last_seen):
    ratio = {"min_ratio": 0} if "max_period" in options else {}
    table = read(load(["ab", "a", "ab", "ab"], times).mine(min_support=1, **options, **ratio))["patterns"]
    assert column(table, "Timeline")["ab"] == timeline
    assert (table["stretches"]["first"], table["stretches"]["last"]) == ends
    assert last_seen in (None, column(table, "Last seen")["ab"])


def test_timelines_match_a_recount_of_screened_baskets(load, read):
    chance = Random(1).random
    baskets = [{item for item in "abcd" if chance() < 0.4} for _ in range(401)]
    table = read(load(baskets).mine(min_support=1, screen_nulls=True))["patterns"]
    timelines = column(table, "Timeline")
    assert len(timelines) == 15
    for items, timeline in timelines.items():
        held = [len(basket) > 1 and set(items) <= basket for basket in baskets]
        assert timeline == [sum(held[start : start + 3]) for start in range(0, 401, 3)]
    assert "3 transactions (the last, 2 transactions)" in table["note"]
    assert table["stretches"]["labels"][-1] == "tid 400 to tid 401"


def test_a_cut_table_says_so_and_the_chart_still_covers_every_pattern(load, read):
    sections = read(load(["abcdefghijk", "a"]).mine(min_support=1))
    assert len(sections["patterns"]["rows"]) == 1000
    assert sections["patterns"]["note"].startswith("The leading 1,000 of 2,047 patterns")
    assert sections["spread"]["title"] == "Support against length"
    hovers = sections["spread"]["traces"][0]["hovertext"]
    assert len(hovers) + sum(map(int, re.findall(r"and (\d+) more", " ".join(hovers)))) == 2047
    assert list(sections) == ["patterns", "spread"]


def test_no_patterns_gives_advice(load, read):
    run = load(["a", "b"]).mine(min_support=2)
    assert [section["note"] for section in read(run).values()] == [run.advice()]
    assert run.plot().layout.title.text.endswith("no patterns")


def test_a_stream_is_shown_up_to_the_snapshot_asked_for(load, read, repository):
    load(["a", "a", "a", "b", "b", "c"]).stream(
        run="moving", window="sliding", window_size=2, pane_size=2, min_support=1
    )
    run = repository.run("moving")
    first, second = read(run, snapshot=1), read(run, snapshot=2)
    assert "first" in first["trends"]["note"] and "first" in first["changes"]["note"]
    assert [trace["z"] for trace in second["trends"]["traces"]] == [[[1, 0.5]], [[None, 0.5]]]
    assert column(second["changes"], "Difference") == {"a": "-1", "b": "+1"}
    counts = {trace["name"]: trace["y"] for trace in read(run)["counts"]["traces"]}
    assert counts == {"new": [None, 1, 1], "lost": [0, 0, -1], "patterns": [1, 2, 2]}
    assert [trace.z for trace in run.plot(snapshot=2).data[-2:]] == [([1, 0.5],), ([None, 0.5],)]


def test_keeping_one_snapshot_still_shows_what_is_new_and_lost(load, read, repository):
    load(["ac", "ac", "bc", "c"]).stream(
        run="kept", window="sliding", window_size=2, pane_size=2, min_support=1, keep=1
    )
    sections = read(repository.run("kept"))
    assert "oldest that is kept" in sections["trends"]["note"]
    assert "no longer kept" in sections["changes"]["note"]
    assert column(sections["changes"], "Support before") == {"a": "2", "ac": "2", "b": "—", "bc": "—"}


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
    sections = read(run)
    assert column(sections["patterns"], "Coverage") == {"Tea (a)": "100.0%", "b": "50.0%", "Tea (a)b": "50.0%"}
    assert sections["changes"]["items"] == ["Tea (a)", "b"]
    figure = run.plot()
    assert figure.layout.yaxis.ticktext == figure.layout.yaxis4.ticktext == ("Tea (a)", "b", "Tea (a), b")
    assert re.fullmatch("<b>Tea .a.</b>.*coverage 100.0%", figure.data[3].hovertext[0])


def test_plots_escape_the_run_name(load):
    title = load(["a"]).mine(min_support=1, run="<a href=#>$x$</a>").plot().layout.title.text
    assert title == "Run &lt;a href=#&gt;&#36;x&#36;&lt;/a&gt;, snapshot 1"


def test_rounding_never_claims_all_or_nothing():
    assert (ratio_text(0.99999), ratio_text(1)) == ("0.999", "1.000")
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
    assert read(run)["spread"]["note"].startswith("All 574,431 patterns")
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
