"""Every error that qpfdb raises on purpose. A message names the cause and the fix."""


class QpfdbError(Exception):
    """The base of all qpfdb errors."""


class InputError(QpfdbError, ValueError):
    """The data, an option or a name that the caller gave is wrong."""


class LimitError(InputError):
    """The input or the result is past a stated limit."""


class StoreError(QpfdbError):
    """The store could not be read or written."""


class StoreLockedError(StoreError):
    """Another process holds the store."""


class MinerError(QpfdbError):
    """A miner or a cluster failed, or returned something that cannot be a result."""
