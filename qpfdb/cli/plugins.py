"""The commands that list what is installed."""

from __future__ import annotations

from argparse import Namespace

from qpfdb.cli.terminal import Terminal
from qpfdb.core.display import text_table
from qpfdb.core.plugins import PluginInfo
from qpfdb.measures.registry import refreshed_registry
from qpfdb.miners.registry import installed_miners


def _summary(plugin: PluginInfo) -> str:
    return f"BROKEN: {plugin.problem}" if plugin.problem else plugin.description


def miners(_: Namespace, terminal: Terminal) -> None:
    rows = [
        (miner.name, miner.package, " ".join(option.flag for option in miner.options), _summary(miner))
        for miner in installed_miners()
    ]
    terminal.result(text_table(["miner", "package", "options", "description"], list(zip(*rows, strict=True))))


def measures(_: Namespace, terminal: Terminal) -> None:
    blocks = []
    for measure, columns in refreshed_registry().installed:
        entries = [(f"column {column.name}", column.help) for column in columns]
        entries += [
            (each.flag if each.is_switch else f"{each.flag} {each.metavar}", each.help) for each in measure.options
        ]
        lines = [f"  {name:<26} {text}".rstrip() for name, text in entries]
        blocks.append("\n".join([f"{measure.name} ({measure.package}): {_summary(measure)}", *lines]))
    terminal.result("\n\n".join(blocks))
    terminal.note("\nAn option sets a threshold. `--measure COLUMN` adds a column without one.")
