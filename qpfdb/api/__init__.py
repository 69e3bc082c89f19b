"""The public API. Its modules import the miners only when they mine, because Numba is slow to import."""
