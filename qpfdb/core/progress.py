"""How long work reports on itself without printing. The command line listens."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar


class Listener:
    """Hears notes and progress. This one ignores both."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def progress(self, text: str, share: float | None) -> None:
        """What is being done now, and how much of it is done, if that is known."""


_SILENT = Listener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_SILENT)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def note(text: str) -> None:
    _listener.get().note(text)


def progress(text: str, share: float | None = None) -> None:
    _listener.get().progress(text, share)


def without_progress() -> AbstractContextManager[None]:
    """For a step of some larger work, whose own progress would only flicker. Notes still get through."""
    quiet = Listener()
    quiet.note = _listener.get().note  # type: ignore[method-assign]
    return listening(quiet)
