"""qpfdb inside other programs: threads, child processes and locked-down installs."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import pytest

import qpfdb

from .stores import baskets, contents, query


@pytest.mark.parametrize("shared_repository", [True, False])
def test_two_threads(store, shared_repository):
    def work(name):
        with qpfdb.connect(store) as own:
            repository = shared if shared_repository else own
            dataset = repository.load(baskets(200), name)
            for number in range(3):
                repository.stream("live").push([[name]] * 2)
                found = dataset.mine(run=f"{name}{number}", min_support=10).patterns()
                assert len(found) == len(qpfdb.mine(baskets(200), min_support=10))
                repository.release()

    with qpfdb.connect(store) as shared, ThreadPoolExecutor(2) as pool:
        list(pool.map(work, "ab"))
    assert contents(store)["transactions"][0] == 12 + 2 * (200 + 3 * 2)


CHILDREN = """
import multiprocessing, qpfdb
from pathlib import Path
Path("work.py").write_text('''
import qpfdb
def work(name):
    with qpfdb.connect("new.duckdb") as repository:
        rows = [[str(row % 7), str(row % 11), "x"] for row in range(30_000)]
        repository.load(rows, name).mine(run=name, min_support=10, threads=2)
''')
import sys; sys.path.insert(0, "")
from work import work
del sys.modules["__main__"].__file__
work("parent")
child = multiprocessing.get_context(arguments[0]).Process(target=work, args=["child"])
child.start()
child.join()
assert child.exitcode == 0
"""


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_child_process(launch, method):
    launch(method, code=CHILDREN).succeeds()
    (parent,), (child,) = query("new.duckdb", "SELECT patterns FROM snapshots")
    assert parent == child > 0


FORK_WHILE_OPEN = """
import os, qpfdb, signal, sys
repository = qpfdb.connect("shop.duckdb")
repository.dataset().append([["before"]])
if not os.fork():
    try:
        repository.datasets()
    except qpfdb.StoreLockedError as error:
        print(error, flush=True)
    repository.release()
    repository.close()
    sys.exit()
assert os.wait()[1] == 0
repository.dataset().append([["after"]])
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_child_forked_with_the_store_open_is_refused_and_harms_nothing(store):
    """Were the child to close what it inherited, DuckDB would delete the log that its parent still writes to."""
    command = [sys.executable, "-c", FORK_WHILE_OPEN]
    done = subprocess.run(command, cwd=store.parent, capture_output=True, text=True, timeout=60)
    assert done.returncode == -9, done.stderr
    assert "Close it before forking" in done.stdout
    assert contents(store)["transactions"][0] == 14


def test_an_install_with_nowhere_to_cache(tmp_path):
    """A file stands where each folder would go, which stops even root."""
    install, blocked = tmp_path / "site" / "qpfdb", tmp_path / "blocked"
    for package, place in {"qpfdb": "", "qpfdb.sql": "sql", "qpfdb.migrations": "migrations"}.items():
        shutil.copytree(
            str(files(package)), install / place, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    for folder, _, _ in list(os.walk(install)):
        Path(folder, "__pycache__").touch()
    blocked.touch()
    (tmp_path / "in.txt").write_text("a b\na b\na c\n")
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked / "home"))
    search = os.pathsep.join([str(install.parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = subprocess.run(
        [sys.executable, "-m", "qpfdb", "mine", "new.duckdb", "in.txt", "--min-support", "2"],
        cwd=tmp_path,
        env=os.environ | places | {"PYTHONPATH": search, "NUMBA_OPT": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Compiling" in done.stderr, done.stderr
    assert query(tmp_path / "new.duckdb", "SELECT pattern FROM patterns ORDER BY 1") == [("a",), ("a, b",), ("b",)]
