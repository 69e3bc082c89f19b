"""Times with an offset: short ticks count elapsed time, and days go by the wall clock."""

from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pyarrow as pa
import pytest

from qpfdb.testing import oracle


def written(instants, offsets):
    texts = [
        each.astimezone(timezone(timedelta(hours=hours))).isoformat()
        for each, hours in zip(instants, offsets, strict=True)
    ]
    return [datetime.fromisoformat(text).replace(tzinfo=None) for text in texts], texts


@pytest.mark.parametrize("unit", ["h", "d"])
def test_batch_runs_and_streams_across_changes_of_the_clock(repo, stored, unit):
    for seed in range(8):
        random = Random(seed)
        step = timedelta(minutes=25 if unit == "h" else 400)
        instants = [
            datetime(2026, 10, 24, 20, tzinfo=UTC) + step * number for number in sorted(random.sample(range(60), 40))
        ]
        offsets = [(2, 1, -9, 2)[number // 10] for number in range(40)]
        wall, texts = written(instants, offsets)
        baskets = [[item for item in "abc" if random.random() < 0.6] for _ in texts]
        # The same ticks, on a clock that needs no offsets.
        elapsed = [each.replace(tzinfo=None) + timedelta(hours=offsets[0]) for each in instants]
        clock = elapsed if unit == "h" else [max(wall[: row + 1]) for row in range(40)]
        criteria = {"min_support": 2, "max_period": f"2{unit}", "min_ratio": 0, "skip_idle": seed % 2 == 1}
        windows = {"window": ("sliding", "landmark")[seed // 4], "window_size": f"4{unit}", "pane_size": f"1{unit}"}
        table = pa.table({"items": pa.array(baskets, pa.list_(pa.string())), "time": texts})
        live = repo.load([], f"d{seed}").stream(run=f"s{seed}", **windows, **criteria)
        for start in range(0, 40, 7):
            live = live if start % 2 else repo.stream(live.name)
            live.push(table[start : start + 7], time="time")
        expected = oracle.stream(baskets, clock, **windows, **criteria)
        assert stored(repo, live.name) == {
            number: each.patterns for number, each in enumerate(expected, 1) if each.patterns
        }
        run = repo.dataset(f"d{seed}").mine(**criteria)
        assert stored(repo, run.name)[1] == oracle.mine(baskets, clock, **criteria)
        shown = repo.sql("select time from transactions where dataset = ? order by tid", [f"d{seed}"])
        assert [row["time"] for row in shown] == wall
    assert repo.check() == []


def test_an_hour_that_the_clocks_skip_is_no_gap(repo, shared):
    run = repo.load(shared / "inputs/clocks_forward.csv").mine(min_support=2, max_period="1h")
    assert [(row["periodic_ratio"], row["periodicity"]) for row in run.patterns(contains="tea").head(1)] == [(1, 1)]
