import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pyarrow as pa
import pytest

from qpfdb.core.errors import InputError
from qpfdb.store.expressions import check_expression, columns_used, evaluate_condition

ROWS = pa.table(
    {
        "Unit Price": [1.5, 0, None],
        "Country": ["UK", "France", None],
        "items": [["a", "b"], ["b"], []],
        "time": [datetime(2024, 1, day) for day in (1, 2, 3)],
        "user": ["x", "y", "x"],
    }
)


@pytest.mark.parametrize(
    ("expression", "expected", "used"),
    [
        ('"unit price" > 0', [1, 0, 0], ["Unit Price"]),
        ("COUNTRY <> 'UK' -- abroad", [0, 1, 0], ["Country"]),
        ("country.lower() like 'u%' or country is null", [1, 0, 1], ["Country"]),
        ("'a' in items and nullif(user, 'y') = 'x'", [1, 0, 0], ["items", "user"]),
        ("len(list_filter(items, x -> x > 'a')) = 1", [1, 1, 0], ["items"]),
        ("len(list_filter(items, lambda country: country > 'a')) = 1", [1, 1, 0], ["items"]),
        ("len([x for x in items if x = 'a']) > 0", [1, 0, 0], ["items"]),
        ("array_to_string(items, '') = 'ab'", [1, 0, 0], ["items"]),
        ("time::date between '2024-01-02' and date '2024-01-01' + interval 1 day", [0, 1, 0], ["time"]),
        ("try_cast(country as decimal(9, 2)) is null", [1, 1, 1], ["Country"]),
        ("true", [1, 1, 1], []),
    ],
)
def test_conditions(expression, expected, used):
    assert evaluate_condition(expression, ROWS, "--where").tolist() == expected
    assert columns_used(expression, ROWS.column_names, "--where") == used
    assert evaluate_condition(expression, ROWS.slice(0, 0), "--where").tolist() == []


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("", "expression"),
        ("country =", "not a SQL expression"),
        ("country = 'Espa\udcf1a'", "UTF-8"),
        ("true; select 1", "one expression"),
        ("true) or (false", "not a SQL expression"),
        ("true from input", "one expression"),
        ("true union select false", "one expression"),
        ("true, false", "one expression"),
        ("country in (select * from 'countries.csv')", "subquery"),
        ("read_text('countries.csv') is null", "read_text"),
        ("row_number() over () < 3", "window"),
        ("max(time) > time", "max"),
        ("geomean(1) > 0", "geomean"),
        ("unnest(items) = 'a'", "unnest"),
        ("country = ?", "parameter"),
        ("columns(*) is null", "COLUMNS"),
        ("random() < 0.5", "random"),
        ("time < now()", "now"),
        ("time < current_date", "current_date"),
        ("age(time) > interval 1 day", "age"),
        ("time > ago(interval 1 day)", "ago"),
        ("getenv('HOME') = ''", "getenv"),
        ("nextval('s') = 1", "nextval"),
        ("current_setting('threads') = 1", "current_setting"),
        ("pg_postmaster_start_time() > time", "pg_postmaster_start_time"),
        ("lenght(country) = 2", "spelling"),
    ],
)
def test_only_deterministic_expressions_over_one_row_pass(expression, cause):
    with pytest.raises(InputError) as refusal:
        check_expression(expression, "--filter")
    assert cause in refusal.value.message.removeprefix(f"--filter {expression!r}")


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("contry = 'UK'", "column 'contry'"),
        ("time < localtimestamp", "column 'localtimestamp'"),
        ("country", "not true or false"),
        ("country::int = 1", "cannot be evaluated"),
    ],
)
def test_errors_name_the_flag_the_cause_and_the_columns(expression, cause):
    with pytest.raises(InputError) as refusal:
        evaluate_condition(expression, ROWS, "--where")
    assert all(part in refusal.value.message for part in ("--where", cause, "'Unit Price', 'Country'"))
    assert evaluate_condition("country = 'UK'", ROWS, "--where").sum() == 1


def test_threads_do_not_see_each_others_rows():
    def matches(size):
        return evaluate_condition("n >= 0", pa.table({"n": range(size)}), "--where").sum()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(matches, range(1, 40))) == list(range(1, 40))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_in_another_time_zone_gets_the_same_answer():
    program = """
import os, pyarrow as pa
from qpfdb.store.expressions import evaluate_condition
def is_utc():
    return evaluate_condition("hour(to_timestamp(n)) = 0", pa.table({"n": [0]}), "--where").all()
assert is_utc()
if not os.fork():
    os._exit(0 if is_utc() else 1)
assert os.wait()[1] == 0 and is_utc()
"""
    subprocess.run([sys.executable, "-c", program], env={**os.environ, "TZ": "Asia/Tokyo"}, check=True, timeout=60)
