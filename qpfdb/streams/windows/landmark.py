"""The landmark window, FPT-LW in the paper."""

from qpfdb.streams.windows.panes import PaneModel


class Landmark(PaneModel):
    """Everything since the first transaction."""

    def panes_dropped(self, snapshot: int) -> int:
        return 0
