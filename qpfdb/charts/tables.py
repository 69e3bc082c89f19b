"""The page's tables, as data for its script. A cell is a value to sort by and what to show."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from qpfdb.charts.content import Comparison, Names, Row, Selection
from qpfdb.charts.wording import item_label, leading_text, ratio_text, share_text, stretch_labels, stretch_size
from qpfdb.core.display import inert, time_text
from qpfdb.core.ticks import unit_noun

_STATUS_ORDER = {"new": 2, "lost": 1, "changed": 0}


@dataclass(frozen=True)
class _Column:
    """`kind` names the function in page.js that draws the cells."""

    title: str
    kind: str
    cell: Callable[[Row], tuple[Any, Any]]
    hint: str = ""


def patterns_table(selection: Selection) -> dict[str, Any]:
    unit, bounds = selection.snapshot.tick_unit, selection.stretches.bounds
    columns = [
        _number("Items", "length"),
        _number("Support", "support", hint="Transactions that hold every item"),
        _number("Share", "relative_support", share_text, "Support as a share of the window's transactions"),
    ]
    if unit:
        columns += [
            _number("Periodic ratio", "periodic_ratio", ratio_text, "The share of its gaps within the max period"),
            _number("Coverage", "coverage", share_text, "The share of the time through which it keeps occurring"),
            _number(f"Longest gap ({unit_noun(unit)})", "periodicity", hint="Its periodicity"),
        ]
    columns += [
        _Column("Last seen", "number", _last_seen),
        _Column("Timeline", "timeline", lambda row: (None, row["timeline"])),
    ]
    shown = len(selection.leading)
    note = (
        f"{leading_text(shown, selection.total, 'pattern')}, by support. "
        + _only_these(shown, selection.total, "qpfdb patterns")
        + f"A timeline's bar is {stretch_size(selection.stretches)}, scaled to the pattern's own peak."
    )
    stretches = {"labels": stretch_labels(selection.stretches), "first": bounds[0][0], "last": bounds[-1][1]}
    return _table(note, columns, selection.leading, selection.names) | {"stretches": stretches}


def changes_table(comparison: Comparison, periodic: bool, names: Names) -> dict[str, Any]:
    columns = [
        _Column("Change", "status", lambda row: (_STATUS_ORDER[row["status"]], [row["status"], row["trend"]])),
        _number("Support before", "previous_support"),
        _number("Support now", "support"),
    ]
    shown, before = len(comparison.leading), comparison.before
    if before:
        columns.append(_Column("Difference", "number", _difference))
        note = (
            f"{leading_text(shown, comparison.total, 'change')} since snapshot {before.snapshot} ({before.extent}), "
            f"the largest first. {_only_these(shown, comparison.total, 'qpfdb changes')}"
            "Both sides are counted exactly, even below the thresholds."
        )
    else:
        note = (
            f"{leading_text(shown, comparison.total, 'new or lost pattern')}, by support. "
            "The snapshot before is no longer kept (--keep), so each is measured only where it was a pattern."
        )
    if periodic:
        columns += [
            _number("Ratio before", "previous_periodic_ratio", ratio_text),
            _number("Ratio now", "periodic_ratio", ratio_text),
            _number("Coverage before", "previous_coverage", share_text),
            _number("Coverage now", "coverage", share_text),
        ]
    return _table(note, columns, comparison.leading, names)


def _table(note: str, columns: list[_Column], rows: list[Row], names: Names) -> dict[str, Any]:
    # Rows refer to items by number, so that a long name is in the page once.
    items = sorted({item for row in rows for item in row["items"]})
    numbers = {item: number for number, item in enumerate(items)}
    places = {pattern: place for place, pattern in enumerate(sorted(row["pattern"] for row in rows))}
    pattern = _Column("Pattern", "items", lambda row: (places[row["pattern"]], [numbers[i] for i in row["items"]]))
    columns = [pattern, *columns]
    return {
        "note": note,
        "items": [inert(item_label(item, names)) for item in items],
        "columns": [{"title": column.title, "kind": column.kind, "hint": column.hint} for column in columns],
        "rows": [[column.cell(row) for column in columns] for row in rows],
    }


def _number(title: str, key: str, spell: Callable[[Any], str] = "{:,}".format, hint: str = "") -> _Column:
    return _Column(
        title, "number", lambda row: (-1, "—") if row.get(key) is None else (row[key], spell(row[key])), hint
    )


def _last_seen(row: Row) -> tuple[int, str]:
    seen = row["last_seen"]
    return seen.tid, f"tid {seen.tid:,}" if seen.time is None else time_text(seen.time)


def _difference(row: Row) -> tuple[int, str]:
    difference = row["support"] - row["previous_support"]
    return difference, f"{difference:+,}" if difference else "0"


def _only_these(shown: int, total: int, command: str) -> str:
    return f"Searching and sorting cover only these; “{command}” has them all. " if shown < total else ""
