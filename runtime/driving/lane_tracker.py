"""Adds the lane estimate to a robot's readings."""

import math
from collections import deque
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import torch

from hardware.robot import Reading
from runtime.driving import lane_network
from runtime.driving.lane_network import UNIT_MM, Memory, Motion, motion_between
from runtime.episode import Ending
from runtime.storage.archive import unpack

LANE_SIGNALS = ("lane_offset_mm", "lane_heading_rad", "lane_confidence")
SURE = 0.5
GLANCES = 8
UNREADABLE = "It cannot make out a lane. Set it on the centre of a straight, facing along it."
OUTSIDE = 0.4
TURNED_BACK_RAD = math.pi / 2


class Estimate(NamedTuple):
    offset_mm: float
    heading_rad: float
    """Left is positive, for both."""
    confidence: float
    """The chance that the offset is right to within 10 mm."""
    outside: float
    """The chance that the robot has left the lane, or does in the next step."""


class LaneTracker:
    """Give it every reading in turn. With no memory, it takes the robot to be within the lane."""

    def __init__(self, *, overrides: bool) -> None:
        """A simulator's true lane signals stand, unless the estimate `overrides` them."""
        with torch.random.fork_rng(devices=[]):
            self._network, self._overrides = lane_network.LaneNetwork().eval(), overrides
        self._network.load_state_dict(unpack(lane_network.WEIGHTS.read_bytes()))
        self._before: Reading | None = None
        self.memory: Memory | None = None
        self.motion: Motion = (0.0, 0.0)
        self.estimate = Estimate(0.0, 0.0, 0.0, 0.0)
        self._confidences = deque([0.0], GLANCES)

    def forget(self) -> None:
        """The robot has been moved by hand."""
        self._before = self.memory = None

    @torch.inference_mode()
    def look(self, reading: Reading) -> Reading:
        if reading.picked_up:
            self.forget()
        self.motion = motion_between((self._before or reading).signals, reading.signals)
        self._before, frames = reading, lane_network.shrink(reading.frame)[None, None]
        motions = torch.tensor([[self.motion]], dtype=torch.float32)
        outputs, self.memory = self._network(frames, motions, self.memory)
        offset, _, cosine, sine, _ = outputs[0, 0].tolist()
        _, confidence, _, _, outside = outputs[0, 0].sigmoid().tolist()
        self._confidences.append(confidence)
        self.estimate = Estimate(UNIT_MM * offset, math.atan2(sine, cosine), confidence, outside)
        seen = dict(zip(LANE_SIGNALS, self.estimate, strict=False))
        signals = {**reading.signals, **seen} if self._overrides else {**seen, **reading.signals}
        return replace(reading, signals=signals)

    @property
    def recent_confidence(self) -> float:
        return fmean(self._confidences)

    @property
    def reads_the_floor(self) -> bool:
        return self.recent_confidence > SURE

    @property
    def failure(self) -> Ending | None:
        if self.estimate.outside > OUTSIDE:
            return Ending.LEFT_LANE
        return Ending.TURNED_BACK if abs(self.estimate.heading_rad) > TURNED_BACK_RAD else None
