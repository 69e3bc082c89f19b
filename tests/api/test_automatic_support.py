import logging
from pathlib import Path
from random import Random

import pytest

import qpfdb
from tests import naive_answers as naive


@pytest.mark.parametrize("seed", range(6))
def test_it_is_the_lowest_count_with_at_most_a_thousand_itemsets(repo, caplog, seed):
    baskets = naive.random_baskets(Random(seed), (5, 40, 120)[seed % 3], "abcdefghijkl")
    shops = ["x", "x", "y", "y", "y"] * 24
    dataset = repo.load(**naive.order_lines(baskets, shop=shops))
    parts = [[basket for basket, own in zip(baskets, shops, strict=False) if own == shop] for shop in "xy"]
    for options, segments in (
        ({}, [baskets]),
        ({"by": "shop"}, parts),
        ({"where": "shop = 'y'", "closed": True}, parts[1:]),
        ({"start": 3, "max_period": 2, "min_ratio": 0}, [baskets[2:]]),
    ):
        count = naive.automatic_support(*segments)
        with caplog.at_level(logging.INFO, "qpfdb"):
            run = dataset.mine(**options)
        assert run.criteria["min_support"] == str(count) and f"min_support is {count}:" in caplog.messages[-1]
        assert len(run.patterns()) == len(dataset.mine(min_support=count, **options).patterns())
    assert len(qpfdb.mine(baskets)) == len(qpfdb.mine(baskets, min_support=naive.automatic_support(baskets))) > 0


def test_huge_baskets_do_not_explode_it():
    assert len(qpfdb.mine([list(range(80))] * 3 + [[1, 2]])) == 3


def test_only_a_batch_run_without_any_threshold_gets_it(cli):
    Path("shop.dat").write_text("a b\na b\nc\n")
    done = cli("mine", "s.duckdb", "shop.dat")
    assert "--min-support is 2" in done.err and "3 frequent patterns" in done.out
    stream = "stream s.duckdb --run live --window sliding --window-size 2 --pane-size 1"
    for line in (stream, "mine s.duckdb --max-period 2", "mine s.duckdb --min-count 3"):
        assert "Give --min-support" in cli(*line.split(), status=2).err
        cli(*line.split(), "--min-support", 1)
