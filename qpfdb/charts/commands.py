"""The commands that a page offers for what it does not hold. They are Python calls for a store in memory."""

from __future__ import annotations

import shlex
from typing import Any

from qpfdb.charts.content import Report
from qpfdb.core.display import inert


def argument(report: Report, text: str) -> str:
    """Users' text as it must be typed."""
    if report.store is None:
        return repr(text)
    if inert(text) == text:
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode()) + "'"


def commands(report: Report) -> dict[str, Any]:
    """Each command's text. One about an item comes as the text before the item's argument, and the text after it."""
    snapshot = report.selection.snapshot
    # With `--keep 1` there is no snapshot to compare with, and only the view has the changes.
    query = "select * from pattern_changes where run = '{}'".format(snapshot.run.replace("'", "''"))
    compared = report.comparison is None or report.comparison.before is not None
    # Explaining needs a segment.
    explained = report.segments[0].segment if report.segments else snapshot.segment

    def choice(segment: str | None) -> str:
        named = "" if segment is None else argument(report, segment)
        if report.store is None:
            return f"snapshot={snapshot.snapshot}" + (named and f", segment={named}")
        number = f" --snapshot={snapshot.snapshot}" if report.history else ""
        return f"{store} --run={argument(report, snapshot.run)}{number}" + (named and f" --segment={named}")

    if report.store is None:
        run, own = f"repository.run({snapshot.run!r})", choice(snapshot.segment)
        return {
            "intro": "In Python:",
            "patterns": f"{run}.patterns({own})",
            "changes": f"{run}.changes({own})" if compared else f"repository.sql({query!r})",
            "items": 'repository.sql("select * from items")',
            "containing": [f"{run}.patterns({own}, contains=", ")"],
            "explain": [f"{run}.explain(", f", {choice(explained)})"],
        }
    store = argument(report, f"./{report.store}" if report.store.startswith("-") else report.store)
    own = choice(snapshot.segment)
    changes = f"changes {own}" if compared else f"sql {store} {argument(report, query)}"
    return {
        "intro": "Run this in the store's folder:",
        "patterns": f"qpfdb patterns {own} --output patterns.csv",
        "changes": f"qpfdb {changes} --output changes.csv",
        "items": f'qpfdb sql {store} "select * from items" --output items.csv',
        "containing": [f"qpfdb patterns {own} --contains=", ""],
        "explain": [f"qpfdb explain {choice(explained)} -- ", ""],
    }
