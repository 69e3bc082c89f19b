"""Timing, tables and data for the suites."""

import gc
import gzip
import math
import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from statistics import geometric_mean

import duckdb
import numpy as np
import pyarrow as pa

from qpfdb.core.ragged import Ragged, offsets_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The interpreter of an older checkout to time side by side, if one was given.
OLDER = []
PAPER_CASES = [("T10I4D100K.dat", "0.1%"), ("retail.dat", "0.1%"), ("mushroom.dat", "10%")]
QUASI_PERIODIC = {"max_period": "0.5%", "min_ratio": 0.5}
QPFDB = str(Path(sys.executable).with_name("qpfdb"))


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best(*functions, rounds=5):
    """The best time of each function. They take turns, so that a slow moment hits them all."""
    gc.collect()
    gc.freeze()  # Otherwise peers that return Python objects would pay for collecting the inputs.
    times = np.array([[seconds(function) for function in functions] for _ in range(rounds)]).min(axis=0)
    gc.unfreeze()
    return times.tolist() if len(functions) > 1 else float(times[0])


def peak_megabytes():
    """This process's peak resident memory, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def in_process(function, *arguments):
    """Call a function in a fresh process, whose memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def command(*arguments, status=0, **options):
    done = subprocess.run([QPFDB, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done.stdout


def python(interpreter, *arguments, **options):
    """Run an interpreter on the qpfdb that it has installed, and not on the one in the working folder."""
    done = subprocess.run([interpreter, "-P", *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def compile_bytecode(interpreter=sys.executable):
    """pip does this for an ordinary install, and not for an editable one."""
    python(interpreter, "-c", "import compileall, qpfdb; compileall.compile_dir(qpfdb.__path__[0], quiet=1)")


def measured_command(*arguments, status=0):
    """A command's seconds and peak megabytes."""
    script = "import gc, os, qpfdb.cli; gc.set_threshold(700_000); "
    script += "s = qpfdb.cli.main(own_process=True); os.system(f'cat /proc/{os.getpid()}/status'); os._exit(s)"
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return time.perf_counter() - start, int(done.stdout.partition("VmHWM:")[2].split()[0]) / 1000


def flags(criteria):
    """Keywords as a command's arguments. True is a switch, and a list repeats its option."""
    words = []
    for name, values in criteria.items():
        for value in values if isinstance(values, list) else [values]:
            words += ["--" + name.replace("_", "-")] + ([] if value is True else [str(value)])
    return words


@contextmanager
def folder():
    with tempfile.TemporaryDirectory() as path:
        yield Path(path)


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else cell for cell in row)} |", flush=True)


def ms(time):
    return f"{time * 1000:,.{1 if time < 0.1 else 0}f}"


def times(ratio):
    return f"{ratio:,.{1 if ratio < 100 else 0}f}x"


def mean(ratios):
    return times(geometric_mean(ratios))


def label(file, support):
    return f"{file.partition('.')[0]} {support}"


def min_count(support, transactions):
    return math.ceil(Fraction(support[:-1]) * transactions / 100) if support.endswith("%") else int(support)


def read_rows(file):
    with (gzip.open if file.endswith(".gz") else open)(DATA / file, "rt") as lines:
        # In a .tsv file each line starts with its time.
        return [sorted(set(map(int, line.split()[".tsv" in file :]))) for line in lines]


def coded(rows):
    """Baskets as (the distinct items, a Ragged of positions among them)."""
    baskets = rows if isinstance(rows, Ragged) else Ragged.of(rows)
    items, codes = np.unique(baskets.values, return_inverse=True)
    return items, Ragged(baskets.offsets, codes.astype(np.int32))


def arrow(rows):
    """qpfdb's fastest input: an Arrow list array of dictionary-encoded text."""
    items, baskets = coded(rows)
    values = pa.DictionaryArray.from_arrays(baskets.values, pa.array(items).cast(pa.string()))
    return pa.ListArray.from_arrays(baskets.offsets.astype(np.int32), values)


def generated(size, seed=0, items=1000, themes=2000, picks=3.4):
    """Synthetic baskets of about ten items: each mixes a few of the same recurring themes, with items missing."""
    random = np.random.default_rng(seed)
    lengths = random.poisson(3, themes) + 1
    popularity = random.exponential(size=items)
    pool = Ragged(
        offsets_of(lengths), random.choice(items, lengths.sum(), p=popularity / popularity.sum()).astype(np.int32)
    )
    weights = random.exponential(size=themes)
    parts = []
    for start in range(0, size, 500_000):
        counts = random.poisson(picks - 1, min(500_000, size - start)) + 1
        chosen = pool.take(random.choice(themes, counts.sum(), p=weights / weights.sum()))
        keep = random.random(len(chosen.values)) < 0.67
        keep[chosen.offsets[:-1]] = True
        parts.append(Ragged(chosen.offsets[offsets_of(counts)], chosen.values).keep_values(keep).sorted_sets())
    return Ragged.concat(parts)


def generated_file(size):
    """A Parquet file of so many generated baskets, kept in the temporary folder. Past a million they repeat."""
    path = Path(tempfile.gettempdir()) / f"qpfdb-benchmark-{size}.parquet"
    if not path.exists():
        import pyarrow.parquet as pq

        block, draft = pa.table({"items": generated(min(size, 10**6)).to_arrow()}), path.with_suffix(".draft")
        with pq.ParquetWriter(draft, block.schema) as writer:
            for start in range(0, size, len(block)):
                writer.write_table(block[: size - start], 250_000)
        draft.rename(path)
    return path


def fingerprint(store):
    """How many patterns a store has, and a checksum of them."""
    columns = "pattern, support, periods, interesting_periods, periodicity, first_tid, last_tid"
    with duckdb.connect(store, read_only=True) as connection:
        return connection.sql(f"select count(*), bit_xor(hash({columns})) from latest_patterns").fetchall()[0]


def generated_dense(size, columns, seed=0):
    """Synthetic records of skewed categorical columns, each of which often copies the one before."""
    random = np.random.default_rng(seed)
    values = np.minimum(random.geometric(random.uniform(0.5, 0.97, columns), (size, columns)) - 1, 3)
    for column in range(1, columns):
        copied = random.random(size) < random.choice([0, 0.5, 0.95])
        values[copied, column] = values[copied, column - 1]
    return Ragged(np.arange(size + 1) * columns, (values + 4 * np.arange(columns)).astype(np.int32).ravel())


def write_baskets(baskets, path):
    import pyarrow.compute as pc
    from pyarrow import csv

    names = pa.array(np.arange(baskets.values.max() + 1)).cast(pa.string())
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    with csv.CSVWriter(path, pa.schema([("line", pa.string())]), write_options=options) as writer:
        for start in range(0, len(baskets), 10**6):
            writer.write(pa.table({"line": pc.binary_join(baskets.slice(start, start + 10**6).to_arrow(names), " ")}))
    return path
