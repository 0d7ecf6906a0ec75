"""The simulated world, stepped by hand: no clock and no I/O."""

import math
from collections.abc import Mapping

import numpy as np

from hardware.cozmo.body import COZMO, FRAME_SIZE, STEP_S
from hardware.robot import ODOMETRY, TREAD_SPEEDS, Reading
from hardware.sim.camera import Camera
from hardware.sim.floor import Floor
from hardware.sim.scene import Mechanics, Scene
from hardware.sim.track import LanePose, Pose, Track
from hardware.sim.treads import Treads, advance, slip

START_OFFSET_MM = 8.0
START_HEADING_RAD = 0.15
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
        self._steps = 0
        self.place(np.random.default_rng(0))

    def place(self, rng: np.random.Generator, near: Reading | None = None) -> None:
        """See `hardware.robot.Simulated.place`. All randomness from here on comes from `rng`."""
        self.rng = rng
        self.brightness = 1 + rng.uniform(-BRIGHTNESS_SPREAD, BRIGHTNESS_SPREAD)
        if near is None:
            self.pose = self._start_at(rng.uniform(0, self.track.length_mm))
        elif near.failure:
            self.pose = self._start_at(self.track.locate(true_pose(near.signals)).along_mm)
        else:
            self.pose = true_pose(near.signals)
        self.treads = Treads(self.scene.mechanics.delay_steps)
        self.odometry = Pose(0j, 0.0)
        self.lane = self.track.locate(self.pose)
        self.progress_mm = 0.0

    def step(self, left_mm_s: float, right_mm_s: float) -> None:
        """Let 1/15 s pass."""
        travel_mm = self.treads.step(left_mm_s, right_mm_s)
        mechanics = self.scene.mechanics
        self.odometry = advance(self.odometry, *travel_mm, Mechanics.spacing_mm)
        self.pose = advance(self.pose, *slip(travel_mm, mechanics, self.rng), mechanics.spacing_mm)
        before, self.lane = self.lane, self.track.locate(self.pose)
        advance_mm = self.lane.along_mm - before.along_mm
        self.progress_mm += math.remainder(advance_mm, self.track.length_mm)
        self._steps += 1

    @property
    def failure(self) -> str | None:
        if abs(self.lane.offset_mm) > self.track.layout.lane_mm / 2 - TAPE_CLEARANCE_MM:
            return "left_lane"
        return "turned_back" if abs(self.lane.heading_rad) > math.pi / 2 else None

    def read(self) -> Reading:
        picture = self._camera.capture(self.pose, self.brightness, self.rng)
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
        return Reading(frame, time_s, signals, camera=np.asarray(picture), failure=self.failure)

    def _start_at(self, along_mm: float) -> Pose:
        offset_mm = self.rng.uniform(-START_OFFSET_MM, START_OFFSET_MM)
        heading_rad = self.rng.uniform(-START_HEADING_RAD, START_HEADING_RAD)
        return self.track.pose_at(LanePose(along_mm, offset_mm, heading_rad))
