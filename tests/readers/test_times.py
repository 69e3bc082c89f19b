from datetime import datetime

import pandas as pd
import pytest

from qpfdb.core.errors import LimitError
from qpfdb.ingest.readers import feed, read


@pytest.fixture
def times(load):
    def times(*values, **options):
        text = "order;time;item\n" + "".join(f"{key};{value};a\n" for key, value in enumerate(values))
        return [time for _, time, _ in load(text, **options)]

    return times


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25 14:05",
        "2024-03-25T14:05:00.000Z",
        "2024-03-25T14:05:00+09:00",
        "2024/3/25 14:05",
        "25/03/2024 14:05",
        "25.03.2024, 14:05:00",
        "3/25/24 2:05 PM",
        "25-Mar-24 14:05",
        "Mon, 25 March 2024 14:05:00 GMT",
        "March 25th, 2024 2:05 p.m.",
    ],
)
def test_spellings_give_the_wall_clock_time(times, text):
    assert times(text) == ["2024-03-25 14:05:00"]


@pytest.mark.parametrize(
    ("text", "date_format"),
    [
        ("01/02/2024", "%d/%m/%Y"),
        ("01.02.24", "%d/%m/%Y"),
        ("02/01/24", "%m/%d/%y"),
        ("20240201", "%Y%m%d"),
        ("45323", "excel"),
        ("1706745600", "unix"),
        ("1706745600000", "unix-ms"),
    ],
)
def test_date_format(times, text, date_format):
    assert times(text, date_format=date_format) == ["2024-02-01 00:00:00"]


def test_a_later_date_settles_the_order(times, monkeypatch):
    monkeypatch.setattr("qpfdb.ingest.readers.lines.CHUNK_BYTES", 64)
    assert times(*["01/02/2024"] * 300, "13/02/2024")[0] == "2024-02-01 00:00:00"
    assert times(*["01/02/2024"] * 300, "02/13/2024")[0] == "2024-01-02 00:00:00"


def test_integer_times_are_ordered_stably(load):
    assert load("5 a\n-2 b\n5 c\n-2 d\n", "a.txt", format="temporal") == [
        (-2, ["b"]),
        (-2, ["d"]),
        (5, ["a"]),
        (5, ["c"]),
    ]


@pytest.mark.parametrize("day", ["2024-03-01", "2024-03-01 00:00:00.000"])
def test_date_and_time_in_two_columns(load, day):
    text = f"Time,Ship Date,Order Date,Order,Item\n9:05,2024-03-04,{day},1,a\n"
    assert load(text) == [("1", "2024-03-01 09:05:00", ["a"])]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/01/2024", "01/02/2024"], "line 3: the date could be 2024-02-01 or 2024-01-02.*--date-format"),
        (["30/10/16"], "2016-10-30 or 2030-10-16"),
        (["13/01/2024", "01/14/2024"], "line 3: '01/14/2024' has day and month in another order"),
        (["2024-02-28", "2024-02-30"], "line 3: '2024-02-30' is not a date"),
        (["2024-02-28 25:00"], "is not a date"),
        (["2024-02-28 13:00 PM"], "is not a date"),
        (["2024-02-28 10:00+25:00"], "is not a date"),
        (["20240228"], "could be a date or a plain number"),
        (["1", "2024-02-28"], "line 3.*not a whole number"),
    ],
)
def test_bad_times(refused, times, values, message):
    with refused(message):
        times(*values)


@pytest.mark.parametrize("value", [2**61 + 1, -(2**63), 10**30])
def test_integer_times_have_a_limit(times, value):
    assert times(2**61) == [2**61]
    with pytest.raises(LimitError, match="line 3"):
        times(1, value)


@pytest.mark.parametrize("source", ["text", "feed", "format", "zone", "objects"])
def test_times_with_offsets_are_ordered_by_instant(save, source):
    written = ["2024-10-27T02:50:00+02:00", "2024-10-27T02:10:00+01:00", "2024-10-27T02:55:00+02:00"]
    frame = pd.DataFrame({"order": [1, 2, 2], "item": "a", "time": written})
    path = save(frame.to_csv(index=False))
    if source == "zone":
        frame["time"] = pd.to_datetime(written, utc=True).tz_convert("Europe/Paris")
    elif source == "objects":
        frame["time"] = pd.Series(map(datetime.fromisoformat, written), dtype=object)
    options = {"date_format": "%Y-%m-%dT%H:%M:%S%z"} if source == "format" else {}
    data = frame if source in ("zone", "objects") else path
    parts = list(feed(path, {})) if source == "feed" else [read(data, options).transactions]
    found = [
        (str(time.astype("M8[us]"))[11:16], offset)
        for p in parts
        for time, offset in zip(p.times, p.utc_offsets, strict=True)
    ]
    assert found == [("02:50", 7200), ("02:55", 7200)]


def test_the_wall_clock_may_go_back(save):
    text = "order,item,time\n2,a,2024-11-03 01:10-0500\n1,a,2024-11-03 01:50-04\n3,a,2024-11-03 12:00 +05:30\n"
    found = read(save(text), {}).transactions
    assert found.labels.to_pylist() == ["1", "2", "3"]
    assert found.utc_offsets.tolist() == [-14_400, -18_000, 19_800] and found.times[1] < found.times[0]


def test_times_with_and_without_offsets_are_refused(refused, times):
    with refused("line 3: times with and without an offset"):
        times("2024-03-01 10:00Z", "2024-03-01 11:00")


def test_a_transaction_may_pass_midnight(load):
    assert len(load("order,item,time\n1,a,2024-03-01 23:58\n1,b,2024-03-02 00:03\n")) == 1
