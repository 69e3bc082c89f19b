from random import Random

import pytest

import qpfdb
from tests import naive_answers as naive


def check(changes, before, after, compared, alpha="0.05"):
    """The sides are {segment: {key: basket}}, and `compared` has each (segment, items)."""
    p_values = {key: naive.change_p_value(before[key[0]], after[key[0]], key[1]) for key in compared}
    significant = naive.discoveries(p_values, alpha)
    rows = {(row.get("segment"), tuple(row["items"])): row for row in changes}
    assert {key for key, row in rows.items() if row["significant"]} == significant
    assert [row["significant"] for row in changes] == [place < len(significant) for place in range(len(rows))]
    for (segment, items), row in rows.items():
        assert row["p_value"] == pytest.approx(float(p_values[segment, items]))
        for side, prefix in ((before, "previous_"), (after, "")):
            support = naive.holding(side[segment].values(), items)
            assert row[prefix + "support"] == support
            assert row[prefix + "relative_support"] == support / max(len(side[segment]), 1)
        assert row["trend"] != "noise" if row["significant"] else row["trend"] not in ("collapsed", "emerged")
    return len(significant)


def patterns_of(*results):
    return {(row.get("segment"), tuple(row["items"])) for result in results for row in result}


@pytest.mark.parametrize("by", [None, "shop"])
def test_p_values_use_the_transactions_that_only_one_side_has(repo, by):
    significant = 0
    for seed in range(12):
        random = Random(seed)
        baskets = naive.random_baskets(random, 60, "abcd") + naive.random_baskets(random, 60, "cdef")
        shops = [random.choice("xy" if tid < 70 else "xyz") for tid in range(120)]
        dataset, sides, runs = repo.load(name=f"d{seed}", **naive.order_lines(baskets, shop=shops)), [], []
        # Apart, overlapping, one within the other, and the same.
        for first, last in [((1, 60), (61, 120)), ((1, 80), (41, 120)), ((1, 60), (1, 120)), ((1, 90), (1, 90))][
            seed % 4
        ]:
            screen = random.random() < 0.4
            period = {"max_period": 4, "min_ratio": 0.5} if seed % 3 == 0 else {}
            runs.append(dataset.mine(min_support="15%", start=first, end=last, screen_nulls=screen, by=by, **period))
            tids = [tid for tid in range(first - 1, last) if len(baskets[tid]) > screen]
            segments = "xyz" if by else [None]
            sides.append({each: {tid: baskets[tid] for tid in tids if each in (None, shops[tid])} for each in segments})
        changes = runs[1].changes(alpha=0.11)
        significant += check(changes, *sides, patterns_of(*(run.patterns() for run in runs)), "0.11")
        if by:
            # Only the correction for many tests depends on the other segments.
            def facts(rows):
                hidden = ("segment", "significant", "trend")
                return {row["pattern"]: [row[name] for name in row if name not in hidden] for row in rows}

            assert facts(row for row in changes if row["segment"] == "x") == facts(runs[1].changes(segment="x"))
    assert significant > 20


def test_random_splits_are_noise_and_a_planted_change_is_not(repo):
    random, splits = Random(1), 60
    baskets = naive.random_baskets(random, 1200, "abcdefgh")
    halves = {f"split{number}": random.sample(["x", "y"] * 600, 1200) for number in range(splits)}
    dataset, alarms, labelled = repo.load(**naive.order_lines(baskets, **halves)), 0, 0
    for name in halves:
        changes = dataset.mine(min_support="8%", by=name, max_length=3).changes(segment="x", against_segment="y")
        alarms += any(row["significant"] for row in changes)
        labelled += any(row["p_value"] < 0.05 for row in changes)
        assert {row["trend"] for row in changes if not row["significant"]} <= {"noise", "level"}
    # At a rate of 0.05, more than 7 alarms in 60 have a chance of 1%. Without the correction there are far more.
    assert alarms <= 7 and labelled > 24

    planted = [
        basket + ["p", "q"] * (random.random() < (0.12 if tid >= 600 else 0.03)) for tid, basket in enumerate(baskets)
    ]
    live = repo.load(planted, "planted").stream(
        run="r", window="sliding", window_size=600, pane_size=600, min_support="8%"
    )
    found = {row["pattern"]: row["trend"] for row in live.changes() if row["significant"]}
    assert {pattern: found.get(pattern) for pattern in ("p", "q", "p, q")} == dict.fromkeys(
        ("p", "q", "p, q"), "emerged"
    )


def test_sides_whose_segments_do_not_pair_up_are_refused(repo):
    shop = repo.load(**naive.order_lines([["a"], ["a"], ["b"]], shop=list("xyy"), till=list("122")))
    whole, by_shop, by_till = (shop.mine(min_support=1, by=by) for by in (None, "shop", "till"))
    for run, other, option in (
        (by_shop, whole, "segment"),
        (by_till, by_shop, "segment"),
        (whole, by_shop, "against_segment"),
    ):
        with pytest.raises(qpfdb.InputError, match=f"Choose one with {option}"):
            run.changes(against=other)
    assert (
        len(by_shop.changes(segment="x", against=whole))
        == len(whole.changes(against=by_shop, against_segment="x"))
        == 2
    )
    with pytest.raises(qpfdb.InputError, match="alpha '2' is not possible"):
        by_shop.changes(against=by_shop, alpha=2)
