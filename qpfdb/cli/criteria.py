"""The options of the commands that mine. They depend on the installed plugins, so they are built only when needed."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from contextlib import suppress

from qpfdb.cli.options import add_options
from qpfdb.core.criteria import CRITERIA_OPTIONS, NARROWING_OPTIONS
from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.measures.chosen import measure_options
from qpfdb.miners.registry import find_miner, installed_miners
from qpfdb.streams.settings import STREAM_OPTIONS


def _add(parser: argparse.ArgumentParser, title: str, options: Sequence[Option]) -> None:
    """Add a group of options, which the command passes on as keywords."""
    group, added = parser.add_argument_group(title), parser.get_default("keywords") or []
    for option in options:
        # A plugin's option that clashes with one of the command's own stays usable from Python.
        with suppress(argparse.ArgumentError):
            add_options(group, [option])
            added = [*added, option.name]
    parser.set_defaults(keywords=added)


def add_thresholds(parser: argparse.ArgumentParser, title: str = "criteria") -> None:
    _add(parser, title, [option for option in CRITERIA_OPTIONS if option not in NARROWING_OPTIONS])
    _add(parser, "measures", measure_options())


def add_mining(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
    parser.add_argument("--miner", metavar="NAME", help="see `qpfdb miners` (default: eclat)")
    parser.add_argument("--threads", metavar="N", help="default: one for each core")
    add_thresholds(parser)
    _add(parser, "narrowing, in this order", NARROWING_OPTIONS)
    scout = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    scout.add_argument("--miner", nargs="?")
    if name := scout.parse_known_args(arguments)[0].miner:
        # The command itself reports a miner that is not installed.
        with suppress(InputError):
            _add(parser, f"options of the miner {name}", find_miner(name).options)


def add_options_of_all_miners(parser: argparse.ArgumentParser) -> None:
    for miner in installed_miners():
        _add(parser, f"options of the miner {miner.name}", miner.options)


def add_stream(parser: argparse.ArgumentParser) -> None:
    _add(parser, "stream", STREAM_OPTIONS)
