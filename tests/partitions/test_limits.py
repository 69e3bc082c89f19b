"""The limit of work, progress, and the settings that a refused or empty run names, as for a whole window."""

import re
from itertools import groupby

import pyarrow as pa
import pytest

import qpfdb
from qpfdb.core.progress import listening
from qpfdb.miners import work
from qpfdb.partitions import attempts, budget
from qpfdb.partitions.workspace import Workspace
from qpfdb.runs import partitioned
from tests.miners.test_work import dense, small_steps  # noqa: F401
from tests.partitions.test_results import sparse

DENSE = dense(24, 300, 0.7)


@pytest.fixture
def root_by_root(monkeypatch):
    """No window fits, and each root has a partition."""
    monkeypatch.setattr(budget, "room", lambda: 100_000)
    monkeypatch.setattr(Workspace, "room", 10**9)
    monkeypatch.setattr(
        "qpfdb.partitions.planning.packed", lambda costs, space: [(at, at + 1) for at in range(len(costs))]
    )


@pytest.fixture
def steps(monkeypatch):
    """The work of every step that a partition's search makes."""
    made, count = [], attempts._Meter.count
    monkeypatch.setattr(attempts._Meter, "count", lambda self, steps: made.append(steps) or count(self, steps))
    monkeypatch.setattr("qpfdb.runs.refusals._remedies", lambda *_: [])
    return made


def rows(table):
    return table.set_column(0, "items", pa.array(map(str, table["items"].to_pylist()))).sort_by("items")


@pytest.mark.parametrize(
    ("criteria", "threads"),
    [({}, 1), ({"closed": True}, 2), ({"max_period": 6, "min_ratio": 0.7}, 2), ({"min_lift": 1.03}, 1)],
)
def test_a_search_that_was_put_off_loses_and_repeats_nothing(small_steps, request, monkeypatch, criteria, threads):  # noqa: F811
    monkeypatch.setattr("qpfdb.miners.eclat_tasks._STEP_WORK", 20_000)
    monkeypatch.setattr("qpfdb.counting.workers.SMALL_WORK", 0)
    monkeypatch.setattr("qpfdb.miners.gating._PIECE_ENTRIES", 2_000)
    monkeypatch.setattr(work, "_FIRST_ESTIMATE", 24 * 70_000)
    monkeypatch.setattr(work, "_STEPS_PER_OCCURRENCE", 0)
    monkeypatch.setattr(attempts, "_LONG", 0)
    options = {"min_support": 55, "max_work": 10**9, "threads": threads, **criteria}
    whole, done, resume = qpfdb.mine(DENSE, **options), [], attempts.Attempt.steps
    request.getfixturevalue("root_by_root")
    monkeypatch.setattr(attempts.Attempt, "steps", lambda self, count: done.append(self.done) or resume(self, count))
    assert rows(qpfdb.mine(DENSE, **options)) == rows(whole)
    assert len(whole) > 500 and sum(map(bool, done)) > 3


@pytest.mark.parametrize("criteria", [{}, {"top": 10**6}, {"min_all_confidence": 0.01}, {"by": "till"}])
def test_the_limit_of_work_holds_for_all_partitions_together(small_steps, root_by_root, steps, monkeypatch, criteria):  # noqa: F811
    monkeypatch.setattr(work, "_FIRST_ESTIMATE", 10**15)
    data = pa.table({"items": [list(map(str, each)) for each in DENSE * 4], "till": [*"abcd"] * 300})
    options = {"min_support": "15%", "attribute": "till", "threads": 1, **criteria}
    if "by" in criteria:
        monkeypatch.setattr(Workspace, "room", 200_000)
    found, total = qpfdb.mine(data, max_work=10**9, **options), sum(steps)
    assert len(qpfdb.mine(data, max_work=total // 1000 + 1, **options)) == len(found)
    steps.clear()
    with pytest.raises(qpfdb.LimitError, match=r"steps \(max_work\)"):
        qpfdb.mine(data, max_work=total // 2000, **options)
    assert "top" in criteria or sum(steps[:-1]) <= total // 2


def test_a_search_far_past_the_limit_is_refused_early_though_no_partition_is(small_steps, root_by_root, steps):  # noqa: F811
    options = {"min_support": 12, "min_length": 20, "threads": 1}
    qpfdb.mine(DENSE, max_work=10**9, **options)
    limit = sum(steps) // 3
    steps.clear()
    with pytest.raises(qpfdb.LimitError, match=r"\(max_work\), and probably over"):
        qpfdb.mine(DENSE, max_work=limit // 1000, **options)
    assert sum(steps) < limit / 4


def test_progress_rises_within_partitions(small_steps, root_by_root):  # noqa: F811
    heard = []
    with listening(lambda text, share: heard.append((text, share))):
        qpfdb.mine(DENSE, min_support=12, maximal=True, max_work=10**9, threads=1)
    phases = [(text, [share for _, share in own]) for text, own in groupby(heard, lambda pair: pair[0])]
    [shares] = [shares for text, shares in phases if text == "Mining long partitions"]
    assert len(shares) > 100 and 0.25 < shares[len(shares) // 2] < 0.75 and shares[-1] == pytest.approx(1)


def test_a_refusal_names_a_support_that_fits_from_one_copy(repo, squeeze, monkeypatch):
    copies, spill = [], partitioned.spill
    monkeypatch.setattr(partitioned, "spill", lambda *arguments: copies.append(1) or spill(*arguments))
    sales = repo.load(baskets := dense(14, 400, 0.6))
    squeeze(baskets)
    with pytest.raises(qpfdb.LimitError) as refusal:
        sales.mine(min_support=2, max_patterns=500)
    assert len(copies) == 1 and squeeze.seen["plans"] > 2
    support = int(re.search(r"It fits with min_support (\d+)\.", str(refusal.value))[1])
    assert 20 < len(sales.mine(min_support=support, max_patterns=500).patterns()) <= 500


@pytest.mark.parametrize(
    "criteria",
    [
        {"min_support": 390},
        {"min_support": 100, "min_length": 2, "by": "till"},
        {"min_support": 5, "max_period": 1},
        {"min_support": 30, "min_lift": 50},
    ],
)
def test_an_empty_run_names_a_setting_that_finds_something(repo, squeeze, criteria):
    baskets = sparse()
    sales = repo.load(pa.table({"items": baskets, "till": [*"ab"] * 200}), attribute="till")
    squeeze(baskets)
    run = sales.mine(**criteria)
    plans = squeeze.seen["plans"]
    name, value = re.search(r"To find some, mine with --([\w-]+) ([\d.]*\d)", run.advice()).groups()
    assert not len(run.patterns()) and squeeze.seen["plans"] > plans
    assert len(sales.mine(**criteria | {name.replace("-", "_"): value}).patterns())
