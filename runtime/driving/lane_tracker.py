"""Adds the lane estimate to a robot's readings."""

import math
from dataclasses import replace

from hardware.robot import Reading
from runtime.driving.lane_network import Estimate, LaneEstimator, Memory, Motion, motion_between
from runtime.episode import Ending

LANE_SIGNALS = frozenset({"lane_offset_mm", "lane_heading_rad", "lane_confidence"})
OUTSIDE = 0.4
TURNED_BACK_RAD = math.pi / 2


class LaneTracker:
    def __init__(self, *, overrides: bool) -> None:
        """A simulator's true lane signals stand, unless the estimate `overrides` them."""
        self._estimator, self._overrides = LaneEstimator(), overrides
        self._before: Reading | None = None
        self.memory: Memory | None = None
        self.motion: Motion = (0.0, 0.0)
        self.estimate = Estimate(0.0, 0.0, 0.0, 0.0)

    def forget(self) -> None:
        """The robot has been moved by hand."""
        self._before = self.memory = None

    def look(self, reading: Reading) -> Reading:
        if reading.picked_up:
            self.forget()
        self.motion = motion_between((self._before or reading).signals, reading.signals)
        self.estimate, self.memory = self._estimator(reading.frame, self.motion, self.memory)
        self._before = reading
        offset_mm, heading_rad, confidence, _ = self.estimate
        seen = {
            "lane_offset_mm": offset_mm,
            "lane_heading_rad": heading_rad,
            "lane_confidence": confidence,
        }
        signals = {**reading.signals, **seen} if self._overrides else {**seen, **reading.signals}
        return replace(reading, signals=signals)

    @property
    def failure(self) -> Ending | None:
        if self.estimate.outside > OUTSIDE:
            return Ending.LEFT_LANE
        return Ending.TURNED_BACK if abs(self.estimate.heading_rad) > TURNED_BACK_RAD else None
