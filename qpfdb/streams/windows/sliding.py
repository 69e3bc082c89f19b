"""The sliding window, FPT-SW in the paper."""

from qpfdb.core.errors import InputError
from qpfdb.streams.windows.panes import PaneModel


class Sliding(PaneModel):
    """The newest `--window-size`: the oldest pane leaves as each new one arrives."""

    stays_in_memory = True

    def check(self) -> None:
        if self.sizes.pane > self.sizes.size:
            raise InputError(
                f"--pane-size {self.written['pane_size']} is larger than --window-size {self.written['window_size']}, "
                "so a sliding window would skip transactions. Give a pane that is no larger than the window."
            )

    def panes_dropped(self, snapshot: int) -> int:
        return snapshot - 1
