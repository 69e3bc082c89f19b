"""Each chart as plain plotly data, which the page and notebooks both draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qpfdb.charts.content import History, Row, Selection
from qpfdb.charts.wording import (
    chart_text,
    leading_text,
    pattern_label,
    ratio_text,
    share_text,
    stretch_labels,
    stretch_size,
)
from qpfdb.core.display import counted, time_text
from qpfdb.core.records import Snapshot, user_time

STRIPS = 20
_STRIP_HEIGHT = 20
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
    spots = [spot | {"label": pattern_label(spot["items"], selection.names)} for spot in selection.spots]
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
        "Those that would overlap share a larger dot, named for the most frequent."
    )
    if not periodic:
        longest = max(spot["length"] for spot in spots)
        yaxis = _axis("Items in the pattern", range=[0.5, longest + 0.5], dtick=math.ceil(longest / 10))
        return Chart("Support against length", note, [trace], xaxis, yaxis)
    lowest = min(_TOP_RATIOS, *(spot[level] for spot in spots))
    margin = (1 - lowest) / 12
    yaxis = _axis("Periodic ratio (higher is more regular)", range=[lowest - margin, 1 + margin])
    return Chart("Support against periodic ratio", note, [trace], xaxis, yaxis)


def timelines_chart(selection: Selection) -> Chart:
    rows, stretches = selection.leading[:STRIPS], selection.stretches
    labels, patterns = stretch_labels(stretches), [pattern_label(row["items"], selection.names) for row in rows]
    strips = [
        _strip(place, patterns[place], range(len(labels)), [count or None for count in row["timeline"]], labels, "z:,")
        for place, row in enumerate(rows)
    ]
    xaxis = _labelled_axis("", range(len(labels)), [first for first, _ in stretches.bounds])
    note = (
        f"{leading_text(len(rows), selection.total, 'pattern')}. A cell is {stretch_size(stretches)}; "
        "darker is nearer to the pattern's own peak."
    )
    return _strips_chart("When patterns occur", note, strips, patterns, xaxis)


def counts_chart(history: History) -> Chart:
    snapshots = history.snapshots
    shared = {"x": [snapshot.snapshot for snapshot in snapshots], "hoverinfo": "text"}
    shared["hovertext"] = [str(snapshot).replace(": ", "<br>") for snapshot in snapshots]
    # Everything in the first snapshot is new, which is no news.
    new = [snapshot.new if snapshot.snapshot > 1 else None for snapshot in snapshots]
    lost = [-snapshot.lost for snapshot in snapshots]
    bars = [
        shared | {"type": "bar", "name": name, "y": heights, "marker": {"color": color, "line": {"width": 0}}}
        for name, heights, color in (("new", new, _GREEN), ("lost", lost, _ORANGE))
    ]
    line = shared | {
        "type": "scatter",
        "name": "patterns",
        "y": [snapshot.patterns for snapshot in snapshots],
        "mode": "lines+markers" if len(snapshots) <= 60 else "lines",
        "line": {"color": _BLUE, "width": 2},
    }
    few = max(snapshot.patterns + snapshot.lost for snapshot in snapshots) < 8
    yaxis = _axis("Patterns", tickformat=",d", dtick=1 if few else None)
    note = "How many patterns each snapshot has, and how many came and went since the one before."
    return Chart("Patterns over snapshots", note, [*bars, line], _snapshot_axis(snapshots), yaxis, 220)


def trends_chart(history: History) -> Chart:
    numbers = [snapshot.snapshot for snapshot in history.snapshots]
    labels = [f"snapshot {snapshot.snapshot}, to {_window_end(snapshot)}" for snapshot in history.snapshots]
    strips, patterns = [], [pattern_label(items, history.names) for items in history.supports]
    for place, supports in enumerate(history.supports.values()):
        shares = [
            round(supports[snapshot.snapshot] / snapshot.transactions, 7) if snapshot.snapshot in supports else None
            for snapshot in history.snapshots
        ]
        strips.append(_strip(place, patterns[place], numbers, shares, labels, "z:.3p"))
    note = (
        f"{leading_text(len(strips), history.total, 'pattern')} of these snapshots, by peak share of transactions. "
        "Darker is nearer to that peak; blank is where it was no pattern."
    )
    return _strips_chart("Support over snapshots", note, strips, patterns, _snapshot_axis(history.snapshots))


def history_charts(history: History | None) -> list[Chart]:
    """No charts until there are two snapshots to make a trend."""
    if history is None or len(history.snapshots) < 2:
        return []
    return [counts_chart(history), *([trends_chart(history)] if history.supports else [])]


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
        f"support {spot['support']:,} ({share_text(spot['relative_support'])})",
    ]
    if spot["periodic_ratio"] is not None:
        lines.append(f"periodic ratio {ratio_text(spot['periodic_ratio'])}, coverage {share_text(spot['coverage'])}")
    if spot["patterns"] > 1:
        lines.append(f"and {counted(spot['patterns'] - 1, 'more pattern')} about here")
    return "<br>".join(lines)


def _strip(
    place: int, pattern: str, xs: Sequence[int], values: Sequence[float | None], labels: list[str], spelling: str
) -> dict[str, Any]:
    """A heatmap of one row, so that each pattern is shaded against its own peak."""
    return {
        "type": "heatmap",
        "x0": xs[0],
        "dx": 1,
        "y": [place - 0.4, place + 0.4],
        "z": [values],
        "text": [labels],
        "zmin": 0,
        "zmax": max(filter(None, values)),
        "colorscale": _SHADES,
        "showscale": False,
        "xgap": 1 if len(xs) <= 100 else 0,
        "hoverongaps": False,
        "hovertemplate": f"<b>{chart_text(pattern, _HOVER_CHARACTERS)}</b><br>%{{text}}<br>support %{{{spelling}}}"
        "<extra></extra>",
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
        return _axis("Support (transactions)", tickformat=",d", dtick=step, range=padded(low, high))
    powers = padded(math.log10(low), math.log10(high))
    marks = [step * 10**power for power in range(len(str(high))) for step in (1, 2, 5)]
    return _axis("Support (transactions, log scale)", type="log", tickformat=",d", tickvals=marks, range=powers)


def _labelled_axis(title: str, xs: Sequence[int], labels: list[str]) -> dict[str, Any]:
    step = math.ceil(len(xs) / 6)
    return _axis(
        title,
        tickvals=list(xs[::step]),
        ticktext=labels[::step],
        ticks="outside",
        range=[xs[0] - 0.5, xs[-1] + 0.5],
        showgrid=False,
    )


def _snapshot_axis(snapshots: list[Snapshot]) -> dict[str, Any]:
    labels = [f"{snapshot.snapshot}<br>{_window_end(snapshot)}" for snapshot in snapshots]
    return _labelled_axis("Snapshot, and where its window ends", [snapshot.snapshot for snapshot in snapshots], labels)


def _window_end(snapshot: Snapshot) -> str:
    end = snapshot.last_moment if snapshot.window.end is None else snapshot.window.end
    if end is None:
        return f"tid {snapshot.window.last_tid:,}"
    return time_text(user_time(end, snapshot.time_kind)).removesuffix(".999999").removesuffix(" 23:59:59")
