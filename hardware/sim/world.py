"""The simulated world, stepped by hand: no clock and no I/O."""

import math
from collections.abc import Mapping

import numpy as np

from hardware.cozmo.body import COZMO, FRAME_SIZE, STEP_S, TREAD_ACCELERATION_MM_S2
from hardware.robot import ODOMETRY, TREAD_SPEEDS, Reading
from hardware.sim.camera import Camera
from hardware.sim.floor import Floor
from hardware.sim.scene import Operator, Scene
from hardware.sim.track import LanePose, Pose, Track
from hardware.sim.treads import Treads, advance, slip

BRIGHTNESS_SPREAD = 0.15
TAPE_CLEARANCE_MM = 5.0  # the robot has left the lane once its centre is this close to a tape

SIGNALS = ODOMETRY | {
    *TREAD_SPEEDS,
    "lane_offset_mm",
    "lane_heading_rad",
    "progress_mm",
    "scene",
    "true_x_mm",
    "true_y_mm",
    "true_heading_rad",
}


def true_pose(signals: Mapping[str, float]) -> Pose:
    return Pose(complex(signals["true_x_mm"], signals["true_y_mm"]), signals["true_heading_rad"])


class World:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.track = scene, Track(scene.layout)
        self.floor = Floor(self.track, scene.surface)
        self._camera = Camera(self.floor, 2 * FRAME_SIZE, 2 * FRAME_SIZE, scene.optics)
        self._steps, self.testing = 0, False
        self.place(np.random.default_rng(0))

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
        self.treads = Treads(self.scene.mechanics, rng)
        self.odometry = Pose(0j, 0.0)
        self.lane = self.track.locate(self.pose)
        self.progress_mm, self._earlier, self._acceleration = 0.0, self.pose, 0.0
        self._stop: tuple[str, int] | None = None
        """What a late operator has seen, and the step at which they act on it."""
        self._camera.settle()

    def step(self, left_mm_s: float, right_mm_s: float) -> None:
        """Let 1/15 s pass."""
        self._earlier, before_mm_s = self.pose, sum(self.treads.speeds_mm_s)
        travel_mm = self.treads.step(left_mm_s, right_mm_s)
        gained_mm_s = (sum(self.treads.speeds_mm_s) - before_mm_s) / 2
        self._acceleration = gained_mm_s / (TREAD_ACCELERATION_MM_S2 * STEP_S)
        mechanics = self.scene.mechanics
        # Its heading is a gyro's, which knows how much the treads skid.
        self.odometry = advance(self.odometry, *travel_mm, mechanics.spacing_mm)
        self.pose = advance(self.pose, *slip(travel_mm, mechanics, self.rng), mechanics.spacing_mm)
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
        motion = self._earlier, self._acceleration
        picture, failure = self._camera.capture(self.pose, self.brightness, self.rng, *motion), None
        if not self._operator.late_steps:
            failure = self.failure
        elif self._stop and self._steps >= self._stop[1]:
            failure = self._stop[0]
        signals = {
            "x_mm": self.odometry.position.real,
            "y_mm": self.odometry.position.imag,
            "heading_rad": self.odometry.heading_rad,
            **dict(zip(TREAD_SPEEDS, self.treads.speeds_mm_s, strict=True)),
            "lane_offset_mm": self.lane.offset_mm,
            "lane_heading_rad": self.lane.heading_rad,
            "progress_mm": self.progress_mm,
            "scene": self.scene.number,
            "true_x_mm": self.pose.position.real,
            "true_y_mm": self.pose.position.imag,
            "true_heading_rad": self.pose.heading_rad,
        }
        frame, time_s = COZMO.frame_of(picture), self._steps * STEP_S
        return Reading(frame, time_s, signals, camera=np.asarray(picture), failure=failure)

    def _start_at(self, along_mm: float) -> Pose:
        offset_mm = self.rng.uniform(-self._operator.offset_mm, self._operator.offset_mm)
        heading_rad = self.rng.uniform(-self._operator.heading_rad, self._operator.heading_rad)
        return self.track.pose_at(LanePose(along_mm, offset_mm, heading_rad))
