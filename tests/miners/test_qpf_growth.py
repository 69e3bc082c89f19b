import pytest

import qpfdb
from qpfdb.miners.qpf_growth import tree_bytes
from qpfdb.testing import Case, check_case


def size_of_tree(rows, **criteria):
    sizes = []

    class Sizer:
        def mine(self, source, criteria):
            sizes.append(tree_bytes(source, criteria))
            return []

    qpfdb.mine([list(row) for row in rows.split("/")], miner=Sizer, **criteria)
    return sizes[0]


def test_the_tree_shares_prefixes_and_holds_only_potential_items():
    def size(nodes, items):
        return 8 * (nodes + 1) + 8 * (items + 1) + 4 * 6

    rows = "ab/abc/ab/a/ab/acd"
    assert size_of_tree(rows, min_support=1) == size(nodes=5, items=4)
    assert size_of_tree(rows, min_support=2) == size(nodes=4, items=3)
    assert size_of_tree(rows, min_support=2, max_period=1, min_ratio=0.5) == size(nodes=2, items=2)


def test_a_pattern_whose_scan_stops_early_is_still_grown():
    # ab has many long periods at first, so it fails; abc has only the regular stretch, so it passes.
    rows = ["ab", "a", "b", "c", "c", "c"] * 400 + ["abc"] * 200
    case = Case([list(row) for row in rows], None, {"min_support": 100, "max_period": 1, "min_ratio": 0.9})
    assert list(case.expected()) == [("a", "b", "c"), ("a", "c"), ("b", "c")]
    check_case(case, "qpf-growth")
    rows = ["ab", "a", "b", "c", "ac", "bc"] * 400 + ["abc"] * 200 + ["ab", "ac", "bc", "", "", ""] * 100
    for ratio in (0.3, 0.6, 0.66):
        criteria = {"min_support": 100, "max_period": 1, "min_ratio": ratio}
        check_case(Case([list(row) for row in rows], None, criteria), "qpf-growth")


def test_too_many_occurrences_are_refused(monkeypatch):
    monkeypatch.setattr("qpfdb.miners.qpf_growth._MAX_OCCURRENCES", 2)
    with pytest.raises(qpfdb.LimitError, match="default miner"):
        qpfdb.mine([["a", "b", "c"]], miner="qpf-growth", min_support=1)
