from collections import Counter
from random import Random

import pytest

from qpfdb.partitions import budget, planning, search
from qpfdb.partitions.workspace import Workspace


class Squeeze:
    """Leaves so little room that a case is read in several stretches and mined in partitions."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self.seen = monkeypatch, Counter()

        def plan(*arguments):
            made = planning.plan(*arguments)
            self.seen.update(plans=1, heads=made.head, both=made.head and len(made.ranges) > 1)
            self.seen.update(several=len(made.ranges) - made.head > 1)
            return made

        monkeypatch.setattr(search, "plan", plan)

    def __call__(self, baskets, seed=0, share=0.7):
        random, size = Random(seed), budget.bytes_to_mine(len(baskets), sum(len(set(each)) for each in baskets))
        self._monkeypatch.setattr(budget, "room", lambda: int(size * share))
        # In such small data each root has most of the transactions, so a partition may be the larger.
        self._monkeypatch.setattr(Workspace, "room", int(size * random.choice((0.5, 0.7, 1, 1, 2))))
        self._monkeypatch.setattr(planning, "_PAIRED_ITEMS", random.choice((0, 3, 2048)))


@pytest.fixture
def squeeze(monkeypatch):
    return Squeeze(monkeypatch)


@pytest.fixture(autouse=True)
def nothing_is_left(tmp_path, monkeypatch):
    """The temporary folder is the test's own, and must end without partitions."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield
    assert not list(tmp_path.rglob("qpfdb-partitions-*"))
