"""Large inputs, large results and refusals, each as a whole process.

`python -m benchmarks.scale [MILLIONS...] [--memory SIZE]` runs only the large inputs.
"""

import argparse

from benchmarks import common
from benchmarks.common import QUASI_PERIODIC, flags, measured_command, table

CRITERIA = ["--min-support", "0.1%", *flags(QUASI_PERIODIC)]
# More than any of these runs takes.
UNBOUNDED = "1TB"


def large_inputs(sizes=(10, 50), memory="1GB"):
    """Load and mine each size within the cap, and the first one also without."""
    rows, results = [], {}
    for millions, cap in [(sizes[0], UNBOUNDED), *((size, memory) for size in sizes)]:
        file = common.generated_file(int(millions * 10**6))
        with common.folder() as folder:
            store = folder / "store.duckdb"
            loading, loading_peak = measured_command("load", store, file, "--memory", cap)
            mining, mining_peak = measured_command("mine", store, *CRITERIA, "--memory", cap)
            found = common.fingerprint(store)
        assert results.setdefault(millions, found) == found
        seconds = [f"{each:.1f}" for each in (loading, mining, loading + mining, (loading + mining) / millions)]
        peaks = [round(loading_peak), round(mining_peak)]
        rows.append([f"{millions:g} million", "none" if cap == UNBOUNDED else cap, found[0], *seconds, *peaks])
    header = ["Transactions", "`--memory`", "Patterns", "Load", "Mine", "Both", "Per million", "Load MB", "Mine MB"]
    table("Generated transactions at 0.1%, quasi-periodic: seconds and peak memory", header, rows)


def large_results():
    rows = []
    with common.folder() as folder:

        def run(name, file, *options, status=0):
            store = folder / "store.duckdb"
            seconds, megabytes = measured_command("mine", store, file, *options, status=status)
            found = (
                "refused" if status else int(common.command("sql", store, "select count(*) from patterns").split()[-1])
            )
            rows.append([name, found, f"{seconds:.1f}", round(megabytes)])
            store.unlink(missing_ok=True)

        chess, retail, connect, mushroom = (
            common.DATA / name for name in ("chess.dat", "retail.dat", "connect.dat.gz", "mushroom.dat")
        )
        run("chess 32%", chess, "--min-support", "32%")
        run("chess 32%, quasi-periodic", chess, "--min-support", "32%", *flags(QUASI_PERIODIC))
        run("connect 30% `--closed`", connect, "--min-support", "30%", "--closed")
        run("mushroom 1% `--closed`", mushroom, "--min-support", "1%", "--closed")
        run("mushroom 1% `--maximal`", mushroom, "--min-support", "1%", "--maximal")
        (folder / "wide.dat").write_text(" ".join(map(str, range(60))))
        run("one basket of 60 items, support 1", folder / "wide.dat", "--min-support", "1", status=2)
        run("chess 10%", chess, "--min-support", "10%", status=2)
        run("chess 10%, quasi-periodic", chess, "--min-support", "10%", *flags(QUASI_PERIODIC), status=2)
        run("connect 10%, quasi-periodic", connect, "--min-support", "10%", *flags(QUASI_PERIODIC), status=2)
        census, air = common.DATA / "c73d10k.dat.gz", common.DATA / "air-pollution.tsv.gz"
        period = ["--max-period", "10", "--min-ratio", "0.99"]
        run("c73d10k 10%, period 10, ratio 0.99", census, "--min-support", "10%", *period, status=2)
        run("air-pollution 200 `--maximal`", air, "--min-support", "200", "--maximal", status=2)
        run("retail, support 2", retail, "--min-support", "2", status=2)
        dense = common.write_baskets(common.generated_dense(100_000, 60), folder / "dense.dat")
        run("generated dense, 100,000 x 60, 10%", dense, "--min-support", "10%", status=2)
    table("`qpfdb mine`, from a file to committed rows", ["Case", "Patterns", "Seconds", "Peak MB"], rows)


def main():
    large_inputs()
    large_results()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", nargs="*", type=float, default=[10, 50])
    parser.add_argument("--memory", default="1GB")
    options = parser.parse_args()
    large_inputs(options.millions, options.memory)
