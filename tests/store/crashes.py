"""Stopping each writing command part of the way, and judging what it leaves. benchmarks/crashes.py uses it too."""

import hashlib
import re
import shutil
import signal
import time
from contextlib import suppress

import qpfdb
from qpfdb.store import schema, torn
from qpfdb.store.wal import read_log

from .old_formats import make_old
from .processes import until
from .stores import CRITERIA, STREAM, baskets, change, contents, lines, query

STORE, COPY = "shop.duckdb", "copy.duckdb"
# In the labels of the transactions that are deleted.
GONE = "zqzq"
COMMANDS = {
    "load": ["load", STORE, "first.txt", "--dataset", "shop"],
    "append": ["load", STORE, "second.txt", "--dataset", "shop", "--append"],
    "mine": ["mine", STORE, "--run", "batch", "--replace", *CRITERIA],
    "stream": ["stream", STORE, "second.txt", "third.txt", "--dataset", "shop", *STREAM, "--publish", COPY],
    "late": ["load", STORE, "late.csv", "--append", "--on-conflict", "replace"],
    "delete": ["delete", STORE, "--where", "label like '%7'"],
    "publish": ["publish", STORE, COPY],
    "compact": ["compact", STORE],
    "upgrade": ["upgrade", STORE],
}


class Trial:
    """One command, with the files that it starts from and what an undisturbed run makes of them."""

    def __init__(self, launch, folder, name, size=500):
        self._launch, self.name = launch, name
        self.sound, self.torn = set(), 0
        self._start, self.folder = folder / "start", folder / "work"
        self._start.mkdir(parents=True)
        self._prepare(size)
        self._result = COPY if name == "publish" else STORE
        self._before = {} if name in ("load", "upgrade") else contents(self._start / self._result)
        process, started = self.start(), time.monotonic()
        process.succeeds()
        self._seconds = time.monotonic() - started
        self._after = contents(self.folder / self._result)
        self._source = contents(self._start / STORE) if name == "publish" else None
        assert (self._before == self._after) == (name == "compact")

    def _prepare(self, size):
        store = self._start / STORE
        for seed, name in enumerate(["first.txt", "second.txt", "third.txt"]):
            (self._start / name).write_text(lines(size, seed))
        if self.name == "upgrade":
            make_old(store, schema.revisions()[0])
        elif self.name in ("late", "delete"):
            self._prepare_orders(size)
        elif self.name != "load":
            with qpfdb.connect(store) as repository:
                dataset = repository.load(self._start / "first.txt", "shop")
                if self.name == "publish":
                    repository.publish(self._start / COPY)
                dataset.mine(run="batch", min_support="10%")
        if self.name == "compact":
            change(store, "CREATE TABLE waste AS SELECT random() FROM range(300000); CREATE TABLE kept AS SELECT 1")
            change(store, "DROP TABLE waste")

    def _prepare_orders(self, size):
        """Orders over twenty days with runs and rules, and a file of late ones that also corrects some."""
        for seed, (name, first) in enumerate([("orders.csv", 0), ("late.csv", size - 20)]):
            numbered = enumerate(baskets(size // (1 + 9 * seed), seed), first)
            rows = (
                f"{GONE * (n % 10 == 7)}{n},{item},2026-01-{n % 20 + 1:02}\n"
                for n, basket in numbered
                for item in basket
            )
            (self._start / name).write_text("order,item,date\n" + "".join(rows))
        with qpfdb.connect(self._start / STORE) as repository:
            dataset = repository.load(self._start / "orders.csv", "shop")
            dataset.mine(run="batch", min_support="5%").rules(0.3)
            windows = {"window": "sliding", "window_size": "7d", "pane_size": "2d", "min_support": "5%"}
            dataset.stream(run="live", **windows, keep=3, publish=self._start / COPY)

    def start(self, **options):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self._start, self.folder)
        return self._launch(*COMMANDS[self.name], cwd=self.folder, **options)

    def stop(self, chance, number=signal.SIGKILL):
        """Signal a run at a random moment and judge it. Returns the process, which did not finish first."""
        seconds = self._seconds
        while True:
            process = self.start()
            # Writing takes little of the time, so half of the signals follow a change to the files.
            if chance.random() < 0.5:
                time.sleep(chance.uniform(0.005, seconds))
            else:
                for _ in range(chance.randint(1, 30 if self.name == "stream" else 6)):
                    self._await_write(process)
            # A signal that comes too late lets the command finish, and that is no stop.
            if process.signal(number).wait().status != 0:
                self.judge(process)
                return process
            seconds *= 0.8

    def _await_write(self, process):
        def stamp():
            with suppress(FileNotFoundError):
                return [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in self.folder.rglob("*")]

        before = stamp()
        until(lambda: stamp() != before or process.has_ended(), pause=0.0002)

    def judge(self, process):
        """Many kills leave the very same files and output, and judging those once is enough."""
        files = sorted(self.folder.iterdir())
        # Locks and drafts are hidden files with random names or contents. What matters is that they are there.
        hidden = [(path.suffix, path.is_dir() and any(path.iterdir())) for path in files if path.name[0] == "."]
        digests = [(path.name, hashlib.sha256(path.read_bytes()).digest()) for path in files if path.name[0] != "."]
        if (state := (process.out, process.err, *hidden, *digests)) not in self.sound:
            self._mend_if_torn(self.folder / STORE)
            self._judge(process)
            self.sound.add(state)

    def _mend_if_torn(self, store):
        """Readers refuse a torn store until a writer has opened it, as the same command again would."""
        if store.exists():
            with store.open("rb") as file:
                is_torn = torn.is_torn(file, read_log(store))
            if is_torn:
                self.torn += 1
                qpfdb.connect(store).close()

    def _judge(self, process):
        """The store is sound, holds what the process acknowledged, and lets the work be finished."""
        store, result = self.folder / STORE, self.folder / self._result
        if self.name == "stream":
            contents(store)
            if (self.folder / COPY).exists():
                contents(self.folder / COPY)
            acknowledged = {int(number) for number in re.findall(r"(?im)^\W*snapshot +(\d+)", process.out)}
            assert len(acknowledged) == process.out.count("\n"), process.out
            assert acknowledged <= {row[0] for row in query(store, "SELECT snapshot FROM snapshots WHERE run = 'live'")}
            found = None
        elif self.name == "upgrade" and self._is_old(store):
            assert not process.out
            found = None
        else:
            found = contents(result) if result.exists() else {}
            assert found in ([self._after] if process.out else [self._before, self._after])
            assert found == self._before or "Nothing was stored" not in process.err
        if self.name == "publish":
            assert contents(store) == self._source
        if found != self._after or self.name in ("compact", "delete"):
            self._launch(*COMMANDS[self.name], cwd=self.folder).succeeds()
            assert contents(result) == self._after
        if self.name in ("stream", "delete"):
            assert contents(self.folder / COPY) == self._after
        if self.name == "delete":
            kept = [*self.folder.glob("*.duckdb*"), *self.folder.glob("*.duckdb*/*")]
            assert not [path for path in kept if path.is_file() and GONE.encode() in path.read_bytes()]

    def _is_old(self, store):
        layout = "SELECT table_schema, table_name, column_name FROM information_schema.columns ORDER BY ALL"
        return query(store, layout) == query(self._start / STORE, layout)
