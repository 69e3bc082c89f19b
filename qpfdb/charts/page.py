"""The report as one HTML page. Users' text enters it only escaped, or as JSON that the script shows as text."""

from __future__ import annotations

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from qpfdb.charts import sentences, tables
from qpfdb.charts.commands import commands
from qpfdb.charts.content import History, Report
from qpfdb.charts.figures import LEGEND, STYLE, Chart, counts_chart, snapshot_marks, spread_chart, trends_note
from qpfdb.charts.scales import marks, scale_top
from qpfdb.charts.wording import lift_text, share_text, stretch_labels, window_text
from qpfdb.core.display import counted, inert

# Pixels around a chart's plotting area.
_MARGIN = {"t": 28, "b": 48, "l": 44, "r": 12}


def render(report: Report) -> str:
    from plotly.offline import get_plotlyjs

    script = "\n".join(map(_asset, ("elements.js", "timeline.js", "table.js", "page.js")))
    history = report.history if report.history and len(report.history.snapshots) > 1 else None
    charts = {"counts": counts_chart(history)} if history else {}
    charts |= {"spread": spread_chart(report.selection)} if report.selection.total else {}
    library = get_plotlyjs() if charts else ""
    shown = {"patterns": tables.patterns_table(report)} if report.selection.total else {}
    if report.comparison and report.comparison.total:
        shown["changes"] = tables.changes_table(report, report.comparison)
    strongest = {
        row.get("segment"): row for row in reversed(report.selection.leading) if "together" in row.get("findings", ())
    }

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    environment.filters |= {
        "inert": inert,
        "counted": counted,
        "grouped": "{:,}".format,
        "lift": lift_text,
        "timeline": tables.timeline_of,
        "direction": sentences.direction,
    }
    return environment.from_string(_asset("page.html")).render(
        report=report,
        snapshot=report.selection.snapshot,
        window=window_text(report.selection.snapshot),
        say=sentences,
        change_tags=tables.CHANGE_TAGS,
        strongest=strongest,
        tables=shown,
        charts=charts,
        trends=_trends(history) if history else [],
        trends_note=trends_note(history) if history else "",
        data=_data(report, shown, charts),
        style=_asset("page.css"),
        library=library,
        script=script,
        allowed_scripts=f"{_digest(library)} {_digest(script)}",
    )


def _data(report: Report, shown: dict[str, Any], charts: dict[str, Chart]) -> dict[str, Any]:
    stretches, snapshot = report.selection.stretches, report.selection.snapshot
    starts = [first for first, _ in stretches.bounds]
    axes = {"stretches": {"labels": stretch_labels(stretches), "marks": marks(starts, stretches.unit)}}
    if report.history:
        snapshots = report.history.snapshots
        axes["windows"] = {"labels": [window_text(each) for each in snapshots], "marks": snapshot_marks(snapshots)}
    return {
        "items": tables.item_list(report),
        "everyItem": sum(item.support > 0 for item in report.items.values()) == report.item_count,
        "minCount": None if report.segment_count else snapshot.min_count,
        "commands": commands(report),
        "axes": axes,
        "tables": shown,
        "charts": {name: {"traces": chart.traces, "layout": _layout(chart)} for name, chart in charts.items()},
    }


def _trends(history: History) -> list[dict[str, Any]]:
    trends = []
    for trend in history.trends:
        shares = [round(trend.shares.get(each.snapshot, 0), 7) for each in history.snapshots]
        absent = ["overflowed" if each.overflowed else "not a pattern" for each in history.snapshots]
        texts = [
            f"{share_text(share)} of transactions" if share else why for share, why in zip(shares, absent, strict=True)
        ]
        timeline = {"axis": "windows", "values": shares, "top": scale_top(shares), "seasons": [], "texts": texts}
        trends.append({"items": trend.items, "segment": trend.segment, "timeline": timeline})
    return trends


def _layout(chart: Chart) -> dict[str, Any]:
    return STYLE | {
        "xaxis": chart.xaxis,
        "yaxis": chart.yaxis,
        "legend": LEGEND | {"x": 0, "xanchor": "left"},
        "margin": _MARGIN,
        "height": chart.height + _MARGIN["t"] + _MARGIN["b"],
    }


def _asset(name: str) -> str:
    return files("qpfdb.charts").joinpath(name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
