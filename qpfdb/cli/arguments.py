"""The commands and their options. It imports nothing heavy, so `--help` is quick."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from qpfdb.cli.options import Commands
from qpfdb.cli.reading_arguments import add_reading_commands
from qpfdb.cli.writing_arguments import add_mining_commands, add_upkeep_commands
from qpfdb.core.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("expected one argument"):
            message += " (write a value that starts with a dash as --option=-value)"
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser, commands = build(arguments[:1], arguments)
    if arguments and arguments[0] in commands:
        command = commands[arguments[0]]
        if arguments[0] == "stream" and command.parse_known_intermixed_args(arguments[1:])[1]:
            # A stream remembers its miner, which is known only once the store is open.
            _criteria().add_options_of_all_miners(command)
        # Lets files follow options, which argparse's own subcommands do not.
        return command.parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments or ["--help"])


def build(
    wanted: Sequence[str] = ("mine", "stream", "explain"), arguments: Sequence[str] = ()
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The program's parser and each command's. Only the `wanted` commands get their criteria."""
    parser = _Parser(
        prog="qpfdb",
        description="Which items occur together, how regularly, and how that changes as data arrives.",
        epilog="Start with `qpfdb demo`. Each command has its own --help.",
    )
    parser.add_argument("--version", dest="command", action="store_const", const="version", help="show the version")
    parser.set_defaults(module="upkeep")
    added = Commands(parser)
    demo = added.add("demo", "demo", "make up a shop, mine it, and show what regularity adds", store=False)
    demo.add_argument("store", metavar="STORE", nargs="?", help="keep the shop in this store (default: keep nothing)")
    add_mining_commands(added)
    add_reading_commands(added)
    add_upkeep_commands(added)
    added.add("miners", "plugins", "list the installed miners", store=False)
    added.add("measures", "plugins", "list the installed measures", store=False)
    commands = added.parsers
    if "stream" in wanted:
        _criteria().add_stream(commands["stream"])
    for name in {"mine", "stream"}.intersection(wanted):
        _criteria().add_mining(commands[name], arguments)
    if "explain" in wanted:
        _criteria().add_thresholds(commands["explain"], "criteria to try on the whole dataset, in place of a run's")
    return parser, commands


def _criteria() -> Any:
    """The options that come from the engine and its plugins, which are slow to load."""
    return import_module("qpfdb.cli.criteria")
