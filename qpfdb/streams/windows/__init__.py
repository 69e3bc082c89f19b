"""The window models of streams, one to a file. A new one also needs its line in `MODELS`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qpfdb.core.errors import InputError
from qpfdb.core.options import Option
from qpfdb.streams.windows.adaptive import Adaptive
from qpfdb.streams.windows.damped import Damped
from qpfdb.streams.windows.landmark import Landmark
from qpfdb.streams.windows.panes import SIZE_OPTIONS, PaneModel
from qpfdb.streams.windows.sliding import Sliding

MODELS: dict[str, type[PaneModel]] = {"landmark": Landmark, "sliding": Sliding, "damped": Damped, "adaptive": Adaptive}

WINDOW_OPTIONS = (
    Option(
        "window",
        "keep everything, keep the newest, let the past fade, or drop it when patterns drift",
        choices=tuple(MODELS),
    ),
    *SIZE_OPTIONS,
    *(option for model in MODELS.values() for option in model.options),
)


def window_model(name: str, written: Mapping[str, Any]) -> PaneModel:
    for owner, model in MODELS.items():
        for option in model.options:
            if owner == name and option.name not in written:
                raise InputError(f"--window {name} needs {option.flag}: {option.help}.")
            if owner != name and option.name in written:
                raise InputError(f"{option.flag} goes only with --window {owner}. Use that, or leave it out.")
    return MODELS[name](written)
