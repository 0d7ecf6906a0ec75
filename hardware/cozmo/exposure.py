"""Keeps the picture at a middle grey. The robot leaves that to whoever connects to it."""

import math

import numpy as np

from hardware.robot import Pixels

FIRST_MS, FIRST_GAIN = 16, 2.0
MOST_MS, LEAST_GAIN, MOST_GAIN = 66, 0.1, 3.8
GOOD_GREYS, AIM_GREY = (80, 160), 115
"""Of the median. The band is wide, so that tape coming into view changes nothing."""
EVERY_FRAMES = 6  # a change takes a few frames to show


class Exposure:
    def __init__(self) -> None:
        self.time_ms, self.gain, self._frames = FIRST_MS, FIRST_GAIN, 0

    def meter(self, picture: Pixels) -> bool:
        """Give it every frame. True if the time or the gain has changed."""
        self._frames += 1
        if self._frames % EVERY_FRAMES:
            return False
        grey, before = max(float(np.median(picture)), 1), (self.time_ms, self.gain)
        if not GOOD_GREYS[0] <= grey <= GOOD_GREYS[1]:
            wanted = self.time_ms * self.gain * min(max(AIM_GREY / grey, 0.5), 2)
            # The time grows only once the gain is spent, because it blurs a moving picture.
            time_ms = max(min(wanted / FIRST_GAIN, FIRST_MS), wanted / MOST_GAIN)
            self.time_ms = min(math.ceil(time_ms), MOST_MS)
            self.gain = min(max(wanted / self.time_ms, LEAST_GAIN), MOST_GAIN)
        return (self.time_ms, self.gain) != before
