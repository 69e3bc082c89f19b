"""Bitsets that lie in one pool of words. Each is given by where it starts, and is a whole number of vectors long."""

from __future__ import annotations

from qpfdb.kernels.instructions import (
    VECTOR,
    load_vector,
    nonzero_words,
    popcount,
    store_vector,
    sum_of_words,
    vector_of,
)
from qpfdb.kernels.jit import ALL, ZERO, OutWords, Words, helper


@helper
def padded(words: int) -> int:
    """So many words, rounded up to whole vectors."""
    return max(words + VECTOR - 1, VECTOR) & -VECTOR


@helper
def count_common(pool: Words, words: int, left: int, right: int) -> int:
    """How many bits two bitsets share."""
    counts, at = popcount(load_vector(pool, left) & load_vector(pool, right)), VECTOR
    while at < words:
        counts = counts + popcount(load_vector(pool, left + at) & load_vector(pool, right + at))
        at += VECTOR
    return sum_of_words(counts)


@helper
def intersect(pool: OutWords, words: int, left: int, right: int, out: int) -> None:
    at = 0
    while at < words:
        store_vector(pool, out + at, load_vector(pool, left + at) & load_vector(pool, right + at))
        at += VECTOR


@helper
def clear(pool: OutWords, words: int, start: int) -> None:
    at = 0
    while at < words:
        store_vector(pool, start + at, vector_of(ZERO))
        at += VECTOR


@helper
def find_difference(pool: Words, words: int, left: int, right: int, at: int) -> int:
    """Where `left` has a bit that `right` lacks, or -1. The search starts at the word `at`, and goes round."""
    stop = at
    while not nonzero_words(load_vector(pool, left + at) & (load_vector(pool, right + at) ^ ALL)):
        at = at + VECTOR if at + VECTOR < words else 0
        if at == stop:
            return -1
    return at
