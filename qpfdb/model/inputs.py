"""The options that say how to read a file or a frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypedDict

Column = str | int
Shape = Literal["baskets", "long", "onehot", "temporal", "spmf"]


class InputOptions(TypedDict, total=False):
    """The INPUT options. A column is a name, or a position from 1. None means "not given"."""

    format: Shape | None
    transaction: Column | Sequence[Column] | None
    item: Column | None
    time: Column | Sequence[Column] | None
    separator: str | None
    no_header: bool | None
    date_format: str | None
    encoding: str | None
    ignore_item: str | Sequence[str] | None
