"""Run with `python -m benchmarks [SUITE...]` from a checkout. Each suite prints Markdown tables."""

import argparse
import os
import platform
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

from benchmarks import common

SUITES = [
    "engine",
    "pami",
    "measures",
    "startup",
    "scale",
    "streams",
    "history",
    "answers",
    "loading",
    "segments",
    "corrections",
    "reports",
    "views",
    "papers",
    "interfaces",
    "cluster",
]
MODULES = {"pyfim": "fim", "pami": "PAMI"}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--data", type=Path, default=common.DATA, help="the folder of public data sets")
    parser.add_argument("--older", metavar="PYTHON", help="an older checkout's interpreter, for streams and startup")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}")
    if not (options.data / "retail.dat").exists():
        parser.error(f"{options.data} lacks the data sets that docs/benchmarks.md lists; give their folder with --data")
    common.DATA, common.OLDER = options.data.resolve(), [options.older] if options.older else []
    common.compile_bytecode()
    packages = ["duckdb", "numba", "numpy", "pyarrow", "pyfim", "rusket", "pami"]
    versions = ", ".join(
        f"{package} {metadata.version(package)}" for package in packages if find_spec(MODULES.get(package, package))
    )
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}")
    for suite in options.suites or SUITES:
        import_module(f"benchmarks.{suite}").main()
