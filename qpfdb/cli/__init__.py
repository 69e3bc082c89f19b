"""The command line: the only package that prints or exits."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from contextlib import nullcontext
from importlib import import_module
from typing import NoReturn

from qpfdb.cli.arguments import parse
from qpfdb.cli.interrupts import Interrupts
from qpfdb.cli.startup import sharing_compilation, skipping_teardown, spare_pandas
from qpfdb.cli.terminal import Terminal
from qpfdb.core.errors import InputError, QpfdbError
from qpfdb.core.progress import listening


def main(arguments: list[str] | None = None, own_process: bool = False) -> int:
    """Run one command. The status is 0 when done, 2 if the input is wrong or past a limit, and else 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    terminal, interrupts = Terminal(), Interrupts()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = parse(arguments)
        interrupts.command = options.command
        if own_process and options.command != "stream" and not getattr(options, "miner", None):
            spare_pandas()  # A plugin might use pandas: measures are loaded by now, but miners are not.
        is_mining = own_process and options.command in ("mine", "stream", "demo")
        with interrupts, listening(terminal.progress), terminal, sharing_compilation() if is_mining else nullcontext():
            getattr(import_module(f"qpfdb.cli.{options.module}"), options.command)(options, terminal)
            sys.stdout.flush()
            if interrupts.came_too_late:
                terminal.note("qpfdb: The interrupt came after the change was stored, so the command finished.")
    except QpfdbError as error:
        terminal.note(f"qpfdb: {error.for_terminal(arguments)}")
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        terminal.note(f"qpfdb: Interrupted. {interrupts.outcome()}")
        return 1
    except MemoryError:
        terminal.note("qpfdb: Out of memory. Raise --min-support, or work on part of the data.")
        return 1
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        terminal.note(f"qpfdb: {error}. Check the path, its permissions and the free disk space.")
        return 1
    return 0


def run() -> NoReturn:
    """The `qpfdb` program: `main`, in a process that starts and ends as quickly as it can."""
    # Imports make several hundred thousand objects, and looking for garbage among them would only find none.
    gc.set_threshold(700_000)
    # Nothing here multiplies matrices, and NumPy's threads for that would spin for a while after it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    succeed = skipping_teardown()
    # A script's background job ignores SIGINT, and `kill` must still end it.
    if callable(signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    status = main(own_process=True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The status is settled.
    if status:
        # After Ctrl-C a thread may still be compiling, and Python would wait for it.
        os._exit(status)
    succeed()
