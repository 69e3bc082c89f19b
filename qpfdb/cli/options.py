"""Adding commands and declared options to the command line."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

from qpfdb.core.options import Option

ON: dict[str, Any] = {"action": "store_const", "const": True}
MANY: dict[str, Any] = {"action": "append"}


class Commands:
    """The program's commands, by name."""

    def __init__(self, program: argparse.ArgumentParser) -> None:
        self._subparsers = program.add_subparsers(title="commands", metavar="COMMAND")
        self.parsers: dict[str, argparse.ArgumentParser] = {}

    def add(self, name: str, module: str, text: str, store: bool = True) -> argparse.ArgumentParser:
        """A command that the function `name` of `qpfdb.cli.<module>` runs. That module is imported only then."""
        description = f"{text[0].upper()}{text[1:]}."
        own = self.parsers[name] = self._subparsers.add_parser(
            name, help=text, description=description, allow_abbrev=False
        )
        own.set_defaults(command=name, module=module)
        if store:
            own.add_argument("store", metavar="STORE", help="the store's file, such as shop.duckdb")
        return own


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
