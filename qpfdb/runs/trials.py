"""Trying a search again with other options, to choose or to advise a threshold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from qpfdb.measures.chosen import parse_criteria
from qpfdb.miners.eclat import Eclat
from qpfdb.miners.engine import Method
from qpfdb.runs.searching import Search
from qpfdb.runs.snapshots import period_ticks


def varied(search: Search, given: Mapping[str, Any]) -> tuple[Search, Method]:
    """The search of the same window with these options alone, and the default miner with their measures."""
    criteria, measures = parse_criteria(given)
    selection = criteria.selection(search.selection.window, search.selection.segment)
    same_period = criteria.max_period == search.criteria.max_period
    period = search.period if same_period else period_ticks(criteria, search.ledger, selection.window)
    other = replace(search, criteria=criteria, selection=selection, period=period)
    if same_period and selection == search.selection and criteria.skip_idle == search.criteria.skip_idle:
        other = other.sharing(search)
    return other, Method(Eclat(), [measure for measure in measures if measure.has_threshold])
