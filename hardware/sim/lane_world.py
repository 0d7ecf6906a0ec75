"""What every simulated robot shares: its place on the lane, its failures and its operator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from PIL import Image

from hardware.body import Body
from hardware.robot import Reading
from hardware.sim.scene import Operator, Scene
from hardware.sim.sheet import Sheet
from hardware.sim.track import LanePose, Pose, Track

BRIGHTNESS_SPREAD = 0.15
TAPE_CLEARANCE_MM = 5.0  # the robot has left the lane once its centre is this close to a tape


def true_pose(signals: Mapping[str, float]) -> Pose:
    return Pose(complex(signals["true_x_mm"], signals["true_y_mm"]), signals["true_heading_rad"])


class LaneWorld(ABC):
    """It is stepped by hand: no clock and no I/O."""

    floor: Sheet
    size = 1.0
    """Against Cozmo's world. An operator is that much less exact."""

    def __init__(self, scene: Scene, body: Body) -> None:
        self.scene, self.body, self.track = scene, body, Track(scene.layout)
        self._steps, self.testing = 0, False

    def place(self, rng: np.random.Generator, near: Reading | None = None) -> None:
        """See `hardware.robot.Simulated.place`. All randomness from here on comes from `rng`."""
        self.rng, self._operator = rng, Operator() if self.testing else self.scene.operator
        self.brightness = 1 + rng.uniform(-BRIGHTNESS_SPREAD, BRIGHTNESS_SPREAD)
        if near is None:
            self.pose = self._start_at(rng.uniform(0, self.track.length_mm))
        elif near.failure:
            self.pose = self._start_at(self.track.locate(true_pose(near.signals)).along_mm)
        else:
            self.pose = true_pose(near.signals)
        self.lane = self.track.locate(self.pose)
        self.progress_mm, self._earlier = 0.0, self.pose
        self._stop: tuple[str, int] | None = None
        """What a late operator has seen, and the step at which they act on it."""
        self._set_down()

    def step(self, first: float, second: float) -> None:
        """Let a step pass, with these arguments of `Robot.drive`."""
        self._earlier, self.pose = self.pose, self._moved(first, second)
        before, self.lane = self.lane, self.track.locate(self.pose)
        advance_mm = self.lane.along_mm - before.along_mm
        self.progress_mm += math.remainder(advance_mm, self.track.length_mm)
        self._steps += 1
        if (late := self._operator.late_steps) and not self._stop and (failure := self.failure):
            self._stop = failure, self._steps + int(self.rng.integers(*late, endpoint=True))

    @property
    def failure(self) -> str | None:
        if abs(self.lane.offset_mm) > self.track.layout.lane_mm / 2 - TAPE_CLEARANCE_MM:
            return "left_lane"
        return "turned_back" if abs(self.lane.heading_rad) > math.pi / 2 else None

    def read(self) -> Reading:
        picture, failure = self.picture(), None
        if not self._operator.late_steps:
            failure = self.failure
        elif self._stop and self._steps >= self._stop[1]:
            failure = self._stop[0]
        frame, time_s = self.body.frame_of(picture), self._steps * self.body.step_s
        return Reading(frame, time_s, self.signals(), camera=np.asarray(picture), failure=failure)

    def signals(self) -> dict[str, float]:
        return {
            "lane_offset_mm": self.lane.offset_mm,
            "lane_heading_rad": self.lane.heading_rad,
            "progress_mm": self.progress_mm,
            "scene": self.scene.number,
            "true_x_mm": self.pose.position.real,
            "true_y_mm": self.pose.position.imag,
            "true_heading_rad": self.pose.heading_rad,
        }

    @abstractmethod
    def picture(self) -> Image.Image: ...

    @abstractmethod
    def _set_down(self) -> None:
        """It is at rest, in a new place."""

    @abstractmethod
    def _moved(self, first: float, second: float, /) -> Pose: ...

    def _start_at(self, along_mm: float) -> Pose:
        offset_mm = self.rng.uniform(-self._operator.offset_mm, self._operator.offset_mm)
        heading_rad = self.rng.uniform(-self._operator.heading_rad, self._operator.heading_rad)
        return self.track.pose_at(LanePose(along_mm, self.size * offset_mm, heading_rad))
