"""Loading ten million order lines, beside DuckDB reading and grouping the same CSV into a table."""

import duckdb
import numpy as np
import pyarrow as pa

from benchmarks import common

LINES = 10_000_000
GROUP = """create table baskets as select invoice, min(sold) as sold, list(product) as items
    from read_csv('{}') group by invoice"""


def write_orders(path, options, order):
    baskets = common.generated(LINES // 9)
    lines = pa.table({"tid": baskets.row_numbers()[:LINES].astype(np.int64), "item": baskets.values[:LINES]})
    rows = """select 'INV' || tid as invoice, 'product ' || item as product,
        timestamp '2025-01-01' + to_seconds(tid * 30) as sold from lines"""
    with duckdb.connect() as connection:
        connection.register("lines", lines)
        connection.execute(f"copy ({rows} {order}) to '{path}' (header {options})")


def group(path, store):
    with duckdb.connect(store) as connection:
        connection.execute(GROUP.format(path))


def main():
    rows = []
    for name, options, order in (
        ("in order", "", ""),
        ("every cell quoted", ", force_quote *", ""),
        ("rows shuffled", "", "order by hash(tid, item)"),
    ):
        with common.folder() as folder:
            path = folder / "orders.csv"
            write_orders(path, options, order)
            peer = min(common.seconds(lambda: group(path, folder / f"peer{number}.duckdb")) for number in range(2))  # noqa: B023
            columns = ["--transaction", "invoice", "--item", "product", "--time", "sold"]
            seconds, megabytes = min(
                common.measured_command("load", folder / f"{number}.duckdb", path, *columns) for number in range(2)
            )
        rows.append([name, f"{peer:.1f}", f"{seconds:.1f}", common.times(seconds / peer), round(megabytes)])
    common.table("Ten million order lines, seconds", ["CSV", "DuckDB", "`qpfdb load`", "Ratio", "Peak MB"], rows)
