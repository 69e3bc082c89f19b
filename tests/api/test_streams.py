import csv
import io
import os
from dataclasses import replace
from datetime import date
from itertools import groupby
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.streams import lookahead, maintenance, recent, runner, window_miner
from qpfdb.testing import long_case, oracle, random_case

SLIDING = {"window": "sliding", "window_size": 4, "pane_size": 2, "min_support": 2}


# With a decay of 0.01 a pane leaves after four snapshots.
MODEL_OPTIONS = {"damped": ("decay", (0.01, 0.1, "1/2", "90%")), "adaptive": ("max_drift", (0, 0.2, "1/3", 0.5, 0.7))}


def random_stream(seed, make_case, models=("landmark", "sliding"), **fixed):
    """A case and windows that the oracle accepts, and that give a modest number of snapshots."""
    random = Random(seed)
    while True:
        case = make_case(random.randrange(10**6), bounded=False)
        case = replace(case, criteria=case.criteria | fixed)
        size, unit, span = len(case.baskets), "", len(case.baskets)
        period = str(case.criteria.get("max_period", "")).lstrip("0123456789")
        if case.times and not isinstance(case.times[0], int) and random.random() < 0.7:
            seconds = (case.times[-1] - case.times[0]).total_seconds()
            units = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "mo": 2_600_000}
            unit = period if period in units else random.choice(list(units))
            span = int(seconds / units[unit])
        if span < 3 or size < 3:
            continue
        pane = random.randint(max(1, span // 30), max(1, span // 6))
        model = random.choice(models)
        width = random.randint(pane if model == "sliding" else 1, max(pane, span // 2))
        windows = {"window": model, "window_size": f"{width}{unit}", "pane_size": f"{pane}{unit}"}
        if model in MODEL_OPTIONS:
            windows[MODEL_OPTIONS[model][0]] = random.choice(MODEL_OPTIONS[model][1])
        if model == "damped" and str(case.criteria.get("min_support")).isdigit():
            shares = {"min_support": random.choice(("10%", 0.25, "1/2")), "min_count": random.choice((1, 1, 2))}
            case = replace(case, criteria=case.criteria | shares)
        try:
            return case, windows, oracle.stream(case.baskets, case.times, **windows, **case.criteria)
        except ValueError:
            continue


def assert_matches(repo, stored, run, expected):
    rows = repo.sql(
        "select first_tid, last_tid, transactions, min_count, drift from snapshots where run = ? order by snapshot",
        [run],
    )
    assert [tuple(row.values()) for row in rows] == [(*snapshot[:4], snapshot.drift) for snapshot in expected], run
    assert stored(repo, run) == {number: found.patterns for number, found in enumerate(expected, 1) if found.patterns}


def push_in_pieces(path, seed, case, windows, reopening, **options):
    random, done, numbers = Random(seed), 0, []
    repo = qpfdb.connect(path)
    live = repo.load([], f"d{seed}").stream(run=f"r{seed}", **windows, **case.criteria, **options)
    while done < len(case.baskets):
        stop = done + random.randint(1, 1 + len(case.baskets) // 2)
        numbers += [snapshot.snapshot for snapshot in live.push(case.data(done, stop), **case.inputs)]
        done = stop
        if random.random() < reopening:
            repo.close()
            repo = qpfdb.connect(path)
            live = repo.dataset(f"d{seed}").stream(run=f"r{seed}")
    assert numbers == list(range(1, len(numbers) + 1))
    return repo


@pytest.mark.parametrize(("models", "seeds"), [(("landmark", "sliding"), 40), (("damped", "adaptive"), 14)])
def test_the_stream_invariant(tmp_path, stored, models, seeds):
    for seed in range(seeds):
        case, windows, expected = random_stream(seed, random_case, models)
        miner = "qpf-growth" if seed % 5 == 0 else "eclat"
        with push_in_pieces(tmp_path / "s.duckdb", seed, case, windows, 0.3, miner=miner) as repo:
            assert_matches(repo, stored, f"r{seed}", expected)
    with qpfdb.connect(tmp_path / "s.duckdb") as repo:
        assert repo.check() == []


@pytest.fixture
def always_incremental(monkeypatch):
    """Makes small windows take the paths meant for large ones, and counts the tree's updates."""
    for name in ("MIN_PANES", "MIN_TRANSACTIONS_PER_PATTERN", "MIN_TRANSACTIONS"):
        monkeypatch.setattr(window_miner, name, 0)
    monkeypatch.setattr(lookahead, "MAX_WINDOWS", 0)
    monkeypatch.setattr(maintenance, "BLOCK_SUPPORT", 4)
    monkeypatch.setattr(maintenance, "TRACKED_SHARE", 0.6)
    monkeypatch.setattr(runner, "HELD_LANDMARK", 0)
    monkeypatch.setattr(recent, "_READ_AHEAD", 50)
    updates, advance = [], maintenance.PatternTree.advance
    monkeypatch.setattr(maintenance.PatternTree, "advance", lambda *given: updates.append(advance(*given)))
    return updates


def test_the_incremental_tree_is_exact(tmp_path, stored, always_incremental):
    for seed in range(36):
        support = ("4%", "15%", "30%", 25)[seed % 4]
        models = ("adaptive",) if seed % 9 == 8 else ("landmark", "sliding")
        case, windows, expected = random_stream(
            seed, long_case if seed % 3 else random_case, models, min_support=support
        )
        with push_in_pieces(tmp_path / "s.duckdb", seed, case, windows, 0.1) as repo:
            assert_matches(repo, stored, f"r{seed}", expected)
    assert len(always_incremental) > 80


@pytest.mark.parametrize("model", ["landmark", "sliding"])
def test_a_pattern_that_arrives_late_is_verified_against_the_history(repo, stored, always_incremental, model):
    random = Random(3)
    chances = [0.04 if tid < 400 else 0.6 for tid in range(700)]
    data = [
        [item for item in "ab" if random.random() < 0.6] + ["x", "y"] * (random.random() < chance) for chance in chances
    ]
    settings = {"window": model, "window_size": 300, "pane_size": 10, "min_support": "12%"}
    settings |= {"max_period": 6, "min_ratio": 0.5} if model == "landmark" else {}
    repo.load(data).stream(run="r", **settings)
    expected = oracle.stream(data, **settings)
    assert ("x", "y") in expected[-1].patterns.keys() - expected[0].patterns.keys()
    assert_matches(repo, stored, "r", expected)
    assert len(always_incremental) > 20


def test_periods_start_later_when_an_empty_pane_leaves(repo, stored, always_incremental):
    times = [date(2026, 1, day) for day in (1, *range(6, 22)) for _ in range(5)]
    data = [["a"]] * len(times)
    settings = {"window": "sliding", "window_size": "14d", "pane_size": "1d", "min_support": 40, "max_period": "3d"}
    repo.load(pa.table({"items": data, "time": times}), time="time").stream(run="r", **settings)
    assert_matches(repo, stored, "r", oracle.stream(data, times, **settings))


def test_an_explosion_just_under_the_threshold_falls_back_to_mining(repo, stored, always_incremental):
    wide = [str(item) for item in range(40)]
    data = [wide if tid % 20 == 7 else ["a", "b"] for tid in range(200)]
    live = repo.load(data).stream(run="r", window="sliding", window_size=100, pane_size=10, min_support=6)
    assert [snapshot.patterns for snapshot in live.snapshots()] == [3] * 11


def test_the_reference_streams(repo, shared):
    rows = list(csv.DictReader((shared / "expected/streams.csv").read_text().splitlines()))
    settings = ["window", "window_size", "pane_size", "min_support", "max_period", "min_ratio"]
    runs = groupby(rows, lambda row: (row["file"], row["screen_nulls"], *(row[name] or None for name in settings)))
    for number, ((file, screen, *values), expected) in enumerate(runs):
        options = dict(zip(settings, values, strict=True))
        repo.load_once(shared / "data" / file).stream(run=str(number), screen_nulls=screen == "true", **options)
        found = repo.sql(
            """select snapshot, s.first_tid, s.last_tid, count(*) as patterns, sum(support) as sum_support,
                sum(interesting_periods) as sum_interesting_periods
            from snapshots s join patterns using (run, snapshot) where run = ? group by all order by snapshot""",
            [str(number)],
        )
        for row, wanted in zip(found, expected, strict=True):
            assert {name: str(value or "") for name, value in row.items()} == {name: wanted[name] for name in row}
    assert number == 7


def test_changes_and_tids_stay_right_when_old_snapshots_go(repo):
    data = [list(basket) for basket in ["ab", "ab", "a", "c", "ac", "ac", "b", "bc", "a", "ab", "ab"]]
    shop = repo.load(data[:3])
    everything = shop.stream(run="all", **SLIDING, screen_nulls=True)
    shop.stream(run="one", **SLIDING, screen_nulls=True, keep=1).push(data[3:])
    assert [snapshot.snapshot for snapshot in everything.catch_up()] == [1, 2]
    query = """select pattern, status, support, previous_support from pattern_changes
        where run = ? and snapshot = 2 order by pattern"""
    expected = [("a", "continuing", 3, 4), ("a, b", "lost", None, 2), ("a, c", "continuing", 2, 2)]
    expected += [("b", "continuing", 2, 2), ("c", "continuing", 3, 2)]
    for run in ("all", "one"):
        assert [tuple(row.values()) for row in repo.sql(query, [run])] == expected
    assert [snapshot.snapshot for snapshot in repo.run("one").snapshots()] == [2]
    assert [row["tid"] for row in repo.sql("from pattern_tids('one', 2, ['a'])")] == [5, 6, 10]
    [checkpoint] = repo.sql("from checkpoints where run = 'one'")
    assert checkpoint == {"run": "one", "snapshot": 2, "first_tid": 3, "last_tid": 10, "pending_transactions": 1}
    assert len(repo.sql("from latest_patterns")) == 8


def test_empty_panes_have_snapshots(repo):
    sales = pa.table({"items": [["a"]] * 3, "time": [date(2026, 1, day) for day in (1, 2, 9)]})
    live = repo.load(sales, time="time").stream(
        run="r", window="sliding", window_size="2d", pane_size="2d", min_support=2
    )
    rows = [
        (row["first_tid"], row["patterns"], row["min_count"]) for row in repo.sql("from snapshots order by snapshot")
    ]
    assert rows == [(1, 1, 2), (None, 0, 1), (None, 0, 1), (None, 0, 1)]
    assert live.pending == 1


def test_resuming_refuses_other_settings_and_shows_the_difference(repo):
    shop = repo.load([["a"]] * 5)
    settings = SLIDING | {"min_support": "50%", "closed": True}
    shop.stream(run="r", **settings)
    shop.stream(run="r", min_support=0.5, miner="qpf-growth", keep=3, max_patterns=9)
    assert [tuple(row.values()) for row in repo.sql("select miner, keep from runs")] == [("qpf-growth", 3)]
    for other, message in (
        ({"min_support": 3}, "--min-support 50%, but now --min-support 3"),
        ({"pane_size": 1}, "--pane-size 2, but now --pane-size 1"),
        ({"screen_nulls": True}, "no --screen-nulls, but now --screen-nulls"),
        (SLIDING | {"min_support": "50%"}, "--closed, but now no --closed"),
    ):
        with pytest.raises(qpfdb.InputError) as refusal:
            shop.stream(run="r", **other)
        assert message in refusal.value.message


def test_a_refused_push_stores_nothing_and_the_stream_goes_on(repo):
    live = repo.load([]).stream(run="r", **SLIDING, max_patterns=3)
    live.push([["a", "b"]] * 5)
    with pytest.raises(qpfdb.InputError, match="needs dates"):
        live.push([["x"]] * 3, through="2026-01-01")
    assert (live.stored, live.pending) == (5, 1)
    assert [(snapshot.snapshot, snapshot.new) for snapshot in live.push([["c"]] * 3)] == [(2, 0), (3, 1)]
    assert repo.check() == []


def lines(start, stop):
    return "".join(f"i{tid} common\n" for tid in range(start, stop))


def test_a_file_is_stored_once_however_often_it_grows_or_moves(repo, tmp_path):
    path = tmp_path / "log.dat"
    for stop in (25, 25, 30):
        path.write_text(lines(0, stop))
        list(repo.stream("r", **SLIDING).feed(path))
    list(repo.stream("other", **SLIDING).feed(path))
    repo.stream("r").push([["pushed"]])
    moved = tmp_path / "moved.dat"
    moved.write_text(lines(0, 33))
    list(repo.stream("r").feed(moved))
    baskets = [row["items"][-1] for row in repo.sql("from transactions order by tid")]
    assert baskets == [*(f"i{tid}" for tid in range(30)), "pushed", "i30", "i31", "i32"]
    for changed in (lines(50, 60), lines(0, 31) + lines(0, 9)):
        moved.write_text(changed)
        with pytest.raises(qpfdb.InputError, match=r"no longer starts|then differs"):
            list(repo.stream("r").feed(moved))
    assert repo.stream("r").stored == 34


def test_a_loaded_file_is_not_streamed_again(repo, tmp_path):
    path = tmp_path / "log.dat"
    path.write_text(lines(0, 6))
    repo.load(path)
    path.write_text(lines(0, 8))
    assert [snapshot.last_tid for snapshot in repo.stream("r", **SLIDING).feed(path)] == [4, 6, 8]


def test_a_malformed_line_keeps_what_came_before_it(repo):
    live = repo.stream("r", **SLIDING)
    with pytest.raises(qpfdb.InputError, match="line 6"):
        list(live.feed(io.BytesIO(lines(0, 5).encode() + b"caf\xe9\nlater\n")))
    assert (live.stored, len(live.snapshots())) == (5, 1)
    assert [snapshot.snapshot for snapshot in live.feed(io.BytesIO(b"mended\n"))] == [2]


def test_following_a_file_holds_back_an_unfinished_line(repo, tmp_path):
    path = tmp_path / "log.dat"
    path.write_text(lines(0, 5) + "unfin")
    snapshots = repo.stream("r", **SLIDING).feed(path, follow=True)
    assert next(snapshots).last_tid == 4
    with path.open("a") as file:
        file.write("ished\n")
    assert next(snapshots).last_tid == 6
    assert [row["items"] for row in repo.sql("from transactions where tid = 6")] == [["unfinished"]]


def test_a_long_stream_leaves_the_memory_limit_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr("qpfdb.api.stream._TRIM_COMMITS", 1)
    with qpfdb.connect(tmp_path / "s.duckdb") as repo:
        repo.sql("set memory_limit = '3GB'")
        live = repo.load([]).stream(run="r", **SLIDING)
        for _ in range(8):
            live.push([["a"]])
        [row] = repo.sql("select current_setting('memory_limit') as memory")
        assert row["memory"] in ("2.6 GiB", "2.7 GiB")


def test_a_rotated_or_edited_copy_is_never_doubled(repo, tmp_path):
    log, old = tmp_path / "log.dat", tmp_path / "log.1.dat"
    log.write_text(lines(0, 30))
    live = repo.stream("r", **SLIDING)
    list(live.feed(log))
    old.write_text(lines(0, 25) + lines(90, 99))
    with pytest.raises(qpfdb.InputError, match="then differs"):
        list(live.feed(old))
    old.write_text(lines(0, 32))
    log.write_text(lines(0, 30) + lines(70, 75))
    with pytest.raises(qpfdb.InputError, match="then differs"):
        list(live.feed(old, log))
    log.write_text(lines(32, 40))
    for _ in range(2):
        list(live.feed(old, log))
        assert [row["items"][-1] for row in repo.sql("from transactions order by tid")] == [f"i{n}" for n in range(40)]


def test_following_a_file_that_is_rewritten_stops(repo, tmp_path):
    path = tmp_path / "log.dat"
    path.write_text(lines(0, 4))
    live = repo.stream("r", **SLIDING)
    snapshots = live.feed(path, follow=True)
    next(snapshots)
    path.write_text(lines(100, 110))
    with pytest.raises(qpfdb.InputError, match="rewritten"):
        next(snapshots)
    assert live.stored == 4


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs /dev/fd")
def test_a_pipe_named_by_its_path_is_read_once(repo):
    for take in (lambda path: repo.load(path, "d"), lambda path: list(repo.stream("r", **SLIDING).feed(path))):
        reading, writing = os.pipe()
        os.write(writing, lines(0, 3).encode())
        os.close(writing)
        take(f"/dev/fd/{reading}")
        os.close(reading)
    assert len(repo.dataset()) == 6


def test_input_options_are_remembered_one_by_one(repo):
    live = repo.stream("r", **SLIDING)
    live.push([["first"]])
    list(live.feed(io.BytesIO(b"a N\n"), ignore_item="N"))
    list(repo.stream("r").feed(io.BytesIO(b"b N\n"), encoding="utf-8"))
    assert {row["item"] for row in repo.sql("from tidlists")} == {"first", "a", "b"}
    assert repo.stream("unsaved", **SLIDING).stored == 3


def test_a_stray_date_is_refused_before_it_is_stored(repo):
    live = repo.stream("r", window="sliding", window_size="2h", pane_size="1h", min_support=1)
    with pytest.raises(qpfdb.LimitError, match="2062"):
        live.push(pa.table({"items": [["a"]] * 2, "time": [date(2026, 1, 1), date(2062, 1, 1)]}), time="time")
    assert live.stored == 0
