"""The views' cost must follow the rows that they give, whatever else the store holds."""

import re
from random import Random

import pyarrow as pa


def test_a_run_with_many_segments_does_not_pair_each_pattern_of_a_stream_with_each_snapshot(repo):
    random = Random(0)
    orders = pa.table({"items": [random.sample(range(40), 3) for _ in range(3000)], "customer": range(3000)})
    sales = repo.load(orders, attribute="customer")
    sales.mine(min_support=2, by="customer")
    sales.stream(
        run="s", window="sliding", window_size=300, pane_size=30, min_support=3, max_period=100, season_length=2
    )
    for view in ("patterns", "pattern_items", "pattern_changes", "pattern_seasons", "pattern_measures"):
        query = f"from {view} where run = 's'"
        [row] = repo.sql(f"explain (analyze, format json) {query}")
        counts = re.findall(r'"(?:operator_cardinality|intermediate_rows)": (\d+)', row["explain_value"])
        assert max(map(int, counts)) <= 2 * len(repo.sql(query)), view
