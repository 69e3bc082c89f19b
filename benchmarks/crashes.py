"""Kill qpfdb at random moments of each writing command, and judge the store every time.

Run it from a checkout: python benchmarks/crashes.py [--kills 200] [--seed 0]
"""

import argparse
import random
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import duckdb

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.store.crashes import COMMANDS, Trial
from tests.store.processes import Launcher


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=int, default=2000, help="transactions in each input file")
    options = parser.parse_args()
    chance, folder, total = random.Random(options.seed), Path(tempfile.mkdtemp(prefix="qpfdb-crashes-")), 0
    print(f"DuckDB {duckdb.__version__}, seed {options.seed}\ncommand  kills  faults")
    with Launcher(folder) as launch:
        for position, name in enumerate(COMMANDS):
            trial, faults = Trial(launch, folder / name, name, options.size), 0
            kills = range(position, options.kills, len(COMMANDS))
            for kill in kills:
                try:
                    trial.stop(chance)
                except Exception:
                    traceback.print_exc()
                    shutil.copytree(trial.folder, folder / f"fault-{kill}")
                    faults += 1
            print(f"{name:<8} {len(kills):>5}  {faults:>6}", flush=True)
            total += faults
    if total:
        print(f"The files of each fault are in {folder}.")
    else:
        shutil.rmtree(folder)
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main())
