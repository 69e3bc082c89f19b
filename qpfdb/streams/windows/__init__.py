"""The window models of streams, one to a file. A new one also needs its line in `MODELS`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qpfdb.core.options import Option
from qpfdb.streams.windows.landmark import Landmark
from qpfdb.streams.windows.panes import SIZE_OPTIONS, PaneModel
from qpfdb.streams.windows.sliding import Sliding

MODELS: dict[str, type[PaneModel]] = {"landmark": Landmark, "sliding": Sliding}

WINDOW_OPTIONS = (
    Option("window", "keep the start, or only the newest", choices=tuple(MODELS)),
    *SIZE_OPTIONS,
    *(option for model in MODELS.values() for option in model.options),
)


def window_model(name: str, written: Mapping[str, Any]) -> PaneModel:
    return MODELS[name](written)
