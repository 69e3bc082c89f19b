"""The page's tables, as data for its script.

A column lists its distinct texts in the order of their values, and each row's place among them. So the page holds
each text once, and sorts by those places.
"""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from qpfdb.charts.commands import argument
from qpfdb.charts.content import Comparison, Report, Row
from qpfdb.charts.scales import scale_top
from qpfdb.charts.sentences import direction, period_text
from qpfdb.charts.wording import amount_text, duration_text, lift_text, share_text, tick_text
from qpfdb.core.columns import Column
from qpfdb.core.display import cell_text, inert
from qpfdb.core.ticks import natural_unit
from qpfdb.measures.registry import registry

FINDING_TAGS = {"together": "goes together", "steady": "steady", "seasonal": "seasonal", "stopped": "stopped"}
CHANGE_TAGS = {
    "rose": "▲ rose",
    "fell": "▼ fell",
    "noise": "within noise",
    "new": "now a pattern",
    "lost": "no longer a pattern",
}
_COUNT = "{:,}".format


def item_list(report: Report) -> list[list[Any]]:
    """For each item: its text, its name, its support, its patterns and, unless it is the text, its argument."""
    names, listed = report.selection.names, []
    for item, (support, patterns) in report.items.items():
        typed = argument(report, item)
        listed.append([inert(item), inert(names.get(item, "")), support, patterns, *[typed] * (typed != item)])
    return listed


def timeline_of(row: Row) -> dict[str, Any] | None:
    if "timeline" not in row:
        return None
    seasons = [[season.first_stretch, season.last_stretch] for season in row["season_spans"]]
    return {"axis": "stretches", "values": row["timeline"], "top": scale_top(row["timeline"]), "seasons": seasons}


def patterns_table(report: Report) -> dict[str, Any]:
    rows, snapshot = report.selection.leading, report.selection.snapshot

    def column(title: str, key: str, spell: Callable[[Any], str], meaning: str) -> dict[str, Any]:
        return _column(title, [row.get(key) for row in rows], spell, meaning)

    whole = "its segment's transactions" if report.segment_count else "all transactions"
    columns = [
        column("Transactions", "support", _COUNT, "How many transactions hold all of its items (its support)."),
        column("Share", "relative_support", share_text, f"That number, out of {whole}."),
        column("Lift", "lift", lift_text, "How many times as often as chance its items come together."),
        column("Value", "value", amount_text, "Quantity times price of its own items, in those transactions."),
    ]
    if snapshot.tick_unit:
        columns += [
            column("Regular gaps", "periodic_ratio", share_text, _regular_gaps(report)),
            column("Coverage", "coverage", share_text, _coverage(report)),
            column("Longest gap", "periodicity", _in_ticks(report), "The longest wait for its next occurrence."),
        ]
    for measured in report.run.listed_columns:
        if measured.name not in ("lift", "value"):
            title = measured.name.replace("_", " ").capitalize()
            columns.append(column(title, f"measured_{measured.name}", *_measure_key(report, measured)))
    shown_unit = report.selection.stretches.unit
    columns.append(column("Last seen", "last_seen", lambda tick: tick_text(tick, shown_unit).removeprefix("the "), ""))
    table = _table(report, rows, columns, FINDING_TAGS, [list(row.get("findings", ())) for row in rows])
    timelines = {place: timeline_of(row) for place, row in enumerate(rows) if "timeline" in row}
    return table | {"id": "patterns", "noun": "pattern", "total": report.selection.total, "timelines": timelines}


