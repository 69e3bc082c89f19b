"""What tables for people show of the measures."""

from datetime import date

import pyarrow as pa
import pytest

DAYS = [date(2026, 1, day) for day in (1, 3, 5)]


@pytest.mark.parametrize(
    ("times", "period", "column"),
    [
        (DAYS, None, "next_due"),
        (DAYS, "2d", "next_due"),
        (DAYS, "2tx", "next_due_step"),
        ([1, 3, 5], None, "next_due_step"),
    ],
)
def test_only_the_due_column_with_values_is_shown(repo, times, period, column):
    sales = repo.load(pa.table({"items": [["tea"]] * 3, "time": times}), time="time")
    found = sales.mine(min_support=1, measure="typical_gap", max_period=period).patterns()
    assert [name for name in found.to_text().split() if name.startswith("next_due")] == [column]
    assert found.to_arrow()[column].null_count == 0


def test_a_p_value_too_small_for_a_float_is_not_shown_as_0(repo):
    run = repo.load([["tea", "jam"], ["milk"]] * 1000).mine(min_support=2, min_length=2, measure="p_value")
    for found in (run.patterns(), run.rules(0.5)):
        assert found.to_text().endswith(" <1e-300") and "<td>&lt;1e-300</td>" in found._repr_html_()
    assert "<1e-300" in run.explain(["tea", "jam"]).to_text()
    assert repo.sql("select 1e-299 as p_value, 0e0 as lift").to_text().split()[-2:] == ["1e-299", "0"]
