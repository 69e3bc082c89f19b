import math
from datetime import datetime
from fractions import Fraction
from random import Random

import pytest

from qpfdb import InputError
from qpfdb.core.thresholds import MinSupport, small_ratio
from qpfdb.core.ticks import EPOCH, MICROSECOND, MaxPeriod, as_datetime
from qpfdb.core.windows import WindowSizes
from qpfdb.runs.definition import Definition
from qpfdb.streams.windows import window_model


@pytest.mark.parametrize(
    ("written", "count"),
    [(1, 1), ("50", 50), (1.0, 100), ("1.0", 100), (0.07, 7), ("7%", 7), ("0.1%", 1), (1e-5, 1), (Fraction(1, 3), 34)],
)
def test_support_of_100_transactions(written, count):
    assert MinSupport.parse(written).count(100) == count


@pytest.mark.parametrize("written", [0, -1, "150%", 1.5, 50.0, "0%", "", "nan", "inf", True, "1e-999999999", "1,5"])
def test_impossible_support_names_the_option(written):
    with pytest.raises(InputError, match="min_support"):
        Definition.parse({"min_support": written})


@pytest.mark.parametrize("written", [0, -2, 0.5, "0d", "2m", "101%", "d", "1.5d"])
def test_impossible_period_names_the_option(written):
    with pytest.raises(InputError, match="max_period"):
        Definition.parse({"min_support": 1, "max_period": written})


def test_a_percentage_period_rounds_down_but_not_to_zero():
    assert MaxPeriod.parse("29%").ticks(100) == 29
    assert MaxPeriod.parse("0.5%").ticks(88_162) == 440
    with pytest.raises(InputError, match="rounds down to 0"):
        MaxPeriod.parse("0.5%").ticks(199)


@pytest.mark.parametrize(
    ("written", "kind", "message"),
    [("5", "timestamp", "5d .* 5tx"), ("1%", "timestamp", "ambiguous"), ("2d", "none", "needs dates")],
)
def test_a_period_must_fit_the_times(written, kind, message):
    with pytest.raises(InputError, match=message):
        MaxPeriod.parse(written).unit(kind)


def test_a_small_ratio_accepts_the_same_patterns():
    random = Random(1)
    for _ in range(300):
        periods = random.choice((3, 7, 1000, random.randrange(1, 2**31)))
        ratio = min(1, Fraction(random.randint(1, periods), periods) + Fraction(random.randint(-1, 1), 10**25))
        small = small_ratio(Fraction(ratio))
        assert small.denominator < 2**31
        assert math.ceil(small * periods) == math.ceil(ratio * periods)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "min_support"),
        ({"min_support": 1, "min_ratio": 0.5}, "needs max_period"),
        ({"min_support": 1, "max_period": 1, "min_ratio": 2}, "min_ratio"),
        ({"min_support": 1, "min_length": 3, "max_length": 2}, "min_length 3"),
        ({"min_support": 1, "require": "a", "exclude": ["a"]}, "both"),
        ({"top": 0}, "top"),
        ({"min_suport": 1}, "no option 'min_suport'"),
    ],
)
def test_impossible_criteria(options, message):
    with pytest.raises(InputError, match=message):
        Definition.parse(options)


def test_a_timed_window_starts_with_its_pane_unit():
    wednesday = (datetime(2026, 1, 7, 15) - EPOCH) // MICROSECOND
    start, end = WindowSizes.parse("28d", "1w").times(wednesday, 2, panes_dropped=1)
    assert (as_datetime(start), as_datetime(end + 1)) == (datetime(2026, 1, 12), datetime(2026, 2, 9))


@pytest.mark.parametrize(
    ("size", "pane", "tick", "message"),
    [
        (10, 11, None, "larger"),
        ("1w", "8d", None, "larger"),
        ("28d", 100, None, "combined"),
        ("2mo", "7d", None, "combined"),
        (0, 1, None, "window_size"),
        ("28d", "7d", "week", "whole ticks"),
        ("48h", "24h", "day", "whole ticks"),
        ("2mo", "1mo", "week", "whole ticks"),
    ],
)
def test_impossible_windows(size, pane, tick, message):
    with pytest.raises(InputError, match=message):
        window_model("sliding", {"window_size": size, "pane_size": pane}).sizes.check("timestamp", tick)
