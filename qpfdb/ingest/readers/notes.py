"""What a reader has to say: the rows it skipped or merged, and the row it can't read."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpfdb.core.errors import InputError


class Notes:
    def __init__(self) -> None:
        self.layouts: list[str] = []
        self._counts: Counter[str] = Counter()

    def count(self, number: Any, template: str) -> None:
        """In `template`, `{n}` stands for the total and `{s}` for the plural's s."""
        if number:
            self._counts[template] += int(number)

    def lines(self) -> tuple[str, ...]:
        return tuple(
            template.replace("{n}", f"{number:,}").replace("{s}", "" if number == 1 else "s")
            for template, number in self._counts.items()
        )


class BadRow(Exception):
    """A fault in one row of a block. Whoever made the block knows its file and line."""

    def __init__(self, row: int, problem: str, kind: type[InputError] = InputError) -> None:
        self.row, self.problem, self.kind = row, problem, kind

    def at(self, place: str) -> InputError:
        return self.kind(f"{place}: {self.problem}")


def first_true(mask: NDArray[np.bool_]) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def shown(value: object) -> str:
    """A value from the data, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
