"""What a file three days late costs beside an ordinary night, with one year of history and with ten."""

import shutil
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.csv

import qpfdb
from benchmarks.common import folder, generated, ms, seconds, table, times

ORDERS_A_DAY, ROUNDS = 200, 5
FIRST_DAY = date(2010, 1, 1)
WINDOWS = {"window": "sliding", "window_size": "28d", "pane_size": "1d", "min_support": "1%"}


def order_lines(days):
    baskets = generated(days * ORDERS_A_DAY)
    orders = baskets.row_numbers()
    sold = np.datetime64(FIRST_DAY, "s") + orders.astype(np.int64) * (86_400 // ORDERS_A_DAY)
    return pa.table({"order": orders, "item": baskets.values, "date": sold}), orders // ORDERS_A_DAY


def night(store, file, through):
    """Seconds to open a copy of the store, stream one file and close it. Also how many snapshots were written."""
    copy, written = shutil.copy(store, store.with_name("copy.duckdb")), []

    def run():
        with qpfdb.connect(copy) as repository:
            written.extend(repository.stream("live").feed(file, through=through))

    return seconds(run), len(written)


def measure(days, keep):
    """Two stores hold all days but one: the next, or the one three days before that."""
    lines, day_of = order_lines(days + 1)
    with folder() as path:
        nights = []
        for missing in (days, days - 3):
            store, file = path / f"{missing}.duckdb", path / f"{missing}.csv"
            pyarrow.csv.write_csv(lines.filter(day_of == missing), file)
            with qpfdb.connect(store) as repository:
                shop = repository.load(lines.filter(day_of < days - 30), "shop")
                live = shop.stream(run="live", **WINDOWS, keep=keep)
                for day in sorted(set(range(days - 30, days + 1)) - {missing}):
                    live.push(lines.filter(day_of == day), through=FIRST_DAY + timedelta(day))
            nights.append((store, file, FIRST_DAY + timedelta(days)))
        (ordinary, one), (late, four) = np.min([[night(*each) for each in nights] for _ in range(ROUNDS)], axis=0)
    assert one == 1 and four >= min(4, keep or 4)
    return [days, days * ORDERS_A_DAY, keep or "all", ms(ordinary), ms(late), times(late / ordinary)]


def main():
    header = ["Days of history", "Orders", "Snapshots kept", "Ordinary night, ms", "Three days late, ms", "Ratio"]
    table("Corrections", header, (measure(days, keep) for keep in (None, 2) for days in (365, 3650)))
