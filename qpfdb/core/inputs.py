"""The options that say how to read a file or a frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, cast

from qpfdb.core.criteria import CriteriaOptions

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


class MineOptions(InputOptions, CriteriaOptions, total=False):
    """What a call that both reads and mines takes."""


def split_options(options: Mapping[str, Any]) -> tuple[InputOptions, dict[str, Any]]:
    """The input options, and the rest."""
    inputs = {name: value for name, value in options.items() if name in InputOptions.__annotations__}
    return cast(InputOptions, inputs), {name: value for name, value in options.items() if name not in inputs}
