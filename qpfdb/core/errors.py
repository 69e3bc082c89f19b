"""Every error that qpfdb raises on purpose. A message names the cause and the fix."""

from collections.abc import Sequence

from qpfdb.core.spelling import with_keywords


class QpfdbError(Exception):
    """The base of all qpfdb errors. `message` names options by their flags, and `str` by their keywords."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def __str__(self) -> str:
        return with_keywords(self.message)

    def for_terminal(self, arguments: Sequence[str]) -> str:
        """The text for someone who ran `qpfdb` with these arguments."""
        return self.message


class InputError(QpfdbError, ValueError):
    """The data, an option or a name that the caller gave is wrong."""


class LimitError(InputError):
    """The input or the result is past a stated limit."""


class StoreError(QpfdbError):
    """The store could not be read or written."""


class StoreLockedError(StoreError):
    """Another process holds the store."""


class MinerError(QpfdbError):
    """A miner, a measure or a cluster failed, or returned an invalid result."""
