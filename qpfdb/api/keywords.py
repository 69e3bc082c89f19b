"""Listing declared options in the docstrings of the calls that take them as keywords."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TypeVar

from qpfdb.core.criteria import CRITERIA_OPTIONS
from qpfdb.core.spelling import with_keywords
from qpfdb.ingest.options import INPUT_OPTIONS

Function = TypeVar("Function", bound=Callable[..., object])

_MEASURES = """\
    measure: measures to add as columns, by name or as classes. `qpfdb measures` lists them, with the keywords
        that set their thresholds, such as `min_coverage`"""
_GROUPS = {"criteria": ("Criteria", CRITERIA_OPTIONS, [_MEASURES]), "input": ("Input options", INPUT_OPTIONS, [])}


def documents(*groups: str) -> Callable[[Function], Function]:
    """Add the "criteria" or the "input" options to a docstring."""

    def add(function: Function) -> Function:
        sections = [inspect.cleandoc(function.__doc__ or "")]
        for title, options, more in map(_GROUPS.__getitem__, groups):
            lines = [f"    {option.name}: {option.help}" for option in options]
            sections.append(
                "\n".join([f"{title}:", *(with_keywords(line) if "--" in line else line for line in lines), *more])
            )
        function.__doc__ = "\n\n".join(sections)
        return function

    return add
