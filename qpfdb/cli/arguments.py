"""The commands and their options. It imports nothing heavy, so `--help` is quick."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from qpfdb.cli.options import add_options
from qpfdb.core.errors import InputError
from qpfdb.ingest.options import INPUT_OPTIONS

_ON: dict[str, Any] = {"action": "store_const", "const": True}
_MANY: dict[str, Any] = {"action": "append"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.endswith("expected one argument"):
            message += " (write a value that starts with a dash as --option=-value)"
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser, commands = build(arguments[:1], arguments)
    if arguments and arguments[0] in commands:
        # Lets files follow options, which argparse's own subcommands do not.
        return commands[arguments[0]].parse_intermixed_args(arguments[1:])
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
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, text: str, store: bool = True) -> argparse.ArgumentParser:
        own = subparsers.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.", allow_abbrev=False)
        own.set_defaults(command=name)
        if store:
            own.add_argument("store", metavar="STORE", help="the store's file, such as shop.duckdb")
        return own

    demo = command("demo", "make up a shop, mine it, and show what regularity adds", store=False)
    demo.add_argument("store", metavar="STORE", nargs="?", help="keep the shop in this store (default: keep nothing)")
    _add_load(command("load", "store transactions from files or a query"))
    _add_mine(command("mine", "find a dataset's patterns and store them as a run"))
    _add_stream(command("stream", "take a snapshot of the patterns after each pane of transactions"))
    _add_patterns(command("patterns", "list a run's patterns"))
    _add_sql(command("sql", "query the store"))
    _add_rules(command("rules", "find and store association rules"))
    _add_changes(command("changes", "compare two snapshots or two runs"))
    _add_explain(command("explain", "show any itemset's measures and history"))

    report = command("report", "write a run's report as one web page that works offline")
    _add_snapshot_choice(report)
    report.add_argument("--output", metavar="FILE", required=True, help="the page to write, such as report.html")
    publish = command("publish", "write a copy that BI tools can read while the store is busy")
    publish.add_argument("file", metavar="FILE", help="the copy; only an earlier copy is overwritten")
    info = command("info", "list the datasets and runs")
    info.add_argument("--check", **_ON, help="also verify the store's tables against each other")
    drop = command("drop", "delete a run or a dataset")
    target = drop.add_mutually_exclusive_group(required=True)
    target.add_argument("--run", metavar="NAME", help="the run to delete")
    target.add_argument("--dataset", metavar="NAME", help="the dataset to delete")
    drop.add_argument("--drop-runs", **_ON, help="delete the dataset's runs too")
    command("compact", "return the store's free space to the disk")
    command("repair", "rebuild a damaged store from its rows, keeping the original")
    command("upgrade", "bring an older store to the current format")
    command("miners", "list the installed miners", store=False)
    command("measures", "list the installed measures", store=False)
    commands: dict[str, argparse.ArgumentParser] = dict(subparsers.choices)
    if "stream" in wanted:
        _criteria().add_stream(commands["stream"])
    for name in {"mine", "stream"}.intersection(wanted):
        _criteria().add_mining(commands[name], arguments)
    if "explain" in wanted:
        _criteria().add_thresholds(commands["explain"], "criteria to try on the whole dataset, in place of a run's")
    return parser, commands


def _add_sources(parser: argparse.ArgumentParser, files_help: str) -> None:
    parser.add_argument("files", metavar="FILE", nargs="*", help=files_help)
    parser.add_argument("--query", metavar="SQL", help="read this query's rows, in place of files")


def _add_load(parser: argparse.ArgumentParser) -> None:
    _add_sources(parser, "text, CSV, Parquet, JSON Lines or xlsx files, or folders of them")
    parser.add_argument("--dataset", metavar="NAME", help="default: the first file's stem, or the folder's name")
    parser.add_argument("--append", **_ON, help="add to the dataset")
    parser.add_argument("--replace", **_ON, help="start the dataset afresh")
    parser.add_argument("--drop-runs", **_ON, help="let --replace delete the dataset's runs")
    _add_input(parser)


def _add_mine(parser: argparse.ArgumentParser) -> None:
    _add_sources(parser, "load these files or folders first, unless they are already stored")
    parser.add_argument("--dataset", metavar="NAME", help="default: the file's stem, or the only dataset")
    parser.add_argument("--run", metavar="NAME", help="default: a fresh name")
    parser.add_argument("--replace", **_ON, help="replace the batch run that --run names")
    parser.add_argument("--from", dest="start", metavar="TID|TIME", help="the first tid or time to mine")
    parser.add_argument("--to", dest="end", metavar="TID|TIME", help="the last one; a date means its whole day")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="search on this Dask cluster")
    _add_input(parser)


def _add_stream(parser: argparse.ArgumentParser) -> None:
    _add_sources(parser, "files, folders, or - for standard input (default: what is stored)")
    parser.add_argument("--run", metavar="NAME", required=True, help="the run to create or resume")
    parser.add_argument("--dataset", metavar="NAME", help="default: the run's own, the file's stem, or the only one")
    parser.add_argument("--follow", **_ON, help="wait for the last file, or else the dataset, to grow")
    _add_input(parser)


def _add_patterns(parser: argparse.ArgumentParser) -> None:
    _add_snapshot_choice(parser)
    parser.add_argument("--contains", metavar="ITEM", **_MANY, help="only patterns with this item; can be repeated")
    _add_output(parser)


def _add_sql(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="such as 'select * from patterns limit 5'")
    parser.add_argument("--write", **_ON, help="open the store for writing, to keep tables and views of your own")
    _add_output(parser)


def _add_rules(parser: argparse.ArgumentParser) -> None:
    _add_snapshot_choice(parser)
    parser.add_argument("--min-confidence", metavar="C", required=True, help="from 0 to 1, such as 0.6 or 60%%")
    parser.add_argument("--min-lift", metavar="L", help="such as 1.5")
    parser.add_argument("--max-rhs", metavar="N", default=1, help="the most items in a consequent (default: 1)")
    parser.add_argument("--max-rules", metavar="N", help="refuse more rules than this (default: 50 million)")
    _add_output(parser)


def _add_changes(parser: argparse.ArgumentParser) -> None:
    _add_snapshot_choice(parser)
    parser.add_argument("--against", metavar="RUN", help="the earlier run (default: this stream, or the run before)")
    parser.add_argument("--against-snapshot", metavar="N", help="the earlier snapshot (default: the one before)")
    parser.add_argument("--against-segment", metavar="VALUE", help="the other segment (default: the same one)")
    parser.add_argument("--status", choices=["new", "lost", "changed"], help="only this kind of change")
    _add_output(parser)


def _add_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("items", metavar="ITEM", nargs="+", help="the itemset, an argument for each item")
    _add_snapshot_choice(parser)
    parser.add_argument("--dataset", metavar="NAME", help="look at this whole dataset, in place of a run")
    parser.add_argument("--all-labels", **_ON, help="list every transaction, not just the newest ten")


def _add_snapshot_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", metavar="NAME", help="default: the newest run")
    parser.add_argument("--snapshot", metavar="N", help="default: the run's newest snapshot")
    parser.add_argument("--segment", metavar="VALUE", help="in a run with --by, this value of the attribute")


def _add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format", dest="form", choices=["table", "csv", "json", "jsonl", "spmf"], help="default: table"
    )
    group.add_argument("--output", metavar="FILE", help="write a .csv, .jsonl, .json, .parquet or .spmf file")
    group.add_argument(
        "--limit", metavar="N", type=int, help="only the first N rows (default: 40 on a terminal, else all)"
    )
    group.add_argument("--raw", **_ON, help="do not guard CSV cells that a spreadsheet would run as formulas")


def _add_input(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input (COL is a column's name, or its position from 1)")
    add_options(group, INPUT_OPTIONS)


def _criteria() -> Any:
    """The options that come from the engine and its plugins, which are slow to load."""
    return import_module("qpfdb.cli.criteria")