def changes_table(report: Report, comparison: Comparison) -> dict[str, Any]:
    rows = comparison.leading

    def both(title: str, key: str, spell: Callable[[Any], str], meaning: str) -> dict[str, Any]:
        """A column of before and now, which sorts by their difference."""
        pairs = [(row.get(f"previous_{key}"), row.get(key)) for row in rows]
        if all(pair == (None, None) for pair in pairs):
            return _column(title, [None] * len(rows), str, meaning)
        texts = [" → ".join("—" if value is None else spell(value) for value in pair) for pair in pairs]
        values = [((now or 0) - (before or 0), text) for (before, now), text in zip(pairs, texts, strict=True)]
        return _column(title, values, lambda value: value[1], meaning)

    columns = [
        both("Share", "relative_support", share_text, "Its share of transactions, before and now."),
        both("Transactions", "support", _COUNT, "The counts. One can rise while the share falls, in a busier window."),
        both("Regular gaps", "periodic_ratio", share_text, _regular_gaps(report)),
        both("Coverage", "coverage", share_text, _coverage(report)),
    ]
    tags = [[tag for tag in (direction(row), row["status"]) if tag in CHANGE_TAGS] for row in rows]
    table = _table(report, rows, columns, CHANGE_TAGS, tags)
    return table | {"id": "changes", "noun": "change", "total": comparison.total}


def _regular_gaps(report: Report) -> str:
    return f"The share of the gaps between its occurrences that are at most {period_text(report)} (the periodic ratio)."


def _coverage(report: Report) -> str:
    return f"The share of the time during which it kept occurring. Each occurrence covers {period_text(report)}."


def _in_ticks(report: Report) -> Callable[[int], str]:
    snapshot = report.selection.snapshot
    return lambda ticks: duration_text(ticks, snapshot.tick_unit or natural_unit(snapshot.time_kind))


def _measure_key(report: Report, measured: Column) -> tuple[Callable[[Any], str], str]:
    """How to spell a measure's values, and what they mean."""
    unit = report.selection.snapshot.tick_unit or "day"
    due = "Its last occurrence plus its typical gap."
    built_in: dict[str, tuple[Callable[[Any], str], str]] = {
        "all_confidence": (share_text, "Of the transactions with its commonest item, the share that hold all of it."),
        "rare_share": (share_text, "Of the transactions with its rarest item, the share that hold all of it."),
        "lability": (_in_ticks(report), "The most delay that it built up through gaps that were too long."),
        "seasons": (_COUNT, "How many seasons it has."),
        "typical_gap": (_in_ticks(report), "The usual time between its occurrences (the median)."),
        "next_due": (lambda time: tick_text(time, unit).removeprefix("the "), due),
        "next_due_step": (cell_text, due),
        "p_value": (cell_text, "How likely chance alone is to bring its items together this often."),
    }
    if measured.name in built_in:
        return built_in[measured.name]
    plugin = registry().by_column.get(measured.name)
    helps = [own.help for own in plugin.columns if own.name == measured.name and own.help] if plugin else []
    meaning = f"A plugin's measure: {helps[0]}." if helps else "A plugin's measure."
    return amount_text if measured.type is Decimal else cell_text, meaning


def _column(title: str, values: list[Any], spell: Callable[[Any], str], meaning: str) -> dict[str, Any]:
    distinct = sorted(set(values) - {None})
    places = {value: place for place, value in enumerate(distinct)} | {None: -1}
    cells = [places[value] for value in values]
    return {"title": title, "meaning": meaning, "texts": [spell(value) for value in distinct], "cells": cells}


def _table(
    report: Report, rows: list[Row], columns: list[dict[str, Any]], labels: dict[str, str], tags: list[list[str]]
) -> dict[str, Any]:
    numbers = {item: number for number, item in enumerate(report.items)}
    segments = [row.get("segment") for row in rows] if report.selection.snapshot.segment is None else []
    return {
        "items": [[numbers[item] for item in row["items"]] for row in rows],
        "segments": _column(inert(report.run.criteria.by or ""), segments, inert, "") if any(segments) else None,
        "columns": [column for column in columns if column["texts"]],
        "labels": {tag: label for tag, label in labels.items() if any(tag in own for own in tags)},
        "tags": tags,
    }
