"""Steps that Ctrl-C must not cut in half, and the record of those that are done. It imports nothing heavy."""

from __future__ import annotations

import signal
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

# How often this process has finished a "commit", "upgrade", "publish", "compact" or "repair". Each is counted while
# Ctrl-C is still held back, so whoever handles it knows what has happened.
finished: Counter[str] = Counter()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until a step that must not be left half done is over."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(signal.SIGINT, None)
