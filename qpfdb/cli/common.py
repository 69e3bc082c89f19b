"""What the commands share: opening the store, picking options, and showing rows."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from qpfdb.api.repository import Repository, connect
from qpfdb.api.results import Result
from qpfdb.cli.startup import importing
from qpfdb.cli.terminal import Terminal
from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.store.engine import import_dialect

_TERMINAL_ROWS = 40


@contextmanager
def writing(store: str, create: bool, needs: Sequence[str] = ()) -> Iterator[Repository]:
    """The store, for writing. A command that fails leaves no new store behind.

    The modules that the command `needs` are imported while the store is made or opened.
    """
    repository = None
    import_dialect()  # What remains of opening a store is mostly DuckDB's work, which leaves Python free.
    try:
        with importing(needs):
            repository = connect(store, create=create)
        yield repository
    except BaseException:
        if repository:
            repository.close(discard_if_new=True)
        raise
    repository.close()


def picked(options: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named options that were given."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def check_output(options: Namespace) -> None:
    if options.limit is not None and options.limit < 0:
        raise InputError(f"--limit must be a whole number from 0, not {options.limit}.")
    if options.output and options.form:
        raise InputError("--format is for standard output; with --output, the file's ending decides. Leave out one.")


def show(result: Result, options: Namespace, terminal: Terminal) -> None:
    check_output(options)
    result = result if options.limit is None else result.head(options.limit)
    if options.output:
        terminal.progress(f"Writing {options.output}", None)
        result.write(options.output, raw=bool(options.raw))
        terminal.note(f"Wrote {options.output}.")
    elif options.form not in (None, "table"):
        for chunk in result.text_chunks(options.form, raw=bool(options.raw)):
            terminal.data(chunk)
    elif options.limit is None and sys.stdout.isatty() and (total := len(result)) > _TERMINAL_ROWS:
        terminal.result(result.head(_TERMINAL_ROWS).to_text())
        terminal.note(
            f"These are the first {_TERMINAL_ROWS} of {counted(total, 'row')}. Use --limit or --output for more."
        )
    elif text := result.to_text():
        terminal.result(text)
