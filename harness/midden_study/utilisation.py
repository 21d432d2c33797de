"""Minimum and bounded mutator utilisation, exactly, from a run's list of pauses."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]


class Timeline:
    """The pauses of a run, which do not overlap, as (start, end) from its beginning."""

    def __init__(self, pauses: Sequence[Sequence[float]] | Times, duration: float) -> None:
        spans = np.array(pauses, dtype=float).reshape(-1, 2).clip(0, duration)
        self.duration = duration
        self.starts, self.ends = spans[np.lexsort((spans[:, 1], spans[:, 0]))].T
        self.paused_by_end = np.cumsum(self.ends - self.starts)
        self.paused_by_start = self.paused_by_end - (self.ends - self.starts)
        self._corners = np.column_stack((self.starts, self.ends)).ravel()
        self._paused = np.column_stack((self.paused_by_start, self.paused_by_end)).ravel()

    def _paused_before(self, times: Times) -> Times:
        return np.interp(times, self._corners, self._paused)

    def mmu(self, window: float) -> float:
        """A window longer than the run stands for the whole run."""
        if len(self.starts) == 0:
            return 1.0
        window = min(window, self.duration)
        # A worst window can slide, losing nothing, until it starts or ends with a pause.
        firsts = np.concatenate((self.starts, self.ends - window)).clip(0, self.duration - window)
        paused = self._paused_before(firsts + window) - self._paused_before(firsts)
        return max(0.0, 1 - float(paused.max()) / window)

    def bmu(self, window: float) -> float:
        """The least utilisation of any stretch of `window` or longer.

        A longer stretch can be worse only if it runs from the start of one pause to the end of
        another. Dinkelbach's method finds the worst: given the highest share of pauses so far,
        take the stretch whose pauses most exceed that share, until none does.
        """
        share = 1 - self.mmu(window)
        latest = np.searchsorted(self.starts, self.ends - window, side="right") - 1
        lasts = np.flatnonzero(latest >= 0)
        while len(lasts):
            opening = self.paused_by_start - share * self.starts
            closing = self.paused_by_end - share * self.ends
            last = lasts[np.argmax(closing[lasts] - np.minimum.accumulate(opening)[latest[lasts]])]
            first = np.argmin(opening[: latest[last] + 1])
            paused = self.paused_by_end[last] - self.paused_by_start[first]
            higher = float(paused / (self.ends[last] - self.starts[first]))
            if higher <= share:
                break
            share = higher
        return max(0.0, 1 - share)
