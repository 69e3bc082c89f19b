"""Large inputs, large results and refusals, each as a whole process."""

from benchmarks import common
from benchmarks.common import QUASI_PERIODIC, flags, measured_command, table


def main():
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

        for millions in (1, 10):
            file = common.write_baskets(common.generated(millions * 10**6), folder / "generated.dat")
            run(
                f"{millions} million generated transactions, 0.1%, quasi-periodic",
                file,
                "--min-support",
                "0.1%",
                *flags(QUASI_PERIODIC),
            )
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
        run("retail, support 2", retail, "--min-support", "2", status=2)
        dense = common.write_baskets(common.generated_dense(100_000, 60), folder / "dense.dat")
        run("generated dense, 100,000 x 60, 10%", dense, "--min-support", "10%", status=2)
    table("`qpfdb mine`, from a file to committed rows", ["Case", "Patterns", "Seconds", "Peak MB"], rows)
