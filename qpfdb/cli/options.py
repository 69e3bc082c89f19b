"""Declared options as command-line arguments."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

from qpfdb.core.options import Option


class _Once(argparse.Action):
    """Stores a value. argparse's own actions would let a second one replace the first in silence."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} is given twice. Give it only once")
        setattr(namespace, self.dest, True if self.nargs == 0 else values)


def add_options(group: argparse._ActionsContainer, options: Iterable[Option]) -> None:
    """Add each option to a parser or a group. Its value stays text, or None if it is not given."""
    for option in options:
        settings: dict[str, Any] = {"action": "append" if option.repeated else _Once}
        if option.is_switch:
            settings["nargs"] = 0
        elif option.choices:
            settings["choices"] = option.choices
        else:
            settings["metavar"] = option.metavar
        group.add_argument(option.flag, dest=option.name, help=option.help.replace("%", "%%"), **settings)
