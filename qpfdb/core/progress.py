"""How the library speaks without printing. Notes go to the logger "qpfdb", and progress to whoever listens."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from qpfdb.core.spelling import with_keywords

T = TypeVar("T")
# Hears what is being done now, and how much of it is done, if that is known.
Listener = Callable[[str, float | None], None]

logger = logging.getLogger("qpfdb")
logger.addHandler(logging.NullHandler())
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)
_is_trial = ContextVar("is_trial", default=False)


def note(text: str, level: int = logging.INFO) -> None:
    """Log something that the user should know. The record's `with_flags` has it as the command line shows it."""
    if not _is_trial.get():
        logger.log(level, "%s", with_keywords(text), extra={"with_flags": text})


@contextmanager
def silenced() -> Iterator[None]:
    """For work that is only tried out, whose notes and progress would mislead."""
    token = _is_trial.set(True)
    try:
        with listening(None):
            yield
    finally:
        _is_trial.reset(token)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def checking(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` at each report of progress, even one that nobody hears. It can raise to stop the work."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def progress(text: str, share: float | None = None) -> None:
    if check := _check.get():
        check()
    if listener := _listener.get():
        listener(text, share)


def without_progress(steps: Iterable[T], instead: Listener | None = None) -> Iterator[T]:
    """The same steps, for a part of some larger work whose own progress would only flicker. `instead` hears it."""
    waiting = iter(steps)
    while True:
        with listening(instead):
            try:
                step = next(waiting)
            except StopIteration:
                return
        yield step
