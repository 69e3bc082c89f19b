"""What a reader has to say: the rows it skipped or merged, the row it can't read, and what it can't decide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.errors import InputError


class Notes:
    def __init__(self) -> None:
        self.layouts: list[str] = []
        self._counts: Counter[str] = Counter()

    def count(self, number: Any, template: str) -> None:
        """In `template`, `{n}` stands for the total and `{s}` for the plural's s.

        Even a count of 0 fixes the line's place, so that the order doesn't depend on how the input is cut.
        """
        self._counts[template] += int(number)

    def add(self, other: Notes) -> None:
        self._counts.update(other._counts)

    def lines(self) -> tuple[str, ...]:
        return tuple(
            template.replace("{n}", f"{number:,}").replace("{s}", "" if number == 1 else "s")
            for template, number in self._counts.items()
            if number
        )

    def left_out(self) -> list[str]:
        """The lines on data that was read, but is in no transaction."""
        return [line for line in self.lines() if line.startswith("left out")]


Choice = dict[str, Any]
"""Options to add to the user's own."""


class Doubt(InputError):
    """The input can be read in several ways. Each of `choices` may be one, the likeliest first."""

    def __init__(self, message: str, choices: Sequence[Choice] = (), later_rows_may_settle: bool = False) -> None:
        super().__init__(message)
        self.choices, self.later_rows_may_settle = choices, later_rows_may_settle


class BadRow(Exception):
    """A fault in one row of a block. Whoever made the block knows its file and line."""

    def __init__(self, row: int, problem: str | InputError) -> None:
        self.row, self.error = row, InputError(problem) if isinstance(problem, str) else problem

    def at(self, place: str) -> InputError:
        return _prefixed(self.error, place)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Start the message of any InputError with this place."""
    try:
        yield
    except InputError as error:
        raise _prefixed(error, place) from None


def _prefixed(error: InputError, place: str) -> InputError:
    error.message = f"{place}: {error.message}"
    error.args = (error.message,)
    return error


def first_true(mask: NDArray[np.bool_]) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def shown(value: object) -> str:
    """A value from the data, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
