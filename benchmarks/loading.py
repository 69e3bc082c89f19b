"""Loading ten million order lines, beside DuckDB reading and grouping the same columns of the CSV into a table."""

import duckdb
import numpy as np
import pyarrow as pa

from benchmarks import common

LINES = 10_000_000
PLAIN_ROWS = """select 'INV' || tid as invoice, 'product ' || item as product,
    timestamp '2025-01-01' + to_seconds(tid * 30) as sold from lines"""
PLAIN_GROUP = "select invoice, min(sold) as sold, list(product) as items from read_csv('{}') group by invoice"
PLAIN_OPTIONS = ["--transaction", "invoice", "--item", "product", "--time", "sold"]
# One line in fifty is a return, and one order in five has no customer.
SHOP_ROWS = """select 'INV' || tid as invoice, 'product ' || item as product,
    timestamp '2025-01-01' + to_seconds(tid * 30) as sold,
    if(hash(tid, item) % 50 = 0, -1, 1 + hash(item, tid) % 12)::integer as quantity,
    ((25 + hash(item) % 2000) / 100)::decimal(9, 2) as price,
    if(tid % 5 > 0, 10000 + hash(tid) % 50000, null) as customer,
    'country ' || hash(tid) % 40 as country from lines"""
SHOP_GROUP = """select invoice, min(sold) as sold, any_value(customer) as customer, any_value(country) as country,
    list(product) as items, list(quantity) as quantities, list(quantity * price) as "values"
    from read_csv('{}') group by invoice"""
SHOP_OPTIONS = [*PLAIN_OPTIONS, "--price", "price", "--attribute", "customer", "--attribute", "country"]
CASES = [
    ("in order", PLAIN_ROWS, "", PLAIN_GROUP, PLAIN_OPTIONS),
    ("every cell quoted", PLAIN_ROWS, ", force_quote *", PLAIN_GROUP, PLAIN_OPTIONS),
    ("rows shuffled", f"{PLAIN_ROWS} order by hash(tid, item)", "", PLAIN_GROUP, PLAIN_OPTIONS),
    ("with quantities, prices and two attributes", SHOP_ROWS, "", SHOP_GROUP, SHOP_OPTIONS),
]


def write_orders(path, rows, csv_options, count=LINES):
    baskets = common.generated(count // 9)
    lines = pa.table({"tid": baskets.row_numbers()[:count].astype(np.int64), "item": baskets.values[:count]})
    with duckdb.connect() as connection:
        connection.register("lines", lines)
        connection.execute(f"copy ({rows}) to '{path}' (header {csv_options})")


def group(query, path, store):
    with duckdb.connect(store) as connection:
        connection.execute(f"create table baskets as {query.format(path)}")


def main():
    results = []
    for name, rows, csv_options, query, options in CASES:
        with common.folder() as folder:
            path = folder / "orders.csv"
            write_orders(path, rows, csv_options)
            peer = min(common.seconds(lambda: group(query, path, folder / f"peer{n}.duckdb")) for n in range(2))  # noqa: B023
            seconds, megabytes = min(
                common.measured_command("load", folder / f"{number}.duckdb", path, *options) for number in range(2)
            )
        results.append([name, f"{peer:.1f}", f"{seconds:.1f}", common.times(seconds / peer), round(megabytes)])
    common.table("Ten million order lines, seconds", ["CSV", "DuckDB", "`qpfdb load`", "Ratio", "Peak MB"], results)
