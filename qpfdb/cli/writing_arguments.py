"""The arguments of the commands that take data in, mine it and look after the store."""

from __future__ import annotations

import argparse

from qpfdb.cli.options import ON, Commands, add_options
from qpfdb.core.memory import MEMORY_OPTION
from qpfdb.core.options import Option
from qpfdb.ingest.options import CONSENT_OPTIONS, INPUT_OPTIONS


def add_mining_commands(commands: Commands) -> None:
    _add_load(commands.add("load", "mining", "store transactions from files or a query"))
    _add_mine(commands.add("mine", "mining", "find a dataset's patterns and store them as a run"))
    _add_stream(commands.add("stream", "mining", "take a snapshot of the patterns after each pane of transactions"))


def add_upkeep_commands(commands: Commands) -> None:
    publish = commands.add("publish", "upkeep", "write a copy that BI tools can read while the store is busy")
    publish.add_argument("file", metavar="FILE", help="the copy; only an earlier copy is overwritten")
    info = commands.add("info", "upkeep", "list the datasets and runs")
    info.add_argument("--check", **ON, help="also verify the store's tables against each other")
    delete = commands.add("delete", "upkeep", "delete transactions for good, and revise the runs")
    delete.add_argument("--dataset", metavar="NAME", help="default: the only dataset")
    add_options(delete, [Option("where", "which transactions, such as \"label = '536365'\"", str, metavar="EXPR")])
    delete.add_argument("--dry-run", **ON, help="only say what would be deleted")
    drop = commands.add("drop", "upkeep", "delete a run or a dataset")
    target = drop.add_mutually_exclusive_group(required=True)
    target.add_argument("--run", metavar="NAME", help="the run to delete")
    target.add_argument("--dataset", metavar="NAME", help="the dataset to delete")
    drop.add_argument("--drop-runs", **ON, help="delete the dataset's runs too")
    commands.add("compact", "upkeep", "return the store's free space to the disk")
    commands.add("repair", "upkeep", "rebuild a damaged store from its rows, keeping the original")
    commands.add("upgrade", "upkeep", "bring an older store to the current format")


def _add_sources(parser: argparse.ArgumentParser, files_help: str) -> None:
    parser.add_argument("files", metavar="FILE", nargs="*", help=files_help)
    parser.add_argument("--query", metavar="SQL", help="read this query's rows, in place of files")
    add_options(parser, [MEMORY_OPTION])


def _add_load(parser: argparse.ArgumentParser) -> None:
    _add_sources(parser, "text, CSV, Parquet, JSON Lines or xlsx files, or folders of them")
    parser.add_argument("--dataset", metavar="NAME", help="default: the first file's stem, or the folder's name")
    parser.add_argument("--append", **ON, help="add to the dataset")
    parser.add_argument("--replace", **ON, help="start the dataset afresh")
    parser.add_argument("--drop-runs", **ON, help="let --replace delete the dataset's runs")
    add_options(parser, CONSENT_OPTIONS)
    _add_input(parser)


def _add_mine(parser: argparse.ArgumentParser) -> None:
    _add_sources(parser, "load these files or folders first, unless they are already stored")
    parser.add_argument("--dataset", metavar="NAME", help="default: the file's stem, or the only dataset")
    parser.add_argument("--run", metavar="NAME", help="default: a fresh name")
    parser.add_argument("--replace", **ON, help="replace the batch run that --run names")
    parser.add_argument("--from", dest="start", metavar="TID|TIME", help="the first tid or time to mine")
    parser.add_argument("--to", dest="end", metavar="TID|TIME", help="the last one; a date means its whole day")
    _add_workspace(parser)
    _add_input(parser)


def _add_stream(parser: argparse.ArgumentParser) -> None:
    _add_sources(parser, "files, folders, or - for standard input (default: what is stored)")
    parser.add_argument("--run", metavar="NAME", required=True, help="the run to create or resume")
    parser.add_argument("--dataset", metavar="NAME", help="default: the run's own, the file's stem, or the only one")
    parser.add_argument("--follow", **ON, help="wait for the last file, or else the dataset, to grow")
    parser.add_argument("--through", metavar="TIME", help="the data is complete up to this time, so its windows close")
    parser.add_argument("--reopen", **ON, help="let --through take back a later time that was given by mistake")
    parser.add_argument("--replace", **ON, help="start the run again, with other criteria")
    add_options(parser, CONSENT_OPTIONS)
    _add_workspace(parser)
    _add_input(parser)


def _add_workspace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="search on this Dask cluster")
    parser.add_argument(
        "--partition-folder", metavar="FOLDER", help="a folder or URL that all workers see (default: the store's)"
    )


def _add_input(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input (COL is a column's name, or its position from 1)")
    add_options(group, INPUT_OPTIONS)
