"""Writes examples/orders.csv, four weeks of the demo's synthetic shop as a till would export them.

Run it with `python -m tests.sample_orders`.
"""

from pathlib import Path
from random import Random

from qpfdb.cli.demo import synthetic_orders

PATH = Path(__file__).parents[1] / "examples" / "orders.csv"
ORDERS, RETURN_EVERY = 28 * 40, 100


def export():
    lines, chance = synthetic_orders().to_pylist(), Random(0).random
    codes = {product: f"P{101 + place}" for place, product in enumerate(sorted({line["product"] for line in lines}))}
    rows = ["Invoice,Date,SKU,Description,Quantity,Price"]
    for line in lines:
        if (number := int(line["order"].removeprefix("SYN-"))) > ORDERS:
            break
        quantity = (1 + int(3 * chance())) * (1 if number % RETURN_EVERY else -1)
        product, sold = line["product"], f"{line['sold']:%Y-%m-%d %H:%M}"
        rows.append(f"{5000 + number},{sold},{codes[product]},{product.capitalize()},{quantity},{line['price']}")
    return "\n".join([*rows, ""])


if __name__ == "__main__":
    PATH.write_text(export(), "utf-8", newline="\n")
