"""The report as one HTML page. Users' text enters it only escaped, or as JSON that the script shows as text."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

from qpfdb.charts.content import Report
from qpfdb.charts.figures import LEGEND, STYLE, Chart, history_charts, spread_chart
from qpfdb.charts.tables import changes_table, patterns_table
from qpfdb.core.display import inert

# Pixels around a chart's plotting area.
_MARGIN = {"t": 28, "b": 64, "l": 56, "r": 36}


def render(report: Report) -> str:
    from plotly.offline import get_plotlyjs

    library, script = get_plotlyjs(), _asset("page.js")
    sections = json.dumps(_sections(report), separators=(",", ":"), allow_nan=False, ensure_ascii=False)
    return Template(_asset("page.html")).substitute(
        run=_text(report.selection.snapshot.run),
        subtitle=_text(f"{report.kind.capitalize()} patterns in {report.dataset}"),
        tiles="".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in _tiles(report).items()),
        description="".join(f"<li>{_text(line)}</li>" for line in report.description),
        # No `<` may reach the HTML parser, which knows nothing of JSON strings.
        sections=sections.replace("<", "\\u003c"),
        style=_asset("page.css"),
        library=library,
        script=script,
        allowed_scripts=f"{_digest(library)} {_digest(script)}",
    )


def _tiles(report: Report) -> dict[str, str]:
    snapshot = report.selection.snapshot
    tiles = {"Patterns": snapshot.patterns, "Transactions": snapshot.transactions}
    if report.history:
        tiles["Snapshot"] = snapshot.snapshot
    if report.comparison:
        tiles |= {"New": snapshot.new, "Lost": snapshot.lost}
    return {name: f"{value:,}" for name, value in tiles.items()}


def _sections(report: Report) -> list[dict[str, Any]]:
    selection = report.selection
    if selection.total:
        sections = [
            {"id": "patterns", "title": "Patterns", **patterns_table(selection)},
            _chart_section("spread", spread_chart(selection)),
        ]
    else:
        sections = [{"id": "patterns", "title": "No patterns", "note": inert(report.advice or "")}]
    if report.history is None:
        return sections
    charts = history_charts(report.history)
    sections += [_chart_section(name, chart) for name, chart in zip(("counts", "trends"), charts, strict=False)]
    if not charts:
        only = "is the first" if selection.snapshot.snapshot == 1 else "is the oldest that is kept"
        sections.append({"id": "trends", "title": "Trends", "note": f"Trends need two snapshots, and this {only}."})
    changes: dict[str, Any]
    if report.comparison is None:
        changes = {"note": "This is the first snapshot, so there is nothing to compare it with."}
    elif report.comparison.total:
        changes = changes_table(report.comparison, selection.snapshot.tick_unit is not None, selection.names)
    else:
        what = "is new, lost or changed" if report.comparison.before else "is new or lost"
        changes = {"note": f"No pattern {what} since the snapshot before."}
    return [*sections, {"id": "changes", "title": "Changes", **changes}]


def _chart_section(name: str, chart: Chart) -> dict[str, Any]:
    layout = STYLE | {
        "xaxis": chart.xaxis,
        "yaxis": chart.yaxis,
        "legend": LEGEND | {"x": 0, "xanchor": "left"},
        "margin": _MARGIN,
        "height": chart.height + _MARGIN["t"] + _MARGIN["b"],
    }
    return {"id": name, "title": chart.title, "note": chart.note, "traces": chart.traces, "layout": layout}


def _asset(name: str) -> str:
    return files("qpfdb.charts").joinpath(name).read_text(encoding="utf-8")


def _text(text: str) -> str:
    return html.escape(inert(text))


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
