"""Real qpfdb processes that start at once, because they are forked from one that has done the imports."""

import itertools
import json
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

PATIENCE_SECONDS = 120


def until(condition, pause=0.01):
    """Wait for a true value. The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


class Process:
    def __init__(self, launcher, pid, stem, stdin):
        self._launcher, self.pid, self._stem, self.stdin = launcher, pid, stem, stdin
        self.status = None

    @property
    def out(self):
        return Path(f"{self._stem}.out").read_text()

    @property
    def err(self):
        return Path(f"{self._stem}.err").read_text()

    def has_ended(self):
        if self.status is None:
            self.status = self._launcher.ask(poll=self.pid)
        return self.status is not None

    def says(self, text):
        """Wait until it has printed this."""
        until(lambda: self.has_ended() or text in self.out + self.err)
        assert text in self.out + self.err, self.err
        return self

    def send(self, text):
        self.stdin.write(text.encode())
        self.stdin.flush()

    def signal(self, number):
        if not self.has_ended():
            os.kill(self.pid, number)
        return self

    def wait(self):
        if self.stdin:
            self.stdin.close()
        until(self.has_ended, pause=0.003)
        return self

    def succeeds(self):
        assert self.wait().status == 0, self.err
        return self

    def fails(self, status, *phrases):
        assert self.wait().status == status, self.err
        assert "Traceback" not in self.err, self.err
        assert all(phrase in self.err for phrase in phrases), self.err
        return self

    def __repr__(self):
        return f"<Process {self.pid}, status {self.status}: {self.err}>"


class Launcher:
    """Starts processes, and keeps their output in `folder`."""

    def __init__(self, folder):
        self._folder, self._numbers, self._started = Path(folder), itertools.count(), []
        self._parent = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, **request):
        print(json.dumps(request), file=self._parent.stdin, flush=True)
        return json.loads(self._parent.stdout.readline())

    def __call__(self, *arguments, code=None, stdin=False, file_limit=None, cwd=None):
        """Start `qpfdb ARGUMENTS`, or else Python `code` that finds them in `arguments`."""
        stem = str(self._folder / str(next(self._numbers)))
        Path(f"{stem}.out").touch()
        Path(f"{stem}.err").touch()
        if stdin:
            os.mkfifo(f"{stem}.in")
        job = {"arguments": list(map(str, arguments)), "code": code, "file_limit": file_limit}
        pid = self.ask(stem=stem, cwd=str(cwd or Path.cwd()), **job)
        pipe = Path(f"{stem}.in").open("wb") if stdin else None  # noqa: SIM115
        self._started.append(Process(self, pid, stem, pipe))
        return self._started[-1]

    def stop_all(self):
        while self._started:
            self._started.pop().signal(signal.SIGKILL).wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_all()
        self._parent.communicate()


def _work(stem, cwd, arguments, code, file_limit):
    from qpfdb.cli import main

    os.chdir(cwd)
    os.dup2(os.open(f"{stem}.in" if Path(f"{stem}.in").exists() else os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(f"{stem}.out", os.O_WRONLY), 1)
    os.dup2(os.open(f"{stem}.err", os.O_WRONLY), 2)
    sys.stdin = os.fdopen(0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    if code is None:
        return main(arguments)
    exec(code, {"arguments": arguments})
    return 0


def _serve():
    import filelock  # noqa: F401

    import qpfdb
    import qpfdb.cli.mining
    import qpfdb.cli.upkeep

    with qpfdb.connect() as repository:
        dataset = repository.load([["a", "b"], ["a", "c"]] * 10, "warm")
        dataset.mine(min_support=2, max_period=3, min_ratio=0.5).rules(0.5)
        dataset.stream(run="live", window="sliding", window_size=8, pane_size=2, min_support=2, max_period=3)
    for line in sys.stdin:
        request = json.loads(line)
        if "poll" in request:
            pid, status = os.waitpid(request["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if pid else None
        elif not (answer := os.fork()):
            status = 70
            try:
                status = _work(**request)
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
