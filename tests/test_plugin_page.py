"""The measure and the miner of docs/plugins.md, installed as the page says and used in every way that it promises."""

import csv
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "plugins.md").read_text("utf-8")
PROJECT = """
[project]
name = "my-package"
version = "1"

[tool.setuptools]
py-modules = ["my_package"]
"""
BROKEN = 'broken = "my_package:Missing"\n'
# One process runs all the commands, since each would otherwise have to start the engine.
COMMANDS = """
import shlex, sys
from qpfdb.cli import main
for line in sys.argv[1:]:
    print(f"\\nstatus {main(shlex.split(line))}", flush=True)
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    (measure, _, miner, _), (measure_entry, miner_entry) = blocks("python"), blocks("toml")
    assert len(measure.splitlines()) <= 30
    (folder / "my_package.py").write_text(measure + miner)
    (folder / "pyproject.toml").write_text(PROJECT + miner_entry + measure_entry + BROKEN)
    install = "-m pip install --quiet --no-index --no-deps --no-build-isolation --target site ."
    subprocess.run([sys.executable, *install.split()], check=True, capture_output=True, cwd=folder)
    return folder / "site"


def python(site, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])}
    done = subprocess.run([sys.executable, "-c", *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_both_pass_their_checks(site):
    _, check_measure, _, check_miner = blocks("python")
    assert "check_measure(ActiveTicks" in check_measure and "check_miner(LevelWise" in check_miner
    python(site, f"from my_package import *\n{check_measure}{check_miner}")


def test_the_installed_measure_works_everywhere_and_outlasts_its_package(site, cli):
    cli("demo", "demo.duckdb")
    mine, query = (line.removeprefix("qpfdb ") for line in "".join(blocks("sh")).splitlines())
    stream = "stream demo.duckdb --run live --window sliding --window-size 28d --pane-size 28d --min-support 5"
    lines = [
        "measures",
        f"{mine} --run own",
        query,
        f"{mine} --miner level-wise --run other",
        "explain demo.duckdb --run own beer crisps",
        "patterns demo.duckdb --run own --output own.csv",
        f"{stream} --min-active-ticks 28",
        "stream demo.duckdb --run live",
    ]
    listed, mined, values, other, explained, *_ = re.split(r"status 0\n", output := python(site, COMMANDS, *lines))
    assert output.count("status 0") == len(lines)
    assert "--min-active-ticks N" in listed and "broken (my-package): BROKEN" in listed
    assert re.search(r"bread, butter +\d+ +[\d.]+ +183\n", mined) and re.search(r"bread, butter +183\n", values)
    assert mined.partition("\n")[2] == other.partition("\n")[2]
    assert re.search(r"its active_ticks \d+ fails --min-active-ticks 180", explained)

    # This process does not have the package.
    days = """select count(distinct time::date) from transactions
        where list_contains(items, 'bread') and list_contains(items, 'butter')"""
    exported = {row["pattern"]: row["active_ticks"] for row in csv.DictReader(Path("own.csv").read_text().splitlines())}
    assert exported["bread, butter"] == cli("sql", "demo.duckdb", days, "--format", "csv").out.split()[-1]
    assert "active_ticks" in cli("patterns", "demo.duckdb", "--run", "own").out
    lowest = "select min(value), count(distinct snapshot) from pattern_measures where run = 'live'"
    assert cli("sql", "demo.duckdb", lowest).out.split()[-2:] == ["28", "6"]
    assert "'active_ticks', which is not installed" in cli(*shlex.split(lines[-1]), status=2).err
