"""Compiled loops over plain arrays. Only this package imports Numba.

A kernel allocates nothing, never recurses, and runs without the GIL. One that can run long returns when
its buffer is full or its work budget is spent, and is called again.
"""

# Why a search returned.
DONE, PAUSED, NEEDS_ROOM = range(3)
