"""Prints the median seconds of a push for each stream. It uses only the public API, so an older checkout can run it.

Usage: python -P benchmarks/pushes.py FILE SETTINGS, the settings being a JSON list of options for `stream`.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pyarrow as pa

import qpfdb

PUSHES = 19


def median_push(baskets, options):
    window, pane, seconds = options["window_size"], options["pane_size"], []
    with tempfile.TemporaryDirectory() as folder, qpfdb.connect(Path(folder) / "live.duckdb") as repo:
        live = repo.load(baskets[:window]).stream(run="r", **options)
        for first in range(window, window + PUSHES * pane, pane):
            start = time.perf_counter()
            (_,) = live.push(baskets[first : first + pane])
            seconds.append(time.perf_counter() - start)
    return median(seconds)


if __name__ == "__main__":
    lists = pa.array([line.split() for line in Path(sys.argv[1]).read_text().splitlines()])
    coded = pa.ListArray.from_arrays(lists.offsets, lists.values.dictionary_encode())
    print(json.dumps([median_push(coded, options) for options in json.loads(sys.argv[2])]))
