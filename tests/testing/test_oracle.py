"""The oracle against answers worked out from the definitions."""

import math
from datetime import date, datetime

import pytest

from qpfdb.testing import oracle


def baskets(rows):
    return [list(row) for row in rows.split("/")]


def days(*numbers):
    return [datetime(2026, 1, number, 12) for number in numbers]


@pytest.mark.parametrize(
    ("rows", "criteria", "expected"),
    [
        ("aab/a", {"min_support": 1}, {"a": 2, "b": 1, "ab": 1}),
        ("p/" * 7 + "z/" * 92 + "z", {"min_support": 0.07}, {"p": 7, "z": 93}),
        ("ab/ac/bc", {"min_support": 1, "require": "a"}, {"a": 2, "ab": 1, "ac": 1}),
        ("a/a/ab/b/c", {"top": 2}, {"a": 3, "b": 2}),
        ("ab/a/c", {"min_support": 1.0, "screen_nulls": True}, {"a": 1, "b": 1, "ab": 1}),
        ("abc/a", {"min_support": 1, "closed": True, "max_length": 2}, {"a": 2, "ab": 1, "ac": 1, "bc": 1}),
        ("abc/a", {"min_support": 1, "maximal": True, "exclude": ["c"]}, {"ab": 1}),
        ("a/b/c/d", {"min_support": 1, "start": 2, "last_tid": 3}, {"b": 1, "c": 1}),
    ],
)
def test_supports(rows, criteria, expected):
    found = oracle.mine(baskets(rows), **criteria)
    assert {"".join(items): measures.support for items, measures in found.items()} == expected


@pytest.mark.parametrize(
    ("rows", "times", "options", "expected"),
    [
        ("/a/a/a", None, {"max_period": 1}, (3, 3, 4, 2, 2, 4, 3 / 4)),
        ("a/a/b", [1, 2, 10], {"max_period": 2}, (2, 2, 3, 8, 1, 2, 3 / 10)),
        ("a/a/b", [1, 2, 10], {"max_period": 2, "skip_idle": True}, (2, 3, 3, 1, 1, 2, 1)),
        ("b/a/a/b", days(1, 15, 15, 30), {"max_period": "1d"}, (2, 0, 2, 15, 2, 3, 1 / 30)),
        (
            "b/a/b",
            days(1, 15, 30),
            {"max_period": "1d", "start": "2026-01-13", "end": date(2026, 1, 15)},
            (1, 1, 2, 3, 2, 2, 1 / 3),
        ),
        ("a/a/a", days(4, 5, 11), {"max_period": "1w"}, (3, 3, 3, 1, 1, 3, 1)),
    ],
)
def test_periods(rows, times, options, expected):
    assert oracle.mine(baskets(rows), times, min_support=1, min_ratio=0, **options)["a",] == oracle.Measures(*expected)


@pytest.mark.parametrize(
    ("window", "expected"),
    [("landmark", [(1, 4, 2, 1), (1, 5, 3, 2)]), ("sliding", [(1, 4, 2, 1), (3, 5, 2, 1)])],
)
def test_screened_count_windows(window, expected):
    options = {"window_size": 2, "pane_size": 1, "min_support": 0.5, "screen_nulls": True}
    assert [each[:4] for each in oracle.stream(baskets("a/ab/a/ab/ab/a"), window=window, **options)] == expected


def test_a_percentage_period_is_resolved_once():
    options = {"window_size": 2, "pane_size": 2, "min_support": 1, "max_period": "50%"}
    snapshots = oracle.stream(baskets("a/a//a"), window="landmark", **options)
    assert [list(each.patterns) for each in snapshots] == [[("a",)], []]


def test_duration_windows_start_on_the_pane_unit_and_may_be_empty():
    options = {"window_size": "1w", "pane_size": "1w", "min_support": 1, "max_period": "1d", "min_ratio": 0}
    first, second = oracle.stream(baskets("a/a/a"), days(1, 4, 12), window="sliding", **options)
    assert first == oracle.Snapshot(1, 2, 2, 1, {("a",): oracle.Measures(2, 1, 3, 4, 1, 2, 2 / 7)})
    assert second == oracle.Snapshot(None, None, 0, 1, {})


def test_rules():
    rows, always = baskets("ab/ab/a/c"), {(("b",), ("a",)): (2, 1, 4 / 3, 1 / 8, math.inf)}
    assert oracle.rules(rows, min_support=2, min_confidence=0.7) == always
    assert oracle.rules(rows, min_support=2, min_confidence=0.5)[("a",), ("b",)] == (2, 2 / 3, 4 / 3, 1 / 8, 1.5)
    assert oracle.rules(rows, min_support=2, min_confidence=0.5, min_lift=1.5) == {}
