"""The arguments of the commands that answer questions about a store."""

from __future__ import annotations

import argparse

from qpfdb.cli.options import MANY, ON, Commands, add_options
from qpfdb.core.alpha import ALPHA
from qpfdb.core.memory import MEMORY_OPTION
from qpfdb.core.rule_options import RULE_OPTIONS


def add_reading_commands(commands: Commands) -> None:
    _add_patterns(commands.add("patterns", "reading", "list a run's patterns"))
    _add_sql(commands.add("sql", "reading", "query the store"))
    _add_rules(commands.add("rules", "reading", "find and store association rules"))
    _add_recommend(commands.add("recommend", "reading", "suggest items for a basket, from the stored rules"))
    _add_changes(commands.add("changes", "reading", "compare two snapshots, segments or runs"))
    _add_explain(commands.add("explain", "reading", "show any itemset's measures and history"))
    report = commands.add("report", "reading", "write a run's report as one web page that works offline")
    _add_snapshot_choice(report)
    report.add_argument("--output", metavar="FILE", required=True, help="the page to write, such as report.html")


def _add_patterns(parser: argparse.ArgumentParser) -> None:
    _add_snapshot_choice(parser)
    parser.add_argument("--contains", metavar="ITEM", **MANY, help="only patterns with this item; can be repeated")
    parser.add_argument("--sort", metavar="COLUMN", help="such as lift, or support:asc (default: support)")
    _add_output(parser)


def _add_sql(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="such as 'select * from patterns limit 5'")
    parser.add_argument("--write", **ON, help="open the store for writing, to keep tables and views of your own")
    _add_output(parser)


def _add_rules(parser: argparse.ArgumentParser) -> None:
    _add_snapshot_choice(parser)
    add_options(parser, [*RULE_OPTIONS, MEMORY_OPTION])
    _add_output(parser)


def _add_recommend(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("items", metavar="ITEM", nargs="+", help="the basket, an argument for each item")
    _add_snapshot_choice(parser)
    _add_output(parser)


def _add_changes(parser: argparse.ArgumentParser) -> None:
    _add_snapshot_choice(parser)
    parser.add_argument("--against", metavar="RUN", help="the earlier run (default: this stream, or the run before)")
    parser.add_argument("--against-snapshot", metavar="N", help="the earlier snapshot (default: the one before)")
    parser.add_argument("--against-segment", metavar="VALUE", help="the other segment (default: the same one)")
    parser.add_argument("--status", choices=["new", "lost", "changed"], help="only this kind of change")
    add_options(parser, [ALPHA])
    _add_output(parser)


def _add_explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("items", metavar="ITEM", nargs="+", help="the itemset, an argument for each item")
    _add_snapshot_choice(parser)
    parser.add_argument("--dataset", metavar="NAME", help="look at this whole dataset, in place of a run")
    parser.add_argument("--all-labels", **ON, help="list every transaction, not just the newest ten")


def _add_snapshot_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", metavar="NAME", help="default: the newest run")
    parser.add_argument("--snapshot", metavar="N", help="default: the run's newest snapshot")
    parser.add_argument("--segment", metavar="VALUE", help="in a run with --by, this value of the attribute")


def _add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format", dest="form", choices=["table", "csv", "json", "jsonl", "spmf"], help="default: table"
    )
    group.add_argument("--output", metavar="FILE", help="write a .csv, .xlsx, .jsonl, .json, .parquet or .spmf file")
    group.add_argument(
        "--limit", metavar="N", type=int, help="only the first N rows (default: 40 on a terminal, else all)"
    )
    group.add_argument("--raw", **ON, help="do not guard CSV cells that a spreadsheet would run as formulas")
