"""Kill qpfdb at random moments of each writing command, and judge the store every time.

Run it from a checkout: python benchmarks/crashes.py [--kills 1000] [--jobs N] [--seed 0]
"""

import argparse
import multiprocessing
import random
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import duckdb

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.store.crashes import COMMANDS, Trial
from tests.store.processes import Launcher

COLUMNS = ("kills", "distinct", "torn", "faults")


def run_job(options: argparse.Namespace, root: Path, job: int) -> Counter[tuple[str, str]]:
    """One job's share of the kills, counted by command and column."""
    chance, folder = random.Random(f"{options.seed} {job}"), root / f"job-{job}"
    counts: Counter[tuple[str, str]] = Counter()
    folder.mkdir()
    with Launcher(folder) as launch:
        for position, name in enumerate(COMMANDS):
            kills = range(position, options.kills, len(COMMANDS))[job :: options.jobs]
            trial = Trial(launch, folder / name, name, options.size)
            for kill in kills:
                try:
                    trial.stop(chance)
                except Exception:
                    traceback.print_exc()
                    shutil.copytree(trial.folder, root / f"fault-{kill}")
                    counts[name, "faults"] += 1
            counts.update(
                {(name, "kills"): len(kills), (name, "distinct"): len(trial.sound), (name, "torn"): trial.torn}
            )
            print(f"job {job}: {name} done", file=sys.stderr, flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1, help="how many kills are under way at once")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=2000, help="transactions in each input file")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="qpfdb-crashes-"))
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        counts = sum(pool.map(partial(run_job, options, folder), range(options.jobs)), Counter())
    print(f"DuckDB {duckdb.__version__}, seed {options.seed}\ncommand " + "".join(f"{name:>10}" for name in COLUMNS))
    for name in COMMANDS:
        print(f"{name:<8}" + "".join(f"{counts[name, column]:>10}" for column in COLUMNS))
    if any(counts[name, "faults"] for name in COMMANDS):
        print(f"The files of each fault are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
