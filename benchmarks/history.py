"""What a long history costs a stream."""

from functools import partial
from statistics import median

import qpfdb
from benchmarks import common
from benchmarks.common import ms, seconds, table

PANE = 1_000
SIZES = {"window_size": 40_000, "pane_size": PANE}


def long_stream(folder, options, history):
    """A stream pushed from the start: a pane's median and mean seconds at its end, and the peak memory."""
    panes = []
    with qpfdb.connect(folder / f"{history}.duckdb") as repo, (folder / "all.dat").open() as lines:
        live = repo.load([]).stream(run="r", min_support="0.2%", **SIZES, **options)
        for _ in range(history // PANE):
            panes.append(seconds(partial(live.push, [next(lines).split() for _ in range(PANE)])))
    return median(panes[-50:]), sum(panes[-50:]) / 50, common.peak_megabytes()


def main():
    rows = []
    for name, options in (
        ("landmark", {"window": "landmark"}),
        ("landmark, quasi-periodic", {"window": "landmark", "max_period": 500, "min_ratio": 0.5}),
        ("sliding", {"window": "sliding"}),
    ):
        with common.folder() as folder:
            common.write_baskets(common.generated(1_000_000), folder / "all.dat")
            short, long = (common.in_process(long_stream, folder, options, history) for history in (100_000, 1_000_000))
        cells = [f"{ms(short[at])} / {ms(long[at])} ({long[at] / short[at]:.2f}x)" for at in (0, 1)]
        rows.append([name, *cells, f"{short[2]:.0f} / {long[2]:.0f} ({long[2] / short[2]:.2f}x)"])
    table(
        "After 100,000 / 1,000,000 pushed transactions", ["Window", "Median push, ms", "Mean push, ms", "Peak MB"], rows
    )
