"""Replays, whose windows are mined in groups."""

from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from qpfdb.streams import lookahead
from qpfdb.testing import long_case, oracle, random_case

from .test_streams import assert_matches, random_stream


@pytest.fixture
def groups(monkeypatch):
    """What each group's counting gave: None if it was given up."""
    results, count = [], lookahead._count

    def watched(*given):
        results.append(result := count(*given))
        return result

    monkeypatch.setattr(lookahead, "_count", watched)
    return results


def test_windows_mined_in_groups_are_exact(repo, stored, groups, monkeypatch):
    monkeypatch.setattr(lookahead, "MAX_GROWTH", 4)
    monkeypatch.setattr(lookahead, "MAX_WINDOWS", 7)
    for seed in range(24):
        case, windows, expected = random_stream(seed, long_case if seed % 4 == 0 else random_case)
        dataset = repo.load(case.data(), f"d{seed}", **case.inputs)
        dataset.stream(run=f"r{seed}", threads=1 + seed % 2, **windows, **case.criteria)
        assert_matches(repo, stored, f"r{seed}", expected)
    assert sum(result is not None for result in groups) > 15
    assert repo.check() == []


@pytest.mark.parametrize("model", ["landmark", "sliding"])
def test_patterns_that_come_and_go_within_a_group(repo, stored, groups, model):
    random = Random(5)
    seasons = {"x": range(30), "y": range(150, 170), "z": range(425, 470), "w": range(0, 500, 9)}
    data = [["a"] + [item for item in seasons if tid in seasons[item] and random.random() < 0.8] for tid in range(500)]
    settings = {"window": model, "window_size": 400, "pane_size": 10, "min_support": 3, "max_period": 9}
    repo.load(data).stream(run="r", min_ratio=0.4, **settings)
    assert_matches(repo, stored, "r", oracle.stream(data, min_ratio=0.4, **settings))
    assert len(groups) == 1 and groups[0] is not None


def test_a_union_that_explodes_leaves_its_windows_to_be_mined_alone(repo, groups):
    wide = [str(item) for item in range(40)]
    data = [wide if tid % 20 == 7 else ["a", "b"] for tid in range(200)]
    live = repo.load(data).stream(run="r", window="sliding", window_size=100, pane_size=5, min_support=6)
    assert [snapshot.patterns for snapshot in live.snapshots()] == [3] * 21
    assert None in groups


def test_one_window_of_a_group_overflows(repo, groups):
    data = [list("abcd") if tid in (0, 1, 2) else ["a"] for tid in range(110)]
    live = repo.load(data).stream(
        run="r", window="sliding", window_size=100, pane_size=2, min_support=2, max_patterns=10
    )
    assert [(each.status, each.patterns) for each in live.snapshots()] == [("overflow", 0)] + [("complete", 1)] * 5
    assert len(groups) == 1


@pytest.mark.parametrize(
    "criteria",
    [
        {"window": "sliding", "max_period": "2d", "min_ratio": 0.6, "screen_nulls": True},
        {"window": "sliding", "max_period": "1d", "min_ratio": 0.3, "skip_idle": True, "closed": True},
        {"window": "sliding", "max_period": "30h", "min_coverage": 0.3, "where": "length < 4"},
        {"window": "landmark", "max_period": "2d", "min_ratio": 0.5, "measure": ["typical_gap", "lift"]},
    ],
)
def test_timed_windows_over_idle_days_and_a_change_of_clocks(repo, groups, monkeypatch, criteria):
    random, start, zone = Random(2), datetime(2026, 2, 1, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    hours = sorted(hour for hour in random.choices(range(90 * 24), k=700) if hour // 24 % 9 > 2)
    times = [(start + timedelta(hours=hour)).astimezone(zone).isoformat() for hour in hours]
    items = [random.sample("abcdefg", random.randint(1, 4)) for _ in hours]
    dataset = repo.load(pa.table({"time": times, "items": items}), time="time")
    settings = {"window_size": "60d", "pane_size": "2d", "min_support": "3%", **criteria}
    dataset.stream(run="grouped", **settings)
    assert groups and None not in groups
    monkeypatch.setattr(lookahead, "MAX_WINDOWS", 0)
    dataset.stream(run="alone", **settings)
    query = "select * exclude (run) from patterns where run = ? order by snapshot, pattern"
    assert repo.sql(query, ["grouped"]).to_arrow() == (alone := repo.sql(query, ["alone"]).to_arrow())
    assert len(alone) > 100
