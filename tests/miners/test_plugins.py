from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import qpfdb
from qpfdb.core import plugins
from qpfdb.measures import parse_count
from qpfdb.miners import Option, PatternBatch, Ragged
from qpfdb.miners.eclat import Eclat

BASKETS = [["a", "b"], ["a", "b"], ["a", "c"], ["b", "d"], ["d"]]
A, B, C, D = range(4)


class Yields:
    def __init__(self, *batches):
        self.batches = batches

    def mine(self, source, criteria):
        assert source.names.to_pylist() == ["a", "b", "c", "d"]
        for batch in self.batches:
            if isinstance(batch, BaseException):
                raise batch
            yield PatternBatch.of(batch) if isinstance(batch, list) else batch


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([[([A], 3)], RuntimeError("out of ideas")], "RuntimeError: out of ideas"),
        ([SystemExit(3)], "SystemExit"),
        ([[([A, B], 3)]], r"\['a', 'b'\] the support 3, but it is 2"),
        ([[([B, D], 1)]], "the minimum is 2"),
        ([[([A, B], 2), ([B, A], 2)]], "same pattern twice"),
        ([[([A], 3)], [([A], 3)]], "same pattern twice"),
        ([[([4], 2)]], "unknown or not frequent"),
        ([[([-1], 2)]], "unknown or not frequent"),
        ([[([C], 1)]], "unknown or not frequent"),
        ([[([], 5)]], "empty or repeats"),
        ([[([A, A], 3)]], "empty or repeats"),
        (["nonsense"], "not a PatternBatch"),
        ([PatternBatch([[A]], np.array([3]))], "not a PatternBatch"),
        ([PatternBatch(Ragged.of([[A]]), np.array([3, 3]))], "do not fit"),
        ([PatternBatch(Ragged(np.array([0, 1]), np.array([0.0])), np.array([3]))], "do not fit"),
    ],
)
def test_a_faulty_miner_is_named_with_its_fault(batches, message):
    with pytest.raises(qpfdb.MinerError, match=f"Yields .*{message}"):
        qpfdb.mine(BASKETS, miner=Yields(*batches), min_support=2)


def test_a_miner_may_yield_empty_batches_and_unordered_items():
    found = qpfdb.mine(BASKETS, miner=Yields([], [([B, A], 2)]), min_support=2)
    assert found.to_pylist() == [{"items": ["a", "b"], "support": 2}]


def test_ctrl_c_in_a_miner_is_no_fault():
    with pytest.raises(KeyboardInterrupt):
        qpfdb.mine(BASKETS, miner=Yields(KeyboardInterrupt()), min_support=2)


@pytest.mark.parametrize(("choice", "message"), [("apriori", "eclat.*qpf-growth"), (object, "not a miner")])
def test_what_is_no_miner_is_refused(choice, message):
    with pytest.raises(qpfdb.InputError, match=message):
        qpfdb.mine(BASKETS, miner=choice, min_support=2)


def test_a_resumed_stream_takes_the_options_of_its_own_miner(cli, monkeypatch):
    efforts = []

    class Tuned(Eclat):
        options = (Option("effort", "how hard to try", parse_count, default=1),)

        def __init__(self, effort):
            super().__init__()
            efforts.append(effort)

    installed = plugins.entry_points
    monkeypatch.setattr(plugins, "package_of", lambda entry: "tuning")
    extra = {"tuned": SimpleNamespace(load=lambda: Tuned)}
    monkeypatch.setattr(
        plugins, "entry_points", cache(lambda group: installed(group) | (extra if "miners" in group else {}))
    )
    with qpfdb.connect("s.duckdb") as repo:
        repo.load(BASKETS)
    window = ["--window", "landmark", "--window-size", 2, "--pane-size", 1, "--min-support", 2]
    cli("stream", "s.duckdb", "--run", "r", *window, "--miner", "tuned", "--effort", 7)
    cli("stream", "s.duckdb", "--run", "r", "--effort", 9)
    efforts.clear()
    cli("stream", "s.duckdb", "--run", "r")
    assert efforts == [9]
    assert "effort" in cli("stream", "s.duckdb", "--run", "other", *window, "--effort", 9, status=2).err
    assert "--efort" in cli("stream", "s.duckdb", "--run", "r", "--efort", 9, status=2).err


def test_a_miner_has_options_that_a_stream_remembers(repo):
    seen = []

    class Tuned(Eclat):
        options = (Option("effort", "how hard to try", parse_count, default=1),)

        def __init__(self, effort):
            super().__init__()
            seen.append(effort)

    repo.load(BASKETS).stream(
        run="r", window="landmark", window_size=5, pane_size=1, min_support=2, miner=Tuned, effort=7
    )
    assert len(repo.stream("r", miner=Tuned).push([["a"]])) == 1
    repo.stream("r", miner=Tuned, effort="9").push([["a"]])
    assert len(qpfdb.mine(BASKETS, miner=Tuned, min_support=2)) == 4
    assert seen == [7, 7, 9, 1]
    with pytest.raises(qpfdb.InputError, match="effort 'much' is not possible"):
        qpfdb.mine(BASKETS, miner=Tuned, min_support=2, effort="much")
