"""How well the control loop keeps time."""

from collections import deque

import numpy as np

WINDOW = 5000  # five and a half minutes of steps


class Delays:
    def __init__(self) -> None:
        self._recent_s: deque[float] = deque(maxlen=WINDOW)
        self._summary: dict[str, float] | None = None
        self._unsummarised = 0

    def add(self, delay_s: float) -> None:
        self._recent_s.append(delay_s)
        self._unsummarised += 1

    def summary_ms(self) -> dict[str, float] | None:
        # Sorting takes time from the loop, so it waits until a fiftieth of the window is new.
        if self._unsummarised > len(self._recent_s) // 50:
            figures = np.percentile(self._recent_s, [50, 99, 100]) * 1000
            self._summary = dict(zip(("p50", "p99", "max"), figures.round(3).tolist(), strict=True))
            self._unsummarised = 0
        return self._summary
