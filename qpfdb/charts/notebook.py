"""Charts stacked into one plotly figure."""

from __future__ import annotations

import textwrap
from typing import Any

from plotly.graph_objects import Figure

from qpfdb.charts.content import History, Selection
from qpfdb.charts.figures import LEGEND, STYLE, history_charts, spread_chart, timelines_chart
from qpfdb.charts.wording import chart_text, window_text

# Pixels for a chart's heading and for its x axis.
_ABOVE, _BELOW = 80, 80


def figure(selection: Selection, history: History | None = None) -> Figure:
    snapshot = selection.snapshot
    charts = [timelines_chart(selection), spread_chart(selection)] if selection.total else []
    charts += history_charts(history)
    title = f"Run {chart_text(snapshot.run, 50)}, snapshot {snapshot.snapshot}" + (
        "" if selection.total else ": overflowed" if snapshot.overflowed else ": no patterns"
    )
    height = sum(_ABOVE + chart.height + _BELOW for chart in charts) or _ABOVE
    layout: dict[str, Any] = STYLE | {
        "template": "none",
        "title": {"text": title, "subtitle": {"text": window_text(snapshot)}, "x": 0, "xref": "paper"},
        "height": height + _ABOVE,
        "margin": {"t": _ABOVE, "b": 0, "l": 70, "r": 40},
        "xaxis": {"visible": False},
        "yaxis": {"visible": False},
        "annotations": [],
    }
    traces, top = [], height
    for number, chart in enumerate(charts, 1):
        suffix, top = str(number) if number > 1 else "", top - _ABOVE
        x, y = f"x{suffix}", f"y{suffix}"
        traces += [trace | {"xaxis": x, "yaxis": y} for trace in chart.traces]
        layout[f"xaxis{suffix}"] = chart.xaxis | {"anchor": y}
        layout[f"yaxis{suffix}"] = chart.yaxis | {"anchor": x, "domain": [(top - chart.height) / height, top / height]}
        heading = "<br>".join([f"<b>{chart.title}</b>", *textwrap.wrap(chart.note, 90)])
        place = {"xref": "paper", "x": 0, "xanchor": "left", "yref": "paper", "y": top / height, "yanchor": "bottom"}
        layout["annotations"].append(place | {"text": heading, "align": "left", "showarrow": False, "yshift": 6})
        if any("name" in trace for trace in chart.traces):
            layout["legend"] = LEGEND | {"y": (top + 24) / height}
        top -= chart.height + _BELOW
    return Figure(traces, layout)
