"""The public API. It reaches the other packages lazily, so that reading a store loads no miner and no reader."""

from typing import TYPE_CHECKING

from qpfdb.core.lazy import lazy_modules

if TYPE_CHECKING:
    from qpfdb.api import stream as stream
else:
    __getattr__ = lazy_modules(__name__)
