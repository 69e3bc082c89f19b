"""Each chart as plain plotly data, which the page and notebooks both draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from qpfdb.charts.content import History, Row, Selection
from qpfdb.charts.scales import Mark, marks, scale_top
from qpfdb.charts.wording import (
    chart_text,
    leading_text,
    pattern_label,
    share_text,
    stretch_labels,
    stretch_size,
    window_ends,
    window_text,
)
from qpfdb.core.display import counted
from qpfdb.core.records import Snapshot

STRIPS = 20
_STRIP_HEIGHT = 20
# Counts get a log scale if the highest is over this many times their median.
_SPIKE = 4
# The ratio axis shows at least from here to 1.
_TOP_RATIOS = 0.95
# With more dots than this, names would hide them.
_NAMED_SPOTS = 60
_NAME_CHARACTERS, _LABEL_CHARACTERS, _HOVER_CHARACTERS = 22, 34, 220
_INK, _GRID, _BLUE, _GREEN, _ORANGE = "#1c2733", "#e8ecf1", "#2a66b0", "#1b8a6b", "#d1622b"
_SHADES = [[0, "#e3edf9"], [0.6, "#9dc0e8"], [1, "#2a66b0"]]
_AXIS = {"gridcolor": _GRID, "linecolor": "#c5ced8", "zeroline": False, "automargin": True}
STYLE = {
    "font": {"family": "system-ui, 'Segoe UI', 'Liberation Sans', sans-serif", "size": 12, "color": _INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "bordercolor": "#c5ced8", "font": {"color": _INK}, "align": "left"},
    "barmode": "relative",
}
LEGEND = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}


@dataclass(frozen=True)
class Chart:
    """`height` is that of the plotting area, in pixels."""

    title: str
    note: str
    traces: list[dict[str, Any]]
    xaxis: dict[str, Any]
    yaxis: dict[str, Any]
    height: int = 300


def spread_chart(selection: Selection) -> Chart:
    """Support against periodic ratio or, in a run without a period, against length."""
    spots: list[Row] = [spot | {"label": pattern_label(spot["items"], selection.names)} for spot in selection.spots]
    periodic = selection.snapshot.tick_unit is not None
    level = "periodic_ratio" if periodic else "length"
    fullest = max(max(spot["patterns"] for spot in spots), 20)
    trace = {
        "type": "scatter",
        "mode": "markers+text",
        "text": _spot_names(spots, level),
        "textposition": "top center",
        "textfont": {"size": 11},
        "x": [spot["support"] for spot in spots],
        "y": [spot[level] for spot in spots],
        "hovertext": [_spot_text(spot) for spot in spots],
        "hoverinfo": "text",
        "showlegend": False,
        "cliponaxis": False,
        "marker": {
            "size": [round(6 + 14 * math.sqrt((spot["patterns"] - 1) / fullest), 1) for spot in spots],
            "color": _BLUE,
            "opacity": 0.6,
            "line": {"color": "white", "width": 0.5},
        },
    }
    xaxis = _support_axis(min(spot["support"] for spot in spots), max(spot["support"] for spot in spots))
    note = (
        f"{leading_text(selection.total, selection.total, 'pattern')}. "
        "Those that would overlap share a larger dot. Tap or point at a dot to name its commonest pattern."
    )
    if not periodic:
        longest = max(spot["length"] for spot in spots)
        yaxis = _axis("Items in the pattern", range=[0.5, longest + 0.5], dtick=math.ceil(longest / 10))
        return Chart("How common, and how long", note, [trace], xaxis, yaxis)
    lowest = min(_TOP_RATIOS, *(spot[level] for spot in spots))
    margin = (1 - lowest) / 12
    yaxis = _axis("Regular gaps (periodic ratio)", tickformat=".0%", range=[lowest - margin, 1 + margin])
    return Chart("How common, and how regular", note, [trace], xaxis, yaxis)


def timelines_chart(selection: Selection) -> Chart:
    rows, stretches = selection.leading[:STRIPS], selection.stretches
    labels, patterns = stretch_labels(stretches), [pattern_label(row["items"], selection.names) for row in rows]
    strips = [
        _strip(place, patterns[place], [count or None for count in row["timeline"]], labels, "z:,")
        for place, row in enumerate(rows)
    ]
    xaxis = _marked_axis("", len(labels), marks([first for first, _ in stretches.bounds], stretches.unit))
    note = (
        f"{leading_text(len(rows), selection.total, 'pattern')}. A cell is {stretch_size(stretches)}; "
        "darker is nearer to the pattern's own peak."
    )
    return _strips_chart("When patterns occur", note, strips, patterns, xaxis)


def counts_chart(history: History) -> Chart:
    snapshots = history.snapshots
    complete = [snapshot for snapshot in snapshots if not snapshot.overflowed]
    # Everything in the first snapshot is new, which is no news.
    compared = [snapshot for snapshot in complete if snapshot.snapshot > 1]
    series = [
        ("patterns", _BLUE, {snapshot.snapshot: snapshot.patterns for snapshot in complete}),
        ("new", _GREEN, {snapshot.snapshot: snapshot.new for snapshot in compared}),
        ("lost", _ORANGE, {snapshot.snapshot: snapshot.lost for snapshot in compared}),
    ]
    traces = [
        {
            "type": "scatter",
            "name": name,
            "x": list(range(len(snapshots))),
            "y": [counts.get(snapshot.snapshot) for snapshot in snapshots],
            "hovertext": [_snapshot_text(snapshot) for snapshot in snapshots],
            "hoverinfo": "text",
            "mode": "lines+markers",
            "marker": {"size": 5 if len(snapshots) <= 60 else 2},
            "line": {"color": color, "width": 2 if name == "patterns" else 1},
        }
        for name, color, counts in series
    ]
    sizes = [snapshot.patterns for snapshot in complete if snapshot.patterns] or [1]
    note = "How many patterns each window has, and how many came and went since the one before."
    if max(sizes) > _SPIKE * median(sizes):
        note += " The scale goes up in tens, so that peaks do not hide the rest. It has no 0."
        yaxis = _axis("", type="log", dtick=1, tickformat=",d")
    else:
        yaxis = _axis("", tickformat=",d", dtick=1 if max(sizes) < 8 else None, rangemode="tozero")
    return Chart("Patterns over time", note, traces, _snapshot_axis(snapshots), yaxis, 220)


def _snapshot_text(snapshot: Snapshot) -> str:
    counts = f"{counted(snapshot.patterns, 'pattern')}, {snapshot.new:,} new, {snapshot.lost:,} lost"
    return f"{window_text(snapshot)}<br>{counts}"


def trends_note(history: History) -> str:
    return (
        f"{leading_text(len(history.trends), history.total, 'pattern')} of all these windows: each one's share of "
        "transactions, by the end of the window. It is blank where it was no pattern."
    )


def trends_chart(history: History) -> Chart:
    snapshots = history.snapshots
    labels = [window_text(snapshot) for snapshot in snapshots]
    strips, patterns = [], [pattern_label(trend.items, history.names) for trend in history.trends]
    for place, trend in enumerate(history.trends):
        shares = [trend.shares.get(snapshot.snapshot) for snapshot in snapshots]
        strips.append(_strip(place, patterns[place], shares, labels, "z:.3p"))
    return _strips_chart("Shares over time", trends_note(history), strips, patterns, _snapshot_axis(snapshots))


def history_charts(history: History | None) -> list[Chart]:
    """No charts until there are two snapshots to make a trend."""
    if history is None or len(history.snapshots) < 2:
        return []
    return [counts_chart(history), *([trends_chart(history)] if history.trends else [])]


def _spot_names(spots: list[Row], level: str) -> list[str]:
    """Names for the dots that have room for one."""
    if len(spots) > _NAMED_SPOTS:
        return []
    xs, ys = [math.log(spot["support"]) for spot in spots], [spot[level] for spot in spots]
    wide, tall = (max(xs) - min(xs)) / 8, max(max(ys) - min(ys), 1 - _TOP_RATIOS) / 12
    names: list[str] = []
    for x, y, spot in zip(xs, ys, spots, strict=True):
        covers_dot = any(abs(x - u) <= wide / 2 and 0 < v - y < tall for u, v in zip(xs, ys, strict=True))
        meets_name = any(
            name and abs(x - u) <= wide and abs(v - y) < tall for name, u, v in zip(names, xs, ys, strict=False)
        )
        names.append("" if covers_dot or meets_name else chart_text(spot["label"], _NAME_CHARACTERS))
    return names


def _spot_text(spot: Row) -> str:
    lines = [
        f"<b>{chart_text(spot['label'], _HOVER_CHARACTERS)}</b>",
        f"{counted(spot['support'], 'transaction')} ({share_text(spot['relative_support'])})",
    ]
    if spot["segment"] is not None:
        lines.append(f"in {chart_text(spot['segment'], _HOVER_CHARACTERS)}")
    if spot["periodic_ratio"] is not None:
        lines.append(f"regular gaps {share_text(spot['periodic_ratio'])}, coverage {share_text(spot['coverage'])}")
    if spot["patterns"] > 1:
        lines.append(f"and {counted(spot['patterns'] - 1, 'more pattern')} about here")
    return "<br>".join(lines)


def _strip(
    place: int, pattern: str, values: Sequence[float | None], labels: list[str], spelling: str
) -> dict[str, Any]:
    """A heatmap of one row, so that each pattern is shaded against its own peak."""
    return {
        "type": "heatmap",
        "x0": 0,
        "dx": 1,
        "y": [place - 0.4, place + 0.4],
        "z": [values],
        "text": [labels],
        "zmin": 0,
        "zmax": scale_top(values),
        "colorscale": _SHADES,
        "showscale": False,
        "xgap": 1 if len(values) <= 100 else 0,
        "hoverongaps": False,
        "hovertemplate": f"<b>{chart_text(pattern, _HOVER_CHARACTERS)}</b><br>%{{text}}<br>%{{{spelling}}}"
        " of the transactions<extra></extra>",
    }


def _strips_chart(
    title: str, note: str, strips: list[dict[str, Any]], patterns: list[str], xaxis: dict[str, Any]
) -> Chart:
    yaxis = _axis(
        "",
        tickvals=list(range(len(patterns))),
        ticktext=[chart_text(pattern, _LABEL_CHARACTERS) for pattern in patterns],
        range=[len(patterns) - 0.5, -0.5],
        ticks="",
        ticklabelstandoff=6,
        showgrid=False,
        showline=False,
    )
    return Chart(title, note, strips, xaxis, yaxis, _STRIP_HEIGHT * max(len(patterns), 3))


def _axis(title: str, **settings: Any) -> dict[str, Any]:
    return _AXIS | {"title": {"text": title, "standoff": 10, "font": {"size": 12}}} | settings


def _support_axis(low: int, high: int) -> dict[str, Any]:
    def padded(start: float, end: float) -> list[float]:
        """With room for the outer dots' names."""
        margin = (end - start) / 11 or 0.5
        return [start - margin, end + margin]

    if high < 5 * low:
        step = 1 if high - low < 10 else None
        return _axis("Transactions", tickformat=",d", dtick=step, range=padded(low, high))
    powers = padded(math.log10(low), math.log10(high))
    values = [step * 10**power for power in range(len(str(high))) for step in (1, 2, 5)]
    return _axis("Transactions (log scale)", type="log", tickformat=",d", tickvals=values, range=powers)


def _marked_axis(title: str, count: int, marked: list[Mark]) -> dict[str, Any]:
    """An axis of `count` cells, centred on 0, 1 and so on."""
    return _axis(
        title,
        tickvals=[place - 0.5 for place, _ in marked],
        ticktext=[label for _, label in marked],
        ticks="outside",
        range=[-0.5, count - 0.5],
        showgrid=False,
    )


def snapshot_marks(snapshots: list[Snapshot]) -> list[Mark]:
    ends = [window_ends(snapshot) for snapshot in snapshots]
    # An empty window of transactions has no time.
    if len({type(last) for _, last, _ in ends}) > 1:
        return marks([snapshot.snapshot for snapshot in snapshots], "tid")
    return marks([last for _, last, _ in ends], ends[-1][2])


def _snapshot_axis(snapshots: list[Snapshot]) -> dict[str, Any]:
    centred = [(place + 0.5, label) for place, label in snapshot_marks(snapshots)]
    return _marked_axis("Where the window ends", len(snapshots), centred)
